//! What must have happened by the end.

use std::collections::BTreeSet;
use std::time::Duration;

use super::findings::{Findings, Flaw};
use super::journal::{Fault, Holder, Journal, Span, Store};
use crate::workload::{CAMPAIGN, GROUP, GROUP_SIZE, JOBS, ROUND, SINGLE, micros, writes_pages};

/// How soon after each fault work must go on, though the next ones strike meanwhile.
const RESUMPTION: Duration = Duration::from_secs(30);

/// The faults that may stop a job on every replica at once. The time that they last doesn't count towards that.
const STOPPAGES: [&str; 6] =
    ["database-crash", "read-only", "locked-rows", "member-kill", "member-freeze", "member-cut-off"];

/// Less than any skew that the driver applies.
const SKEW: i64 = 2_000_000;

fn slots() -> impl Iterator<Item = (&'static str, i64)> {
    [(SINGLE, 0), (CAMPAIGN, 0)].into_iter().chain((0..GROUP_SIZE).map(|slot| (GROUP, slot.into())))
}

/// For each fault, the time from its end until the campaign and both jobs have all been seen at work.
pub(super) fn resumptions<'a>(journal: &'a Journal) -> impl Iterator<Item = (&'a Fault<'a>, i64)> {
    let mut spans = [CAMPAIGN, JOBS[0], JOBS[1]].map(|name| (name, Vec::new()));
    for (name, spans) in &mut spans {
        spans.extend(journal.steps.iter().filter(|((term, _), _)| term.name == *name).map(|(_, &span)| span));
    }
    journal.faults.iter().map(move |fault| {
        let lifted = fault.span.until;
        let waits = spans.iter().filter_map(|(_, spans)| {
            spans.iter().filter(|span| span.until >= lifted).map(|span| (span.from - lifted).max(0)).min()
        });
        (fault, waits.max().unwrap_or(0))
    })
}

pub(super) fn resumed(journal: &Journal, findings: &mut Findings) {
    for (Fault { kind, span, .. }, wait) in resumptions(journal) {
        let detail = || format!("work went on {} ms after the {kind} that ended at {}", wait / 1_000, span.until);
        let stopped = stopped(journal, Span { from: span.until, until: span.until + wait });
        findings.require(wait - stopped <= micros(RESUMPTION), Flaw::Stalled, detail);
    }
}

/// For how much of `span` there was a stoppage.
fn stopped(journal: &Journal, span: Span) -> i64 {
    let stoppages = journal.faults.iter().filter(|fault| STOPPAGES.contains(&fault.kind));
    let (mut total, mut counted_to) = (0, span.from);
    for Span { from, until } in stoppages.map(|fault| fault.span).collect::<BTreeSet<_>>() {
        total += (until.min(span.until) - from.max(counted_to)).max(0);
        counted_to = counted_to.max(until);
    }
    total
}

/// After the healing, every slot has a holder that works, and every job has caught up and run a new tick.
pub(super) fn drained(journal: &Journal, findings: &mut Findings) {
    let successions = journal.successions();
    for slot in slots() {
        let mut recent =
            successions.get(&slot).into_iter().flatten().filter(|holder| holder.steps.until > journal.healed);
        let has_written = |holder: &Holder| journal.accepted.iter().any(|(term, _)| *term == holder.term);
        let works = recent.any(|holder| journal.store != Store::Sql || has_written(holder));
        findings.require(works, Flaw::NotDrained, || format!("{slot:?} had no working holder after the healing"));
    }
    let healed = journal.healed + journal.offset;
    for job in JOBS {
        let booked = journal.bookings.iter().map(|&(name, tick, _)| (name, tick));
        let done = journal.ends.iter().filter(|(end, _)| end.state == "done").map(|(end, _)| (end.job, end.ticks.from));
        let runs = booked.chain(done).any(|(name, tick)| name == job && tick > healed);
        findings.require(runs, Flaw::NotDrained, || format!("{job} ran no tick after the healing"));
    }
    for execution in journal.executions.iter().filter(|execution| execution.ticks.from <= healed) {
        let detail = || format!("{} at {} is still {}", execution.job, execution.ticks.from, execution.state);
        findings.require(["done", "skipped", "dead"].contains(&execution.state), Flaw::NotDrained, detail);
    }
    for import in journal.imports.iter().filter(|import| import.round * micros(ROUND) <= journal.healed) {
        let detail = || format!("the import of round {} is still {}", import.round, import.state);
        findings.require(["done", "dead"].contains(&import.state), Flaw::NotDrained, detail);
    }
}

/// There were faults, and for each check something to check.
pub(super) fn busy(journal: &Journal, findings: &mut Findings) {
    let mut require = |holds, lack: &str| findings.require(holds, Flaw::Idle, || lack.to_owned());
    require(!journal.faults.is_empty() && journal.healed > journal.began, "no faults were applied and healed");
    let has_handover = |holders: &Vec<_>| holders.len() > 1;
    require(journal.successions().values().any(has_handover), "no lease changed hands");
    require(JOBS.iter().all(|job| journal.attempts.iter().any(|attempt| attempt.0 == *job)), "a job logged no attempt");
    let has_skew = journal.clocks.iter().any(|offset| (offset - journal.offset).abs() > SKEW);
    require(has_skew || journal.faults.iter().all(|fault| fault.kind != "skew"), "no clock was in fact skewed");
}

/// The same for the checks that need SQL.
pub(super) fn committed(journal: &Journal, findings: &mut Findings) {
    let mut require = |holds, lack: &str| findings.require(holds, Flaw::Idle, || lack.to_owned());
    require(journal.sightings.iter().any(|(_, seen)| *seen > 0), "no holder saw an earlier one's writes");
    require(journal.enqueued.values().any(|ids| ids.len() > 1), "no calls raced to enqueue an import");
    for has_pages in [false, true] {
        let mut resumptions = journal.resumptions.iter().filter(|(round, ..)| writes_pages(*round) == has_pages);
        require(resumptions.any(|&(_, _, (_, page))| page > 0), "no import of some kind went on from a checkpoint");
    }
}

/// The same for those of a store of records.
pub(super) fn recorded(journal: &Journal, findings: &mut Findings) {
    let mut require = |holds, lack: &str| findings.require(holds, Flaw::Idle, || lack.to_owned());
    require(JOBS.iter().all(|job| journal.jobs.contains_key(job)), "a job's record was not read");
    let was_deposed = journal.faults.iter().any(|fault| fault.kind == "leader-change");
    require(!was_deposed || !journal.failovers.is_empty(), "the cluster's leader never changed");
}
