//! A table of booked ticks, on whichever database the URL names. A real service knows its own, and needs no enum.

use anyhow::Result;
use leader::scheduler::Execution;
use sqlx::{AssertSqlSafe, MySqlPool, PgPool, SqlitePool};

#[derive(Clone)]
enum Pool {
    Postgres(PgPool),
    MySql(MySqlPool),
    Sqlite(SqlitePool),
}

macro_rules! with_pool {
    ($ledger:expr, |$pool:ident| $body:expr) => {
        match &$ledger.pool {
            Pool::Postgres($pool) => $body,
            Pool::MySql($pool) => $body,
            Pool::Sqlite($pool) => $body,
        }
    };
}

#[derive(Clone)]
pub(crate) struct Ledger {
    pool: Pool,
    table: String,
}

impl Ledger {
    pub(crate) async fn open(url: &str, table: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
        let pool = match scheme.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => Pool::Postgres(PgPool::connect(&format!("postgres:{rest}")).await?),
            "mysql" | "mariadb" => Pool::MySql(MySqlPool::connect(&format!("mysql:{rest}")).await?),
            _ => Pool::Sqlite(SqlitePool::connect(&format!("sqlite:{rest}")).await?),
        };
        Ok(Self { pool, table: table.to_owned() })
    }

    /// The row and the end of the execution are committed together, or not at all. No constraint helps.
    pub(crate) async fn book(&self, execution: &Execution) -> Result<()> {
        let insert = format!("INSERT INTO {} VALUES ({})", self.table, execution.scheduled_at().as_millisecond());
        with_pool!(self, |pool| {
            let mut tx = pool.begin().await?;
            sqlx::query(AssertSqlSafe(insert)).execute(&mut *tx).await?;
            Ok(execution.complete(tx).await?)
        })
    }

    pub(crate) async fn ticks(&self) -> Result<Vec<i64>> {
        let select = AssertSqlSafe(format!("SELECT tick FROM {} ORDER BY tick", self.table));
        Ok(with_pool!(self, |pool| sqlx::query_scalar(select).fetch_all(pool).await?))
    }

    pub(crate) async fn create(&self) -> Result<()> {
        self.execute(format!("CREATE TABLE {} (tick BIGINT NOT NULL)", self.table)).await
    }

    pub(crate) async fn remove(&self) -> Result<()> {
        self.execute(format!("DROP TABLE {}", self.table)).await
    }

    async fn execute(&self, statement: String) -> Result<()> {
        Ok(with_pool!(self, |pool| sqlx::query(AssertSqlSafe(statement)).execute(pool).await.map(drop))?)
    }
}
