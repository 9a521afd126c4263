//! What goes wrong in a run, and until when.

use super::random::{chance, pick};
use super::world::{self, Micros};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    LostRequest,
    LostReply,
    SlowRequest,
    SlowReply,
    Repeated,
    Reordered,
    HalfDone,
    Locked,
    Refused,
    Partition,
    Pause,
    Suspend,
    Stall,
    Crash,
    Shutdown,
    Drift,
}

impl Fault {
    pub(super) const OF_CALLS: [Self; 9] = [
        Self::LostRequest,
        Self::LostReply,
        Self::SlowRequest,
        Self::SlowReply,
        Self::Repeated,
        Self::HalfDone,
        Self::Locked,
        Self::Refused,
        Self::Partition,
    ];
    pub(super) const OF_MACHINES: [Self; 5] = [Self::Pause, Self::Suspend, Self::Stall, Self::Crash, Self::Shutdown];
}

#[derive(Clone, Debug)]
pub(super) struct Faults {
    /// What their lengths are measured by.
    lease: Micros,
    /// When the last one has ended.
    pub(super) heal_at: Micros,
    /// Each seed leaves out some kinds, so that the common ones don't always hide the rest.
    pub(super) of_calls: Vec<Fault>,
    pub(super) of_machines: Vec<Fault>,
    /// The share of calls that meet one.
    pub(super) percent: u32,
}

impl Faults {
    pub(super) fn random(lease: Micros, heal_at: Micros, percents: [u32; 3]) -> Self {
        let some = |faults: &[Fault]| faults.iter().copied().filter(|_| chance(50)).collect();
        let (of_calls, of_machines) = (some(&Fault::OF_CALLS), some(&Fault::OF_MACHINES));
        Self { lease, heal_at, of_calls, of_machines, percent: pick(percents) }
    }

    pub(super) fn have_healed(&self) -> bool {
        world::now() >= self.heal_at
    }

    /// When a fault that starts now should end.
    pub(super) fn end(&self) -> Micros {
        (world::now() + fastrand::u64(..=self.lease * pick([30, 120, 250]) / 100)).min(self.heal_at)
    }
}
