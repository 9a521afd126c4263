//! The four stores, nodes on them, and handlers that tell what they ran.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use leader::scheduler::{
    Builder, Client, Execution, ExecutionQuery, ExecutionRecord, ExecutionState, Job, JobQuery, JobRecord, Overlap,
    Role, Scheduler,
};
use leader::testing::Cluster;
use leader::{ElectorFactory, Timestamp};
use parking_lot::Mutex;
use xtask::kit::{Database, eventually};

use crate::gate::Gate;

pub(crate) const TICK: Duration = Duration::from_millis(200);
pub(crate) const SECOND: Duration = Duration::from_secs(1);
/// A lease that a test can wait out, and that a busy machine can still renew.
pub(crate) const SHORT: Duration = Duration::from_secs(2);
pub(crate) const HOUR: Duration = Duration::from_secs(3_600);
/// Where the memory store's clock starts.
pub(crate) const MIDNIGHT: Timestamp = Timestamp::constant(1_893_456_000, 0);

/// Makes a test on each database, and one in memory under paused time, from each `async fn name(store: Store)`.
macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::support::{HOUR, Store};

            #[tokio::test(start_paused = true)]
            async fn memory() {
                tokio::time::timeout(24 * HOUR, Box::pin(super::$test(Store::memory()))).await.unwrap();
            }

            async fn sql(db: xtask::kit::Database) {
                Box::pin(super::$test(Store::Sql(db))).await;
            }

            xtask::on_every_database!(sql);
        }
    )+};
}

pub(crate) enum Store {
    Memory(Cluster),
    Sql(Database),
}

impl Store {
    pub(crate) fn memory() -> Self {
        Self::Memory(Cluster::starting_at(MIDNIGHT))
    }

    pub(crate) async fn open(&self, builder: leader::Builder) -> ElectorFactory {
        // Shown if the test fails.
        tracing_subscriber::fmt().with_test_writer().with_max_level(tracing::Level::WARN).try_init().ok();
        match self {
            Self::Memory(cluster) => ElectorFactory::clone(&cluster.replica_from(builder).unwrap()),
            Self::Sql(db) => builder.connect(&db.url()).await.unwrap(),
        }
    }

    pub(crate) async fn factory(&self, node_id: &str) -> ElectorFactory {
        self.open(ElectorFactory::builder().node_id(node_id)).await
    }

    pub(crate) async fn node(&self, node_id: &str) -> Builder {
        Scheduler::builder(&self.factory(node_id).await)
    }

    pub(crate) async fn start(&self, node_id: &str, jobs: impl IntoIterator<Item = Job>) -> Scheduler {
        start(&self.factory(node_id).await, jobs).await
    }

    pub(crate) fn now(&self) -> Timestamp {
        match self {
            Self::Memory(cluster) => cluster.now(),
            Self::Sql(_) => Timestamp::now(),
        }
    }
}

pub(crate) async fn connect(url: &str) -> ElectorFactory {
    ElectorFactory::connect(url).await.unwrap()
}

pub(crate) async fn start(factory: &ElectorFactory, jobs: impl IntoIterator<Item = Job>) -> Scheduler {
    Scheduler::builder(factory).jobs(jobs).start().await.unwrap()
}

/// Makes handlers known, and leaves no node to run them.
pub(crate) async fn declare(factory: &ElectorFactory, jobs: impl IntoIterator<Item = Job>) -> Client {
    let node = Scheduler::builder(factory).roles([Role::Api]).jobs(jobs).start().await.unwrap();
    node.shutdown().await;
    node.client().clone()
}

/// The attempts that handlers have begun.
#[derive(Clone, Default)]
pub(crate) struct Runs(Arc<Mutex<Vec<Execution>>>);

impl Runs {
    pub(crate) fn add(&self, execution: Execution) {
        self.0.lock().push(execution);
    }

