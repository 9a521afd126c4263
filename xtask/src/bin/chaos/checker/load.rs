//! What must hold under load.

use std::collections::BTreeSet;

use super::findings::{Findings, Flaw};
use super::journal::{Journal, Span, Tasks};
use super::safety::MAX_INTERRUPTIONS;
use crate::workload::{BURST, CRASH, HUNG, LINE, ON_TIME, micros};

/// Each tick of the bystander under load alone, and how late it started if it ever did.
pub(super) fn lateness<'a>(journal: &'a Journal) -> impl Iterator<Item = (i64, Option<i64>)> + 'a {
    let offset = journal.offset;
    let loaded = journal.loaded.map(|span| Span { from: span.from + offset, until: span.until + offset });
    let ticks = loaded.into_iter().flat_map(Span::ticks);
    ticks.map(move |tick| (tick, journal.bystander.get(&tick).map(|started| started + offset - tick)))
}

pub(super) fn bystander(journal: &Journal, findings: &mut Findings) {
    for (tick, late) in lateness(journal) {
        let is_on_time = late.is_some_and(|late| late <= micros(ON_TIME));
        findings.require(is_on_time, Flaw::BystanderLate, || format!("the tick at {tick} was late by {late:?} µs"));
    }
    let was_loaded = lateness(journal).next().is_some()
        && [BURST, LINE, HUNG, CRASH].iter().all(|name| journal.ordered.contains_key(name))
        && journal.crashes > 0;
    findings.require(was_loaded, Flaw::Idle, || "some kind of load was never applied".to_owned());
}

/// Every task that was accepted is stored, and ends done unless faults have cut too many of its attempts short.
pub(super) fn tasks(journal: &Journal, findings: &mut Findings) {
    for (&name, &ordered) in &journal.ordered {
        let stored: i64 = journal.tasks.iter().filter(|tasks| tasks.name == name).map(|tasks| tasks.count).sum();
        findings.require(stored >= ordered, Flaw::TaskLost, || format!("{name} has {stored} tasks of {ordered}"));
    }
    for &Tasks { name, state, count, least_interruptions } in &journal.tasks {
        let detail = || format!("{count} tasks of {name} are {state}");
        match state {
            "done" => {}
            "dead" => findings.require(least_interruptions > MAX_INTERRUPTIONS, Flaw::TaskLost, detail),
            _ => findings.require(false, Flaw::NotDrained, detail),
        }
    }
}

/// Each task of a line that is done was attempted, and none once a later one had been.
pub(super) fn lines(journal: &Journal, findings: &mut Findings) {
    let turns = journal.turns.iter().flat_map(|(key, turns)| turns.iter().map(move |(_, place)| (key, place)));
    let attempted = turns.collect::<BTreeSet<_>>().len();
    for Tasks { count, .. } in journal.tasks.iter().filter(|tasks| (tasks.name, tasks.state) == (LINE, "done")) {
        let detail = || format!("{count} tasks of lines are done, and {attempted} were attempted");
        findings.require(usize::try_from(*count).is_ok_and(|done| done <= attempted), Flaw::TaskLost, detail);
    }
    for (key, turns) in &journal.turns {
        for (earlier, later) in turns.iter().zip(turns.iter().skip(1)) {
            let detail = || format!("in the line {key}, {earlier:?} came before {later:?}");
            findings.require(earlier.1 <= later.1, Flaw::LineOutOfOrder, detail);
        }
    }
}
