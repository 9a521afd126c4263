//! The simulation of the scheduler: real nodes and a real client, on the memory store.

mod checkers;
mod coverage;
mod database;
mod handler;
mod link;
mod node;
mod operator;
mod scenario;
mod tables;
mod trace;

use std::panic::catch_unwind;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use self::checkers::{CHECKERS, Run};
use self::coverage::Coverage;
use self::database::Database;
use self::link::Link;
use self::node::Node;
use self::operator::Operator;
use self::scenario::{ORIGIN, Scenario};
use self::trace::{Fact, record};
use super::seeds::{self, Failures};
use super::world::{self, MILLISECOND, Machine, Micros, SECOND, TRUE_RATE};

/// How often a run whose faults have healed is looked at, to see whether it may end.
const STEP: Micros = 130 * MILLISECOND;

/// How many seeds a plain run of the tests has.
const QUICK: u64 = 700;

fn simulate(seed: u64) -> Run {
    fastrand::seed(seed);
    let scenario = Arc::new(Scenario::random());
    let trace = catch_unwind(|| {
        world::create();
        Machine::STORE.set_clock(ORIGIN + fastrand::u64(..SECOND));
        let database = Arc::new(Mutex::new(Machine::STORE.enter(Database::new)));
        start(&scenario, &database);
        world::run_until(scenario.faults.heal_at + STEP);
        while world::now() < scenario.deadline() && !database.lock().tables.is_settled(&scenario, trace::clock()) {
            world::run_until(world::now() + STEP);
        }
        database.lock().audit();
        record(Machine::STORE, Fact::Finished { requests: database.lock().requests });
        let trace = trace::take();
        world::wind_down(100 * SECOND);
        trace
    });
    world::destroy();
    trace::take();
    Run::new(scenario, trace.unwrap_or_else(|_| panic!("seed {seed} panicked")))
}

fn start(scenario: &Arc<Scenario>, database: &Arc<Mutex<Database>>) {
    let node = |number: usize| {
        let (deploy, release) = watch::channel(0);
        let (scenario, database) = (Arc::clone(scenario), Arc::clone(database));
        Machine::STORE.spawn(Node { id: number.to_string(), scenario, database, release }.live());
        deploy
    };
    let releases = (0..scenario.nodes).map(node).collect();
    let machine = Machine::boot(TRUE_RATE, true);
    let client = machine.enter(|| Link::new(machine, database, scenario.faults.clone()).client("operator"));
    let operator =
        Operator { machine, scenario: Arc::clone(scenario), database: Arc::clone(database), client, releases };
    machine.spawn(operator.operate());
}

#[test]
fn the_promises_hold_under_every_fault() {
    let seeds = seeds::chosen(QUICK);
    let count = seeds.end - seeds.start;
    let (mut coverage, mut failures) = (Coverage::new(), Failures::default());
    for seed in seeds.clone() {
        let run = simulate(seed);
        if count == 1 {
            println!("{:?}", run.scenario);
            for entry in &run.trace {
                println!("{:>9} {:>10} {:?} {:?}", entry.at, entry.clock, entry.machine, entry.fact);
            }
        }
        coverage.add(&run);
        for (name, checker) in CHECKERS {
            if let Err((complaint, entry)) = checker(&run) {
                failures.add(seed, name, complaint, &entry);
            }
        }
    }
    println!("seeds {seeds:?}:\n{coverage}");
    failures.assert_none();
    assert!(coverage.rarest() >= count / QUICK, "something hardly ever happened");
}

#[test]
fn a_seed_replays_its_run_exactly() {
    seeds::assert_replays(|seed| simulate(seed).trace);
}
