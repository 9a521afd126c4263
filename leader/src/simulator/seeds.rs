//! Going through the seeds.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;

/// Those that the environment asks for, or else the first `default`.
pub(super) fn chosen(default: u64) -> Range<u64> {
    let first = setting("SIM_FIRST", 0);
    first..first + setting("SIM_SEEDS", default)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// The number of seeds that each checker has failed.
#[derive(Default)]
pub(super) struct Failures(BTreeMap<(&'static str, &'static str), u64>);

impl Failures {
    /// Prints the first of each kind.
    pub(super) fn add(&mut self, seed: u64, checker: &'static str, complaint: &'static str, entry: &impl Debug) {
        *self.0.entry((checker, complaint)).or_insert_with(|| {
            println!("{checker}: {complaint}; replay with SIM_FIRST={seed} SIM_SEEDS=1\n    {entry:?}");
            0
        }) += 1;
    }

    pub(super) fn assert_none(&self) {
        assert!(self.0.is_empty(), "the number of seeds that each checker failed: {:?}", self.0);
    }
}

/// Each of a hundred seeds must leave the same trace twice, and another than the seed before it.
pub(super) fn assert_replays<T: PartialEq + Send + 'static>(trace: fn(u64) -> T) {
    let traces = move || (0..100).map(trace).collect::<Vec<_>>();
    // Another thread has other hash keys, and none of this one's leftovers.
    let (first, again) = (traces(), std::thread::spawn(traces).join().unwrap());
    assert_eq!(first.iter().zip(&again).position(|(first, again)| first != again), None);
    assert!(first.windows(2).all(|pair| pair[0] != pair[1]));
}
