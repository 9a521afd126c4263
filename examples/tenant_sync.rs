//! Two replicas sync the same tenants. A key gives each tenant to one of them, and a group lets only two syncs at a
//! time use the partner's API.

use std::time::Duration;

use leader::{ElectorFactory, Lease, leader};
use tokio::task::JoinSet;

/// The minimum lease stops a replica that comes a little later from syncing the tenant again.
#[leader("tenant-sync", key = tenant, min_lease = "1m")]
async fn sync(node: &str, tenant: &str) -> anyhow::Result<()> {
    download(node, tenant).await?.ok_or_else(|| anyhow::anyhow!("the partner's API stayed busy"))
}

#[leader("partner-api", max_leaders = 2, wait = "30s")]
async fn download(node: &str, tenant: &str, #[lease] lease: Lease) {
    println!("{node}: {tenant} started in slot {}", lease.slot());
    tokio::time::sleep(Duration::from_millis(200)).await;
    println!("{node}: {tenant} synced");
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite:{}/app.db", folder.path().display());
    let a = ElectorFactory::builder().node_id("a").connect(&url).await?;
    let b = ElectorFactory::builder().node_id("b").connect(&url).await?;

    let mut syncs = JoinSet::new();
    for tenant in ["acme", "globex", "hooli", "initech", "umbrella"] {
        // With one replica to a process, you would `install` its factory instead.
        syncs.spawn(a.scope(sync("a", tenant)));
        syncs.spawn(b.scope(sync("b", tenant)));
    }
    let results = syncs.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?;
    println!("{} of {} calls ran", results.iter().flatten().count(), results.len());
    Ok(())
}
