//! What the checkers read.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::simulator::scheduler::scenario::Scenario;
use crate::simulator::scheduler::tables::Tables;
use crate::simulator::scheduler::trace::{Action, Entry, Fact, Job, Rule};

/// A checker's complaint, and the entry at which it arose.
pub(in crate::simulator::scheduler) type Verdict = Result<(), (&'static str, Box<Entry>)>;

/// A finished run.
pub(in crate::simulator::scheduler) struct Run {
    pub(in crate::simulator::scheduler) scenario: Arc<Scenario>,
    pub(in crate::simulator::scheduler) trace: Vec<Entry>,
    /// The serials of the jobs that were removed, and then brought back as a node had last seen them.
    pub(in crate::simulator::scheduler) restored: BTreeSet<i64>,
    /// Those of the jobs that were given the same one-off time twice, as by a request that was repeated.
    pub(super) repeated: BTreeSet<i64>,
    /// Whether the store's clock jumped at all, and in each direction. A jump ahead ends leases early.
    pub(super) is_steady: bool,
    pub(super) went_ahead: bool,
    pub(super) went_back: bool,
}

impl Run {
    pub(in crate::simulator::scheduler) fn new(scenario: Arc<Scenario>, trace: Vec<Entry>) -> Self {
        let (mut tables, mut serials, mut restored) = (Tables::default(), BTreeSet::new(), BTreeSet::new());
        let (mut one_offs, mut repeated) = (BTreeSet::new(), BTreeSet::new());
        let (mut went_ahead, mut went_back) = (false, false);
        for entry in &trace {
            match entry.fact {
                Fact::ClockSet { to } if to < entry.clock => went_back = true,
                Fact::ClockSet { .. } => went_ahead = true,
                Fact::Job { line, row, .. } => {
                    let new = row.filter(|_| !tables.jobs.contains_key(&line)).map(|job| job.serial);
                    restored.extend(new.filter(|serial| !serials.insert(*serial)));
                    if let Some(Job { serial, rule: rule @ Some(Rule::At(time)), .. }) = row
                        && tables.jobs.get(&line).is_none_or(|old| old.rule != rule)
                        && !one_offs.insert((serial, time))
                    {
                        repeated.insert(serial);
                    }
                    tables.apply(entry);
                }
                _ => {}
            }
        }
        Self { scenario, trace, restored, repeated, is_steady: !went_ahead && !went_back, went_ahead, went_back }
    }

    /// Shows `check` each entry, with the rows as they were before it.
    pub(super) fn replay(&self, mut check: impl FnMut(&Tables, &Entry) -> Verdict) -> Verdict {
        let mut tables = Tables::default();
        self.trace.iter().try_for_each(|entry| check(&tables, entry).map(|()| tables.apply(entry)))
    }

    /// Whether a fault or an outage has struck the machine of `entry` by then, so that what it has read may be stale.
    pub(super) fn may_be_stale(&self, entry: &Entry) -> bool {
        self.trace.iter().take_while(|earlier| earlier.at <= entry.at).any(|earlier| match earlier.fact {
            Fact::Fault { .. } => earlier.machine == entry.machine,
            fact => matches!(fact, Fact::Acted { action: Action::Outage, .. }),
        })
    }

    pub(super) fn has(&self, wanted: Action) -> bool {
        self.trace.iter().any(|entry| matches!(entry.fact, Fact::Acted { action, .. } if action == wanted))
    }

    /// Whether a job's cursor only ever moved on, so that none of its ticks came round twice.
    pub(super) fn is_straight(&self, serial: i64) -> bool {
        !self.went_back && !self.restored.contains(&serial) && !self.repeated.contains(&serial)
    }
}

pub(super) fn ensure(holds: bool, complaint: &'static str, entry: &Entry) -> Verdict {
    if holds { Ok(()) } else { Err((complaint, Box::new(*entry))) }
}
