//! Draining, and its deadline.

use std::sync::mpsc;

use leader::scheduler::ExecutionState::{Done, Pending};
use leader::scheduler::{Builder, Execution, Job, Scheduler, Task};
use leader::testing::Cluster;
use leader::{ElectorFactory, Lease};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use xtask::kit::{Database, eventually};

use crate::support::{HOUR, Runs, SECOND, SHORT, Store, TICK, records, start, until};

on_every_store!(
    the_deadline_requeues_an_execution_with_no_attempt_spent,
    a_factorys_shutdown_stops_its_scheduler,
    a_blocking_handler_keeps_its_lease_past_the_deadline,
);
xtask::on_every_server!(a_shutdown_ends_though_the_database_is_silent);

/// Starts a node, and a task of `long` on it that never ends.
async fn busy(node: Builder, runs: &Runs) -> Scheduler {
    let node = node.jobs([runs.taking("long", HOUR).lease(HOUR)]).start().await.unwrap();
    node.client().enqueue(Task::new("long")).await.unwrap();
    runs.reach(1).await;
    node
}

async fn the_deadline_requeues_an_execution_with_no_attempt_spent(store: Store) {
    let runs = Runs::default();
    let a = busy(store.node("a").await.drain_timeout(TICK), &runs).await;
    a.shutdown().await;
    assert_eq!(records(a.client(), "long").await[0].state, Pending);
    let b = store.start("b", [runs.job("long")]).await;
    until(b.client(), "long", 1, Done).await;
    assert_eq!(runs.each(Execution::attempt), [1, 1]);
}

async fn a_factorys_shutdown_stops_its_scheduler(store: Store) {
    let (runs, factory) = (Runs::default(), store.open(ElectorFactory::builder().drain_timeout(TICK)).await);
    let _a = busy(Scheduler::builder(&factory).drain_timeout(HOUR), &runs).await;
    factory.shutdown().await;
    let b = store.start("b", []).await;
    assert_eq!((records(b.client(), "long").await[0].state, b.client().nodes().await.unwrap().len()), (Pending, 1));
    assert!(Scheduler::builder(&factory).start().await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_drain_hands_over_shards_claims_nothing_and_renews_for_a_handler_that_was_told() {
    let (store, runs) = (Store::memory(), Runs::default());
    let tidy = Job::new("tidy", async |lease: Lease| {
        lease.stopping().await;
        sleep(15 * SECOND).await;
    });
    let a = store.start("a", [tidy.lease(SHORT), runs.job("other")]).await;
    let b = store.start("b", []).await;
    b.client().enqueue(Task::new("tidy")).await.unwrap();
    sleep(60 * SECOND).await;

    let started = Instant::now();
    let meanwhile = async {
        sleep(SECOND).await;
        assert_eq!(b.shards().len(), 32);
        b.client().enqueue(Task::new("other")).await.unwrap();
    };
    tokio::join!(a.shutdown(), meanwhile);
    assert_eq!((started.elapsed().as_secs(), runs.count()), (15, 0));
    let [run] = records(b.client(), "tidy").await.try_into().unwrap();
    assert_eq!((run.state, run.interruptions), (Done, 0));
    assert!(b.client().sample().await.unwrap().handlers[1].last_success_at.is_some());
}

async fn a_blocking_handler_keeps_its_lease_past_the_deadline(store: Store) {
    if matches!(store, Store::Memory(_)) {
        // Paused time stands still while a blocking task runs.
        tokio::time::resume();
    }
    let ((finish, finished), runs) = (mpsc::channel::<()>(), Runs::default());
    let (finished, noted) = (Mutex::new(finished), runs.clone());
    let crunch = Job::blocking("crunch", move |run: Execution| {
        noted.add(run);
        finished.lock().recv().unwrap_err();
    });
    let factory = store.open(ElectorFactory::builder().statement_timeout(SHORT)).await;
    let node = Scheduler::builder(&factory).drain_timeout(TICK).jobs([crunch]).start().await.unwrap();
    node.client().enqueue(Task::new("crunch")).await.unwrap();
    runs.reach(1).await;
    node.shutdown().await;

    let holders = async || factory.elector("crunch").holders().await.unwrap().len();
    assert_eq!(holders().await, 1);
    drop(finish);
    eventually("it lets go", async || holders().await == 0).await;
}

#[tokio::test(start_paused = true)]
async fn dropping_the_last_clone_stops_a_scheduler() {
    let (replica, runs) = (Cluster::new().replica("a").unwrap(), Runs::default());
    let node = start(&replica, [runs.ticking("tick")]).await;
    let client = node.client().clone();
    drop(node.clone());
    runs.reach(3).await;
    drop(node);
    sleep(60 * SECOND).await;
    assert_eq!((runs.count(), client.nodes().await.unwrap()), (3, vec![]));
}

async fn a_shutdown_ends_though_the_database_is_silent(db: Database) {
    let proxy = db.proxy().await;
    let factory = ElectorFactory::builder().statement_timeout(SHORT).connect(&proxy.url()).await.unwrap();
    let node = busy(Scheduler::builder(&factory).drain_timeout(TICK), &Runs::default()).await;
    proxy.swallow();
    tokio::time::timeout(30 * SECOND, node.shutdown()).await.unwrap();
    assert_eq!(node.shards(), [0; 0]);
}

/// On a thread of its own, since a task that never yields would stop a timeout on its runtime too.
#[tokio::test]
async fn a_shutdown_ends_though_it_comes_as_a_stalled_node_wakes_up() {
    #[tokio::main(flavor = "current_thread", start_paused = true)]
    async fn stall_and_shut_down() {
        let factory = ElectorFactory::in_memory();
        let _node = Scheduler::builder(&factory).shard_lease(HOUR).start().await.unwrap();
        sleep(SECOND).await;
        tokio::time::advance(2 * HOUR).await;
        factory.shutdown().await;
    }
    let thread = std::thread::spawn(stall_and_shut_down);
    eventually("the shutdown has ended", async || thread.is_finished()).await;
    thread.join().unwrap();
}
