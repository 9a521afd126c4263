//! `cargo xtask soak`: keeps 10,000 keys busy, and checks that nothing grows without bound.

mod load;
mod reading;

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Parser;
use clap::builder::RangedU64ValueParser;
use xtask::Backend;
use xtask::kit::Database;
use xtask::servers::Server;

use self::load::Load;
use self::reading::Reading;

const INTERVAL: Duration = Duration::from_secs(10);

/// Keeps 10,000 keys and jobs busy, and checks that nothing keeps growing.
#[derive(Parser)]
#[command(bin_name = "cargo xtask soak --")]
struct Options {
    /// What to run on.
    #[arg(ignore_case = true)]
    backend: Backend,
    /// For how long.
    #[arg(default_value_t = 10, value_parser = RangedU64ValueParser::<usize>::from(9..=240))]
    minutes: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Options { backend, minutes } = Options::parse();
    let server = (backend != Backend::Sqlite).then(|| Server::start(backend)).transpose()?;
    let database = match &server {
        Some(server) => Database::create_on(server).await,
        None => Database::create(backend).await.context("no SQLite file")?,
    };
    let load = Load::start(&database.url()).await?;
    println!("{:>7} {}", "seconds", Reading::header());
    let (mut readings, mut interval) = (Vec::new(), tokio::time::interval(INTERVAL));
    for step in 0..=minutes * 6 {
        interval.tick().await;
        let reading = Reading::take(&database, &load).await?;
        if step.is_multiple_of(3) {
            println!("{:>7} {reading}", step * 10);
        }
        readings.push(reading);
    }
    println!("{}", load.finish().await?);

    // The first third is the tables filling up to their retention.
    let third = readings.len() / 3;
    let (middle, last) = (Reading::peak(&readings[third..2 * third]), Reading::peak(&readings[2 * third..]));
    println!("{:>7} {middle}\n{:>7} {last}", "middle", "last");
    let grown = last.grown_since(&middle);
    ensure!(grown.is_empty(), "still growing: {}", grown.join(", "));
    println!("Everything has levelled off.");
    Ok(())
}
