//! Runs ticks, lines of tasks and lone tasks, each of which books itself through `complete`.
//!
//! An *entry* is `NAME KEY NUMBER`. The number is a tick's time, or when a task was ordered. The table `orders` gets a
//! task's entry as it is enqueued, and `bookings` gets each entry that is done, with the time. Neither has a constraint.
//! It prints `ran ENTRY FROM UNTIL` for each attempt, and `lost NAME` for each lease that it loses.

use std::time::Duration;

use anyhow::Result;
use leader::event::Event;
use leader::scheduler::{Client, Execution, Job, Misfire, Overlap, Payload, Schedule, Scheduler, State, Task};
use leader::{ElectorFactory, Options};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Executor, MySqlPool, PgPool, SqlitePool};
use tokio::time::sleep;

use crate::clock::now;

/// Of every job. The checker knows it too.
const PERIOD: Duration = Duration::from_millis(500);
const LEASE: Duration = Duration::from_secs(10);
/// Long enough for an overlap to show, and for a line to form behind its head.
const WORK: Duration = Duration::from_millis(20);
const BURST: usize = 5;

/// `line` is the key of the line that this node adds to. No other node may have it at the same time.
pub(crate) async fn start(url: &str, line: &str) -> Result<ElectorFactory> {
    let announce = |event: &Event| {
        if let Event::Lost { grant, .. } = event {
            println!("lost {}", grant.id.name());
        }
    };
    let builder = ElectorFactory::builder().defaults(Options::new().lease(LEASE)).listener(announce);
    let factory = builder.connect(url).await?;
    let ledger = Ledger::connect(url).await?;
    let job = |name| Job::new(name, attempt).lease(LEASE).retries(100).backoff(WORK, PERIOD);
    let ticking = |name| job(name).misfire(Misfire::CatchUp).overlap(Overlap::Queue);
    let jobs = [ticking("declared").every(PERIOD), ticking("scheduled"), job("line"), job("lone")];
    let scheduler = Scheduler::builder(&factory).state(ledger.clone()).jobs(jobs).start().await?;
    for tenant in 0..4 {
        scheduler.client().schedule(Task::new("scheduled").key(tenant), &Schedule::every(PERIOD)?).await?;
    }
    tokio::spawn(keep_ordering(scheduler, ledger, line.to_owned()));
    Ok(factory)
}

async fn keep_ordering(scheduler: Scheduler, ledger: Ledger, line: String) {
    loop {
        for _ in 0..BURST {
            for (name, key) in [("line", line.clone()), ("lone", format!("{line}-{}", now()))] {
                // An order that fails leaves neither a task nor an entry.
                drop(ledger.order(scheduler.client(), name, &key).await);
            }
            // SQLite's clock has only milliseconds, and a line's order is by that clock.
            sleep(Duration::from_millis(2)).await;
        }
        sleep(PERIOD * 2).await;
    }
}

async fn attempt(
    State(ledger): State<Ledger>,
    execution: Execution,
    Payload(ordered): Payload<Option<i64>>,
) -> Result<()> {
    let from = now();
    let number = ordered.unwrap_or(execution.scheduled_at().as_microsecond());
    let entry = format!("{} {} {number}", execution.name(), execution.key());
    sleep(WORK).await;
    let booked = ledger.book(&execution, &entry).await;
    println!("ran {entry} {from} {}", now());
    booked
}

#[derive(Clone)]
enum Ledger {
    Postgres(PgPool),
    MySql(MySqlPool),
    Sqlite(SqlitePool),
}

/// Begins `$tx` with `$statement`, and goes on with `$body`, which is compiled once for each driver.
macro_rules! after {
    ($ledger:expr, $statement:expr, |$tx:ident| $body:expr) => {
        after!(@each $ledger, $statement, $tx, $body, Postgres MySql Sqlite)
    };
    (@each $ledger:expr, $statement:expr, $tx:ident, $body:expr, $($driver:ident)+) => {
        match $ledger {
            $(Ledger::$driver(pool) => {
                let mut $tx = pool.begin().await?;
                $tx.execute(AssertSqlSafe($statement)).await?;
                Ok($body)
            })+
        }
    };
}

impl Ledger {
    async fn connect(url: &str) -> Result<Self> {
        Ok(if url.starts_with("postgres") {
            Self::Postgres(PgPool::connect(url).await?)
        } else if url.starts_with("mysql") {
            Self::MySql(MySqlPool::connect(url).await?)
        } else {
            Self::Sqlite(SqlitePool::connect_with(url.parse::<SqliteConnectOptions>()?.busy_timeout(LEASE)).await?)
        })
    }

    async fn order(&self, client: &Client, name: &str, key: &str) -> Result<()> {
        let number = now();
        after!(self, format!("INSERT INTO orders VALUES ('{name} {key} {number}')"), |tx| {
            client.within(&mut tx).enqueue(Task::new(name).key(key).payload(&number)).await?;
            tx.commit().await?;
        })
    }

    async fn book(&self, execution: &Execution, entry: &str) -> Result<()> {
        after!(self, format!("INSERT INTO bookings VALUES ('{entry} {}')", now()), |tx| execution.complete(tx).await?)
    }
}
