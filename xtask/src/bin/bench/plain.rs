//! The baseline: one prepared statement to lock and one to unlock, on a pool of 16 with no ping on checkout.

use std::time::Duration;

use anyhow::ensure;
use sqlx::pool::PoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{MySqlPool, PgPool, SqlitePool};
use xtask::Backend;
use xtask::kit::Database;

#[derive(Clone)]
pub(crate) enum Plain {
    Postgres(PgPool),
    MySql(MySqlPool),
    Sqlite(SqlitePool),
}

fn pool<D: sqlx::Database>() -> PoolOptions<D> {
    PoolOptions::new().max_connections(16).test_before_acquire(false)
}

impl Plain {
    /// The rows are made beforehand, so that a lock is the cheapest statement that could do.
    pub(crate) async fn create(database: &Database, url: &str, names: u32) -> anyhow::Result<Self> {
        let rows: Vec<_> = (0..names).map(|name| format!("('{name}', 0, 0)")).collect();
        let columns = "name VARCHAR(200) PRIMARY KEY, holder BIGINT NOT NULL, held_until DOUBLE PRECISION NOT NULL";
        database.execute(&format!("CREATE TABLE plain ({columns}); INSERT INTO plain VALUES {}", rows.join(","))).await;
        Ok(match database.backend() {
            Backend::Postgres => Self::Postgres(pool().connect(url).await?),
            Backend::MySql => Self::MySql(pool().connect(url).await?),
            Backend::Sqlite => {
                let options = url.parse::<SqliteConnectOptions>()?.busy_timeout(Duration::from_secs(30));
                let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
                Self::Sqlite(pool().connect_with(options).await?)
            }
        })
    }

    pub(crate) async fn run(self, name: u32) -> anyhow::Result<()> {
        let (name, holder) = (name.to_string(), fastrand::i64(1..));
        macro_rules! cycle {
            ($pool:expr, $now:literal, $holder:literal, $name:literal) => {{
                let lock = concat!(
                    "UPDATE plain SET holder = ",
                    $holder,
                    ", held_until = ",
                    $now,
                    " + 30 WHERE name = ",
                    $name,
                    " AND held_until <= ",
                    $now
                );
                let unlock = concat!("UPDATE plain SET held_until = 0 WHERE holder = ", $holder, " AND name = ", $name);
                sqlx::query(lock).bind(holder).bind(&name).execute($pool).await?.rows_affected()
                    + sqlx::query(unlock).bind(holder).bind(&name).execute($pool).await?.rows_affected()
            }};
        }
        let changed = match &self {
            Self::Postgres(pool) => cycle!(pool, "date_part('epoch', now())", "$1", "$2"),
            Self::MySql(pool) => cycle!(pool, "UNIX_TIMESTAMP(NOW(6))", "?", "?"),
            Self::Sqlite(pool) => cycle!(pool, "unixepoch('subsec')", "?", "?"),
        };
        ensure!(changed == 2, "a free name was not locked");
        Ok(())
    }
}
