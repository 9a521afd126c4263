//! One replica: it competes for every lease, runs the jobs, and logs what it does.
//!
//! This folder is also built against the last release, so it uses only what that documents.

mod ledger;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io, panic, process, thread};

use anyhow::{Result, ensure};
use leader::scheduler::{Client, Execution, Job, Misfire, Overlap, Scheduler, State};
use leader::{Elector, ElectorFactory, ErrorKind, Lease, Options};
use signal_hook::consts::SIGTERM;
use tokio::time::sleep;

pub(crate) use self::ledger::{Connection, Ledger, with_connection};
use crate::workload::{
    CAMPAIGN, CONCURRENCY, GROUP, GROUP_SIZE, LEASE, PERIOD, QUEUEING_JOB, SINGLE, SKIPPING_JOB, STEP, UNKNOWN, now,
    wall_offset,
};

/// What a replica is told. It goes through the environment, where other users can't read a password.
pub(crate) struct Setup {
    pub(crate) node: String,
    pub(crate) leases_url: String,
    /// Only an SQL database has the application's tables.
    pub(crate) ledger_url: Option<String>,
}

impl Setup {
    const VARIABLES: [&str; 3] = ["LEADER_CHAOS_NODE", "LEADER_CHAOS_LEASES_URL", "LEADER_CHAOS_LEDGER_URL"];

    pub(crate) fn from_env() -> Option<Self> {
        let [node, leases_url, ledger_url] = Self::VARIABLES.map(xtask::variable);
        Some(Self { node: node?, leases_url: leases_url?, ledger_url })
    }

    pub(crate) fn to_env(&self) -> impl Iterator<Item = (&str, &str)> {
        Self::VARIABLES.into_iter().zip([&self.node, &self.leases_url, self.ledger_url.as_deref().unwrap_or_default()])
    }
}

/// What a replica of this tree does besides, on an SQL database.
#[derive(Clone, Copy)]
pub(crate) struct Additions {
    pub(crate) jobs: fn() -> Vec<Job>,
    pub(crate) start: fn(Client),
    /// The start of a tick's window, or zero.
    pub(crate) since: fn(&Execution) -> i64,
}

#[derive(Clone)]
struct Replica {
    additions: Option<Additions>,
    node: String,
    ledger: Option<Ledger>,
}

/// Works until it is terminated, and then shuts down gracefully.
pub(crate) fn run(setup: &Setup, additions: Option<Additions>) -> Result<()> {
    let stop = Arc::default();
    signal_hook::flag::register(SIGTERM, Arc::clone(&stop))?;
    panic::set_hook(Box::new(|panic| println!("broke {}", panic.to_string().replace('\n', " "))));
    // The input ends with the driver, however that ends.
    thread::spawn(|| {
        io::stdin().lines().for_each(drop);
        process::exit(1)
    });
    // libfaketime removes these only on a clean exit. It has them open by now, and needs no names.
    if xtask::variable("FAKETIME").is_some() {
        for name in ["sem.faketime_sem", "faketime_shm"] {
            drop(fs::remove_file(format!("/dev/shm/{name}_{}", process::id())));
        }
    }
    println!("clock {}", wall_offset());
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve(setup, additions, &stop))
}

async fn serve(setup: &Setup, additions: Option<Additions>, stop: &AtomicBool) -> Result<()> {
    let ledger = setup.ledger_url.as_deref().map(Ledger::new);
    let replica = Replica { additions: additions.filter(|_| ledger.is_some()), node: setup.node.clone(), ledger };
    let (factory, scheduler) = loop {
        match Box::pin(start(setup, &replica)).await {
            Ok(started) => break started,
            Err(_) if stop.load(Ordering::Relaxed) => return Ok(()),
            Err(_) => sleep(STEP * 4).await,
        }
    };
    println!("ready");

    tokio::spawn(replica.clone().take_turns(factory.elector(SINGLE).wait(LEASE)));
    tokio::spawn(replica.clone().take_turns(factory.elector(GROUP).max_leaders(GROUP_SIZE)));
    if let Some(additions) = replica.additions {
        (additions.start)(scheduler.client().clone());
    }
    let campaign = factory.elector(CAMPAIGN).campaign()?;
    tokio::spawn(async move { campaign.run(|lease| replica.lead(lease, u32::MAX)).await });
    while !stop.load(Ordering::Relaxed) {
        sleep(STEP * 2).await;
    }
    factory.shutdown().await;
    Ok(())
}

