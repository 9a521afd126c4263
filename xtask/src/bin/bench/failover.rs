//! How long a name goes without a leader, after a resignation and after a crash.

use std::fmt::Display;
use std::time::{Duration, Instant};

use leader::ElectorFactory;
use xtask::Backend;

use crate::report::{self, ROUNDS, median, millis, percentile};
use crate::site::{self, Sites};

const VICTIM: &str = "--victim";

/// In each round.
const HANDOVERS: usize = 100;
const LEASE: Duration = Duration::from_secs(2);

pub(crate) async fn measure(sites: &Sites) -> anyhow::Result<()> {
    handover(Backend::Postgres, &sites.database(Backend::Postgres).await?.url(), HANDOVERS).await?;
    for backend in [Backend::Postgres, Backend::MySql, Backend::Sqlite] {
        takeover(sites, backend).await?;
    }
    Ok(())
}

/// Makes `count` handovers in each round.
pub(crate) async fn handover(store: impl Display, url: &str, count: usize) -> anyhow::Result<()> {
    let replicas = [ElectorFactory::connect(url).await?, ElectorFactory::connect(url).await?];
    let (mut leading, mut times) = (replicas[0].elector("handover").campaign()?, Vec::new());
    leading.elected().await?;
    for replica in replicas.iter().cycle().skip(1).take(ROUNDS * count) {
        let following = replica.elector("handover").campaign()?;
        // By then its polls are some 60 ms apart, so only a notification can make it quicker.
        tokio::time::sleep(Duration::from_millis(fastrand::u64(60..100))).await;
        let started = Instant::now();
        tokio::try_join!(leading.resign(), following.elected())?;
        times.push(millis(started.elapsed()));
        leading = following;
    }
    let p99 = median(times.chunks(count).map(|round| percentile(round.to_vec(), 99)));
    let (typical, worst) = (median(times.clone()), percentile(times, 100));
    let measured = format!("p99 {p99:.1} ms, median {typical:.1} ms, worst {worst:.0} ms");
    report::row(&format!("Handover after `resign` on {store}"), &measured);
    Ok(())
}

/// The holder is killed just after its election, when its lease has the longest to run.
async fn takeover(sites: &Sites, backend: Backend) -> anyhow::Result<()> {
    let (database, mut times) = (sites.database(backend).await?, Vec::new());
    let rival = ElectorFactory::connect(&database.url()).await?.elector("takeover").lease(LEASE);
    for _ in 0..ROUNDS {
        let victim = site::child(VICTIM, &database.url())?;
        let elected = victim.wait_for_line(|_| true).await.at;
        victim.kill();
        let campaign = rival.campaign()?;
        campaign.elected().await?;
        times.push(millis(elected.elapsed()) - millis(LEASE));
        campaign.resign().await?;
    }
    let worst = percentile(times, 100);
    let measured = format!("the lease {worst:+.0} ms at worst");
    report::row(&format!("Takeover after a crash, {backend}"), &measured);
    Ok(())
}

pub(crate) async fn victim() -> anyhow::Result<()> {
    let campaign = site::childs_factory().await?.elector("takeover").lease(LEASE).campaign()?;
    campaign.elected().await?;
    println!("elected");
    tokio::time::sleep(LEASE * 10).await;
    Ok(())
}
