//! Blocking and spawned runs.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use futures_util::FutureExt;
use leader::event::{Event, Listener};
use leader::{ElectorFactory, ErrorKind, Interrupt, Lease, Outcome, block_on};
use xtask::kit::eventually;

use crate::support::{LONG, SECOND, SHORT, Store, forever, hold, node, nodes};

on_every_store!(
    a_blocking_body_keeps_its_lease_with_no_runtime_around,
    a_blocking_body_is_told_of_a_loss_and_its_result_is_withheld,
    an_interrupted_or_aborted_wait_is_cancelled_and_not_skipped,
    a_spawned_run_gives_each_outcome,
    an_aborted_body_is_dropped_and_its_lease_released,
    an_aborted_blocking_body_keeps_its_lease_until_it_returns,
);

async fn join<T>(thread: JoinHandle<T>) -> T {
    eventually("the thread ends", async || thread.is_finished()).await;
    thread.join().unwrap()
}

async fn a_blocking_body_keeps_its_lease_with_no_runtime_around(store: Store) {
    let (a, b) = store.pair().await;
    let (compact, rival) = (a.elector("compact").lease(SHORT), b.elector("compact"));
    let blocking = compact.blocking();
    let outlast = move |_| {
        thread::sleep(SHORT + SECOND / 2);
        rival.blocking().run_infallible(drop)
    };
    assert_eq!(join(thread::spawn(move || blocking.run_if_leader(outlast))).await.unwrap(), Some(None));
    assert!(nodes(&compact).await.is_empty());
}

#[tokio::test]
async fn a_blocking_body_keeps_its_lease_on_the_only_thread_of_a_runtime() {
    let compact = ElectorFactory::in_memory().elector("compact").lease(SHORT).blocking();
    // More calls than a tokio task's budget.
    for call in 0..200 {
        assert_eq!(compact.run_infallible(|_| call).unwrap(), Some(call));
    }
    assert_eq!(compact.run_infallible(|_| thread::sleep(SHORT + SECOND / 2)).unwrap(), Some(()));
}

async fn a_blocking_body_is_told_of_a_loss_and_its_result_is_withheld(store: Store) {
    let (a, wire) = store.wired(node("a")).await;
    let compact = a.elector("compact").lease(SHORT).blocking();
    let body = move |lease: Lease| {
        wire.cut();
        block_on(lease.lost());
    };
    let ended = join(thread::spawn(move || compact.run_infallible(body))).await;
    assert_eq!(ended.unwrap_err().kind(), ErrorKind::LeaseLost);
}

#[test]
fn a_blocking_body_refuses_a_timeout() {
    let compact = ElectorFactory::in_memory().elector("compact").timeout(SECOND).blocking();
    assert_eq!(compact.run_infallible(drop).unwrap_err().kind(), ErrorKind::InvalidInput);
}

async fn an_interrupted_or_aborted_wait_is_cancelled_and_not_skipped(store: Store) {
    let (a, (b, wire)) = (store.replica("a").await, store.wired(node("b")).await);
    let (_held, mut events) = (hold(&a.elector("import")).await, b.subscribe());
    let (import, interrupt) = (b.elector("import").wait(LONG), Interrupt::new());

    let blocking = import.blocking().interruptible(&interrupt);
    let waiting = thread::spawn(move || blocking.run_infallible(drop));
    eventually("it waits", async || wire.tries() > 1).await;
    interrupt.interrupt();
    assert_eq!(join(waiting).await.unwrap_err().kind(), ErrorKind::Cancelled);

    let (tries, spawned) = (wire.tries(), import.spawn(|_| forever()));
    eventually("it waits", async || wire.tries() > tries + 1).await;
    spawned.abort();
    assert_eq!(spawned.await.unwrap_err().kind(), ErrorKind::Cancelled);

    let seen: Vec<_> =
        std::iter::from_fn(|| events.try_recv()).filter(|e| !matches!(e, Event::Retried { .. })).collect();
    let is_cancelled = |pair: &[Event]| matches!(pair, [Event::Attempt { .. }, Event::Cancelled { .. }]);
    assert!(seen.len() == 4 && seen.chunks(2).all(is_cancelled), "{seen:?}");
}

