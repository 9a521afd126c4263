//! Three replicas start at once. One migrates the database, and none serves before that is done.

use std::time::Duration;

use leader::{ElectorFactory, Lease};
use sqlx::SqlitePool;

async fn is_migrated(db: &SqlitePool) -> anyhow::Result<bool> {
    let query = "SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'invoices'";
    Ok(sqlx::query_scalar(query).fetch_one(db).await?)
}

async fn migrate(node: &str, db: &SqlitePool, lease: Lease) -> anyhow::Result<()> {
    println!("{node}: migrating");
    tokio::time::sleep(Duration::from_millis(500)).await;
    let mut tx = db.begin().await?;
    sqlx::query("CREATE TABLE invoices (id INTEGER PRIMARY KEY)").execute(&mut *tx).await?;
    // Commits only if this replica still holds the lease.
    Ok(lease.commit(tx).await?)
}

async fn replica(node: &str, url: &str) -> anyhow::Result<()> {
    let factory = ElectorFactory::builder().node_id(node).connect(url).await?;
    let db = SqlitePool::connect(url).await?;

    let migrations = factory.elector("migrations");
    migrations.gate(Duration::from_secs(60), || is_migrated(&db), |lease| migrate(node, &db, lease)).await?;

    let invoices: i64 = sqlx::query_scalar("SELECT count(*) FROM invoices").fetch_one(&db).await?;
    println!("{node}: serving {invoices} invoices");
    factory.shutdown().await;
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite:{}/app.db", folder.path().display());
    tokio::try_join!(replica("a", &url), replica("b", &url), replica("c", &url))?;
    Ok(())
}
