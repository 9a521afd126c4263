//! Fills a peer's queue with no-op jobs, and prints the seconds that it takes to run them and record that.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::bail;
use graphile_worker::{
    IntoTaskHandlerResult, JobSpec, LocalQueueConfig, RawJobSpec, TaskHandler, WorkerContext, WorkerOptions,
};
use riverqueue::migrate::PostgresMigrator;
use riverqueue::{BoxError, Client, Job, JobArgs, QueueConfig, WorkContext, WorkOutcome, Workers};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;

const MOMENT: Duration = Duration::from_millis(5);

static RUNS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Debug, Deserialize, JobArgs, Serialize)]
#[river(kind = "nothing")]
struct Nothing {}

impl TaskHandler for Nothing {
    const IDENTIFIER: &'static str = "nothing";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        RUNS.fetch_add(1, Ordering::Relaxed);
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let [_, peer, jobs] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("give a peer and a number of jobs") };
    let url = std::env::var("DATABASE_URL")?;
    let pool = PgPoolOptions::new().max_connections(16).test_before_acquire(false).connect(&url).await?;
    let elapsed = match peer.as_str() {
        "graphile_worker" => graphile(pool, jobs.parse()?).await?,
        "riverqueue" => river(pool, jobs.parse()?).await?,
        other => bail!("`{other}` is not a peer"),
    };
    println!("{}", elapsed.as_secs_f64());
    Ok(())
}

/// With the settings of the crate's own throughput benchmark.
async fn graphile(pool: PgPool, jobs: usize) -> anyhow::Result<Duration> {
    let options = WorkerOptions::default().pg_pool(pool.clone()).define_job::<Nothing>().concurrency(500);
    let options = options.poll_interval(MOMENT).complete_job_batch_delay(MOMENT);
    let worker = options.local_queue(LocalQueueConfig::default().with_size(5_000)).init().await?;
    let job =
        |_| RawJobSpec { identifier: "nothing".to_owned(), payload: serde_json::json!({}), spec: JobSpec::default() };
    worker.create_utils().add_raw_jobs(&(0..jobs).map(job).collect::<Vec<_>>()).await?;
    sqlx::query("ANALYZE").execute(&pool).await?;
    let started = Instant::now();
    tokio::spawn(async move { worker.run().await });
    drained(&pool, jobs, "SELECT EXISTS (SELECT FROM graphile_worker._private_jobs)").await?;
    Ok(started.elapsed())
}

/// With the shortest pause between fetches, which its docs name as the limit on throughput.
async fn river(pool: PgPool, jobs: usize) -> anyhow::Result<Duration> {
    PostgresMigrator::new(pool.clone()).migrate_up().await?;
    let mut workers = Workers::new();
    workers.add_fn(async |_: WorkContext, _: Job<Nothing>| {
        RUNS.fetch_add(1, Ordering::Relaxed);
        Ok::<_, BoxError>(WorkOutcome::Complete)
    })?;
    let queue = QueueConfig::new(2_000).with_fetch_cooldown(riverqueue::FETCH_COOLDOWN_MIN);
    let client = Client::builder(pool.clone()).workers(workers).queue("default", queue).build()?;
    for chunk in vec![Nothing {}; jobs].chunks(5_000) {
        client.insert_many::<Nothing, _>(chunk.to_vec()).await?;
    }
    sqlx::query("ANALYZE").execute(&pool).await?;
    let (started, _running) = (Instant::now(), client.start()?);
    drained(&pool, jobs, "SELECT EXISTS (SELECT FROM river_job WHERE state IN ('available', 'running'))").await?;
    Ok(started.elapsed())
}

/// Leaves the database alone until every handler has run.
async fn drained(pool: &PgPool, jobs: usize, any_left: &'static str) -> anyhow::Result<()> {
    let wait = async {
        while RUNS.load(Ordering::Relaxed) < jobs || sqlx::query_scalar(any_left).fetch_one(pool).await? {
            tokio::time::sleep(MOMENT).await;
        }
        Ok(())
    };
    tokio::time::timeout(Duration::from_secs(120), wait).await?
}
