//! Guarded runs a second, against the baseline, and the cost of a skip.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use leader::{ElectorFactory, leader};
use xtask::Backend;

use crate::plain::Plain;
use crate::report::{self, ROUNDS, median, millis, percentile, real};
use crate::site::Sites;

const ROUND: Duration = Duration::from_secs(1);

#[leader("bench", lease = "30s", key = name, factory = factory)]
async fn guarded(factory: &ElectorFactory, name: u32) {}

async fn run(factory: ElectorFactory, name: u32) -> anyhow::Result<()> {
    guarded(&factory, name).await?.context("a free name was skipped")
}

#[derive(Clone, Copy)]
pub(crate) struct Speed {
    pub(crate) rate: f64,
    p99: f64,
}

impl Speed {
    fn median(rounds: &[Self]) -> Self {
        Self { rate: median(rounds.iter().map(|round| round.rate)), p99: median(rounds.iter().map(|round| round.p99)) }
    }
}

/// One round, in which each caller is a task that calls again as soon as it can.
pub(crate) async fn round<F>(callers: u32, call: impl Fn(u32) -> F + Clone + Send + 'static) -> anyhow::Result<Speed>
where
    F: Future<Output = anyhow::Result<()>> + Send,
{
    let started = Instant::now();
    let caller = |name| {
        let call = call.clone();
        tokio::spawn(async move {
            let (mut times, mut last) = (Vec::new(), Instant::now());
            while last - started < ROUND {
                call(name).await?;
                let before = std::mem::replace(&mut last, Instant::now());
                times.push(millis(last - before));
            }
            anyhow::Ok(times)
        })
    };
    let times = try_join_all((0..callers).map(caller)).await?.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    Ok(Speed { rate: real(times.len()) / started.elapsed().as_secs_f64(), p99: percentile(times, 99) })
}

fn work(store: impl Display, names: u32) -> String {
    format!("{store}, {names} name{}", if names == 1 { "" } else { "s" })
}

async fn compare(sites: &Sites, backend: Backend, names: u32, delay: Option<Duration>) -> anyhow::Result<()> {
    let database = sites.database(backend).await?;
    let proxy = if delay.is_some() { Some(database.proxy().await) } else { None };
    let url = proxy.as_ref().map_or_else(|| database.url(), xtask::kit::Proxy::url);
    let (factory, plain) = (ElectorFactory::connect(&url).await?, Plain::create(&database, &url, names).await?);
    if let Some((proxy, delay)) = proxy.as_ref().zip(delay) {
        proxy.delay(delay / 2);
    }
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    // The first round opens the connections, and is left out.
    for _ in 0..=ROUNDS {
        let (factory, plain) = (factory.clone(), plain.clone());
        ours.push(round(names, move |name| run(factory.clone(), name)).await?);
        theirs.push(round(names, move |name| plain.clone().run(name)).await?);
    }
    factory.shutdown().await;
    let (ours, theirs) = (Speed::median(&ours[1..]), Speed::median(&theirs[1..]));
    let distance = delay.map(|delay| format!(", {} ms away", delay.as_millis())).unwrap_or_default();
    let measured = format!(
        "{:.2} × plain: {:.0} against {:.0} runs/s; p99 {:.1} against {:.1} ms",
        ours.rate / theirs.rate,
        ours.rate,
        theirs.rate,
        ours.p99,
        theirs.p99
    );
    report::row(&(work(backend, names) + &distance), &measured);
    Ok(())
}

pub(crate) async fn without_baseline(store: impl Display, factory: &ElectorFactory, names: u32) -> anyhow::Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..=ROUNDS {
        let factory = factory.clone();
        rounds.push(round(names, move |name| run(factory.clone(), name)).await?);
    }
    let Speed { rate, p99 } = Speed::median(&rounds[1..]);
    report::row(&work(store, names), &format!("{rate:.0} runs/s; p99 {p99:.1} ms"));
    Ok(())
}

pub(crate) async fn on_postgres(sites: &Sites) -> anyhow::Result<()> {
    for names in [1, 16, 256] {
        compare(sites, Backend::Postgres, names, None).await?;
    }
    skip(sites).await
}

pub(crate) async fn elsewhere(sites: &Sites, backend: Backend) -> anyhow::Result<()> {
    for names in [1, 256] {
        compare(sites, backend, names, None).await?;
    }
    Ok(())
}

pub(crate) async fn with_delay(sites: &Sites) -> anyhow::Result<()> {
    use Backend::{MySql, Postgres};
    for (backend, names) in [(Postgres, 1), (Postgres, 16), (Postgres, 256), (MySql, 1), (MySql, 256)] {
        compare(sites, backend, names, Some(Duration::from_millis(1))).await?;
    }
    Ok(())
}

async fn skip(sites: &Sites) -> anyhow::Result<()> {
    const SKIPS: u32 = 100;
    let database = sites.database(Backend::Postgres).await?;
    let (proxy, mut session) = (database.proxy().await, database.session().await);
    let holder = ElectorFactory::connect(&database.url()).await?.elector("bench").key(0);
    let _guard = holder.lease(Duration::from_secs(600)).try_acquire().await?;
    let follower = ElectorFactory::connect(&proxy.url()).await?;
    let mut position = async || session.ints("SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint").await[0];
    let (mut trips, mut bytes) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let before = (proxy.round_trips(), position().await);
        for _ in 0..SKIPS {
            ensure!(guarded(&follower, 0).await?.is_none(), "a held name was taken");
        }
        trips.push(real(proxy.round_trips() - before.0) / real(SKIPS));
        bytes.push(real(position().await - before.1) / real(SKIPS));
    }
    let (trips, bytes) = (median(trips), median(bytes));
    let measured = format!("{trips} round trip, {bytes} bytes of WAL");
    report::row("A skip on PostgreSQL", &measured);
    Ok(())
}

pub(crate) async fn scale(sites: &Sites) -> anyhow::Result<()> {
    let mut contenders = Vec::new();
    for keys in [10_000, 100_000] {
        let factory = ElectorFactory::connect(&sites.database(Backend::Postgres).await?.url()).await?;
        for first in (0..keys).step_by(1_000) {
            try_join_all((first..first + 1_000).map(|key| run(factory.clone(), key))).await?;
        }
        contenders.push((keys, factory, Arc::new(AtomicU32::new(0)), Vec::new()));
    }
    for _ in 0..ROUNDS {
        for (keys, factory, next, rates) in &mut contenders {
            let (keys, factory, next) = (*keys, factory.clone(), Arc::clone(next));
            // A prime stride visits every key, and no two neighbours in a row.
            let call = move |_| run(factory.clone(), next.fetch_add(1, Ordering::Relaxed) % keys * 7_919 % keys);
            rates.push(round(256, call).await?.rate);
        }
    }
    let [few, many] = [0, 1].map(|index| median(contenders[index].3.iter().copied()));
    report::growth("A run, among 100,000 keys against 10,000", few / many);
    Ok(())
}
