//! Blocking callers, with and without a runtime around them.

use std::task::Poll;
use std::thread;
use std::time::Duration;

use leader::{Elector, ElectorFactory, ErrorKind, block_on};
use xtask::kit::Database;

use crate::support::{LEASE, LONG, assert_fails, is_free, job, take_over, win};

xtask::on_every_database!(
    a_caller_needs_no_runtime,
    one_task_may_make_hundreds_of_blocking_calls,
    a_blocking_body_is_told_of_a_loss_and_its_call_fails,
);

/// Runs for a whole lease, panics, and waits.
fn exercise(job: &Elector) {
    assert_eq!(job.blocking().run_infallible(|_| thread::sleep(LEASE)).unwrap(), Some(()));

    let panics = std::panic::AssertUnwindSafe(|| job.blocking().run_infallible(|_| -> () { panic!("on purpose") }));
    assert!(std::panic::catch_unwind(panics).is_err() && block_on(is_free(job)));

    let _guard = job.blocking().try_acquire().unwrap().unwrap();
    assert_eq!(job.clone().wait(Duration::from_millis(50)).blocking().run_infallible(|_| ()).unwrap(), None);
}

async fn a_caller_needs_no_runtime(db: Database) {
    let url = db.url();
    let replica = thread::spawn(move || {
        let job = block_on(job(&url, LEASE));
        exercise(&job);
        block_on(job.factory().shutdown());
    });
    tokio::task::spawn_blocking(|| replica.join().unwrap()).await.unwrap();
}

#[test]
fn a_caller_of_the_memory_store_needs_no_runtime() {
    exercise(&ElectorFactory::in_memory().elector("job").lease(LEASE));
}

#[tokio::test]
async fn a_caller_of_the_memory_store_may_block_its_only_thread() {
    let job = ElectorFactory::in_memory().elector("job").lease(LEASE);
    // This starts renewals on the runtime that is about to be blocked.
    let _guard = win(&job.clone().key("async")).await;
    exercise(&job);
}

/// tokio gives a task a budget of 128 steps, which it refills only when the task yields.
async fn one_task_may_make_hundreds_of_blocking_calls(db: Database) {
    let job = job(&db.url(), LONG).await.blocking();
    let calls = tokio::spawn(async move { (0..250).filter_map(|_| job.run_infallible(|_| ()).unwrap()).count() });
    assert_eq!(calls.await.unwrap(), 250);
}

async fn a_blocking_body_is_told_of_a_loss_and_its_call_fails(db: Database) {
    let (a, b) = (job(&db.url(), LEASE).await.auto_extend(false), job(&db.url(), LONG).await);
    let call = a.blocking().run_infallible(|lease| {
        let _successor = block_on(take_over(&b));
        assert!(!lease.is_held());
    });
    assert_fails(call, ErrorKind::LeaseLost, "no longer held");
}

/// Blocking code, such as a channel's `recv`, parks the thread too, and so may use up a wake-up that was meant for us.
#[test]
fn a_wake_up_is_not_lost_to_code_that_parks_the_thread() {
    let (done, finished) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let mut polled = false;
        block_on(std::future::poll_fn(|cx| {
            if std::mem::replace(&mut polled, true) {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            thread::park_timeout(Duration::from_millis(1));
            Poll::Pending
        }));
        done.send(()).unwrap();
    });
    finished.recv_timeout(Duration::from_secs(30)).unwrap();
}
