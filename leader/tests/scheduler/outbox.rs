//! Retries, redelivery, and the end of an execution.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use leader::scheduler::ExecutionState::{Dead, Done, Retry};
use leader::scheduler::{Execution, Scheduler, Task};
use leader::testing::Cluster;
use leader::testing::Simulation;
use tokio::time::{Instant, sleep};
use xtask::kit::{Database, eventually};

use crate::support::{HOUR, MIDNIGHT, Runs, SECOND, SHORT, Store, connect, declare, records, start, until};

on_every_store!(
    failures_are_retried_under_one_id_and_end_dead,
    an_attempt_that_outlasts_its_claim_is_not_redelivered,
    three_nodes_share_a_burst_and_run_each_task_once,
);
xtask::on_every_server!(a_locked_execution_holds_up_no_other, a_result_is_recorded_after_an_outage);

async fn failures_are_retried_under_one_id_and_end_dead(store: Store) {
    let runs = Runs::default();
    let fail = async |run: Execution| anyhow::bail!("no\0 {} {}", run.attempt(), "é".repeat(5_000));
    let jobs = [
        runs.doing("fail", fail).retries(2).backoff(Duration::ZERO, Duration::ZERO),
        Runs::default().doing("wait", fail).retries(1).backoff(HOUR, HOUR),
    ];
    let node = store.start("a", jobs).await;
    node.client().enqueue(Task::new("wait")).await.unwrap();
    until(node.client(), "wait", 1, Retry).await;
    let id = node.client().enqueue(Task::new("fail")).await.unwrap();

    let dead = until(node.client(), "fail", 1, Dead).await.remove(0);
    assert_eq!(runs.each(|run| (run.id(), run.attempt())), [(id, 1), (id, 2), (id, 3)]);
    assert_eq!((dead.failures, dead.interruptions, dead.node_id.as_deref()), (3, 0, Some("a")));
    assert!(dead.error.is_some_and(|error| error.starts_with("no\0 3 é") && error.len() <= 2_000));
    assert_eq!(node.client().sample().await.unwrap().handlers[0].dead, 1);
    assert_eq!(until(node.client(), "wait", 1, Retry).await[0].failures, 1);
}

#[tokio::test(start_paused = true)]
async fn the_pause_before_a_retry_doubles_up_to_its_cap_with_jitter() {
    let (sender, attempts) = mpsc::channel();
    let fail = move |_| {
        sender.send(Instant::now()).unwrap();
        async { anyhow::bail!("no") }
    };
    let job = Runs::default().doing("fail", fail).retries(5).backoff(10 * SECOND, 40 * SECOND);
    let simulation = Simulation::start(MIDNIGHT, |node| node.jobs([job])).await.unwrap();
    simulation.client().enqueue(Task::new("fail")).await.unwrap();
    simulation.run_for(HOUR).await.unwrap();

    let attempts: Vec<_> = attempts.try_iter().collect();
    let pauses: Vec<_> = attempts.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let is_within =
        |(pause, most): (&Duration, u32)| (most * SECOND * 49 / 100..most * SECOND * 101 / 100).contains(pause);
    assert!(pauses.len() == 5 && pauses.iter().zip([10, 20, 40, 40, 40]).all(is_within), "{pauses:?}");
    assert!(pauses[2] != pauses[3] || pauses[3] != pauses[4]);
}

async fn an_attempt_that_outlasts_its_claim_is_not_redelivered(store: Store) {
    let long = Runs::default().taking("long", 3 * SHORT).lease(2 * SHORT);
    let (a, _b) = (store.start("a", [long.clone()]).await, store.start("b", [long]).await);
    a.client().enqueue(Task::new("long")).await.unwrap();
    assert_eq!(until(a.client(), "long", 1, Done).await[0].interruptions, 0);
}

