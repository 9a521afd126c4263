//! Counts what happened over many runs, since checkers also pass a run in which nothing does.

use std::collections::BTreeMap;
use std::fmt;

use super::trace::{Bidding, Entry, Fact, Holding, Style};
use crate::event::RunStatus;
use crate::simulator::faults::Fault;

type Test = fn(Fact) -> bool;

const HAPPENINGS: [(&str, Test); 15] = [
    ("runs", |fact| matches!(fact, Fact::Began(turn) if turn.usage.style == Style::Run)),
    ("guards", |fact| matches!(fact, Fact::Began(turn) if turn.usage.style == Style::Guard)),
    ("campaign terms", |fact| matches!(fact, Fact::Began(turn) if turn.usage.style == Style::Campaign)),
    ("turns in a later slot", |fact| matches!(fact, Fact::Began(turn) if turn.claim.slot.index > 0)),
    ("minimum leases", |fact| matches!(fact, Fact::Began(turn) if turn.usage.min_lease > 0)),
    ("extensions", |fact| matches!(fact, Fact::Extended { .. })),
    ("skips", |fact| matches!(fact, Fact::Skipped { .. })),
    ("dropped calls", |fact| fact == Fact::Dropped),
    ("failed elections", |fact| matches!(fact, Fact::Bidding { event: Bidding::BackendFailed, .. })),
    ("elections", |fact| matches!(fact, Fact::Holding { event: Holding::Elected, .. })),
    ("renewals", |fact| matches!(fact, Fact::Holding { event: Holding::Renewed, .. })),
    ("lost leases", |fact| matches!(fact, Fact::Holding { event: Holding::Lost, .. })),
    ("failed releases", |fact| matches!(fact, Fact::Holding { event: Holding::ReleaseFailed, .. })),
    ("panics", |fact| matches!(fact, Fact::Holding { event: Holding::Finished(RunStatus::Panicked), .. })),
    ("timeouts", |fact| matches!(fact, Fact::Holding { event: Holding::Finished(RunStatus::TimedOut), .. })),
];

pub(super) struct Coverage {
    happenings: [u64; HAPPENINGS.len()],
    faults: BTreeMap<Fault, u64>,
}

impl Coverage {
    pub(super) fn new() -> Self {
        let faults = Fault::OF_CALLS.into_iter().chain(Fault::OF_MACHINES).chain([Fault::Reordered, Fault::Drift]);
        Self { happenings: Default::default(), faults: faults.map(|kind| (kind, 0)).collect() }
    }

    pub(super) fn add(&mut self, trace: &[Entry]) {
        for entry in trace {
            match entry.fact {
                Fact::Fault { kind, .. } => *self.faults.entry(kind).or_default() += 1,
                Fact::Stored { .. } | Fact::Acted(_) => {}
                fact => {
                    for ((_, test), count) in HAPPENINGS.iter().zip(&mut self.happenings) {
                        *count += u64::from(test(fact));
                    }
                }
            }
        }
    }

    /// The count of whatever happened least.
    pub(super) fn rarest(&self) -> u64 {
        *self.happenings.iter().chain(self.faults.values()).min().unwrap()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((name, _), count) in HAPPENINGS.iter().zip(self.happenings) {
            writeln!(f, "{count:>10} {name}")?;
        }
        writeln!(f, "{:>10} faults: {:?}", self.faults.values().sum::<u64>(), self.faults)
    }
}
