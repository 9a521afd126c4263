//! What a seed decides before its run starts.

use super::trace::Fault;
use super::world::{self, MILLISECOND, Micros};

#[derive(Debug)]
pub(super) struct Scenario {
    pub(super) nodes: usize,
    /// The size of each key's group.
    pub(super) groups: Vec<u32>,
    pub(super) lease: Micros,
    /// When the last fault has ended.
    pub(super) heals_at: Micros,
    /// Each seed leaves out some kinds, so that the common ones don't always hide the rest.
    pub(super) call_faults: Vec<Fault>,
    pub(super) machine_faults: Vec<Fault>,
    /// The share of calls that meet a fault.
    pub(super) fault_percent: u32,
}

impl Scenario {
    pub(super) fn random() -> Self {
        let some = |faults: &[Fault]| faults.iter().copied().filter(|_| chance(50)).collect();
        let lease = pick([100, 300, 1_000, 3_000]) * MILLISECOND;
        Self {
            nodes: pick([2, 2, 3, 4]),
            groups: (0..pick([1, 1, 2])).map(|_| pick([1, 1, 1, 2, 3])).collect(),
            lease,
            heals_at: lease * fastrand::u64(2..=5),
            call_faults: some(&Fault::OF_CALLS),
            machine_faults: some(&Fault::OF_MACHINES),
            fault_percent: pick([10, 30, 60]),
        }
    }

    /// A random span of up to this share of the lease.
    pub(super) fn span(&self, percent: u64) -> Micros {
        fastrand::u64(..=self.lease * percent / 100)
    }

    pub(super) fn has_healed(&self) -> bool {
        world::now() >= self.heals_at
    }

    /// When a fault that starts now should end.
    pub(super) fn fault_end(&self) -> Micros {
        (world::now() + self.span(pick([30, 120, 250]))).min(self.heals_at)
    }
}

pub(super) fn chance(percent: u32) -> bool {
    fastrand::u32(..100) < percent
}

pub(super) fn pick<T: Copy, const N: usize>(choices: [T; N]) -> T {
    choices[fastrand::usize(..N)]
}
