//! One of two replicas consumes a feed. When it shuts down, the other goes on from the same offset.

use std::time::Duration;

use leader::{ElectorFactory, Lease};
use sqlx::SqlitePool;

const END_OF_FEED: i64 = 6;

async fn consume(node: &str, db: &SqlitePool, lease: Lease) -> anyhow::Result<()> {
    println!("{node}: elected");
    loop {
        tokio::time::sleep(Duration::from_millis(200)).await;
        let mut tx = db.begin().await?;
        let offset: i64 = sqlx::query_scalar("UPDATE feed SET at = at + 1 RETURNING at").fetch_one(&mut *tx).await?;
        // A replica that has lost the lease can't move the offset, even before it knows.
        lease.commit(tx).await?;
        println!("{node}: consumed {offset}");
        if offset == END_OF_FEED {
            return Ok(());
        }
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite:{}/app.db", folder.path().display());
    let a = ElectorFactory::builder().node_id("a").connect(&url).await?;
    let b = ElectorFactory::builder().node_id("b").connect(&url).await?;
    let db = SqlitePool::connect(&url).await?;
    sqlx::query("CREATE TABLE feed AS SELECT 0 AS at").execute(&db).await?;

    let first = a.elector("feed").campaign()?;
    first.elected().await?;
    let second = b.elector("feed").campaign()?;

    let deploy = async {
        tokio::time::sleep(Duration::from_millis(700)).await;
        a.shutdown().await;
    };
    let on_a = async {
        if let Err(error) = first.run(|lease| consume("a", &db, lease)).await {
            println!("a: {error}");
        }
    };
    let on_b = second.run(|lease| consume("b", &db, lease));
    tokio::join!(deploy, on_a, on_b).2?;
    Ok(())
}
