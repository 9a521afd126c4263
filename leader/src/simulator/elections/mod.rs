//! The simulation of the election code.

mod caller;
mod checkers;
mod coverage;
mod link;
mod node;
mod scenario;
mod trace;

use std::panic::catch_unwind;
use std::sync::Arc;

use jiff::Timestamp;

use self::checkers::{CHECKERS, Run};
use self::coverage::Coverage;
use self::scenario::Scenario;
use super::seeds::{self, Failures};
use super::world::{self, Machine, Micros, SECOND};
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

#[test]
fn the_promises_hold_under_every_fault() {
    let seeds = seeds::chosen(2_000);
    let count = seeds.end - seeds.start;
    let (mut coverage, mut failures) = (Coverage::new(), Failures::default());
    for seed in seeds.clone() {
        let run = simulate(seed);
        if count == 1 {
            println!("{:?}", run.scenario);
            run.trace.iter().for_each(|entry| println!("{:>9} {:?} {:?}", entry.at, entry.machine, entry.fact));
        }
        coverage.add(&run.trace);
        for (name, checker) in CHECKERS {
            if let Err((complaint, entry)) = checker(&run) {
                failures.add(seed, name, complaint, &entry);
            }
        }
    }
    println!("seeds {seeds:?}:\n{coverage}");
    failures.assert_none();
    assert!(coverage.rarest() >= count / 500, "something hardly ever happened");
}

#[test]
fn a_seed_replays_its_run_exactly() {
    seeds::assert_replays(|seed| simulate(seed).trace);
}