async fn three_nodes_share_a_burst_and_run_each_task_once(store: Store) {
    let (runs, mut ids) = (Runs::default(), Vec::new());
    let client = declare(&store.factory("api").await, [runs.job("burst")]).await;
    for key in 0..100 {
        ids.push(client.enqueue(Task::new("burst").key(key)).await.unwrap());
    }
    let node = async |id| store.node(id).await.concurrency(5).jobs([runs.job("burst")]).start().await.unwrap();
    let _nodes = tokio::join!(node("a"), node("b"), node("c"));
    assert!(until(&client, "burst", 100, Done).await.iter().all(|run| run.interruptions == 0));
    let mut ran = runs.each(Execution::id);
    ran.sort();
    assert_eq!(ran, ids);
}

#[tokio::test(start_paused = true)]
async fn a_silent_nodes_execution_is_redelivered_as_its_lease_expires() {
    let (cluster, runs) = (Cluster::new(), Runs::default());
    let (a, b) = (cluster.replica("a").unwrap(), cluster.replica("b").unwrap());
    let node = start(&a, [runs.taking("long", HOUR)]).await;
    node.client().enqueue(Task::new("long")).await.unwrap();
    runs.reach(1).await;
    let successor = start(&b, [runs.job("long")]).await;
    sleep(65 * SECOND).await;

    a.disconnect();
    let expiry = b.elector("long").holders().await.unwrap()[0].expires_at();
    let run = until(successor.client(), "long", 1, Done).await.remove(0);
    assert!((expiry..expiry + SECOND).contains(&run.started_at.unwrap()));
    assert_eq!((run.failures, run.interruptions, runs.each(Execution::attempt)), (0, 1, vec![1, 2]));

    // What the first node has to say about its attempt comes too late.
    a.reconnect();
    sleep(60 * SECOND).await;
    assert_eq!(records(successor.client(), "long").await, [run]);
}

#[tokio::test(start_paused = true)]
async fn an_execution_is_redelivered_ten_times_and_then_dead() {
    for crashes in [false, true] {
        let (cluster, runs, mut nodes) = (Cluster::new(), Runs::default(), Vec::new());
        let doomed = runs.taking("doomed", HOUR).lease(SHORT);
        let client = declare(&cluster.replica("api").unwrap(), [doomed.clone()]).await;
        client.enqueue(Task::new("doomed")).await.unwrap();
        for attempt in 1..=11 {
            let replica = cluster.replica("node").unwrap();
            nodes.push(start(&replica, [doomed.clone()]).await);
            runs.reach(attempt).await;
            if crashes { replica.disconnect() } else { cluster.lose("doomed") }
        }
        let _last = start(&cluster.replica("last").unwrap(), [doomed]).await;
        let dead = until(&client, "doomed", 1, Dead).await.remove(0);
        assert_eq!((runs.count(), dead.failures, dead.interruptions), (11, 0, 11));
    }
}

async fn a_locked_execution_holds_up_no_other(db: Database) {
    let (runs, factory) = (Runs::default(), connect(&db.url()).await);
    let client = declare(&factory, [runs.job("mail")]).await;
    client.enqueue(Task::new("mail").key("locked")).await.unwrap();
    let mut session = db.session().await;
    session.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED").await;
    session.execute("BEGIN; SELECT 1 FROM leader_executions FOR UPDATE").await;
    client.enqueue(Task::new("mail").key("free")).await.unwrap();

    let _node = Scheduler::builder(&factory).concurrency(1).jobs([runs.job("mail")]).start().await.unwrap();
    runs.reach(1).await;
    drop(session);
    runs.reach(2).await;
    assert_eq!(runs.each(|run| run.key().to_owned()), ["free", "locked"]);
}

async fn a_result_is_recorded_after_an_outage(db: Database) {
    let (proxy, runs) = (Arc::new(db.proxy().await), Runs::default());
    let network = Arc::clone(&proxy);
    let cut = runs.doing("cut", move |_| {
        network.refuse();
        async { Ok(()) }
    });
    let client = declare(&connect(&db.url()).await, [cut.clone()]).await;
    let _node = start(&connect(&proxy.url()).await, [cut]).await;
    client.enqueue(Task::new("cut")).await.unwrap();
    runs.reach(1).await;
    sleep(SECOND).await;
    proxy.pass();
    eventually("it is done", async || records(&client, "cut").await[0].state == Done).await;
    assert_eq!(runs.count(), 1);
}
