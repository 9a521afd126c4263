//! Each tick runs on one side.

use leader::scheduler::{Client, ExecutionState, Job, Schedule, SkipReason, Task};
use leader::{ElectorFactory, Timestamp};
use xtask::kit::{Database, eventually};

use super::jvm::{Jvm, LEEWAY, Way, connect};
use crate::gate::Gate;
use crate::support::{HOUR, Runs, SECOND, SHORT, TICK, records, start, until};

xtask::on_every_database!(
    a_tick_that_the_jvm_has_run_is_skipped_and_not_missed,
    a_tick_waits_for_an_earlier_run_and_then_keeps_a_late_timer_out_but_not_its_own_retry,
    an_attempt_renews_its_row_and_stops_when_that_is_lost,
    a_renamed_job_has_the_row_of_any_of_its_names,
);

async fn open(db: &Database) -> (Jvm, ElectorFactory) {
    let way = Way::usual(db);
    (Jvm::start(db, way).await, connect(db, way.options()).await.unwrap())
}

async fn tick_now(client: &Client, name: &str) -> Timestamp {
    let tick = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    client.schedule(Task::new(name), &Schedule::at(tick)).await.unwrap();
    tick
}

async fn a_tick_that_the_jvm_has_run_is_skipped_and_not_missed(db: Database) {
    let (mut jvm, factory) = open(&db).await;
    let runs = Runs::default();
    let node = start(&factory, [runs.job("x")]).await;
    let client = node.client();
    assert!(jvm.lock_at("x", Timestamp::now() - SECOND, HOUR).await);
    jvm.unlock().await;
    // A task is no tick, and must not hide that the JVM was there.
    client.enqueue(Task::new("x")).await.unwrap();
    until(client, "x", 1, ExecutionState::Done).await;

    tick_now(client, "x").await;
    let skipped = until(client, "x", 1, ExecutionState::Skipped).await;
    assert_eq!((skipped[0].skip.unwrap().reason, runs.count()), (SkipReason::ShedLock, 1));
    assert_eq!(client.sample().await.unwrap().handlers[0].behind, 0);
    assert_eq!(client.missing("x", "").await.unwrap().unwrap().gaps, []);
}

async fn a_tick_waits_for_an_earlier_run_and_then_keeps_a_late_timer_out_but_not_its_own_retry(db: Database) {
    let (mut jvm, factory) = open(&db).await;
    let runs = Runs::default();
    let job = runs.doing("x", async |execution| {
        anyhow::ensure!(execution.attempt() > 1);
        Ok(())
    });
    let node = start(&factory, [job.retries(1).backoff(TICK, TICK).lease(HOUR)]).await;
    let client = node.client();
    assert!(jvm.lock_at("x", Timestamp::now() - HOUR / 30, HOUR).await);
    let tick = tick_now(client, "x").await;
    eventually("it is put back", async || {
        records(client, "x").await.iter().any(|record| record.next_attempt_at > Some(tick))
    })
    .await;
    assert_eq!(runs.count(), 0);

    jvm.unlock().await;
    until(client, "x", 1, ExecutionState::Done).await;
    assert_eq!(runs.count(), 2);
    eventually("it is unlocked", async || !jvm.is_kept_out_at(tick + HOUR / 12).await).await;
    factory.elector("x").run_infallible(|_| async {}).await.unwrap().unwrap();
    assert!(jvm.is_kept_out_at(tick + HOUR / 15).await);
}

async fn an_attempt_renews_its_row_and_stops_when_that_is_lost(db: Database) {
    let (mut jvm, factory) = open(&db).await;
    let runs = Runs::default();
    let node = start(&factory, [runs.gated("x", &Gate::default()).lease(SHORT)]).await;
    node.client().enqueue(Task::new("x").key("any")).await.unwrap();
    runs.reach(1).await;
    let later = Timestamp::now() + SHORT + SECOND + LEEWAY;
    eventually("the row is extended", async || jvm.is_kept_out_at(later).await).await;

    assert!(jvm.lock_at("x", Timestamp::now() + HOUR / 60, HOUR).await);
    eventually("it is interrupted", async || records(node.client(), "x").await[0].interruptions > 0).await;
}

async fn a_renamed_job_has_the_row_of_any_of_its_names(db: Database) {
    let (mut jvm, factory) = open(&db).await;
    let job = |name| Job::new(name, async || anyhow::Ok(()));
    start(&factory, [job("old")]).await.shutdown().await;
    let node = start(&factory, [job("x").renamed_from("old")]).await;
    let tick = tick_now(node.client(), "x").await;
    until(node.client(), "x", 1, ExecutionState::Done).await;
    assert!(jvm.is_kept_out_at(tick + HOUR / 15).await);
}
