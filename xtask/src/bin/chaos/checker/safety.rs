//! What must never happen, whatever the faults.

use std::collections::BTreeMap;

use super::findings::{Findings, Flaw};
use super::journal::{Journal, Store, Term};
use crate::workload::{GROUP, GROUP_SIZE, UNKNOWN};

/// The error allowed in turning the database's time into monotonic time.
const TOLERANCE: i64 = 20_000;
/// A replica whose clock is ahead may at first be a second out, plus the time that a reply took.
const COARSE_TOLERANCE: i64 = 2_000_000;

/// An execution is given up as dead when more attempts than this were cut short.
pub(super) const MAX_INTERRUPTIONS: i64 = 10;

/// One holder at a time in each slot, and no more slots than the group's size, so the group is never over-full.
pub(super) fn holders(journal: &Journal, findings: &mut Findings) {
    for ((name, slot), holders) in journal.successions() {
        let size = if name == GROUP { GROUP_SIZE } else { 1 };
        findings.require((0..size.into()).contains(&slot), Flaw::OverfullGroup, || format!("{name} had slot {slot}"));
        for (earlier, later) in holders.iter().zip(&holders[1..]) {
            let detail = || format!("{earlier:?}, then {later:?}");
            findings.require(earlier.steps.until < later.steps.from, Flaw::OverlappingHolders, detail);
            findings.require(earlier.term.token < later.term.token, Flaw::TokenDidNotRise, detail);
        }
    }
}

/// A write is stale if it is in the ledger, and a later holder had looked and not found it.
pub(super) fn writes(journal: &Journal, findings: &mut Findings) {
    let before = |term| journal.writes.partition_point(|(writer, _)| *writer < term);
    for &(term, seen) in &journal.sightings {
        let made = before(term) - before(Term { token: i64::MIN, ..term });
        let detail = || format!("{term:?} found {seen} earlier writes, and now there are {made}");
        findings.require(usize::try_from(seen) == Ok(made), Flaw::StaleWrite, detail);
    }
    for (answer, writes, is_due) in [("accepted", &journal.accepted, true), ("refused", &journal.refused, false)] {
        for write in writes {
            let is_there = journal.writes.binary_search(write).is_ok();
            findings.require(is_there == is_due, Flaw::WrongAnswer, || format!("{write:?} was {answer}"));
        }
    }
}

/// Each tick before a job's cursor has one record, and one booking if that says done, or else none.
pub(super) fn ticks(journal: &Journal, findings: &mut Findings) {
    let (mut records, mut bookings) = (Tally::default(), Tally::default());
    for (&job, life) in &journal.jobs {
        life.ticks().for_each(|tick| records.entry((job, tick)).or_default().0 += 1);
    }
    for execution in &journal.executions {
        let (job, first) = (execution.job, execution.ticks.from);
        execution.ticks.ticks().for_each(|tick| records.entry((job, tick)).or_default().1 += 1);
        if execution.state == "done" {
            bookings.entry((job, first)).or_default().0 = 1;
        }
        let is_abandoned = execution.state == "dead" && execution.interruptions <= MAX_INTERRUPTIONS;
        findings.require(!is_abandoned, Flaw::TickNotBookedOnce, || format!("{job} at {first} died with retries left"));
    }
    for &(job, tick, _) in &journal.bookings {
        bookings.entry((job, tick)).or_default().1 += 1;
    }
    for (tally, flaw) in [(records, Flaw::TickNotRecordedOnce), (bookings, Flaw::TickNotBookedOnce)] {
        for ((job, tick), (due, found)) in tally {
            findings.require(found == due, flaw, || format!("{job} at {tick} has {found} rows, not {due}"));
        }
    }
}

/// For each job and tick, how many rows there should be, and how many there are.
type Tally<'a> = BTreeMap<(&'a str, i64), (u32, u32)>;

/// Each booking's window starts where the one before it ended.
pub(super) fn windows(journal: &Journal, findings: &mut Findings) {
    let mut ends = BTreeMap::new();
    for &(job, tick, since) in &journal.bookings {
        let end = ends.insert(job, tick).unwrap_or(0);
        let detail = || format!("{job} at {tick} began from {since}, not {end}");
        findings.require(since == end || since == UNKNOWN, Flaw::WindowsDoNotTile, detail);
    }
}

/// No tick starts before it is due, nor in the outage in which it fell due.
pub(super) fn timing(journal: &Journal, findings: &mut Findings) {
    let tolerance = if journal.store == Store::Coarse { COARSE_TOLERANCE } else { TOLERANCE };
    for &(job, tick, started) in &journal.attempts {
        let (due, detail) = (tick - journal.offset, || format!("{job} at {tick} had started by {started}"));
        findings.require(started > due - tolerance, Flaw::FiredEarly, detail);
        let is_in_outage = journal.outages.iter().any(|outage| outage.from + TOLERANCE < due && started < outage.until);
        findings.require(!is_in_outage, Flaw::FiredInOutage, detail);
    }
}