    /// A job that notes each attempt, and then does `body`.
    pub(crate) fn doing<F>(&self, name: &str, body: impl Fn(Execution) -> F + Send + Sync + 'static) -> Job
    where
        F: Future<Output = anyhow::Result<()>> + Send,
    {
        let runs = self.clone();
        Job::new(name, move |execution: Execution| {
            runs.add(execution.clone());
            body(execution)
        })
    }

    pub(crate) fn job(&self, name: &str) -> Job {
        self.taking(name, Duration::ZERO)
    }

    pub(crate) fn taking(&self, name: &str, time: Duration) -> Job {
        self.doing(name, move |_| async move {
            tokio::time::sleep(time).await;
            Ok(())
        })
    }

    /// A job whose attempts succeed once the gate is open.
    pub(crate) fn gated(&self, name: &str, gate: &Gate) -> Job {
        let gate = gate.clone();
        self.doing(name, move |_| gate.passed().map(Ok))
    }

    /// A job that ticks often, and queues, so that a busy machine skips none.
    pub(crate) fn ticking(&self, name: &str) -> Job {
        self.job(name).every(TICK).overlap(Overlap::Queue)
    }

    pub(crate) fn each<T>(&self, read: impl Fn(&Execution) -> T) -> Vec<T> {
        self.0.lock().iter().map(read).collect()
    }

    pub(crate) fn ticks(&self) -> Vec<Timestamp> {
        self.each(Execution::scheduled_at)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.lock().len()
    }

    /// Waits one attempt at a time, so that a slow machine fails only if it makes no progress.
    pub(crate) async fn reach(&self, count: usize) {
        for next in 1..=count {
            eventually(&format!("{next} attempts have begun"), async || self.count() >= next).await;
        }
    }

    pub(crate) async fn go_on(&self, count: usize) {
        self.reach(self.count() + count).await;
    }

    /// Waits for `count` ticks that are yet to fall due, so that none of them was fired before the call.
    pub(crate) async fn tick_after(&self, now: Timestamp, count: usize) {
        let later = || self.ticks().into_iter().filter(|tick| *tick > now).count();
        for next in 1..=count {
            eventually(&format!("{next} more ticks have begun"), async || later() >= next).await;
        }
    }
}

/// A handler's executions and skipped ticks, oldest first.
pub(crate) async fn records(client: &Client, name: &str) -> Vec<ExecutionRecord> {
    let mut records = client.executions(ExecutionQuery::new().name(name).limit(1_000)).await.unwrap();
    records.reverse();
    records
}

/// Waits until a handler has `count` records in `state`, and gives those.
pub(crate) async fn until(client: &Client, name: &str, count: usize, state: ExecutionState) -> Vec<ExecutionRecord> {
    let mut found = Vec::new();
    while found.len() < count {
        let next = found.len() + 1;
        eventually(&format!("{next} executions of {name} are {state}"), async || {
            tokio::time::sleep(TICK / 4).await;
            found = client.executions(ExecutionQuery::new().name(name).state(state).limit(1_000)).await.unwrap();
            found.len() >= next
        })
        .await;
    }
    found.reverse();
    found
}

/// Waits until a handler has `count` executions that are done, and checks that each needed one attempt.
pub(crate) async fn done_at_once(client: &Client, name: &str, count: usize) {
    for record in until(client, name, count, ExecutionState::Done).await {
        assert_eq!((record.failures, record.interruptions), (0, 0), "{record:?}");
    }
}

/// The first of a handler's jobs.
pub(crate) async fn job(client: &Client, name: &str) -> JobRecord {
    client.jobs(JobQuery::new(name).limit(1)).await.unwrap().remove(0)
}

#[track_caller]
pub(crate) fn assert_consecutive(ticks: &[Timestamp], period: Duration) {
    assert!(ticks.len() > 1 && ticks.is_sorted_by(|tick, next| *tick + period == *next), "{ticks:?}");
}

/// Checks that each tick from the first record to the last is in exactly one.
#[track_caller]
pub(crate) fn assert_accounted_for(records: &[ExecutionRecord], period: Duration) {
    let mut ticks = Vec::new();
    for record in records {
        let count = record.skip.map_or(1, |skip| u32::try_from(skip.ticks.unwrap()).unwrap());
        ticks.extend((0..count).map(|index| record.scheduled_at + period * index));
        assert!(record.skip.is_none_or(|skip| ticks.last() == Some(&skip.last_tick)), "{record:?}");
    }
    assert_consecutive(&ticks, period);
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(result: Result<T, leader::Error>, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() != leader::ErrorKind::Unavailable && format!("{error:#}").contains(cause), "{error:?}");
}
