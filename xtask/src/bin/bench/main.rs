//! The program behind `cargo xtask bench`, which prints the tables of `docs/performance.md`.

mod disk;
mod engines;
mod failover;
mod growth;
mod holding;
mod in_memory;
mod jobs;
mod peers;
mod plain;
mod report;
mod runs;
mod scheduler;
mod site;

use std::path::Path;

use anyhow::Context;
use clap::{Parser, ValueEnum};
use xtask::Backend;
use xtask::clusters::Engine;

use self::site::Sites;

/// Measures a release build on servers that sync to disk.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench --")]
struct Arguments {
    /// What to measure. The default is everything.
    #[arg(ignore_case = true)]
    sections: Vec<Section>,
    /// Adds other job queues to `tasks`.
    #[arg(long)]
    peers: bool,
    /// Acts as the child process of `failover`.
    #[arg(long, hide = true)]
    victim: bool,
    /// Acts as the child process of `holding`.
    #[arg(long, hide = true)]
    holder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Section {
    Postgres,
    Mysql,
    Sqlite,
    Redis,
    Valkey,
    Etcd,
    Kubernetes,
    Delay,
    Holding,
    Failover,
    Drain,
    DrainMysql,
    DrainSqlite,
    Tasks,
    Lone,
    Busy,
    Line,
    Backlog,
    Idle,
    Memory,
    Keys,
    Scale,
}

impl Section {
    async fn measure(self, sites: &Sites, peers: Option<&Path>) -> anyhow::Result<()> {
        match self {
            Self::Postgres => Box::pin(runs::on_postgres(sites)).await,
            Self::Mysql => Box::pin(runs::elsewhere(sites, Backend::MySql)).await,
            Self::Sqlite => Box::pin(runs::elsewhere(sites, Backend::Sqlite)).await,
            Self::Redis => Box::pin(engines::measure(Engine::Redis)).await,
            Self::Valkey => Box::pin(engines::measure(Engine::Valkey)).await,
            Self::Etcd => Box::pin(engines::measure(Engine::Etcd)).await,
            Self::Kubernetes => Box::pin(engines::measure(Engine::Kubernetes)).await,
            Self::Delay => Box::pin(runs::with_delay(sites)).await,
            Self::Holding => holding::measure(sites).await,
            Self::Failover => Box::pin(failover::measure(sites)).await,
            Self::Drain => Box::pin(scheduler::drain(sites, Backend::Postgres)).await,
            Self::DrainMysql => Box::pin(scheduler::drain(sites, Backend::MySql)).await,
            Self::DrainSqlite => Box::pin(scheduler::drain(sites, Backend::Sqlite)).await,
            Self::Tasks => Box::pin(scheduler::tasks(sites, peers)).await,
            Self::Lone => Box::pin(scheduler::lone(sites)).await,
            Self::Busy => Box::pin(scheduler::busy(sites)).await,
            Self::Line => Box::pin(growth::line(sites)).await,
            Self::Backlog => Box::pin(growth::backlog(sites)).await,
            Self::Idle => Box::pin(scheduler::idle(sites)).await,
            Self::Memory => in_memory::measure().await,
            Self::Keys => Box::pin(runs::scale(sites)).await,
            Self::Scale => Box::pin(growth::scale(sites)).await,
        }
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Arguments { sections, peers, victim, holder } = Arguments::parse();
    if victim {
        return failover::victim().await;
    }
    if holder {
        return holding::holder().await;
    }
    let peers = peers.then(peers::build).transpose()?;

    let sites = Sites::default();
    report::header();
    disk::measure().context("could not time the disk")?;
    for section in Section::value_variants().iter().filter(|section| sections.is_empty() || sections.contains(section))
    {
        section.measure(&sites, peers.as_deref()).await.with_context(|| format!("in the section {section:?}"))?;
    }
    Ok(())
}
