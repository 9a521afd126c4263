//! One node on PostgreSQL, with as many no-op jobs as a measurement needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::ensure;
use leader::event::{AttemptOutcome, Event, Listener};
use leader::scheduler::{Execution, Schedule, Scheduler, State, Task};
use leader::{ElectorFactory, Timestamp, jobs, leader};
use parking_lot::Mutex;
use xtask::kit::Database;

/// What a node that expects thousands of jobs at once would set.
const CONCURRENCY: u32 = 2_000;

#[derive(Default)]
struct Tally {
    /// How many milliseconds after its tick each handler began.
    lateness: Mutex<Vec<f64>>,
    recorded: AtomicU32,
}

#[leader("nothing", job)]
async fn nothing(State(tally): State<Arc<Tally>>, execution: Execution) {
    tally.lateness.lock().push(Timestamp::now().duration_since(execution.scheduled_at()).as_secs_f64() * 1e3);
}

struct Counter(Arc<Tally>);

impl Listener for Counter {
    fn on_event(&self, event: &Event) {
        if let Event::AttemptEnded { outcome: AttemptOutcome::Done, .. } = event {
            self.0.recorded.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn is_inline(&self) -> bool {
        true
    }
}

pub(crate) struct Node {
    pub(crate) database: Database,
    scheduler: Scheduler,
    factory: ElectorFactory,
    tally: Arc<Tally>,
}

impl Node {
    pub(crate) async fn start(database: Database, url: &str) -> anyhow::Result<Self> {
        let tally = Arc::<Tally>::default();
        let factory = ElectorFactory::builder().listener(Counter(Arc::clone(&tally))).connect(url).await?;
        let scheduler = Scheduler::builder(&factory).state(Arc::clone(&tally)).jobs(jobs![nothing]);
        Ok(Self { database, scheduler: scheduler.concurrency(CONCURRENCY).start().await?, factory, tally })
    }

    /// Adds jobs with their first tick at `first`, by copying one, since making each in turn would take minutes.
    pub(crate) async fn add_jobs(&self, count: u32, period: Duration, first: Timestamp) -> anyhow::Result<()> {
        let client = self.scheduler.client();
        client.schedule(Task::new("nothing").key("model"), &Schedule::at(first + Duration::from_secs(3_600))).await?;
        let (schedule, first) = (Schedule::every(period)?, first.as_microsecond());
        let copy = format!(
            "INSERT INTO leader_jobs \
             (namespace, name, key, hash, serial, revision, schedule, starts_at, next_at, delay, declared) \
             SELECT namespace, name, 'tenant-' || n, random() * 2e9, serial + n, revision, '{schedule}', \
             starts_at, {first}, delay, declared FROM leader_jobs, generate_series(1, {count}) n; ANALYZE leader_jobs"
        );
        self.database.execute(&copy).await;
        // This also tells the node to look again.
        client.remove("nothing", "model").await?;
        ensure!(Timestamp::now().as_microsecond() < first, "the jobs fell due before they were all in");
        Ok(())
    }

    /// Adds executions that were done an hour ago.
    pub(crate) async fn add_history(&self, count: u32) {
        let then = (Timestamp::now() - Duration::from_secs(3_600)).as_microsecond();
        let insert = format!(
            "INSERT INTO leader_executions (namespace, scheduled_at, serial, name, key, state, finished_at) \
             SELECT 'default', {then} + n, n, 'nothing', 'tenant-' || n % 5000, 'done', {then} + n \
             FROM generate_series(1, {count}) n; ANALYZE leader_executions; CHECKPOINT"
        );
        self.database.execute(&insert).await;
    }

    /// Waits until the database has `count` executions recorded as done.
    pub(crate) async fn recorded(&self, count: u32) -> anyhow::Result<()> {
        let wait = async {
            while self.tally.recorded.load(Ordering::Relaxed) < count {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        Ok(tokio::time::timeout(Duration::from_secs(120), wait).await?)
    }

    pub(crate) fn take_lateness(&self) -> Vec<f64> {
        std::mem::take(&mut self.tally.lateness.lock())
    }

    pub(crate) async fn stop(self) -> Database {
        self.scheduler.shutdown().await;
        self.factory.shutdown().await;
        self.database
    }
}
