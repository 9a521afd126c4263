//! The library's own overhead: a guarded no-op on the memory store, without and with metrics.

use std::time::Instant;

use anyhow::Context;
use leader::{ElectorFactory, leader};
use leader_metrics::{BUCKETS, MetricsExt};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};

use crate::report::{self, ROUNDS, median, real};

const CALLS: u32 = 10_000;

#[leader("bench", lease = "30s", factory = factory)]
async fn guarded(factory: &ElectorFactory) {}

pub(crate) async fn measure() -> anyhow::Result<()> {
    let mut exporter = PrometheusBuilder::new();
    for &(name, buckets) in BUCKETS {
        exporter = exporter.set_buckets_for_metric(Matcher::Full(name.into()), buckets)?;
    }
    let prometheus = exporter.install_recorder()?;
    let (bare, metered) = (ElectorFactory::in_memory(), ElectorFactory::builder().with_metrics().in_memory()?);
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS * 30 {
        without.push(tokio::spawn(micros_a_call(bare.clone())).await??);
        with.push(tokio::spawn(micros_a_call(metered.clone())).await??);
        prometheus.run_upkeep();
    }
    let (without, with) = (median(without), median(with));
    report::row("Memory store, a guarded no-op", &format!("{without:.2} µs"));
    let added = with - without;
    report::row("The same, added by metrics", &format!("{added:.2} µs"));
    Ok(())
}

async fn micros_a_call(factory: ElectorFactory) -> anyhow::Result<f64> {
    let started = Instant::now();
    for _ in 0..CALLS {
        guarded(&factory).await?.context("a free name was skipped")?;
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / real(CALLS))
}
