//! The life of a node: it boots, suffers faults, and boots again after those that end it.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use super::link::Link;
use super::scenario::Scenario;
use super::trace::{Fact, Witness, record};
use crate::ElectorFactory;
use crate::runtime::simulated::Driver;
use crate::simulator::faults::Fault;
use crate::simulator::random::{chance, pick};
use crate::simulator::world::{self, Machine, NEVER, TRUE_RATE};
use crate::store::MemoryStore;

/// The slowest clock that a margin of a twentieth covers.
const SLOWEST_RATE: u64 = TRUE_RATE * 19 / 20 + 1;

pub(super) async fn live(scenario: Arc<Scenario>, store: MemoryStore) {
    let (mut machine, mut terminate) = boot(&scenario, &store);
    while let Some(&kind) = fastrand::choice(&scenario.faults.of_machines) {
        Machine::STORE.delay(scenario.span(400)).await;
        if scenario.faults.have_healed() {
            return;
        }
        let until = scenario.faults.end();
        match kind {
            Fault::Pause => machine.pause(until),
            Fault::Suspend => machine.suspend(until),
            Fault::Stall if machine.is_dedicated() => machine.stall(until),
            // No destructor runs in a crash, so it is a pause that never ends.
            Fault::Crash => machine.pause(NEVER),
            Fault::Shutdown => terminate.cancel(),
            _ => continue,
        }
        record(machine, Fact::Fault { kind, until });
        Machine::STORE.delay(until - world::now()).await;
        if matches!(kind, Fault::Crash | Fault::Shutdown) {
            (machine, terminate) = boot(&scenario, &store);
        }
    }
}

/// Gives the machine, and the signal that asks it to shut down.
fn boot(scenario: &Arc<Scenario>, store: &MemoryStore) -> (Machine, CancellationToken) {
    let rate = pick([TRUE_RATE, SLOWEST_RATE, fastrand::u64(SLOWEST_RATE..=TRUE_RATE * 21 / 20)]);
    let (machine, terminate) = (Machine::boot(rate, chance(75)), CancellationToken::new());
    if rate != TRUE_RATE {
        record(machine, Fact::Fault { kind: Fault::Drift, until: NEVER });
    }
    let link = Link::new(machine, store.clone(), scenario.faults.clone());
    machine.spawn(main(machine, Arc::clone(scenario), link, terminate.clone()));
    (machine, terminate)
}

async fn main(machine: Machine, scenario: Arc<Scenario>, link: Link, terminate: CancellationToken) {
    let factory = ElectorFactory::builder()
        // All nodes are twins, since no right may come from a node's id.
        .node_id("node")
        .drain_timeout(Duration::from_micros(scenario.span(100)))
        .idle_retention(Duration::ZERO)
        .listener(Witness(machine))
        .store(link)
        .unwrap();
    let caller = Caller { machine, scenario, factory: factory.clone() };
    if chance(40) {
        machine.spawn(caller.clone().compete());
    }
    machine.spawn(caller.compete_and_finish());
    terminate.cancelled().await;
    factory.shutdown().await;
}