async fn start(setup: &Setup, replica: &Replica) -> Result<(ElectorFactory, Scheduler)> {
    // A restarted process has the node id of its former self, which must not give it that one's leases.
    let builder = ElectorFactory::builder().node_id(&setup.node).defaults(Options::new().lease(LEASE));
    let builder = builder.pool_size(3).statement_timeout(LEASE * 2).drain_timeout(LEASE / 3);
    let factory = builder.connect(&setup.leases_url).await?;
    let job = |name| patient(Job::new(name, attempt).every(PERIOD));
    let jobs = [
        job(QUEUEING_JOB).misfire(Misfire::CatchUp).overlap(Overlap::Queue).backlog(5),
        job(SKIPPING_JOB).misfire(Misfire::Skip),
    ];
    let scheduler = Scheduler::builder(&factory).shards(4).shard_lease(LEASE).misfire_grace(LEASE * 2);
    let mut scheduler = scheduler.concurrency(CONCURRENCY).state(replica.clone()).jobs(jobs);
    if let (Some(ledger), Some(additions)) = (&replica.ledger, replica.additions) {
        scheduler = scheduler.state(ledger.clone()).jobs((additions.jobs)());
    }
    let scheduler = scheduler.start().await?;
    Ok((factory, scheduler))
}

pub(crate) fn patient(job: Job) -> Job {
    job.retries(1_000).backoff(STEP, STEP * 4)
}

/// Fails now and then, both before its work is committed and after.
async fn attempt(State(replica): State<Replica>, execution: Execution, lease: Lease) -> Result<()> {
    let tick = format!("{} {}", execution.name(), execution.scheduled_at().as_microsecond());
    println!("attempt {tick} {}", instant().await);
    replica.step(&lease).await;
    ensure!(fastrand::u8(..10) > 0, "failed before the commit");
    if let Some(ledger) = &replica.ledger {
        ledger.book(&execution, replica.additions.map_or(UNKNOWN, |additions| (additions.since)(&execution))).await?;
    }
    for _ in 0..3 {
        replica.step(&lease).await;
    }
    ensure!(fastrand::u8(..10) > 0, "failed after the commit");
    println!("succeeded {tick}");
    Ok(())
}

/// An instant at which the library let this body run.
///
/// A process can be frozen between the library's check and a reading of the clock. So the clock is read first, and the
/// reading counts only if the body is polled again after it.
pub(crate) async fn instant() -> i64 {
    let at = now();
    tokio::task::yield_now().await;
    at
}

impl Replica {
    async fn take_turns(self, elector: Elector) {
        loop {
            // Errors are what the faults are for. The checker sees to it that the work goes on.
            drop(elector.run(|lease| self.lead(lease, fastrand::u32(10..50))).await);
            sleep(STEP * fastrand::u32(4..20)).await;
        }
    }

    async fn lead(&self, lease: Lease, steps: u32) -> Result<(), Infallible> {
        // The library can't stop a spawned task, so only the fence stands between these writes and the next holder.
        if let Some(ledger) = &self.ledger {
            tokio::spawn(keep_writing(ledger.clone(), lease.clone()));
        }
        for _ in 0..steps {
            self.step(&lease).await;
        }
        Ok(())
    }

    async fn step(&self, lease: &Lease) {
        let at = instant().await;
        println!("step {} {} {at}", term(lease), self.node);
        sleep(STEP).await;
    }
}

/// Logs how many writes of earlier holders there are, which must never change again, and then adds its own.
async fn keep_writing(ledger: Ledger, lease: Lease) {
    if let Ok(count) = ledger.earlier_writes(&lease).await {
        println!("saw {} {count}", term(&lease));
    }
    for n in (0..).take_while(|_| lease.is_held()) {
        match ledger.write(&lease, n).await {
            Ok(Ok(())) => println!("accepted {} {n}", term(&lease)),
            Ok(Err(error)) if error.kind() == ErrorKind::LeaseLost => println!("refused {} {n}", term(&lease)),
            _ => {}
        }
        sleep(STEP * 4).await;
    }
}

fn term(lease: &Lease) -> String {
    format!("{} {} {}", lease.name(), lease.slot(), lease.token())
}
