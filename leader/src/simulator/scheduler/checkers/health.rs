//! A missed run is never silent, whatever has been pruned, and no alarm is false: P14.

use std::collections::BTreeSet;

use super::run::{Run, Verdict, ensure};
use crate::scheduler::{ExecutionState, SkipReason};
use crate::simulator::scheduler::tables::{Kept, Tables};
use crate::simulator::scheduler::trace::{Entry, Fact, Id, Job, Line};

fn is_lapse(kept: &Kept) -> bool {
    kept.row.state == ExecutionState::Dead || kept.row.skip.is_some_and(|skip| skip.reason != SkipReason::Disabled)
}

fn ticks<'a>(tables: &'a Tables, line: Line, job: &Job) -> impl Iterator<Item = (Id, &'a Kept)> + Clone {
    let serial = job.serial;
    tables.in_line(line).filter(move |(id, _)| id.serial == serial)
}

/// The entry of an audit, naming the job at fault.
fn about(line: Line, entry: &Entry) -> Entry {
    Entry { fact: Fact::Behind(line), ..*entry }
}

/// A job is reported as behind just if a tick is dead, skipped, unfired or overdue, and no later one is done.
pub(super) fn behind(run: &Run) -> Verdict {
    let (mut reported, mut unscheduled) = (BTreeSet::new(), BTreeSet::new());
    run.replay(|tables, entry| {
        match entry.fact {
            Fact::Behind(line) => drop(reported.insert(line)),
            // A job that has no schedule is not watched, so its lapses may be pruned meanwhile.
            Fact::Job { row: Some(Job { serial, rule: None, .. }), .. } => drop(unscheduled.insert(serial)),
            Fact::Audited => {
                let reported = std::mem::take(&mut reported);
                for (line, job) in tables.jobs.iter().filter(|(_, job)| !unscheduled.contains(&job.serial)) {
                    let (is_behind, is_reported) = (is_behind(run, tables, *line, job, entry), reported.contains(line));
                    if !run.restored.contains(&job.serial) {
                        let is_excused = is_reported || has_outlasted_retention(run, tables, *line, entry);
                        ensure(is_excused || !is_behind, "a job is behind in silence", &about(*line, entry))?;
                        ensure(is_behind || !is_reported, "a healthy job is reported as behind", &about(*line, entry))?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    })
}

/// What was pruned while the clock was ahead is known to mislead: a gap has made way for a later one that the correction
/// takes back, or a tick that is still to come counts as done.
fn has_outlasted_retention(run: &Run, tables: &Tables, line: Line, entry: &Entry) -> bool {
    let misleads = |(id, kept): (Id, &Kept)| kept.is_pruned && (is_lapse(kept) || id.at > entry.clock);
    run.went_back && tables.in_line(line).any(misleads)
}

fn is_behind(run: &Run, tables: &Tables, line: Line, job: &Job, entry: &Entry) -> bool {
    let handler = tables.handlers[line.handler];
    let is_overdue = |tick| tick + run.scenario.handlers[line.handler].done_within < entry.clock;
    let done = tables.latest_done.get(&job.serial).copied();
    // A range that was pruned while the clock was ahead has ticks that are still to come.
    let mut ticks = ticks(tables, line, job)
        .filter(|(id, kept)| !(run.went_back && kept.is_pruned && kept.last(*id) > entry.clock));
    let is_missed =
        |(id, kept): (Id, &Kept)| Some(kept.last(id)) > done && (is_lapse(kept) || kept.is_open() && is_overdue(id.at));
    !(job.is_paused || handler.is_paused || handler.is_disabled)
        && (job.cursor.is_some_and(is_overdue) || ticks.any(is_missed))
}

/// Each tick that is dead or was skipped is in a gap, and none that is done, so that a repair repeats nothing.
pub(super) fn gaps(run: &Run) -> Verdict {
    let (mut gaps, mut rescheduled) = (Vec::new(), BTreeSet::new());
    run.replay(|tables, entry| {
        match entry.fact {
            Fact::Gap { line, first, last } => gaps.push((line, first..=last)),
            Fact::Job { line, row: Some(job), .. }
                if tables.jobs.get(&line).is_some_and(|old| old.rule != job.rule) =>
            {
                rescheduled.insert(job.serial);
            }
            Fact::Audited => {
                let gaps = std::mem::take(&mut gaps);
                for (line, job) in tables.jobs.iter().filter(|(_, job)| run.is_straight(job.serial)) {
                    let is_in_gap = |tick| gaps.iter().any(|(other, gap)| other == line && gap.contains(&tick));
                    for (id, kept) in ticks(tables, *line, job) {
                        let is_listed = is_in_gap(id.at) && is_in_gap(kept.last(id));
                        ensure(is_listed || !is_lapse(kept), "a missed tick is in no gap", &about(*line, entry))?;
                        // A one-off may be set for a time between two ticks of an earlier schedule.
                        let is_done = kept.row.state == ExecutionState::Done && !rescheduled.contains(&id.serial);
                        ensure(!is_done || !is_listed, "a tick that is done is in a gap", &about(*line, entry))?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    })
}
