//! The life of a node: it boots, suffers faults, and boots again after those that end it and for each deploy.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::database::Database;
use super::handler::Process;
use super::link::Link;
use super::scenario::{NAMES, SHARD_LEASE, Scenario};
use super::trace::{Fact, record};
use crate::runtime::simulated::Driver;
use crate::runtime::unless;
use crate::scheduler::{Job, Scheduler};
use crate::simulator::faults::Fault;
use crate::simulator::random::{chance, pick};
use crate::simulator::world::{self, MILLISECOND, Machine, NEVER, SECOND, TRUE_RATE};

pub(super) struct Node {
    pub(super) id: String,
    pub(super) scenario: Arc<Scenario>,
    pub(super) database: Arc<Mutex<Database>>,
    /// The number of the release that it is to run.
    pub(super) release: watch::Receiver<usize>,
}

impl Node {
    pub(super) async fn live(mut self) {
        loop {
            let (process, terminate) = self.boot();
            let (machine, faults) = (process.machine, &process.scenario.faults);
            let life = unless(self.release.changed(), suffer(machine, &process.scenario));
            match unless(process.killed.cancelled(), life).await {
                None => Machine::STORE.delay(fastrand::u64(..300 * MILLISECOND)).await,
                // The old process drains beside the new one.
                Some(None) => terminate.cancel(),
                Some(Some(kind)) => {
                    let until = faults.end();
                    // No destructor runs in a crash, so it is a pause that never ends.
                    if kind == Fault::Crash {
                        machine.pause(NEVER);
                    } else {
                        terminate.cancel();
                    }
                    record(machine, Fact::Fault { kind, until });
                    Machine::STORE.delay(until - world::now()).await;
                }
            }
        }
    }

    /// Gives the process, and the signal that asks it to shut down.
    fn boot(&mut self) -> (Process, CancellationToken) {
        let rate = pick([TRUE_RATE, fastrand::u64(TRUE_RATE * 97 / 100..=TRUE_RATE * 103 / 100)]);
        let machine = Machine::boot(rate, chance(75));
        let release = *self.release.borrow_and_update();
        record(machine, Fact::Booted { release });
        let link = Link::new(machine, &self.database, self.scenario.faults.clone());
        let process = Process { machine, scenario: Arc::clone(&self.scenario), link, killed: CancellationToken::new() };
        let terminate = CancellationToken::new();
        machine.spawn(main(process.clone(), self.id.clone(), release, terminate.clone()));
        (process, terminate)
    }
}

/// Freezes a machine from time to time, until it meets a fault that is to end it.
async fn suffer(machine: Machine, scenario: &Scenario) -> Fault {
    let faults = &scenario.faults;
    while let Some(&kind) = fastrand::choice(&faults.of_machines) {
        Machine::STORE.delay(fastrand::u64(..4 * SECOND)).await;
        if faults.have_healed() {
            break;
        }
        let until = faults.end();
        match kind {
            Fault::Pause => machine.pause(until),
            Fault::Suspend => machine.suspend(until),
            Fault::Stall if machine.is_dedicated() => machine.stall(until),
            Fault::Crash | Fault::Shutdown => return kind,
            _ => continue,
        }
        record(machine, Fact::Fault { kind, until });
        Machine::STORE.delay(until - world::now()).await;
    }
    std::future::pending().await
}

async fn main(process: Process, node_id: String, release: usize, terminate: CancellationToken) {
    let (scenario, client, span) = (&process.scenario, process.link.client(&node_id), Duration::from_micros);
    let job = |handler: usize| {
        let process = process.clone();
        let job = Job::new(NAMES[handler], move |execution, lease| process.clone().handle(execution, lease));
        scenario.handlers[handler].configure(job, scenario.releases[release][handler])
    };
    while !terminate.is_cancelled() {
        let builder = Scheduler::builder(client.factory())
            .jobs((0..scenario.handlers.len()).map(job))
            .shards(scenario.shards)
            .shard_lease(span(SHARD_LEASE))
            .misfire_grace(span(scenario.grace))
            .concurrency(scenario.slots)
            .retention(span(scenario.retention))
            .dead_retention(span(scenario.retention));
        match builder.start_with(client.clone()).await {
            Ok(_scheduler) => {
                terminate.cancelled().await;
                return client.factory().shutdown().await;
            }
            Err(error) => assert_ne!(error.kind(), crate::ErrorKind::InvalidInput, "{error}"),
        }
        process.machine.delay(100 * MILLISECOND).await;
    }
}
