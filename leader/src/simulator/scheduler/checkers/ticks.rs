//! Each tick becomes one execution or one record, and is seen to in the end: P9 and P13.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::run::{Run, Verdict, ensure};
use crate::simulator::scheduler::tables::Tables;
use crate::simulator::scheduler::trace::{Cause, Entry, Fact, Id, Job, Line, Rule};
use crate::simulator::world::Micros;

/// The ticks that have fallen due, worked out from the jobs' schedules and the store's clock alone.
#[derive(Default)]
struct Calendar {
    due: BTreeSet<(i64, Micros)>,
    lines: BTreeMap<i64, Line>,
    /// For each job, its schedule and the time up to which that has been gone through.
    read_to: BTreeMap<Line, (Job, Micros)>,
}

impl Calendar {
    fn advance(&mut self, entry: &Entry) {
        if !matches!(
            entry.fact,
            Fact::Job { .. } | Fact::Execution { .. } | Fact::ClockSet { .. } | Fact::Finished { .. }
        ) {
            return;
        }
        for (job, read_to) in self.read_to.values_mut() {
            let Some(rule) = job.rule else { continue };
            if let Some(period) = rule.period() {
                let ticks = (*read_to).max(job.starts_at) / period + 1..=entry.clock / period;
                self.due.extend(ticks.map(|index| (job.serial, index * period)));
            } else if let Rule::At(time) = rule
                && (*read_to..=entry.clock).contains(&time)
            {
                self.due.insert((job.serial, time));
            }
            *read_to = entry.clock + u64::from(matches!(rule, Rule::At(_)));
        }
        match entry.fact {
            Fact::Job { line, row: Some(job), .. } => {
                let is_same = self.read_to.get(&line).is_some_and(|(old, _)| old.rule == job.rule);
                // A one-off is due even if its time had passed when it was set.
                let from = if matches!(job.rule, Some(Rule::At(_))) { 0 } else { entry.clock };
                let read_to = if is_same { self.read_to[&line].1 } else { from };
                self.lines.insert(job.serial, line);
                self.read_to.insert(line, (job, read_to));
            }
            Fact::Job { line, row: None, .. } => drop(self.read_to.remove(&line)),
            Fact::ClockSet { to } if to < entry.clock => {
                self.due.retain(|(_, tick)| *tick <= to);
                self.read_to.values_mut().for_each(|(_, read_to)| *read_to = to);
            }
            _ => {}
        }
    }
}

/// A new execution or range stands for just so many ticks that are due and have no record yet.
pub(super) fn one_record(run: &Run) -> Verdict {
    let mut calendar = Calendar::default();
    run.replay(|tables, entry| {
        calendar.advance(entry);
        let Fact::Execution { id, row: Some(row), cause: Cause::Fire | Cause::Edit } = entry.fact else {
            return Ok(());
        };
        let earlier = tables.executions.get(&id);
        if earlier.is_some_and(|kept| !kept.is_pruned) {
            return Ok(());
        }
        // A cursor that goes back further than the retention is known to repeat ticks.
        let has_run = earlier.is_some_and(|kept| kept.claims > 0) && row.skip.is_none();
        ensure(!has_run || !run.is_straight(id.serial), "a tick that was pruned runs again", entry)?;
        let is_paced = tables.job_of(id, row.line).is_some_and(|job| matches!(job.rule, Some(Rule::Delay(_))));
        if is_paced || !run.is_straight(id.serial) {
            return Ok(());
        }
        let (last, ticks) = row.skip.map_or((id.at, Some(1)), |skip| (skip.last, skip.ticks));
        let covered = calendar.due.extract_if((id.serial, id.at)..=(id.serial, last), |_| true).count();
        ensure(ticks == Some(covered as u64), "a record is for ticks that are not due, or already have one", entry)
    })
}

/// In the end each tick that has fallen due has a record, or its job's cursor has yet to pass it.
pub(super) fn accounting(run: &Run) -> Verdict {
    let (mut calendar, mut excused) = (Calendar::default(), Vec::new());
    run.replay(|tables, entry| {
        calendar.advance(entry);
        match entry.fact {
            Fact::Job { line, cause: Cause::Edit, .. } if let Some(old) = tables.jobs.get(&line) => {
                excused.extend(collision(tables, old, entry).filter(|_| !run.is_straight(old.serial)));
            }
            // After a jump, the time for which a job was away may come again, or be recorded under the schedule that
            // a node last saw.
            Fact::Job { row: Some(job), cause: Cause::Edit, .. }
                if !run.is_steady && run.restored.contains(&job.serial) =>
            {
                excused.push((job.serial, 0..job.cursor.unwrap_or(0).max(entry.clock + 1)));
            }
            // A job that is restored may write a shorter range in the place of one that has been pruned.
            Fact::Execution { id, row: Some(_), .. }
                if let Some(kept) = tables.executions.get(&id)
                    && kept.is_pruned =>
            {
                excused.push((id.serial, id.at..kept.last(id) + 1));
            }
            Fact::Enqueued(id) => ensure(tables.executions.contains_key(&id), "a task was not stored", entry)?,
            Fact::Execution { id, row: None, .. } => {
                ensure(!tables.executions[&id].is_open(), "an unfinished execution is deleted", entry)?;
            }
            Fact::Finished { .. } => {
                for &(serial, at) in &calendar.due {
                    let (tick, line) = (Id { at, serial }, calendar.lines[&serial]);
                    let is_excused = tables.stragglers.contains(&line)
                        || excused.iter().any(|(job, ticks)| *job == serial && ticks.contains(&at));
                    let about = Entry { fact: Fact::Gap { line, first: at, last: at }, ..*entry };
                    ensure(is_excused || is_accounted_for(tables, tick), "a tick has no record", &about)?;
                }
            }
            _ => {}
        }
        Ok(())
    })
}

/// The ticks that an edit passes over, from one that has a record already. A range has the id of its first tick, so theirs
/// is known not to be stored.
fn collision(tables: &Tables, old: &Job, entry: &Entry) -> Option<(i64, Range<Micros>)> {
    let passed = old.cursor?..entry.clock + 1;
    let mut earlier = tables.executions.iter().filter(|(_, kept)| kept.stored.at < entry.at).map(|(id, _)| id);
    let first = earlier.find(|id| id.serial == old.serial && passed.contains(&id.at))?;
    Some((old.serial, first.at..passed.end))
}

fn is_accounted_for(tables: &Tables, tick: Id) -> bool {
    let is_to_come = |job: &Job| job.serial == tick.serial && job.cursor.is_some_and(|cursor| cursor <= tick.at);
    let mut records = tables.executions.range(..=tick).rev().filter(|(id, _)| id.serial == tick.serial);
    records.any(|(id, kept)| kept.last(*id) >= tick.at) || tables.jobs.values().any(is_to_come)
}

/// Soon after the faults have healed, every job fires again and nothing is left over.
pub(super) fn progress(run: &Run) -> Verdict {
    run.replay(|tables, entry| {
        let is_end = matches!(entry.fact, Fact::Finished { .. });
        ensure(!is_end || tables.is_settled(&run.scenario, entry.clock), "work is left undone", entry)
    })
}
