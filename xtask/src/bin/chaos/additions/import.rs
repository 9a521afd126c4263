//! The import: many calls race to enqueue it, and its attempts go on from one another's checkpoints.

use std::time::Duration;

use anyhow::Result;
use leader::Lease;
use leader::scheduler::{Checkpoint, Client, Execution, State, Task};
use sqlx::{AssertSqlSafe, Connection as _, Executor};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::replica::{Ledger, with_connection};
use crate::workload::{IMPORT, PAGES, RACERS, ROUND, STEP, micros, now, writes_pages};

/// All replicas share the clock, so their calls race one another's too.
pub(super) async fn race(client: Client) {
    loop {
        let round = now() / micros(ROUND) + 1;
        sleep(Duration::from_micros((round * micros(ROUND) - now()).try_into().unwrap_or(0))).await;
        (0..RACERS).map(|_| enqueue(client.clone(), round)).collect::<JoinSet<_>>().join_all().await;
    }
}

async fn enqueue(client: Client, round: i64) {
    if let Ok(id) = client.enqueue(Task::new(IMPORT).key(round).unique(round)).await {
        println!("enqueued {round} {id}");
    }
}

/// A checkpoint is the token of the attempt that saved it, and the last page that is done.
pub(super) async fn attempt(
    State(ledger): State<Ledger>,
    Checkpoint(found): Checkpoint<(u64, i64)>,
    execution: Execution,
    lease: Lease,
) -> Result<()> {
    let (token, page) = found.unwrap_or_default();
    println!("resumed {} {} {token} {page}", execution.key(), lease.token());
    // The library can't stop a spawned task, so only the store stands between these checkpoints and the next attempt.
    tokio::spawn(go_on(ledger, execution, lease.token(), page)).await?
}

async fn go_on(ledger: Ledger, execution: Execution, token: u64, done: i64) -> Result<()> {
    let round = execution.key().parse()?;
    for page in done + 1..=PAGES {
        if writes_pages(round) {
            write(&ledger, &execution, token, page).await?;
        } else {
            execution.checkpoint(&(token, page)).await?;
        }
        println!("saved {round} {token} {page}");
        if page == PAGES / 2 {
            execution.snooze(STEP);
            break;
        }
        sleep(STEP * 4).await;
    }
    Ok(())
}

/// Writes a page, and saves the checkpoint after it in the same transaction.
async fn write(ledger: &Ledger, execution: &Execution, token: u64, page: i64) -> Result<()> {
    let insert = format!("INSERT INTO pages (round, page) VALUES ({}, {page})", execution.key());
    with_connection!(ledger, |driver| {
        let mut tx = driver.begin().await?;
        tx.execute(AssertSqlSafe(insert)).await?;
        ledger.dawdle().await;
        execution.checkpoint_in(tx, &(token, page)).await?;
    })
}
