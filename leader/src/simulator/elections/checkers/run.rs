//! What the checkers read.

use std::collections::BTreeMap;

use crate::simulator::elections::scenario::Scenario;
use crate::simulator::elections::trace::{Entry, Fact, Row, Slot};
use crate::simulator::faults::Fault;
use crate::simulator::world::{Micros, SECOND};

/// A checker's complaint, and the entry at which it arose.
pub(in crate::simulator::elections) type Verdict = Result<(), (&'static str, Entry)>;

/// A finished run.
pub(in crate::simulator::elections) struct Run {
    pub(in crate::simulator::elections) scenario: std::sync::Arc<Scenario>,
    pub(in crate::simulator::elections) trace: Vec<Entry>,
}

impl Run {
    /// Whether the machine of `entry` met such a fault lately enough to explain it.
    pub(super) fn is_explained(&self, entry: &Entry, by: impl Fn(Fault) -> bool) -> bool {
        // The longest extension is two leases, and a call that hangs is given up to a second.
        let memory = 2 * self.scenario.lease + SECOND;
        self.trace.iter().take_while(|earlier| earlier.at <= entry.at).any(|earlier| {
            matches!(earlier.fact, Fact::Fault { kind, until }
                if earlier.machine == entry.machine && by(kind) && until.saturating_add(memory) >= entry.at)
        })
    }

    /// The entries of the machines that never crashed, and so must finish what they start.
    pub(super) fn of_survivors(&self) -> impl Iterator<Item = &Entry> {
        let crashes = self.trace.iter().filter(|entry| matches!(entry.fact, Fact::Fault { kind: Fault::Crash, .. }));
        let dead: Vec<_> = crashes.map(|entry| entry.machine).collect();
        self.trace.iter().filter(move |entry| !dead.contains(&entry.machine))
    }
}

/// The store's rows, as of the entries applied so far.
#[derive(Default)]
pub(super) struct Table(pub(super) BTreeMap<Slot, Row>);

impl Table {
    pub(super) fn apply(&mut self, entry: &Entry) {
        match entry.fact {
            Fact::Stored { slot, row: Some(row) } => drop(self.0.insert(slot, row)),
            Fact::Stored { slot, row: None } => {
                self.0.entry(slot).and_modify(|row| row.expires_at = row.expires_at.min(entry.at));
            }
            _ => {}
        }
    }

    /// When the first slot of a key's group comes free, or came free.
    pub(super) fn full_until(&self, key: usize, scenario: &Scenario) -> Micros {
        let expiry = |index| self.0.get(&Slot { key, index }).map_or(0, |row| row.expires_at);
        (0..scenario.groups[key]).map(expiry).min().unwrap()
    }
}

pub(super) fn ensure(holds: bool, complaint: &'static str, entry: &Entry) -> Verdict {
    if holds { Ok(()) } else { Err((complaint, *entry)) }
}
