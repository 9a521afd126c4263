//! What the cases work on.

use futures_util::future::join_all;
use leader::ElectorFactory;
use sqlx::MySqlPool;
use xtask::kit::Database;
use xtask::servers::Galera;

use crate::support::connect;

/// One database, as each member serves it.
pub(super) struct Site {
    pub(super) dbs: [Database; 3],
    pub(super) factories: Vec<ElectorFactory>,
    /// The application's own connections.
    pub(super) pools: [MySqlPool; 3],
}

impl Site {
    /// The three factories migrate at once.
    pub(super) async fn new(cluster: &Galera) -> Self {
        let dbs = Database::create_on_galera(cluster).await;
        let factories = join_all(dbs.iter().map(connect)).await;
        let tables = "CREATE TABLE ledger (id SERIAL PRIMARY KEY, entry VARCHAR(100)); \
                      CREATE TABLE brake (id INT PRIMARY KEY, n INT); INSERT INTO brake VALUES (1, 0)";
        dbs[0].execute(tables).await;
        let pools = dbs.each_ref().map(|db| MySqlPool::connect_lazy(&db.url()).unwrap());
        let site = Self { dbs, factories, pools };
        site.catch_up().await;
        site
    }

    pub(super) async fn catch_up(&self) {
        for db in &self.dbs {
            db.execute("SET wsrep_sync_wait = 1; SELECT n FROM brake").await;
        }
    }

    /// Begins a transaction on a member, and writes `entry` in it.
    pub(super) async fn write(&self, member: usize, entry: &str) -> sqlx::Transaction<'static, sqlx::MySql> {
        book(&self.pools[member], entry).await.unwrap()
    }

    /// How often `entry` was committed.
    pub(super) async fn count(&self, entry: &str) -> i64 {
        self.dbs[2].ints(&format!("SET wsrep_sync_wait = 1; SELECT count(*) FROM ledger WHERE entry = '{entry}'")).await
            [0]
    }
}

pub(super) async fn book(pool: &MySqlPool, entry: &str) -> sqlx::Result<sqlx::Transaction<'static, sqlx::MySql>> {
    let mut tx = pool.begin().await?;
    sqlx::query("INSERT INTO ledger (entry) VALUES (?)").bind(entry).execute(&mut *tx).await?;
    Ok(tx)
}
