//! What sqlx logs of our statements in the caller's transaction. A process hears that from every thread.

use std::env;
use std::process::Command;

use leader::Timestamp;
use leader::scheduler::ExecutionState::Done;
use leader::scheduler::{Checkpoint, Execution, Job, Payload, Schedule, Task};
use xtask::kit::{Database, Process, command_for};
use xtask::servers::Server;
use xtask::{Backend, programs};

use crate::ledger::{Ledger, with_pool};
use crate::support::{TICK, connect, start, until};

xtask::on_every_database!(no_payload_or_checkpoint_is_logged);
xtask::on_postgres!(nor_is_any_through_pgbouncer);

const SECRET: &str = "swordfish";

async fn no_payload_or_checkpoint_is_logged(db: Database) {
    assert_discreet(&db.url()).await;
}

async fn nor_is_any_through_pgbouncer(_: Database) {
    if command_for(programs::PGBOUNCER).is_none() {
        return;
    }
    let server = Server::start(Backend::Postgres).unwrap();
    let (db, pooler) = (Database::create_on(&server).await, server.start_pooler().unwrap());
    assert_discreet(&format!("{}/{}", pooler.url().rsplit_once('/').unwrap().0, db.name())).await;
}

async fn assert_discreet(url: &str) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["logging::main", "--exact", "--ignored", "--nocapture", "--quiet"]).env("REPLICA_URL", url);
    let process = Process::spawn(command);
    process.wait_for_line(|line| line.text.contains("test result")).await;
    let log: String = process.lines().into_iter().map(|line| line.text + "\n").collect();
    assert!(log.contains("1 passed") && log.contains("leader_checkpoints"), "{log}");
    let hex = hex::encode(SECRET);
    assert!(!log.contains(SECRET) && !log.contains(&hex), "a secret was logged");
}

#[tokio::test]
#[ignore = "a process that another test starts"]
async fn main() {
    let Ok(url) = env::var("REPLICA_URL") else { return };
    tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).init();
    let (factory, ledger) = (connect(&url).await, Ledger::at(&url));
    let saving = ledger.clone();
    // It snoozes once, so that its next attempt reads the checkpoint.
    let handler = move |execution: Execution,
                        Payload(payload): Payload<Option<String>>,
                        Checkpoint(saved): Checkpoint<String>| {
        let ledger = saving.clone();
        async move {
            assert_eq!(payload, execution.key().parse().ok().map(text));
            if let Some(saved) = saved {
                assert_eq!(saved, text(30_000));
                return Ok(());
            }
            with_pool!(ledger, |pool| execution.checkpoint_in(pool.begin().await?, &text(30_000)).await)?;
            execution.snooze(TICK);
            anyhow::Ok(())
        }
    };
    let node = start(&factory, [Job::new("mail", handler)]).await;

    let task = |size: usize| Task::new("mail").key(size).payload(&text(size)).header("token", SECRET);
    with_pool!(ledger, |pool| {
        let mut tx = pool.begin().await.unwrap();
        let mut within = node.client().within(&mut tx);
        within.schedule(Task::new("mail").key(0).payload(&text(0)), &Schedule::at(Timestamp::now())).await.unwrap();
        within.enqueue_all([task(1), Task::new("mail"), task(2), task(30_000)]).await.unwrap();
        tx.commit().await.unwrap();
    });
    until(node.client(), "mail", 5, Done).await;
}

fn text(size: usize) -> String {
    format!("{SECRET} '\"\\ ? $1 €{}", "é".repeat(size))
}
