//! P4: the holder stops before its lease ends, with no word from the database.

use std::cell::Cell;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use leader::{ElectorFactory, ErrorKind};
use tokio::sync::Notify;
use xtask::kit::Database;

use crate::support::{LEASE, LONG, assert_fails, is_free, job, refusal, runs, take_over, until_free, win};

xtask::on_every_database!(
    a_body_that_is_woken_after_its_deadline_takes_no_step,
    a_step_that_outlasts_the_lease_ends_in_lease_lost,
    a_body_is_stopped_when_the_database_says_that_its_lease_has_passed_on,
    a_timeout_cancels_the_body_and_frees_the_name,
);
xtask::on_every_server!(a_silent_database_does_not_delay_the_news_of_a_loss, a_grant_that_comes_too_late_is_not_used);

async fn a_body_that_is_woken_after_its_deadline_takes_no_step(db: Database) {
    let (a, b) = (job(&db.url(), LEASE).await.auto_extend(false), job(&db.url(), LONG).await);
    let (started, resume, stepped) = (Notify::new(), Notify::new(), Cell::new(false));
    let mut call = pin!(a.run_infallible(async |_| {
        started.notify_one();
        resume.notified().await;
        stepped.set(true);
    }));
    tokio::select! {
        ended = &mut call => panic!("it ended early: {ended:?}"),
        () = started.notified() => {}
    }

    let _successor = take_over(&b).await;
    resume.notify_one();
    assert_fails(call.now_or_never().expect("it is told at once"), ErrorKind::LeaseLost, "no longer held");
    assert!(!stepped.get());
}

async fn a_step_that_outlasts_the_lease_ends_in_lease_lost(db: Database) {
    let job = job(&db.url(), LEASE).await.auto_extend(false);
    assert_fails(job.run_infallible(async |_| std::thread::sleep(LEASE)).await, ErrorKind::LeaseLost, "no longer held");
}

async fn a_body_is_stopped_when_the_database_says_that_its_lease_has_passed_on(db: Database) {
    let job = job(&db.url(), LEASE).await;
    let call = job.run_infallible(async |lease| {
        // Its own deadline is now far off, so only the database's answer can stop it.
        lease.extend(LONG).await.unwrap();
        db.execute("UPDATE leader_leases SET holder = 1").await;
        drop(lease.extend(LEASE).await);
        pending::<()>().await;
    });
    assert_fails(call.await, ErrorKind::LeaseLost, "no longer held");
}

async fn a_timeout_cancels_the_body_and_frees_the_name(db: Database) {
    let job = job(&db.url(), LONG).await.timeout(Duration::from_millis(50));
    assert_fails(job.run_infallible(|_| pending::<()>()).await, ErrorKind::TimedOut, "timeout of 50ms");
    assert!(is_free(&job).await);
}

async fn a_silent_database_does_not_delay_the_news_of_a_loss(db: Database) {
    let proxy = db.proxy().await;
    // A call that waited for its release would outlast the test.
    let patient = leader::RetryPolicy::fixed(Duration::from_secs(60));
    let factory = ElectorFactory::builder().retry(patient).connect(&proxy.url()).await.unwrap();
    let guard = win(&factory.elector("guarded").lease(LEASE * 2)).await;
    let job = factory.elector("job").lease(LEASE * 2);
    let call = job.run_infallible(async |_| {
        proxy.swallow();
        pending::<()>().await;
    });
    assert_fails(call.await, ErrorKind::LeaseLost, "no longer held");
    guard.lease().lost().await;
    assert!(!guard.lease().is_held());
}

async fn a_grant_that_comes_too_late_is_not_used(db: Database) {
    let proxy = db.proxy().await;
    let job = job(&proxy.url(), Duration::from_millis(100)).await;
    assert!(runs(&job.clone().lease(LONG)).await);
    proxy.delay(Duration::from_millis(40));
    assert_eq!(refusal(&job).await.kind(), ErrorKind::Unavailable);
    until_free(&job).await;
}
