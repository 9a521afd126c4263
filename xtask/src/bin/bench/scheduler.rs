//! The scheduler: how fast it drains, how late it starts, and what it costs when idle.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use leader::Timestamp;
use xtask::Backend;
use xtask::kit::Release;

use crate::jobs::{DAY, JOB, Stage, TASK, Tasks};
use crate::peers;
use crate::report::{self, ROUNDS, median, percentile, real};
use crate::site::Sites;

const SECOND: Duration = Duration::from_secs(1);

/// What `measure` gives on a new database in each round, for this release and for the last, which take turns.
async fn against_last_release(
    sites: &Sites,
    backend: Backend,
    rounds: usize,
    measure: impl AsyncFn(&Stage) -> Result<Vec<f64>>,
) -> Result<[Vec<f64>; 2]> {
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (release, samples) in [Release::This, Release::Last].into_iter().zip(&mut samples) {
            let stage = Stage::new(sites, backend, release).await?;
            samples.extend(measure(&stage).await?);
            stage.discard().await?;
        }
    }
    Ok(samples)
}

pub(crate) async fn drain(sites: &Sites, backend: Backend) -> Result<()> {
    let rate = async |stage: &Stage| Ok(vec![stage.drain_rate(20_000).await?]);
    let rounds = if backend == Backend::Postgres { ROUNDS } else { 3 };
    let [ours, last] = against_last_release(sites, backend, rounds, rate).await?.map(median);
    let work = format!("20,000 ticks due at once on {backend}: fired, run and recorded");
    let measured = format!("{:.2} × the last release: {ours:.0} against {last:.0} ticks/s", ours / last);
    report::row(&work, &measured);
    Ok(())
}

pub(crate) async fn tasks(sites: &Sites, peer_program: Option<&Path>) -> Result<()> {
    const TASKS: u32 = 50_000;
    let mut ours = Vec::new();
    let mut theirs = peers::NAMES.map(|peer| (peer, Vec::new()));
    for _ in 0..3 {
        let stage = Stage::new(sites, Backend::Postgres, Release::This).await?;
        stage.add_tasks(TASKS, Tasks::Independent).await?;
        let timing = stage.run(TASK, TASKS).await?;
        ours.push(real(TASKS) / timing.since(timing.starting));
        stage.discard().await?;
        let Some(program) = peer_program else { continue };
        for (peer, rates) in &mut theirs {
            let database = sites.database(Backend::Postgres).await?;
            rates.push(real(TASKS) / peers::drain(program, peer, &database, TASKS)?);
            sites.discard(database).await?;
        }
    }
    let ours = median(ours);
    report::row("50,000 independent tasks, inserted before the clock starts", &format!("{ours:.0} tasks/s"));
    for (peer, rates) in theirs.into_iter().filter(|(_, rates)| !rates.is_empty()) {
        let rate = median(rates);
        let measured = format!("{:.2} × its {rate:.0} tasks/s", ours / rate);
        report::row(&format!("The same, against `{peer}`"), &measured);
    }
    Ok(())
}

/// The lateness of `ticks` ticks of each job in each of three rounds, for this release and for the last.
async fn lateness(sites: &Sites, jobs: u32, period: Duration, ticks: u32) -> Result<[Vec<f64>; 2]> {
    let measure = async |stage: &Stage| {
        let (mut timing, _) = stage.run_jobs(jobs, period, 1 + ticks).await?;
        // The first tick makes the leases' rows, and opens connections.
        Ok(timing.lateness.split_off(jobs as usize))
    };
    against_last_release(sites, Backend::Postgres, 3, measure).await
}

pub(crate) async fn lone(sites: &Sites) -> Result<()> {
    let [ours, last] = lateness(sites, 1, SECOND / 5, 25).await?;
    let p99 = percentile(ours.clone(), 99);
    let [ours, last] = [ours, last].map(median);
    let measured =
        format!("{:.2} × the last release: median {ours:.1} against {last:.1} ms; p99 {p99:.1} ms", ours / last);
    report::row("Lateness of a lone job, five times a second", &measured);
    Ok(())
}

pub(crate) async fn busy(sites: &Sites) -> Result<()> {
    let [ours, last] = lateness(sites, 1_000, SECOND, 5).await?;
    let typical = median(ours.clone());
    let [ours, last] = [ours, last].map(|lateness| percentile(lateness, 99));
    let measured = format!("p99 {ours:.0} ms, median {typical:.0} ms; the last release's p99 is {last:.0} ms");
    report::row("Lateness of 1,000 jobs every second, all at one instant", &measured);
    Ok(())
}

pub(crate) async fn idle(sites: &Sites) -> Result<()> {
    const WATCH: Duration = Duration::from_secs(20);
    const ROWS_READ: &str = "SELECT (sum(seq_tup_read) + sum(idx_tup_fetch))::bigint FROM pg_stat_user_tables \
                             WHERE relname IN ('leader_jobs', 'leader_executions')";
    let stage = Stage::new(sites, Backend::Postgres, Release::This).await?;
    stage.set_jobs(100_000, DAY, Timestamp::now() + DAY).await?;
    let proxy = stage.database.proxy().await;
    let node = stage.start(&proxy.url(), JOB, u32::MAX);
    node.says("ready").await;
    // An idle session may keep its statistics to itself for ten seconds.
    tokio::time::sleep(SECOND * 11).await;
    let before = stage.database.ints(ROWS_READ).await[0];
    let traffic = report::Traffic::watch(&proxy, WATCH).await;
    let rows = stage.database.ints(ROWS_READ).await[0] - before;
    node.stop();
    stage.discard().await?;
    let measured = format!("{traffic}; {rows} rows of jobs and executions read in 20 s");
    report::row("An idle node with 100,000 jobs", &measured);
    Ok(())
}
