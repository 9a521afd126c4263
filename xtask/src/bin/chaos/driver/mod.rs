//! Starts a database and its replicas, applies the planned faults, heals, and collects the journal.

mod node;
mod plan;
mod scram;
mod site;

use std::collections::HashMap;
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xtask::Backend;

use self::node::{Network, Node};
use self::plan::{Fault, Kind, NODES};
use self::site::Site;
use crate::workload::{LEASE, now, wall_offset};

/// How long the replicas get to start, and to catch up after the last fault.
const PATIENCE: Duration = Duration::from_secs(120);

struct Cluster {
    nodes: Vec<Mutex<Node>>,
    networks: Vec<Network>,
    site: Mutex<Site>,
    log: Mutex<Vec<String>>,
}

/// Gives the journal. After the last fault, the run goes on until `is_settled` accepts it, or patience ends.
pub(crate) fn run(
    backend: Backend,
    faults: usize,
    seed: u64,
    stop: &AtomicBool,
    is_settled: impl Fn(&str) -> bool,
) -> Result<String> {
    let cluster = Cluster::start(backend)?;
    thread::scope(|scope| {
        let (cluster, mut lanes) = (&cluster, HashMap::new());
        let join = |fault: ScopedJoinHandle<'_, _>| fault.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        for (index, fault) in plan::draw(backend, faults, seed).into_iter().enumerate() {
            ensure!(!stop.load(Ordering::Relaxed), "it was interrupted");
            lanes.remove(&fault.lane()).map(join).transpose()?;
            lanes.insert(fault.lane(), scope.spawn(move || cluster.suffer(&fault)));
            thread::sleep(fault.pause);
            if index % 100 == 99 {
                eprintln!("{backend}: {} of {faults} faults", index + 1);
            }
        }
        lanes.into_values().try_for_each(join)
    })?;

    cluster.note(format!("healed {}", now()));
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline && !stop.load(Ordering::Relaxed) && !is_settled(&cluster.journal()) {
        thread::sleep(LEASE);
    }
    for node in &cluster.nodes {
        lock(node).stop();
    }
    Ok(cluster.journal())
}

impl Cluster {
    fn start(backend: Backend) -> Result<Self> {
        let site = Site::start(backend)?;
        let log = vec![format!("database {}", site.version()), format!("began {} {}", now(), wall_offset())];
        let (mut nodes, mut networks) = (Vec::new(), Vec::new());
        for node in 0..NODES {
            let (setup, network) = site.connect(node)?;
            nodes.push(Mutex::new(Node::start(setup)?));
            networks.extend(network);
        }
        ensure!(nodes.iter().all(|node| lock(node).wait_until_ready(PATIENCE)), "a replica did not start");
        Ok(Self { nodes, networks, site: Mutex::new(site), log: Mutex::new(log) })
    }

    fn suffer(&self, fault: &Fault) -> Result<()> {
        let mut from = now();
        match fault.kind {
            Kind::Process(kind) => {
                let mut node = lock(&self.nodes[fault.node]);
                // A rolling restart may have had the node until now.
                from = now();
                node.suffer(kind, fault)?;
            }
            Kind::Network(kind) => self.networks[fault.node].suffer(kind, fault),
            Kind::Database(kind) => {
                if let Some((from, until)) = lock(&self.site).suffer(kind, fault.length)? {
                    self.note(format!("outage {from} {until}"));
                }
            }
            Kind::RollingRestart => {
                for node in &self.nodes {
                    let mut node = lock(node);
                    node.restart(None)?;
                    node.wait_until_ready(LEASE);
                }
            }
        }
        self.note(format!("fault {} {} {from} {}", fault.name, fault.node, now()));
        Ok(())
    }

    fn note(&self, line: String) {
        lock(&self.log).push(line);
    }

    fn journal(&self) -> String {
        let mut lines = lock(&self.log).clone();
        for node in &self.nodes {
            lines.extend(lock(node).log());
        }
        lines.extend(lock(&self.site).dump());
        lines.join("\n")
    }
}

/// A fault that panicked fails the run when it is joined, so poisoning adds nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
