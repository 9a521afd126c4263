//! The README's first program. Start it twice: each tick is printed by one of the two.

use leader::scheduler::{Execution, Scheduler};
use leader::{ElectorFactory, jobs, leader};

#[leader("tick", every = "2s")]
async fn tick(execution: Execution) {
    println!("tick {}", execution.scheduled_at());
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let factory = ElectorFactory::connect("sqlite:leader.db").await?;
    let scheduler = Scheduler::builder(&factory).jobs(jobs![tick]).start().await?;
    tokio::signal::ctrl_c().await?;
    scheduler.shutdown().await;
    Ok(())
}