/// Interrupts a bid that is past its first check, so that the store's answer and the interrupt are seen together.
struct Interrupter(Interrupt);

impl Listener for Interrupter {
    fn on_event(&self, event: &Event) {
        if matches!(event, Event::Attempt { .. }) {
            self.0.interrupt();
        }
    }

    fn is_inline(&self) -> bool {
        true
    }
}

#[tokio::test]
async fn an_interrupt_outranks_an_answer_that_comes_after_it() {
    for holders in [&[][..], &["rival"]] {
        let (cluster, interrupt) = (leader::testing::Cluster::new(), Interrupt::new());
        let rival = cluster.replica("rival").unwrap().elector("import");
        let _held = if holders.is_empty() { None } else { Some(hold(&rival).await) };
        let a = cluster.replica_from(node("a").listener(Interrupter(interrupt.clone()))).unwrap();

        let ended = a.elector("import").min_lease(LONG).blocking().interruptible(&interrupt).run_infallible(drop);
        assert_eq!(ended.unwrap_err().kind(), ErrorKind::Cancelled);
        eventually("a grant is given back", async || nodes(&rival).await == holders).await;
    }
}

async fn a_spawned_run_gives_each_outcome(store: Store) {
    let job = store.replica("a").await.elector("job");
    assert!(matches!(job.spawn(async |_| anyhow::Ok(7)).await, Ok(Outcome::Elected { value: 7, .. })));
    let failed = job.spawn_blocking(|_| Err::<(), _>("broken")).await;
    assert!(matches!(failed, Ok(Outcome::ActionFailed { error: "broken", .. })));

    let panicking = job.spawn_blocking(|_| -> anyhow::Result<()> { std::panic::resume_unwind(Box::new("bug")) });
    let panic = std::panic::AssertUnwindSafe(panicking).catch_unwind().await.unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"bug"));

    let inside = job.run_if_leader(|_| job.spawn(|_| forever())).await.unwrap();
    assert!(matches!(inside, Some(Outcome::Skipped { .. })), "a spawned run never shares its caller's lease");
}

async fn an_aborted_body_is_dropped_and_its_lease_released(store: Store) {
    let feed = store.replica("a").await.elector("feed").lease(LONG);
    let (alive, mut body) = tokio::sync::mpsc::channel(1);
    let run = feed.spawn(async move |_| {
        alive.send(()).await?;
        forever().await
    });
    body.recv().await.unwrap();
    run.abort();
    assert_eq!(run.await.unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(body.is_closed() && nodes(&feed).await.is_empty());
}

async fn an_aborted_blocking_body_keeps_its_lease_until_it_returns(store: Store) {
    let feed = store.replica("a").await.elector("feed").lease(SHORT);
    let ((started, start), (finish, finished)) = (tokio::sync::oneshot::channel(), mpsc::channel());
    let run = feed.spawn_blocking(move |lease| {
        started.send(lease).unwrap();
        finished.recv()
    });
    let lease = start.await.unwrap();
    run.abort();
    lease.lost().await;
    tokio::time::sleep(SHORT + SECOND / 2).await;
    assert_eq!(nodes(&feed).await, ["a"]);

    finish.send(()).unwrap();
    assert_eq!(run.await.unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(nodes(&feed).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_run_goes_on_when_its_handle_is_dropped() {
    let (finished, finish) = tokio::sync::oneshot::channel();
    drop(ElectorFactory::in_memory().elector("job").spawn(async |lease| {
        tokio::time::sleep(LONG).await;
        finished.send(lease.is_held()).map_err(|_| "nobody listens")
    }));
    assert_eq!(finish.await, Ok(true));
}

#[test]
fn spawning_with_no_runtime_is_an_error() {
    let run = ElectorFactory::in_memory().elector("job").spawn(|_| forever());
    assert_eq!(block_on(run).unwrap_err().kind(), ErrorKind::Unsupported);
}
