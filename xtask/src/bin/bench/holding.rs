//! What it costs to hold 10,000 leases. The holder is a process of its own, whose memory nothing else has used.

use std::time::Duration;

use anyhow::Context;
use futures_util::future::try_join_all;
use xtask::Backend;

use crate::report::{self, Traffic, real};
use crate::site::{self, Sites};

const HOLDER: &str = "--holder";

const LEASES: u32 = 10_000;
const LEASE: Duration = Duration::from_secs(30);

pub(crate) async fn measure(sites: &Sites) -> anyhow::Result<()> {
    let proxy = sites.database(Backend::Postgres).await?.proxy().await;
    let holder = site::child(HOLDER, &proxy.url())?;
    holder.wait_for_line(|_| true).await;
    let traffic = Traffic::watch(&proxy, LEASE).await;
    let line = holder.wait_for_line(|line| line.text.contains(' ')).await.text;
    let (kib, lost) = line.split_once(' ').context("no figures")?;
    let (each, lost) = (kib.parse::<f64>()? / real(LEASES), lost.parse::<u32>()?);
    report::row("Holding 10,000 leases of 30 s", &format!("{traffic}, {each:.2} KiB each, {lost} lost"));
    Ok(())
}

/// Takes the leases over ten seconds, so that their renewals don't all fall due together.
pub(crate) async fn holder() -> anyhow::Result<()> {
    let (factory, mut guards) = (site::childs_factory().await?, Vec::new());
    let (before, mut pace) = (resident_kib()?, tokio::time::interval(Duration::from_millis(100)));
    let acquire = async |key| factory.elector("held").key(key).lease(LEASE).try_acquire().await?.context("not free");
    for first in (0..LEASES).step_by(100) {
        pace.tick().await;
        guards.extend(try_join_all((first..first + 100).map(acquire)).await?);
    }
    println!("holding");
    tokio::time::sleep(LEASE + Duration::from_secs(1)).await;
    let lost = guards.iter().filter(|guard| !guard.lease().is_held()).count();
    println!("{} {lost}", resident_kib()?.saturating_sub(before));
    Ok(())
}

fn resident_kib() -> anyhow::Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    Ok(line.and_then(|line| line.split_whitespace().next()).context("an unknown /proc")?.parse()?)
}
