//! `cargo xtask soak`: keeps 10,000 keys busy, and checks that nothing grows without bound.

mod load;
mod reading;

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use xtask::Backend;
use xtask::kit::Database;
use xtask::servers::Server;

use self::load::Load;
use self::reading::Reading;

const USAGE: &str = "usage: cargo xtask soak -- <postgres|mysql|sqlite> [minutes, from 9 to 240; 10 by default]";
const INTERVAL: Duration = Duration::from_secs(10);

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let backend = match arguments.next().context(USAGE)?.to_lowercase().as_str() {
        "postgres" | "postgresql" => Backend::Postgres,
        "mysql" | "mariadb" => Backend::MySql,
        "sqlite" => Backend::Sqlite,
        _ => bail!(USAGE),
    };
    let minutes = arguments.next().map_or(Some(10), |minutes| minutes.parse().ok());
    let minutes: usize = minutes.filter(|minutes| (9..=240).contains(minutes)).context(USAGE)?;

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
