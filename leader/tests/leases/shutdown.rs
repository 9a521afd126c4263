//! A shutdown keeps leases for as long as their bodies run, and no longer.

use std::future::pending;
use std::time::Duration;

use futures_util::FutureExt;
use leader::{ElectorFactory, ErrorKind};
use tokio::sync::{Notify, oneshot};
use xtask::kit::{Database, eventually};

use crate::support::{LEASE, LONG, assert_error, assert_fails, assert_kept_for, holder, is_free, job, refusal, win};

xtask::on_every_database!(
    a_body_that_ignores_a_shutdown_keeps_its_lease_until_it_stops,
    a_body_that_outlasts_the_drain_is_cancelled_and_then_released,
    a_blocking_body_that_outlasts_the_drain_keeps_its_lease,
    a_shutdown_ends_waits_and_refuses_new_calls,
    a_body_may_shut_its_own_factory_down,
);
xtask::on_postgres!(a_factory_that_is_shut_down_or_dropped_leaves_no_connection);

async fn hasty(db: &Database) -> ElectorFactory {
    let builder = ElectorFactory::builder().drain_timeout(Duration::from_millis(50)).statement_timeout(LEASE);
    builder.connect(&db.url()).await.unwrap()
}

async fn a_body_that_ignores_a_shutdown_keeps_its_lease_until_it_stops(db: Database) {
    let (a, observer, started) = (job(&db.url(), LEASE).await, job(&db.url(), LONG).await, Notify::new());
    let call = a.run_infallible(async |lease| {
        started.notify_one();
        lease.stopping().await;
        assert_kept_for(LEASE, &lease, &observer).await;
    });
    let shutdown = async {
        started.notified().await;
        a.factory().shutdown().await;
        assert!(is_free(&observer).await);
    };
    assert_eq!(tokio::join!(call, shutdown).0.unwrap(), Some(()));
}

async fn a_body_that_outlasts_the_drain_is_cancelled_and_then_released(db: Database) {
    let (a, started) = (hasty(&db).await.elector("job").lease(LONG), Notify::new());
    let call = a.run_infallible(async |_| {
        started.notify_one();
        pending::<()>().await;
    });
    let (ended, ()) = tokio::join!(call, started.notified().then(|()| a.factory().shutdown()));
    assert_fails(ended, ErrorKind::Cancelled, "cancelled");
    assert!(is_free(&a).await);
}

async fn a_blocking_body_that_outlasts_the_drain_keeps_its_lease(db: Database) {
    let (a, observer) = (hasty(&db).await.elector("job").lease(LEASE), job(&db.url(), LONG).await);
    let ((started, lease), (finish, finished), blocking) =
        (oneshot::channel(), std::sync::mpsc::channel(), a.blocking());
    let call = tokio::task::spawn_blocking(move || {
        blocking.run_infallible(|lease| {
            started.send(lease).unwrap();
            finished.recv().unwrap();
        })
    });
    let lease = lease.await.unwrap();

    // It gives up on the body after the statement timeout, which is a whole lease.
    a.factory().shutdown().await;
    assert!(!lease.is_held());
    assert_eq!(holder(&observer).await.token(), lease.token());
    finish.send(()).unwrap();
    assert_fails(call.await.unwrap(), ErrorKind::Cancelled, "cancelled");
    assert!(is_free(&observer).await);
}

async fn a_shutdown_ends_waits_and_refuses_new_calls(db: Database) {
    let (_guard, waiter) = (win(&job(&db.url(), LONG).await).await, job(&db.url(), LONG).await.wait(LONG));
    let (error, ()) = tokio::join!(biased; refusal(&waiter), waiter.factory().shutdown());
    assert_error(&error, ErrorKind::ShutDown, "shut down");
    assert_error(&refusal(&waiter.factory().elector("other")).await, ErrorKind::ShutDown, "shut down");
}

async fn a_body_may_shut_its_own_factory_down(db: Database) {
    let factory = ElectorFactory::builder().drain_timeout(LONG).connect(&db.url()).await.unwrap();
    let job = factory.elector("job").lease(LONG);
    assert_eq!(job.run_infallible(|_| factory.shutdown()).await.unwrap(), Some(()));
    assert!(is_free(&job).await);
}

async fn a_factory_that_is_shut_down_or_dropped_leaves_no_connection(db: Database) {
    let (shut_down, dropped) = (job(&db.url(), LONG).await, job(&db.url(), LONG).await);
    let guard = win(&dropped).await;
    // A wait opens the connection that listens for releases.
    assert!(!crate::support::runs(&shut_down.clone().wait(Duration::from_millis(300))).await);
    shut_down.factory().shutdown().await;
    drop((guard, dropped));

    let others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()";
    eventually("every connection is closed", async || db.ints(others).await == [0]).await;
}
