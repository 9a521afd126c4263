//! Starts a store and its replicas, applies load alone and then with the planned faults, heals, and collects the journal.

mod load;
mod lock;
mod network;
mod node;
mod plan;
mod site;

use std::collections::HashMap;
use std::panic;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ScopedJoinHandle, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use xtask::Target;

use self::load::Neighbour;
use self::lock::lock;
use self::network::Network;
use self::node::Node;
use self::plan::{Fault, Kind, Load, NODES};
use self::site::Site;
use crate::workload::{LEASE, ON_TIME, STEP, now, wall_offset};

/// How long the replicas get to start, and to catch up after the last fault.
const PATIENCE: Duration = Duration::from_secs(120);

struct Run<'a> {
    target: Target,
    nodes: Vec<Mutex<Node>>,
    networks: Vec<Network>,
    neighbour: Option<Neighbour>,
    site: Mutex<Box<dyn Site>>,
    log: Mutex<Vec<String>>,
    stop: &'a AtomicBool,
}

/// Gives the journal. After the last fault, the run goes on until `is_settled` accepts it, or patience ends.
pub(crate) fn run(
    target: Target,
    faults: usize,
    seed: u64,
    last_release: Option<&Path>,
    stop: &AtomicBool,
    is_settled: impl Fn(&str) -> bool + Sync,
) -> Result<String> {
    let run = Run::start(target, stop)?;
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let supervisor = scope.spawn(|| run.supervise(&is_over));
        let phases = scope.spawn(|| {
            run.bear_load()?;
            // Only now, since it makes no promise to the bystander.
            if let Some(program) = last_release {
                let mut node = lock(&run.nodes[0]);
                node.deploy(program)?;
                ensure!(node.wait_until_ready(PATIENCE), "the last release did not start");
            }
            run.bear_faults(plan::draw(target, faults, seed))?;
            run.settle(&is_settled)
        });
        let outcome = phases.join();
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)).and(join(supervisor))
    })?;
    for node in &run.nodes {
        lock(node).stop();
    }
    run.journal()
}

impl<'a> Run<'a> {
    fn start(target: Target, stop: &'a AtomicBool) -> Result<Self> {
        let site = site::start(target)?;
        let log = vec![format!("began {} {}", now(), wall_offset())];
        let (mut nodes, mut networks) = (Vec::new(), Vec::new());
        for node in 0..NODES {
            let (setup, network) = site.connect(node)?;
            nodes.push(Mutex::new(Node::start(setup)?));
            networks.extend(network);
        }
        ensure!(nodes.iter().all(|node| lock(node).wait_until_ready(PATIENCE)), "a replica did not start");
        let neighbour = site.sql_url().map(Neighbour::connect).transpose()?;
        Ok(Self { target, nodes, networks, neighbour, site: Mutex::new(site), log: Mutex::new(log), stop })
    }

    /// Restarts the processes that handlers kill. A node that is suffering a fault has to wait.
    fn supervise(&self, is_over: &AtomicBool) -> Result<()> {
        while !is_over.load(Ordering::Relaxed) {
            self.nodes.iter().filter_map(|node| node.try_lock().ok()).try_for_each(|mut node| node.revive())?;
            sleep(STEP * 4);
        }
        Ok(())
    }

    fn bear_load(&self) -> Result<()> {
        let (loads, from) = (plan::loads(self.target), now());
        if !loads.is_empty() {
            let apply = |load: &Fault| self.apply(load)?.with_context(|| format!("could not apply {}", load.name));
            self.overlap(&loads, apply)?;
            self.note(format!("loaded {from} {}", now()));
            sleep(ON_TIME);
        }
        Ok(())
    }

    fn bear_faults(&self, faults: Vec<Fault>) -> Result<()> {
        // A cluster takes seconds to recover from each of its faults, and the others don't wait for that.
        let is_slow = |fault: &Fault| self.target.is_cluster() && fault.kind.strikes_the_store();
        let (slow, others): (Vec<_>, Vec<_>) = faults.into_iter().partition(is_slow);
        thread::scope(|scope| {
            let slow =
                scope.spawn(|| slow.iter().try_for_each(|fault| self.suffer(fault).map(|()| sleep(fault.pause))));
            self.overlap(&others, |fault| self.suffer(fault)).and(join(slow))
        })
    }

    fn settle(&self, is_settled: impl Fn(&str) -> bool) -> Result<()> {
        self.note(format!("healed {}", now()));
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline && !self.stop.load(Ordering::Relaxed) && !is_settled(&self.journal()?) {
            sleep(LEASE);
        }
        Ok(())
    }

    /// Starts each fault after the pause of the one before, and once its lane is free.
    fn overlap(&self, faults: &[Fault], apply: impl Fn(&Fault) -> Result<()> + Sync) -> Result<()> {
        thread::scope(|scope| {
            let mut lanes = HashMap::new();
            for (index, fault) in faults.iter().enumerate() {
                lanes.remove(&fault.lane()).map(join).transpose()?;
                lanes.insert(fault.lane(), scope.spawn(|| apply(fault)));
                sleep(fault.pause);
                if index % 100 == 99 {
                    eprintln!("{}: {}% of the faults", self.target, (index + 1) * 100 / faults.len());
                }
            }
            lanes.into_values().try_for_each(join)
        })
    }

    fn suffer(&self, fault: &Fault) -> Result<()> {
        ensure!(!self.stop.load(Ordering::Relaxed), "it was interrupted");
        let mut from = now();
        match fault.kind {
            Kind::Process(kind) => {
                let mut node = lock(&self.nodes[fault.node]);
                // A rolling restart may have had the node until now.
                from = now();
                node.suffer(kind, fault)?;
            }
            Kind::Network(kind) => self.networks[fault.node].suffer(kind, fault),
            Kind::Database(_) | Kind::Cluster(_) => lock(&self.site).suffer(fault)?,
            // Another fault may keep it from the database.
            Kind::Load(_) => drop(self.apply(fault)?),
            Kind::RollingRestart => {
                for node in &self.nodes {
                    let mut node = lock(node);
                    node.restart(None)?;
                    node.wait_until_ready(LEASE);
                }
            }
        }
        self.note(format!("fault {} {} {from} {}", fault.name, fault.node, now()));
        if fault.kind.strikes_the_store() { lock(&self.site).recover() } else { Ok(()) }
    }

    /// The inner error is the database's.
    fn apply(&self, fault: &Fault) -> Result<Result<()>> {
        let (Kind::Load(load), Some(neighbour)) = (fault.kind, &self.neighbour) else {
            bail!("{} is no load of this store", fault.name)
        };
        Ok(thread::scope(|scope| {
            if load == Load::SlowLink {
                scope.spawn(|| self.networks[fault.node].slow_down(fault.length));
            }
            neighbour.apply(load, fault, |line| self.note(line))
        }))
    }

    fn note(&self, line: String) {
        lock(&self.log).push(line);
    }

    fn journal(&self) -> Result<String> {
        let mut lines = lock(&self.log).clone();
        for node in &self.nodes {
            lines.extend(lock(node).log());
        }
        lines.extend(lock(&self.site).dump()?);
        Ok(lines.join("\n"))
    }
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}
