//! A deterministic simulation of the election code, over a faulty store and on faulty machines.
//!
//! A seed decides the scenario, every fault and the order of all tasks. The run leaves a trace, which the checkers
//! then read. `SIM_FIRST` and `SIM_SEEDS` choose the seeds, and a run of one seed prints its trace.

mod caller;
mod checkers;
mod coverage;
mod link;
mod node;
mod scenario;
mod trace;
mod world;

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::Arc;

use jiff::Timestamp;

use self::checkers::{CHECKERS, Run};
use self::coverage::Coverage;
use self::scenario::Scenario;
pub(crate) use self::world::Machine;
use self::world::{Micros, SECOND};
use crate::store::MemoryStore;

/// Long enough for every node to have its turn after the faults, and for its keeper to fall idle.
const LONGEST_RUN: Micros = 200 * SECOND;

fn simulate(seed: u64) -> Run {
    fastrand::seed(seed);
    let scenario = Arc::new(Scenario::random());
    let trace = catch_unwind(|| {
        let scenario = Arc::clone(&scenario);
        world::create();
        Machine::STORE.spawn(async move {
            let store = MemoryStore::starting_at(Timestamp::UNIX_EPOCH);
            for _ in 0..scenario.nodes {
                Machine::STORE.spawn(node::live(Arc::clone(&scenario), store.clone()));
            }
        });
        world::run(LONGEST_RUN);
        let trace = trace::take();
        world::wind_down(LONGEST_RUN);
        trace
    });
    world::destroy();
    trace::take();
    Run { scenario, trace: trace.unwrap_or_else(|_| panic!("seed {seed} panicked")) }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn the_promises_hold_under_every_fault() {
    let (first, seeds) = (setting("SIM_FIRST", 0), setting("SIM_SEEDS", 2_000));
    let (mut coverage, mut failures) = (Coverage::new(), BTreeMap::new());
    for seed in first..first + seeds {
        let run = simulate(seed);
        if seeds == 1 {
            println!("{:?}", run.scenario);
            run.trace.iter().for_each(|entry| println!("{:>9} {:?} {:?}", entry.at, entry.machine, entry.fact));
        }
        coverage.add(&run.trace);
        for (name, checker) in CHECKERS {
            if let Err((complaint, entry)) = checker(&run) {
                *failures.entry(name).or_insert_with(|| {
                    println!("{name}: {complaint}; replay with SIM_FIRST={seed} SIM_SEEDS=1\n    {entry:?}");
                    0
                }) += 1;
            }
        }
    }
    println!("{seeds} seeds from {first}:\n{coverage}");
    assert!(failures.is_empty(), "the number of seeds that each checker failed: {failures:?}");
    assert!(coverage.rarest() >= seeds / 500, "something hardly ever happened");
}

#[test]
fn a_seed_replays_its_run_exactly() {
    let traces = || (0..100).map(|seed| simulate(seed).trace).collect::<Vec<_>>();
    // Another thread has other hash keys, and none of this one's leftovers.
    let (first, again) = (traces(), std::thread::spawn(traces).join().unwrap());
    assert_eq!(first.iter().zip(&again).position(|(first, again)| first != again), None);
    assert!(first.windows(2).all(|pair| pair[0] != pair[1]));
}
