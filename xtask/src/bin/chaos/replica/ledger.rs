//! The application's own tables. They have no constraint that would stop a stale or repeated write.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use leader::Lease;
use leader::scheduler::Execution;
use sqlx::{AssertSqlSafe, Connection as _, Executor, MySqlConnection, PgConnection, Row, SqliteConnection};
use tokio::time::sleep;

use crate::workload::STEP;

/// Keeps only connections whose last use went well, so that a dead or read-only one is never used twice.
#[derive(Clone)]
pub(crate) struct Ledger {
    url: Arc<str>,
    idle: Arc<Mutex<Vec<Connection>>>,
}

pub(crate) enum Connection {
    Postgres(PgConnection),
    MySql(MySqlConnection),
    Sqlite(SqliteConnection),
}

/// Runs `$body` on a connection, for a limited time. It is compiled once for each driver.
macro_rules! with_connection {
    ($ledger:expr, |$driver:ident| $body:expr) => {
        tokio::time::timeout($crate::workload::LEASE * 3, async {
            let mut connection = $ledger.connection().await?;
            let value = match &mut connection {
                $crate::replica::Connection::Postgres($driver) => $body,
                $crate::replica::Connection::MySql($driver) => $body,
                $crate::replica::Connection::Sqlite($driver) => $body,
            };
            $ledger.idle().push(connection);
            Ok(value)
        })
        .await?
    };
}

pub(crate) use with_connection;

impl Connection {
    pub(crate) async fn execute(&mut self, script: String) -> Result<()> {
        Ok(match self {
            Self::Postgres(driver) => driver.execute(AssertSqlSafe(script)).await.map(drop),
            Self::MySql(driver) => driver.execute(AssertSqlSafe(script)).await.map(drop),
            Self::Sqlite(driver) => driver.execute(AssertSqlSafe(script)).await.map(drop),
        }?)
    }
}

impl Ledger {
    pub(crate) fn new(url: &str) -> Self {
        Self { url: url.into(), idle: Arc::default() }
    }

    /// How many writes the earlier holders of this slot have made.
    pub(super) async fn earlier_writes(&self, lease: &Lease) -> Result<i64> {
        let (name, slot, token) = (lease.name(), lease.slot(), lease.token());
        let count = format!("SELECT count(*) FROM writes WHERE name = '{name}' AND slot = {slot} AND token < {token}");
        with_connection!(self, |driver| driver.fetch_one(AssertSqlSafe(count)).await?.try_get::<i64, _>(0)?)
    }

    /// Makes a holder's `n`th write, and gives the answer of the fenced commit if it got that far.
    pub(super) async fn write(&self, lease: &Lease, n: u32) -> Result<Result<(), leader::Error>> {
        let (name, slot, token) = (lease.name(), lease.slot(), lease.token());
        let insert = format!("INSERT INTO writes (name, slot, token, n) VALUES ('{name}', {slot}, {token}, {n})");
        let answer: Result<_> = with_connection!(self, |driver| {
            let mut tx = driver.begin().await?;
            tx.execute(AssertSqlSafe(insert)).await?;
            self.dawdle().await;
            lease.commit(tx).await
        });
        if matches!(&answer, Ok(Err(error)) if error.kind() != leader::ErrorKind::LeaseLost) {
            self.idle().clear();
        }
        answer
    }

    /// Books a tick with the start of its window, and ends its execution in the same transaction.
    pub(super) async fn book(&self, execution: &Execution, since: i64) -> Result<()> {
        let tick = execution.scheduled_at().as_microsecond();
        let insert =
            format!("INSERT INTO bookings (name, tick, since) VALUES ('{}', {tick}, {since})", execution.name());
        with_connection!(self, |driver| {
            let mut tx = driver.begin().await?;
            tx.execute(AssertSqlSafe(insert)).await?;
            self.dawdle().await;
            execution.complete(tx).await?;
        })
    }

    /// Gives faults an open transaction to hit, except on SQLite, where it would hold up every renewal.
    pub(crate) async fn dawdle(&self) {
        if !self.url.starts_with("sqlite") {
            sleep(STEP).await;
        }
    }

    pub(crate) async fn connection(&self) -> Result<Connection> {
        let (idle, url) = (self.idle().pop(), &*self.url);
        Ok(match idle {
            Some(connection) => connection,
            None if url.starts_with("postgres") => Connection::Postgres(Box::pin(PgConnection::connect(url)).await?),
            None if url.starts_with("mysql") => {
                let mut connection = Box::pin(MySqlConnection::connect(url)).await?;
                // A member of a Galera cluster may otherwise answer from before what the others have committed.
                connection.execute("SET autocommit = 1 /*M! , wsrep_sync_wait = 1 */").await?;
                Connection::MySql(connection)
            }
            None => Connection::Sqlite(Box::pin(SqliteConnection::connect(url)).await?),
        })
    }

    pub(crate) fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
