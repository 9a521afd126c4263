//! One node on PostgreSQL, with as many no-op jobs as a measurement needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::ensure;
use leader::event::{AttemptOutcome, Event, Listener};
use leader::scheduler::{Schedule, Scheduler, Task};
use leader::{ElectorFactory, Timestamp, jobs, leader};
use parking_lot::Mutex;
use xtask::kit::Database;

use crate::report::millis;

/// What a node that expects thousands of jobs at once would set.
const CONCURRENCY: u32 = 2_000;

#[derive(Default)]
struct Tally {
    /// How many milliseconds after it was due each handler began.
    lateness: Mutex<Vec<f64>>,
    recorded: AtomicU32,
}

#[leader("nothing", job)]
async fn nothing() {}

struct Counter(Arc<Tally>);

impl Listener for Counter {
    fn on_event(&self, event: &Event) {
        match event {
            Event::AttemptStarted { lateness, .. } => self.0.lateness.lock().push(millis(*lateness)),
            Event::AttemptEnded { outcome: AttemptOutcome::Done, .. } => {
                self.0.recorded.fetch_add(1, Ordering::Relaxed);
            }
            _ => {}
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
        let scheduler = Scheduler::builder(&factory).jobs(jobs![nothing]);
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

    /// Spreads the jobs' starts over `span` after each tick, as `Task::jitter` does.
    pub(crate) async fn jitter(&self, span: Duration) {
        self.database.execute(&format!("UPDATE leader_jobs SET delay = random() * {}", span.as_micros())).await;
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
