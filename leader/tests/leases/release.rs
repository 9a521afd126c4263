//! P7: the release follows the body, however that ends, and never comes before.

use std::future::{pending, poll_fn};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use leader::event::Event;
use leader::{Elector, ElectorFactory, ErrorKind, Outcome, block_on};
use xtask::Backend;
use xtask::kit::{Database, eventually};

use crate::stores::probed;
use crate::support::{LEASE, LONG, assert_fails, is_free, job, next, runs, until_free, win};

xtask::on_every_database!(
    a_guard_is_released_if_it_is_spawned_onto_a_runtime_that_has_stopped,
    the_name_is_free_when_the_call_returns_fails_or_panics,
    the_body_is_dropped_before_the_release,
    a_call_dropped_at_any_await_point_leaves_nothing_behind,
    a_dropped_guard_frees_the_name_even_after_its_factory,
);
xtask::on_every_server!(
    a_failed_release_does_not_hide_the_result,
    a_release_whose_request_or_reply_was_lost_is_repeated,
    a_grant_that_was_never_heard_of_is_given_back,
);

async fn the_name_is_free_when_the_call_returns_fails_or_panics(db: Database) {
    let (a, observer) = (job(&db.url(), LONG).await, job(&db.url(), LONG).await);
    assert!(matches!(a.run(async |_| Ok::<_, &str>(7)).await, Ok(Outcome::Elected { value: 7, .. })));
    assert!(is_free(&observer).await);

    assert!(matches!(a.run(async |_| Err::<(), _>("no")).await, Ok(Outcome::ActionFailed { error: "no", .. })));
    assert!(is_free(&observer).await);

    let panicked = AssertUnwindSafe(a.run_infallible(async |_| -> () { panic!("on purpose") })).catch_unwind().await;
    assert_eq!(panicked.unwrap_err().downcast_ref(), Some(&"on purpose"));
    assert!(is_free(&observer).await);
}

async fn the_body_is_dropped_before_the_release(db: Database) {
    struct Cleanup<'a>(&'a Elector);

    impl Drop for Cleanup<'_> {
        fn drop(&mut self) {
            // Time for a release that was sent too soon to arrive.
            std::thread::sleep(Duration::from_millis(100));
            assert!(!block_on(is_free(self.0)), "the name was free while the body cleaned up");
        }
    }

    let (job, started) = (job(&db.url(), LONG).await, tokio::sync::Notify::new());
    let body = async |_| {
        let _cleanup = Cleanup(&job);
        started.notify_one();
        pending::<()>().await;
    };
    tokio::select! {
        ended = job.run_infallible(body) => panic!("it ended: {ended:?}"),
        () = started.notified() => {}
    }
    until_free(&job).await;
    let timed = job.clone().timeout(Duration::from_millis(100));
    assert_fails(timed.run_infallible(body).await, ErrorKind::TimedOut, "timeout");
}

/// Polls `future` until it has been pending `polls` times and, if `woken`, is woken once more. Tells if it finished.
async fn abandon(future: impl Future, polls: u32, woken: bool) -> bool {
    let (mut future, mut left) = (pin!(future), polls);
    poll_fn(|cx| {
        if left == 0 {
            return Poll::Ready(false);
        }
        left -= 1;
        match future.as_mut().poll(cx) {
            Poll::Ready(_) => Poll::Ready(true),
            Poll::Pending if left == 0 && !woken => Poll::Ready(false),
            Poll::Pending => Poll::Pending,
        }
    })
    .await
}

