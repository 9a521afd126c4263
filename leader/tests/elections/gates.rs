//! Start-up gates.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use futures_util::FutureExt;
use futures_util::future::join_all;
use leader::{ElectorFactory, ErrorKind, Interrupt, RunError};
use tokio::time::{Instant, sleep};

use crate::support::{LONG, SECOND, SHORT, Store, forever, hold, node};

on_every_store!(
    one_replica_works_and_none_passes_before_it_is_done,
    another_replica_takes_over_from_one_that_fails_or_dies,
    a_waiter_times_out_instead_of_passing,
    a_gate_works_from_blocking_code,
);

async fn not_done() -> anyhow::Result<bool> {
    Ok(false)
}

async fn one_replica_works_and_none_passes_before_it_is_done(store: Store) {
    let (done, runs) = (AtomicBool::new(false), AtomicU32::new(0));
    let start = async |node_id| {
        let migrate = async |_| {
            runs.fetch_add(1, SeqCst);
            sleep(SECOND).await;
            done.store(true, SeqCst);
            anyhow::Ok(())
        };
        // A gate is never a group.
        let migrations = store.replica(node_id).await.elector("migrations").max_leaders(4);
        let passed = migrations.gate(LONG, async || Ok(done.load(SeqCst)), migrate).await.unwrap();
        assert!(done.load(SeqCst));
        passed
    };
    assert_eq!(join_all(["a", "b", "c", "d"].map(start)).await.iter().flatten().count(), 1);
    assert_eq!((start("late").await, runs.load(SeqCst)), (None, 1));
}

async fn another_replica_takes_over_from_one_that_fails_or_dies(store: Store) {
    let ((a, wire), b) = (store.wired(node("a")).await, store.replica("b").await);
    let [a, b] = [a, b].map(|factory| factory.elector("migrations").lease(SHORT));
    let failed = a.gate(LONG, not_done, async |_| Err::<(), _>(anyhow::anyhow!("bad SQL"))).await;
    assert!(matches!(failed, Err(RunError::ActionFailed(_))));

    let (started, start) = tokio::sync::oneshot::channel();
    let dying = a.gate(LONG, not_done, |lease| {
        wire.cut();
        started.send(lease).unwrap();
        forever()
    });
    let surviving = async {
        let dead = start.await.unwrap();
        b.gate(LONG, not_done, async |_| Ok(dead.is_held())).await
    };
    let (died, survived) = tokio::join!(dying, surviving);
    assert!(matches!(died, Err(RunError::Election(error)) if error.kind() == ErrorKind::LeaseLost));
    assert_eq!(survived.unwrap(), Some(false));
}

async fn a_waiter_times_out_instead_of_passing(store: Store) {
    let migrations = store.replica("a").await.elector("migrations");
    let (_stuck, started) = (hold(&migrations).await, Instant::now());
    let ended = migrations.gate(SECOND, not_done, |_| forever()).await;
    assert!(matches!(ended, Err(RunError::Election(error)) if error.kind() == ErrorKind::TimedOut));
    assert!(started.elapsed() >= SECOND);
}

async fn a_gate_works_from_blocking_code(store: Store) {
    let (migrations, done) = (store.replica("a").await.elector("migrations").blocking(), AtomicBool::new(false));
    let pass = || migrations.gate(LONG, || anyhow::Ok(done.load(SeqCst)), |_| Ok(done.swap(true, SeqCst))).unwrap();
    assert_eq!([pass(), pass()], [Some(false), None]);

    let (_stuck, interrupt) = (migrations.try_acquire().unwrap(), Interrupt::new());
    let give_up = || {
        interrupt.interrupt();
        anyhow::Ok(false)
    };
    let ended = migrations.interruptible(&interrupt).gate(LONG, give_up, |_| Ok(()));
    assert!(matches!(ended, Err(RunError::Election(error)) if error.kind() == ErrorKind::Cancelled));
}

#[tokio::test(start_paused = true)]
async fn work_that_was_finished_just_before_the_election_is_not_repeated() {
    let (migrations, asked) = (ElectorFactory::in_memory().elector("migrations"), AtomicU32::new(0));
    let is_done = async || anyhow::Ok(asked.fetch_add(1, SeqCst) > 0);
    assert_eq!(migrations.gate(LONG, is_done, async |_| Ok("repeated")).await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_passes_once_the_work_is_done_though_the_lease_is_still_held() {
    let migrations = ElectorFactory::in_memory().elector("migrations");
    let (_held, started) = (hold(&migrations).await, Instant::now());
    let is_done = async || Ok(started.elapsed() > 5 * SECOND);
    assert_eq!(migrations.gate(LONG, is_done, |_| forever()).await.unwrap(), None);
    assert!(started.elapsed() < 6 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn the_timeout_limits_a_check_that_hangs_but_not_the_work() {
    let migrations = ElectorFactory::in_memory().elector("migrations");
    let hung = migrations.gate(SECOND, std::future::pending, |_| forever()).await;
    assert!(matches!(hung, Err(RunError::Election(error)) if error.kind() == ErrorKind::TimedOut));
    let slow = |_| sleep(LONG).map(Ok);
    assert!(migrations.gate(SECOND, not_done, slow).await.unwrap().is_some());
}
