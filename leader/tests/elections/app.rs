//! The application's side of a fenced commit.

use leader::{Error, Lease};
use sqlx::{AssertSqlSafe, Connection, MySql, Postgres, Sqlite, Transaction};
use xtask::Backend;
use xtask::kit::Database;

/// One bare connection. A pool would quietly replace one that a commit had left broken.
pub(crate) enum App {
    Postgres(sqlx::PgConnection),
    MySql(sqlx::MySqlConnection),
    Sqlite(sqlx::SqliteConnection),
}

pub(crate) enum Tx<'a> {
    Postgres(Transaction<'a, Postgres>),
    MySql(Transaction<'a, MySql>),
    Sqlite(Transaction<'a, Sqlite>),
}

/// Compiles `$body` for each driver, with `$wrap` as that driver's variant of [`Tx`].
macro_rules! each {
    ($value:expr, |$inner:pat_param $(, $wrap:ident)?| $body:expr) => {
        match $value {
            Self::Postgres($inner) => { $(let $wrap = Tx::Postgres;)? $body }
            Self::MySql($inner) => { $(let $wrap = Tx::MySql;)? $body }
            Self::Sqlite($inner) => { $(let $wrap = Tx::Sqlite;)? $body }
        }
    };
}

impl App {
    pub(crate) async fn connect(backend: Backend, url: &str) -> Self {
        match backend {
            Backend::Postgres => Self::Postgres(Box::pin(sqlx::PgConnection::connect(url)).await.unwrap()),
            Backend::MySql => Self::MySql(Box::pin(sqlx::MySqlConnection::connect(url)).await.unwrap()),
            Backend::Sqlite => Self::Sqlite(Box::pin(sqlx::SqliteConnection::connect(url)).await.unwrap()),
        }
    }

    /// Creates the table `ledger`, and connects.
    pub(crate) async fn install(db: &Database) -> Self {
        db.execute("CREATE TABLE ledger (entry BIGINT PRIMARY KEY)").await;
        Self::connect(db.backend(), &db.url()).await
    }

    pub(crate) async fn execute(&mut self, sql: &str) {
        each!(self, |connection| sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.map(drop)).unwrap();
    }

    pub(crate) async fn begin(&mut self) -> Tx<'_> {
        each!(self, |connection, wrap| wrap(connection.begin().await.unwrap()))
    }

    /// Begins a transaction, and adds `entry` to the ledger in it.
    pub(crate) async fn write(&mut self, entry: u64) -> Tx<'_> {
        let mut tx = self.begin().await;
        tx.insert(entry).await.unwrap();
        tx
    }

    /// Sets the level of all later transactions.
    pub(crate) async fn isolate(&mut self, level: &str) {
        let scope = if matches!(self, Self::Postgres(_)) { "SESSION CHARACTERISTICS AS" } else { "SESSION" };
        self.execute(&format!("SET {scope} TRANSACTION ISOLATION LEVEL {level}")).await;
    }

    /// Checks that the session is outside any transaction, and that sqlx agrees.
    pub(crate) async fn assert_usable(&mut self, db: &Database) {
        self.execute("INSERT INTO ledger VALUES (901)").await;
        assert!(ledger(db).await.contains(&901), "a transaction was left open");
        drop(self.write(902).await);
        self.write(903).await.commit_plainly().await;
        assert_eq!(db.ints("SELECT entry FROM ledger WHERE entry > 900 ORDER BY entry").await, [901, 903]);
        self.execute("DELETE FROM ledger WHERE entry > 900").await;
    }
}

impl Tx<'_> {
    pub(crate) async fn execute(&mut self, sql: &str) -> sqlx::Result<()> {
        each!(self, |tx| sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut **tx).await.map(drop))
    }

    pub(crate) async fn insert(&mut self, entry: u64) -> sqlx::Result<()> {
        self.execute(&format!("INSERT INTO ledger VALUES ({entry})")).await
    }

    /// Reads, which fixes the snapshot at the levels that keep one.
    pub(crate) async fn take_snapshot(&mut self) {
        self.execute("SELECT count(*) FROM ledger WHERE entry = 0").await.unwrap();
    }

    pub(crate) async fn savepoint(&mut self) -> Tx<'_> {
        each!(self, |tx, wrap| wrap(Connection::begin(&mut **tx).await.unwrap()))
    }

    pub(crate) async fn commit(self, lease: &Lease) -> Result<(), Error> {
        each!(self, |tx| lease.commit(tx).await)
    }

    pub(crate) async fn commit_plainly(self) {
        each!(self, |tx| tx.commit().await.unwrap());
    }
}

pub(crate) async fn ledger(db: &Database) -> Vec<i64> {
    db.ints("SELECT entry FROM ledger ORDER BY entry").await
}
