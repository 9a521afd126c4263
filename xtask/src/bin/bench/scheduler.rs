//! The scheduler on PostgreSQL: how fast it drains, how late it starts, and what it costs when idle.

use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use leader::Timestamp;
use xtask::Backend;

use crate::jobs::Node;
use crate::plain::Plain;
use crate::report::{self, ROUNDS, median, percentile, real};
use crate::site::Sites;
use crate::{peers, runs};

const DAY: Duration = Duration::from_secs(86_400);
const SECOND: Duration = Duration::from_secs(1);

async fn start(sites: &Sites) -> anyhow::Result<Node> {
    let database = sites.database(Backend::Postgres).await?;
    let url = database.url();
    Node::start(database, &url).await
}

/// Jobs a second, from the instant when they are all due until the last is recorded.
async fn drain_rate(sites: &Sites, jobs: u32, history: u32) -> anyhow::Result<f64> {
    let node = start(sites).await?;
    if history > 0 {
        node.add_history(history).await;
    }
    let due = Timestamp::now() + SECOND / 2 + SECOND * jobs / 30_000;
    node.add_jobs(jobs, DAY, due).await?;
    node.recorded(jobs).await?;
    let rate = real(jobs) / Timestamp::now().duration_since(due).as_secs_f64();
    let database = node.stop().await;
    let done = database.ints("SELECT count(*) FROM leader_executions WHERE state = 'done'").await[0];
    ensure!(done == i64::from(jobs + history), "{done} executions are done");
    sites.discard(database).await?;
    Ok(rate)
}

pub(crate) async fn drain(sites: &Sites, peer_program: Option<&Path>) -> anyhow::Result<()> {
    const JOBS: u32 = 50_000;
    let database = sites.database(Backend::Postgres).await?;
    let plain = Plain::create(&database, &database.url(), 256).await?;
    let (mut ours, mut baseline, mut theirs) = (Vec::new(), Vec::new(), peers::NAMES.map(|peer| (peer, Vec::new())));
    for _ in 0..ROUNDS {
        ours.push(drain_rate(sites, JOBS, 0).await?);
        let plain = plain.clone();
        baseline.push(runs::round(256, move |name| plain.clone().run(name)).await?.rate);
        let Some(program) = peer_program else { continue };
        for (peer, rates) in &mut theirs {
            let database = sites.database(Backend::Postgres).await?;
            rates.push(real(JOBS) / peers::drain(program, peer, &database, JOBS)?);
            sites.discard(database).await?;
        }
    }
    let (ours, baseline) = (median(ours), median(baseline));
    let measured = format!("{:.2} × plain: {ours:.0} jobs/s against {baseline:.0} runs/s", ours / baseline);
    report::row("50,000 jobs due at once: fired, run and recorded", &measured, "3 ×", ours >= 3.0 * baseline);
    for (peer, rates) in theirs.into_iter().filter(|(_, rates)| !rates.is_empty()) {
        let rate = median(rates);
        let measured = format!("{:.2} × its {rate:.0} jobs/s", ours / rate);
        report::row(&format!("The same, against `{peer}`"), &measured, "ahead", ours > rate);
    }
    Ok(())
}

pub(crate) async fn lateness(sites: &Sites) -> anyhow::Result<()> {
    let loads = [
        ("a lone job, five times a second", 1, SECOND / 5, Duration::ZERO, 200, 20.0),
        ("1,000 jobs every second, all at one instant", 1_000, SECOND, Duration::ZERO, 15, 50.0),
        ("1,000 jobs every second, with 0.9 s of jitter", 1_000, SECOND, SECOND * 9 / 10, 15, 50.0),
    ];
    for (load, jobs, period, jitter, ticks, limit) in loads {
        let node = start(sites).await?;
        node.add_jobs(jobs, period, Timestamp::from_second(Timestamp::now().as_second() + 2)?).await?;
        node.jitter(jitter).await;
        // The first tick makes the leases' rows, and opens connections.
        node.recorded(jobs).await?;
        node.take_lateness();
        node.recorded(jobs * (1 + ticks)).await?;
        let lateness = node.take_lateness();
        node.stop().await;
        let (typical, p99) = (median(lateness.clone()), percentile(lateness, 99));
        let measured = format!("p99 {p99:.0} ms, median {typical:.0} ms");
        report::row(&format!("Lateness of {load}"), &measured, &format!("p99 under {limit} ms"), p99 < limit);
    }
    Ok(())
}

pub(crate) async fn idle(sites: &Sites) -> anyhow::Result<()> {
    const WATCH: Duration = Duration::from_secs(20);
    const ROWS_READ: &str = "SELECT (sum(seq_tup_read) + sum(idx_tup_fetch))::bigint FROM pg_stat_user_tables \
                             WHERE relname IN ('leader_jobs', 'leader_executions')";
    let database = sites.database(Backend::Postgres).await?;
    let proxy = database.proxy().await;
    let node = Node::start(database, &proxy.url()).await?;
    node.add_jobs(100_000, DAY, Timestamp::now() + DAY).await?;
    // An idle session may keep its statistics to itself for ten seconds.
    tokio::time::sleep(SECOND * 11).await;
    let before = node.database.ints(ROWS_READ).await[0];
    let traffic = report::Traffic::watch(&proxy, WATCH).await;
    let rows = node.database.ints(ROWS_READ).await[0] - before;
    sites.discard(node.stop().await).await?;
    let measured = format!("{traffic}; {rows} rows of jobs and executions read in 20 s");
    let is_met = traffic.statements <= 3.0 && rows < 1_000;
    report::row("An idle node with 100,000 jobs", &measured, "3 statements/s, no table scans", is_met);
    Ok(())
}

pub(crate) async fn scale(sites: &Sites) -> anyhow::Result<()> {
    let contests = [
        ("A job, among 100,000 due against 10,000", (10_000, 0), (100_000, 0)),
        ("A job, beside 500,000 stored executions against 50,000", (10_000, 50_000), (10_000, 500_000)),
    ];
    for (work, small, large) in contests {
        let (mut few, mut many) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            few.push(drain_rate(sites, small.0, small.1).await?);
            many.push(drain_rate(sites, large.0, large.1).await?);
        }
        report::growth(work, median(few) / median(many));
    }
    Ok(())
}
