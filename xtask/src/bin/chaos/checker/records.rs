//! What must hold for ticks where a job is one record, and a handler commits nothing.

use std::collections::BTreeMap;

use super::findings::{Findings, Flaw};
use super::journal::{Execution, Journal, Store};
use super::safety::MAX_INTERRUPTIONS;

/// Each tick before a job's cursor had an attempt that succeeded, or is in a gap, or is unfinished.
pub(super) fn ticks(journal: &Journal, findings: &mut Findings) {
    let lapses = journal.ends.iter().map(|(end, _)| end).filter(|end| end.state != "done");
    let others: Vec<_> = lapses.chain(&journal.executions).collect();
    for (&job, life) in &journal.jobs {
        for tick in life.ticks().filter(|&tick| !journal.successes.contains(&(job, tick))) {
            let is_on_record = others.iter().any(|other| other.job == job && other.ticks.contains(tick));
            let detail = || format!("{job} at {tick} did not succeed, and is in no gap");
            findings.require(is_on_record, Flaw::TickNotRecordedOnce, detail);
        }
    }
}

/// A tick ends in one way only, and in one that its attempts bear out.
pub(super) fn ends(journal: &Journal, findings: &mut Findings) {
    let mut verdicts = BTreeMap::new();
    for &(Execution { job, ticks, state, interruptions }, seen) in &journal.ends {
        let is_founded = match state {
            "done" => journal.successes.contains(&(job, ticks.from)),
            "dead" => interruptions > MAX_INTERRUPTIONS,
            _ => true,
        };
        findings.require(is_founded, Flaw::UnfoundedEnd, || format!("{job} at {} is {state}", ticks.from));
        for tick in ticks.ticks().filter(|_| !may_be_forgotten(journal, seen)) {
            let is_done = *verdicts.entry((job, tick)).or_insert(state == "done");
            let detail = || format!("{job} at {tick} is both done and missed");
            findings.require(is_done == (state == "done"), Flaw::TickNotRecordedOnce, detail);
        }
    }
    for (job, tick, seen) in repeats(journal) {
        let detail = || format!("{job} at {tick} had ended by {seen}");
        findings.require(may_be_forgotten(journal, seen), Flaw::AttemptAfterEnd, detail);
    }
}

/// The job and tick of each attempt that began after its end had been read, and when that was first read.
pub(super) fn repeats<'a>(journal: &Journal<'a>) -> Vec<(&'a str, i64, i64)> {
    let repeat = |&(job, tick, started): &(&'a str, i64, i64)| {
        let ends =
            journal.ends.iter().filter(|(end, seen)| end.job == job && end.ticks.contains(tick) && *seen < started);
        let seen = ends.map(|&(_, seen)| seen).min_by_key(|&seen| (may_be_forgotten(journal, seen), seen))?;
        Some((job, tick, seen))
    };
    journal.attempts.iter().filter_map(repeat).collect()
}

/// A primary that is being replaced may show changes that its successor never gets.
fn may_be_forgotten(journal: &Journal, seen: i64) -> bool {
    journal.store == Store::Forgetful && journal.failovers.iter().any(|failover| failover.contains(seen))
}
