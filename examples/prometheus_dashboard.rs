//! A replica with something to show on each panel of the dashboard. Start a few, point Prometheus at them, and kill one:
//!
//! ```text
//! cargo run --example prometheus_dashboard -- sqlite:demo.db 127.0.0.1:9101
//! ```

use std::time::Duration;

use actix_web::{App, HttpServer, web};
use anyhow::{Context, ensure};
use leader::scheduler::{Execution, Scheduler};
use leader::{ElectorFactory, jobs, leader};
use leader_metrics::{BUCKETS, MetricsExt};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
use tokio::time::sleep;

#[leader("send-emails", every = "1s", lease = "5s")]
async fn send_emails() {
    sleep(Duration::from_millis(50)).await;
}

/// Every other tick fails, and becomes a dead letter.
#[leader("sync-ledger", every = "1s", lease = "5s")]
async fn sync_ledger(execution: Execution) -> anyhow::Result<()> {
    ensure!(execution.scheduled_at().as_second() % 2 == 0, "the ledger is not answering");
    Ok(())
}

/// Outlasts its period, so ticks are skipped.
#[leader("build-report", every = "1s", lease = "5s")]
async fn build_report() {
    sleep(Duration::from_millis(2_500)).await;
}

/// All tenants share the series of one name.
#[leader("refresh-cache", key = tenant, lease = "5s")]
async fn refresh_cache(tenant: u32) {
    sleep(Duration::from_millis(100)).await;
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let (url, address) =
        arguments.next().zip(arguments.next()).context("give a database URL and an address to serve")?;

    let mut exporter = PrometheusBuilder::new();
    for &(name, buckets) in BUCKETS {
        exporter = exporter.set_buckets_for_metric(Matcher::Full(name.into()), buckets)?;
    }
    let prometheus = exporter.install_recorder()?;

    let factory = ElectorFactory::builder().with_metrics().connect(&url).await?;
    factory.install()?;
    let _feed = factory.elector("change-feed").lease(Duration::from_secs(5)).campaign()?;
    let jobs = jobs![send_emails, sync_ledger, build_report];
    let _scheduler = Scheduler::builder(&factory).shard_lease(Duration::from_secs(5)).jobs(jobs).start().await?;

    let upkeep = prometheus.clone();
    tokio::spawn(async move {
        for tenant in (0..3).cycle() {
            if let Err(error) = refresh_cache(tenant).await {
                eprintln!("{error}");
            }
            // Without this, histograms grow for as long as nobody scrapes.
            upkeep.run_upkeep();
            sleep(Duration::from_millis(500)).await;
        }
    });

    let app = move || {
        let prometheus = prometheus.clone();
        App::new().route("/metrics", web::get().to(move || std::future::ready(prometheus.render())))
    };
    let server = HttpServer::new(app).workers(1).bind(address)?;
    for address in server.addrs() {
        println!("serving http://{address}/metrics");
    }
    server.run().await?;
    factory.shutdown().await;
    Ok(())
}
