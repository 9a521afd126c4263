//! What a shutdown does to each kind of election.

use std::pin::pin;

use futures_util::FutureExt;
use leader::event::Event;
use leader::{ElectorFactory, ErrorKind, Outcome};
use tokio::time::Instant;
use xtask::kit::eventually;

use crate::support::{LONG, SECOND, Store, forever, hold, node, nodes};

on_every_store!(a_shutdown_ends_waits_and_lets_bodies_finish);

async fn a_shutdown_ends_waits_and_lets_bodies_finish(store: Store) {
    let (a, b) = store.pair().await;
    let job = a.elector("job").lease(LONG).wait(LONG);
    let running = job.spawn(async |lease| {
        lease.stopping().await;
        anyhow::Ok(lease.is_held())
    });
    eventually("it runs", async || nodes(&job).await == ["a"]).await;
    // The row shows a moment before its holder hears of it.
    assert!(job.clone().wait(SECOND).try_acquire().await.unwrap().is_none());
    let waiting = job.spawn(|_| forever());

    a.shutdown().await;
    assert!(nodes(&b.elector("job")).await.is_empty());
    assert!(matches!(running.await, Ok(Outcome::Elected { value: true, .. })));
    assert_eq!(waiting.await.unwrap_err().kind(), ErrorKind::ShutDown);
    assert_eq!(job.try_acquire().await.unwrap_err().kind(), ErrorKind::ShutDown);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_is_slow_to_wake_does_not_win_the_lease_that_a_shutdown_freed() {
    let factory = ElectorFactory::in_memory();
    let (guard, job) = (hold(&factory.elector("job")).await, factory.elector("job").wait(LONG).min_lease(LONG));
    let mut waiting = pin!(job.try_acquire());
    assert!(waiting.as_mut().now_or_never().is_none());

    factory.shutdown().await;
    guard.release().await.unwrap();
    tokio::time::sleep(SECOND).await;
    let mut events = factory.subscribe();
    assert_eq!(waiting.await.unwrap_err().kind(), ErrorKind::ShutDown);
    assert!(matches!(events.try_recv(), Some(Event::Cancelled { .. })));
    assert!(nodes(&job).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_body_that_ignores_a_shutdown_keeps_its_lease_until_the_drain_timeout() {
    let factory = node("a").drain_timeout(100 * SECOND).in_memory().unwrap();
    let (job, started) = (factory.elector("job").lease(SECOND), Instant::now());
    let (ended, ()) = tokio::join!(biased; job.run(|_| forever()), factory.shutdown());
    assert_eq!((ended.unwrap_err().kind(), started.elapsed().as_secs()), (ErrorKind::Cancelled, 100));
    assert!(nodes(&job).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_waits_neither_for_a_guard_nor_for_the_body_that_calls_it() {
    let (factory, started) = (ElectorFactory::in_memory(), Instant::now());
    let guard = hold(&factory.elector("guarded")).await;
    assert_eq!(factory.elector("job").run_infallible(|_| factory.shutdown()).await.unwrap(), Some(()));
    assert!(started.elapsed() < SECOND);
    assert!(guard.lease().is_stopping() && guard.lease().is_held());
}