async fn a_call_dropped_at_any_await_point_leaves_nothing_behind(db: Database) {
    let (factory, probe) = probed(&db).await;
    let (job, rival) = (factory.elector("job").lease(LONG), job(&db.url(), LONG).await);
    let renewed = factory.elector("renewed").lease(LEASE);
    for elector in [&job, &renewed] {
        // An answer that is there before the call waits for it leaves a point out, so a pass may have to be repeated.
        eventually("the acquisition, the body and the release have each been cut short", async || {
            let mut polls = 0;
            let mut finished = false;
            while !finished {
                polls += 1;
                for woken in [false, true] {
                    finished = abandon(elector.run_infallible(|_| tokio::task::yield_now()), polls, woken).await;
                    eventually("the name comes free", async || runs(elector).await).await;
                }
            }
            polls > 3
        })
        .await;
    }

    let renewals = probe.renewals();
    tokio::time::sleep(LEASE / 2).await;
    assert_eq!(probe.renewals(), renewals);
    assert!(runs(&rival).await);
    let in_transaction = match db.backend() {
        Backend::Postgres => "pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'",
        Backend::MySql => {
            "information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id \
             WHERE db = DATABASE()"
        }
        // The rival has just had the write lock.
        Backend::Sqlite => return,
    };
    let count = format!("SELECT COUNT(*) FROM {in_transaction}");
    // InnoDB's list of transactions is refreshed only when it hasn't been read for 100 ms.
    let is_idle = async || {
        tokio::time::sleep(Duration::from_millis(150)).await;
        db.ints(&count).await == [0]
    };
    eventually("no session is in a transaction", is_idle).await;
}

async fn a_dropped_guard_frees_the_name_even_after_its_factory(db: Database) {
    let (guard, observer) = (win(&job(&db.url(), LONG).await).await, job(&db.url(), LONG).await);
    let lease = guard.lease().clone();
    std::thread::spawn(move || drop(guard)).join().unwrap();
    assert!(!lease.is_held());
    until_free(&observer).await;
}

async fn a_failed_release_does_not_hide_the_result(db: Database) {
    let proxy = db.proxy().await;
    let job = job(&proxy.url(), LONG).await;
    let mut events = job.factory().subscribe();
    let body = async |_| {
        proxy.refuse();
        7
    };
    assert_eq!(job.run_infallible(body).await.unwrap(), Some(7));
    next(&mut events, |event| matches!(event, Event::ReleaseFailed { .. })).await;
}

async fn a_release_whose_request_or_reply_was_lost_is_repeated(db: Database) {
    let proxy = db.proxy().await;
    let job = job(&proxy.url(), LONG).await;
    for lose in [xtask::kit::Proxy::lose_request, xtask::kit::Proxy::lose_reply_to] {
        let guard = win(&job).await;
        lose(&proxy, "leader_");
        guard.release().await.unwrap();
        assert_eq!(proxy.faults_pending(), 0);
        assert!(is_free(&job).await);
    }
}

async fn a_grant_that_was_never_heard_of_is_given_back(db: Database) {
    let (proxy, once) = (db.proxy().await, leader::RetryPolicy::default().attempts(1));
    let factory = ElectorFactory::builder().retry(once).statement_timeout(LONG).connect(&proxy.url()).await.unwrap();
    let job = factory.elector("job").lease(LONG).min_lease(LONG);
    // So the first releases come before the grant is committed.
    db.dawdle_over("job").await;
    proxy.cut_off_after("leader:acquire");
    assert_fails(job.try_acquire().await, ErrorKind::Unavailable, "gave up");

    let granted = "SELECT COUNT(*) FROM leader_leases WHERE token > 0";
    eventually("the lease has been granted", async || db.ints(granted).await == [1]).await;
    until_free(&job).await;
    factory.shutdown().await;
}

async fn a_guard_is_released_if_it_is_spawned_onto_a_runtime_that_has_stopped(db: Database) {
    let (guard, rival) = (win(&job(&db.url(), LONG).await).await, job(&db.url(), LONG).await);
    let stopped = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let handle = stopped.handle().clone();
    stopped.shutdown_background();
    {
        let _context = handle.enter();
        tokio::spawn(async move { drop(guard) });
    }
    eventually("it is free", async || runs(&rival).await).await;
}
