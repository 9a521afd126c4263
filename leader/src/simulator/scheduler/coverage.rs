//! Counts what happened over many runs, since checkers also pass a run in which nothing does.

use std::collections::BTreeMap;
use std::fmt;

use super::checkers::{Run, bystanders_ticks};
use super::trace::{Action, Cause, Ending, Entry, Execution, Fact, Job, Rule};
use crate::scheduler::{ExecutionState, SkipReason};
use crate::simulator::faults::Fault;

type Test = fn(&Entry) -> bool;

const HAPPENINGS: [(&str, Test); 31] = [
    ("attempts", |entry| matches!(entry.fact, Fact::Began(_))),
    ("effects", |entry| matches!(entry.fact, Fact::Effect(_))),
    ("failed attempts", |entry| matches!(entry.fact, Fact::Ended(_, Ending::Failed))),
    ("snoozes", |entry| matches!(entry.fact, Fact::Ended(_, Ending::Snoozed))),
    ("attempts that yielded", |entry| matches!(entry.fact, Fact::Ended(_, Ending::Yielded))),
    ("attempts that were stopped", |entry| matches!(entry.fact, Fact::Ended(_, Ending::Stopped))),
    ("lost commits", |entry| matches!(entry.fact, Fact::Ended(_, Ending::LostCommit))),
    ("refused commits", |entry| matches!(entry.fact, Fact::Ended(_, Ending::RefusedCommit))),
    ("tasks", |entry| matches!(entry.fact, Fact::Enqueued(_))),
    ("offers behind a head", |entry| matches!(entry.fact, Fact::OfferedBehind(_))),
    ("takeovers", |entry| execution(entry, Cause::Take, |row| row.interruptions > 0)),
    ("dead executions", |entry| execution(entry, Cause::Finish, |row| row.state == ExecutionState::Dead)),
    ("crash limits", |entry| execution(entry, Cause::Finish, |row| row.interruptions > 10)),
    ("cancellations", |entry| execution(entry, Cause::Operator, |row| row.state == ExecutionState::Cancelled)),
    ("repairs", |entry| execution(entry, Cause::Operator, |row| row.is_repair)),
    ("skips for missed", |entry| skip(entry, SkipReason::Missed)),
    ("skips for overlap", |entry| skip(entry, SkipReason::Overlap)),
    ("skips for backlog", |entry| skip(entry, SkipReason::Backlog)),
    ("skips for removed", |entry| skip(entry, SkipReason::Removed)),
    ("skips for rescheduled", |entry| skip(entry, SkipReason::Rescheduled)),
    ("skips for disabled", |entry| skip(entry, SkipReason::Disabled)),
    ("pruned executions", |entry| matches!(entry.fact, Fact::Execution { cause: Cause::Prune, .. })),
    ("firings of cron", |entry| firing(entry, |rule| rule == Rule::Cron)),
    ("firings of delay", |entry| firing(entry, |rule| matches!(rule, Rule::Delay(_)))),
    ("firings of one-offs", |entry| firing(entry, |rule| matches!(rule, Rule::At(_)))),
    ("removed jobs", |entry| matches!(entry.fact, Fact::Job { row: None, cause: Cause::Edit, .. })),
    ("clocks set back", |entry| matches!(entry.fact, Fact::ClockSet { to } if to < entry.clock)),
    ("realigned cursors", |entry| matches!(entry.fact, Fact::Job { cause: Cause::Realign, .. })),
    ("realigned executions", |entry| matches!(entry.fact, Fact::Execution { cause: Cause::Realign, .. })),
    ("jobs reported behind", |entry| matches!(entry.fact, Fact::Behind(_))),
    ("gaps reported", |entry| matches!(entry.fact, Fact::Gap { .. })),
];

fn execution(entry: &Entry, by: Cause, test: impl Fn(Execution) -> bool) -> bool {
    matches!(entry.fact, Fact::Execution { row: Some(row), cause, .. } if cause == by && test(row))
}

fn skip(entry: &Entry, reason: SkipReason) -> bool {
    matches!(entry.fact, Fact::Execution { row: Some(Execution { skip: Some(skip), .. }), .. } if skip.reason == reason)
}

fn firing(entry: &Entry, test: impl Fn(Rule) -> bool) -> bool {
    matches!(entry.fact, Fact::Job { row: Some(Job { rule: Some(rule), .. }), cause: Cause::Fire, .. } if test(rule))
}

pub(super) struct Coverage {
    happenings: [u64; HAPPENINGS.len()],
    restored_jobs: u64,
    timed_ticks: u64,
    actions: BTreeMap<Action, u64>,
    faults: BTreeMap<Fault, u64>,
}

impl Coverage {
    pub(super) fn new() -> Self {
        let faults = Fault::OF_CALLS.into_iter().chain(Fault::OF_MACHINES).chain([Fault::Reordered]);
        Self {
            happenings: Default::default(),
            restored_jobs: 0,
            timed_ticks: 0,
            actions: Action::ALL.into_iter().map(|action| (action, 0)).collect(),
            faults: faults.map(|kind| (kind, 0)).collect(),
        }
    }

    pub(super) fn add(&mut self, run: &Run) {
        self.restored_jobs += run.restored.len() as u64;
        self.timed_ticks += bystanders_ticks(run).len() as u64;
        for entry in &run.trace {
            match entry.fact {
                Fact::Fault { kind, .. } => *self.faults.entry(kind).or_default() += 1,
                Fact::Acted { action, .. } => *self.actions.entry(action).or_default() += 1,
                _ => {
                    for ((_, test), count) in HAPPENINGS.iter().zip(&mut self.happenings) {
                        *count += u64::from(test(entry));
                    }
                }
            }
        }
    }

    /// The count of whatever happened least.
    pub(super) fn rarest(&self) -> u64 {
        let counts = self.happenings.iter().chain(self.actions.values()).chain(self.faults.values());
        *counts.chain([&self.restored_jobs, &self.timed_ticks]).min().unwrap()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((name, _), count) in HAPPENINGS.iter().zip(self.happenings) {
            writeln!(f, "{count:>10} {name}")?;
        }
        writeln!(f, "{:>10} restored jobs", self.restored_jobs)?;
        writeln!(f, "{:>10} ticks that the bystander had to begin on time", self.timed_ticks)?;
        writeln!(f, "{:>10} actions: {:?}", self.actions.values().sum::<u64>(), self.actions)?;
        writeln!(f, "{:>10} faults: {:?}", self.faults.values().sum::<u64>(), self.faults)
    }
}
