//! The handlers of the tasks that make load, and the job that stands by.

use std::time::Duration;

use anyhow::{Result, ensure};
use leader::scheduler::{Checkpoint, Execution, Job, Misfire, Overlap, Payload};
use rustix::process::{Signal, getpid, kill_process};

use crate::replica::instant;
use crate::workload::{BURST, BYSTANDER, CRASH, HUNG, LINE, PERIOD, now};

pub(super) fn jobs() -> [Job; 5] {
    [
        Job::new(BYSTANDER, stand_by).every(PERIOD).misfire(Misfire::CatchUp).overlap(Overlap::Queue),
        Job::new(BURST, async || ()),
        Job::new(LINE, take_turn),
        Job::new(HUNG, hang),
        Job::new(CRASH, crash),
    ]
}

async fn stand_by(execution: Execution) {
    println!("bystander {} {}", execution.scheduled_at().as_microsecond(), now());
}

/// Some fail once, which gives the rest of their line the chance to pass them.
async fn take_turn(execution: Execution, Payload(place): Payload<i64>) -> Result<()> {
    let at = instant().await;
    println!("turn {} {place} {at}", execution.key());
    ensure!(place % 25 != 0 || execution.attempt() > 1, "the first attempt fails");
    Ok(())
}

async fn hang(Payload(until): Payload<i64>) {
    tokio::time::sleep(Duration::from_micros((until - now()).try_into().unwrap_or(0))).await;
}

/// Kills its process, once.
async fn crash(execution: Execution, Checkpoint(has_crashed): Checkpoint<bool>) -> Result<()> {
    if has_crashed.is_none() {
        execution.checkpoint(&true).await?;
        println!("crashed");
        kill_process(getpid(), Signal::KILL)?;
    }
    Ok(())
}
