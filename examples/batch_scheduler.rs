//! A declared job fans out one task per tenant, in the transaction that completes it. Two replicas share the work,
//! and a task that fails is retried.

use std::time::Duration;

use anyhow::{Result, ensure};
use leader::scheduler::{Client, Execution, Payload, Scheduler, State, Task};
use leader::{ElectorFactory, jobs, leader};
use sqlx::SqlitePool;

const TENANTS: [(&str, i64); 3] = [("acme", 120), ("globex", 80), ("initech", 45)];

/// In production this would be `cron = "0 2 * * *"`.
#[leader("start-billing", every = "1s")]
async fn start_billing(State(db): State<SqlitePool>, client: Client, execution: Execution) -> Result<()> {
    let mut tx = db.begin().await?;
    for (tenant, amount) in TENANTS {
        let task = Task::new("bill").key(tenant).payload(&amount).at(execution.scheduled_at());
        client.within(&mut tx).enqueue(task).await?;
    }
    Ok(execution.complete(tx).await?)
}

#[leader("bill", job, retries = 3)]
async fn bill(State(db): State<SqlitePool>, Payload(amount): Payload<i64>, execution: Execution) -> Result<()> {
    ensure!(execution.key() != "globex" || execution.attempt() > 1, "the payment provider timed out");
    let mut tx = db.begin().await?;
    sqlx::query("INSERT INTO invoices VALUES (?, ?, ?, ?)")
        .bind(execution.scheduled_at().as_second())
        .bind(execution.key())
        .bind(amount)
        .bind(execution.attempt())
        .execute(&mut *tx)
        .await?;
    Ok(execution.complete(tx).await?)
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let url = format!("sqlite:{}", folder.path().join("billing.db").display());
    let replicas = [ElectorFactory::connect(&url).await?, ElectorFactory::connect(&url).await?];
    let db = SqlitePool::connect(&url).await?;
    sqlx::query("CREATE TABLE invoices (batch INTEGER, tenant TEXT, amount INTEGER, attempt INTEGER)")
        .execute(&db)
        .await?;

    let mut schedulers = Vec::new();
    for factory in &replicas {
        schedulers.push(Scheduler::builder(factory).state(db.clone()).jobs(jobs![start_billing, bill]).start().await?);
    }

    let first_batch =
        "SELECT tenant, amount, attempt FROM invoices WHERE batch = (SELECT min(batch) FROM invoices) ORDER BY tenant";
    let mut invoices: Vec<(String, i64, u32)> = Vec::new();
    while invoices.len() < TENANTS.len() {
        tokio::time::sleep(Duration::from_millis(100)).await;
        invoices = sqlx::query_as(first_batch).fetch_all(&db).await?;
    }
    for (tenant, amount, attempt) in invoices {
        println!("billed {tenant} {amount} on attempt {attempt}");
    }
    for scheduler in schedulers {
        scheduler.shutdown().await;
    }
    Ok(())
}
