//! The application's database, with a table that would show a tick twice if it were booked twice.

use leader::scheduler::Execution;
use sqlx::pool::PoolOptions;
use sqlx::{AssertSqlSafe, MySqlPool, PgPool, SqlitePool};
use xtask::kit::Database;

#[derive(Clone)]
pub(crate) enum Ledger {
    Postgres(PgPool),
    MySql(MySqlPool),
    Sqlite(SqlitePool),
}

/// Compiles `$body` for each driver's pool.
macro_rules! with_pool {
    ($ledger:expr, |$pool:ident| $body:expr) => {
        match $ledger {
            Ledger::Postgres($pool) => $body,
            Ledger::MySql($pool) => $body,
            Ledger::Sqlite($pool) => $body,
        }
    };
}
pub(crate) use with_pool;

impl Ledger {
    pub(crate) fn at(url: &str) -> Self {
        match url.split_once(':').unwrap().0 {
            "sqlite" => Self::Sqlite(PoolOptions::new().connect_lazy(url).unwrap()),
            "mysql" => Self::MySql(PoolOptions::new().connect_lazy(url).unwrap()),
            _ => Self::Postgres(PoolOptions::new().connect_lazy(url).unwrap()),
        }
    }

    /// Call it after a factory has connected, which puts a new SQLite file in WAL mode.
    pub(crate) async fn install(db: &Database) -> Self {
        db.execute("CREATE TABLE ledger (account VARCHAR(100), tick BIGINT)").await;
        Self::at(&db.url())
    }

    pub(crate) async fn book(&self, execution: &Execution) -> anyhow::Result<()> {
        self.book_with(execution, "BEGIN", async {}).await
    }

    /// Opens a transaction with `begin`, books the tick under its key, waits for `meanwhile`, and completes.
    pub(crate) async fn book_with(
        &self,
        execution: &Execution,
        begin: &str,
        meanwhile: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let (account, tick) = (execution.key(), execution.scheduled_at().as_microsecond());
        let insert = format!("INSERT INTO ledger VALUES ('{account}', {tick})");
        with_pool!(self, |pool| {
            let mut tx = Box::pin(pool.begin_with(AssertSqlSafe(begin.to_owned()))).await?;
            sqlx::raw_sql(AssertSqlSafe(insert)).execute(&mut *tx).await?;
            meanwhile.await;
            Ok(Box::pin(execution.complete(tx)).await?)
        })
    }
}

/// The ticks booked under a key, in microseconds.
pub(crate) async fn booked(db: &Database, account: &str) -> Vec<i64> {
    db.ints(&format!("SELECT tick FROM ledger WHERE account = '{account}' ORDER BY tick")).await
}
