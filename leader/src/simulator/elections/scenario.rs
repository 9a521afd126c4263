//! What a seed decides before its run starts.

use crate::simulator::faults::Faults;
use crate::simulator::random::pick;
use crate::simulator::world::{MILLISECOND, Micros};

#[derive(Debug)]
pub(super) struct Scenario {
    pub(super) nodes: usize,
    /// The size of each key's group.
    pub(super) groups: Vec<u32>,
    pub(super) lease: Micros,
    pub(super) faults: Faults,
}

impl Scenario {
    pub(super) fn random() -> Self {
        let lease = pick([100, 300, 1_000, 3_000]) * MILLISECOND;
        Self {
            nodes: pick([2, 2, 3, 4]),
            groups: (0..pick([1, 1, 2])).map(|_| pick([1, 1, 1, 2, 3])).collect(),
            lease,
            faults: Faults::random(lease, lease * fastrand::u64(2..=5), [10, 30, 60]),
        }
    }

    /// A random span of up to this share of the lease.
    pub(super) fn span(&self, percent: u64) -> Micros {
        fastrand::u64(..=self.lease * percent / 100)
    }
}
