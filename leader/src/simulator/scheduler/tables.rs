//! The store's rows as a trace tells them, with what pruning and removal make the store forget.

use std::collections::{BTreeMap, BTreeSet};

use super::scenario::{NAMES, Scenario};
use super::trace::{Cause, Entry, Execution, Fact, Handler, Id, Job, Line, Rule};
use crate::scheduler::ExecutionState;
use crate::simulator::world::{MILLISECOND, Machine, Micros, SECOND};

/// On a steady clock, no job or task is due later than this from now.
const FURTHEST: Micros = 1_500 * MILLISECOND;

#[derive(Default)]
pub(super) struct Tables {
    pub(super) handlers: [Handler; NAMES.len()],
    pub(super) jobs: BTreeMap<Line, Job>,
    pub(super) executions: BTreeMap<Id, Kept>,
    /// For each job, even if that tick has been pruned and has come round again.
    pub(super) latest_done: BTreeMap<i64, Micros>,
    /// Whether times have been put right after a correction.
    is_realigned: bool,
    /// The lines that got a time from before a correction only after that. Such a time is known to wait for the clock.
    pub(super) stragglers: BTreeSet<Line>,
}

/// An execution, as it last was.
pub(super) struct Kept {
    pub(super) row: Execution,
    /// The entry in which it was stored or requeued.
    pub(super) stored: Entry,
    pub(super) is_tick: bool,
    pub(super) is_pruned: bool,
    pub(super) claims: u32,
    pub(super) claimant: Option<Machine>,
}

impl Kept {
    pub(super) fn is_open(&self) -> bool {
        self.row.finished_at.is_none()
    }

    /// The last tick that it stands for.
    pub(super) fn last(&self, id: Id) -> Micros {
        self.row.skip.map_or(id.at, |skip| skip.last)
    }
}

impl Tables {
    pub(super) fn apply(&mut self, entry: &Entry) {
        let written = match entry.fact {
            Fact::Job { line, row: Some(job), cause } if cause != Cause::Realign => job.cursor.map(|time| (line, time)),
            Fact::Execution { id, row: Some(row), cause: Cause::Enqueue } => Some((row.line, id.at)),
            _ => None,
        };
        let straggler = written.filter(|(_, time)| self.is_realigned && *time > entry.clock + FURTHEST);
        self.stragglers.extend(straggler.map(|(line, _)| line));
        match entry.fact {
            Fact::Realigned => self.is_realigned = true,
            Fact::Handler { handler, row } => self.handlers[handler] = row,
            Fact::Job { line, row: Some(row), .. } => drop(self.jobs.insert(line, row)),
            Fact::Job { line, row: None, .. } => drop(self.jobs.remove(&line)),
            Fact::Execution { id, row: Some(row), cause } => self.store(entry, id, row, cause),
            Fact::Execution { id, row: None, cause: Cause::Prune } => {
                self.executions.entry(id).and_modify(|kept| kept.is_pruned = true);
            }
            Fact::Execution { id, row: None, .. } => drop(self.executions.remove(&id)),
            _ => {}
        }
    }

    fn store(&mut self, entry: &Entry, id: Id, row: Execution, cause: Cause) {
        if self.executions.get(&id).is_none_or(|kept| kept.is_pruned) {
            let is_tick = cause != Cause::Enqueue;
            let new = Kept { row, stored: *entry, is_tick, is_pruned: false, claims: 0, claimant: None };
            self.executions.insert(id, new);
        }
        if row.state == ExecutionState::Done && self.job_of(id, row.line).is_some() {
            self.latest_done.entry(id.serial).and_modify(|tick| *tick = id.at.max(*tick)).or_insert(id.at);
        }
        let kept = self.executions.get_mut(&id).unwrap();
        if row.state == ExecutionState::Claimed && cause != Cause::Realign {
            (kept.claims, kept.claimant) = (kept.claims + 1, Some(entry.machine));
        }
        if !kept.is_open() && row.finished_at.is_none() {
            kept.stored = *entry;
        }
        kept.row = row;
    }

    /// The job that an execution is a tick of, while that exists.
    pub(super) fn job_of(&self, id: Id, line: Line) -> Option<&Job> {
        self.jobs.get(&line).filter(|job| job.serial == id.serial)
    }

    pub(super) fn in_line(&self, line: Line) -> impl Iterator<Item = (Id, &Kept)> + Clone {
        self.executions.iter().filter(move |(_, kept)| kept.row.line == line).map(|(id, kept)| (*id, kept))
    }

    /// Whether the declared jobs exist, every cursor is at the present, and all that was stored before the faults healed is finished.
    pub(super) fn is_settled(&self, scenario: &Scenario, clock: Micros) -> bool {
        // A node that has a handler switched off leaves its executions to others, and there may be none.
        let is_active = |line @ Line { handler, .. }| {
            !self.stragglers.contains(&line)
                && !self.handlers[handler].is_paused
                && scenario.releases.iter().all(|release| release[handler].is_enabled)
        };
        let is_at_present = |job: &Job| match (job.rule, job.cursor) {
            (Some(Rule::At(_)), Some(cursor)) => cursor > clock,
            (Some(_), Some(cursor)) => cursor > clock && cursor < clock + 3 * SECOND,
            (rule, _) => matches!(rule, None | Some(Rule::At(_))),
        };
        // A tick that was fired while the clock was ahead waits for its time, and so do those behind it.
        let waits_for_clock = |id: Id, line| {
            self.in_line(line).any(|(ahead, kept)| kept.is_tick && kept.is_open() && clock < ahead.at && ahead <= id)
        };
        let is_left = |(id, kept): (&Id, &Kept)| {
            let line = kept.row.line;
            kept.is_open()
                && kept.stored.at <= scenario.faults.heal_at
                && is_active(line)
                && !waits_for_clock(*id, line)
        };
        let is_declared = |handler: &usize| scenario.releases.iter().all(|release| release[*handler].rule.is_some());
        (0..scenario.handlers.len())
            .filter(is_declared)
            .all(|handler| self.jobs.contains_key(&Line { handler, key: 0 }))
            && self.jobs.iter().all(|(line, job)| job.is_paused || !is_active(*line) || is_at_present(job))
            && !self.executions.iter().any(is_left)
    }
}
