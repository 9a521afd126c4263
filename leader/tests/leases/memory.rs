//! The memory store under paused time, where timing is exact.

use std::future::pending;
use std::time::Duration;

use leader::testing::Cluster;
use leader::{Elector, ElectorFactory, ErrorKind};
use tokio::time::{Instant, sleep};

use crate::support::{LONG, assert_fails, assert_kept_for, holder, runs, win};

const LEASE: Duration = Duration::from_secs(30);

fn job(factory: &ElectorFactory) -> Elector {
    factory.elector("job").lease(LEASE)
}

#[track_caller]
fn assert_elapsed(since: Instant, millis: u64) {
    // tokio's timers round up to a millisecond.
    assert!(
        since.elapsed().abs_diff(Duration::from_millis(millis)) <= Duration::from_millis(2),
        "{:?}",
        since.elapsed()
    );
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_kept_for_a_day_with_no_waiting() {
    let job = job(&ElectorFactory::in_memory());
    assert_kept_for(Duration::from_hours(24), win(&job).await.lease(), &job).await;
}

#[tokio::test(start_paused = true)]
async fn a_holder_stops_a_margin_before_the_expiry_at_which_a_waiter_takes_over() {
    let cluster = Cluster::new();
    let (a, b, start) = (cluster.replica("a").unwrap(), cluster.replica("b").unwrap(), Instant::now());
    let holding = async {
        let body = async |_| {
            a.disconnect();
            pending::<()>().await;
        };
        assert_fails(job(&a).run_infallible(body).await, ErrorKind::LeaseLost, "no longer held");
        assert_elapsed(start, 28_500);
    };
    let waiting = async {
        assert!(runs(&job(&b).wait(LONG)).await);
        assert_elapsed(start, 30_000);
    };
    tokio::join!(biased; holding, waiting);
}

/// Clocks drift apart in proportion to the time that passes.
#[tokio::test(start_paused = true)]
async fn the_margin_grows_with_an_extension() {
    let (guard, start) = (win(&job(&ElectorFactory::in_memory()).auto_extend(false)).await, Instant::now());
    guard.lease().extend(LONG).await.unwrap();
    guard.lease().lost().await;
    assert_elapsed(start, 570_000);
}

#[tokio::test(start_paused = true)]
async fn renewals_carry_on_from_an_extension() {
    let job = job(&ElectorFactory::in_memory());
    let guard = win(&job).await;
    guard.lease().extend(LONG * 10).await.unwrap();
    assert_kept_for(LONG * 20, guard.lease(), &job).await;
}

#[tokio::test(start_paused = true)]
async fn an_outage_that_ends_just_before_the_deadline_costs_nothing() {
    let a = Cluster::new().replica("a").unwrap();
    let guard = win(&job(&a)).await;
    a.disconnect();
    sleep(Duration::from_millis(28_400)).await;
    a.reconnect();
    assert_kept_for(LONG, guard.lease(), &job(&a)).await;
}

#[tokio::test(start_paused = true)]
async fn a_lost_lease_stays_lost_though_its_row_is_still_live() {
    let a = Cluster::new().replica("a").unwrap();
    let guard = win(&job(&a).min_lease(LONG)).await;
    a.disconnect();
    guard.lease().lost().await;
    a.reconnect();
    sleep(LEASE).await;
    assert_eq!(holder(&job(&a)).await.token(), guard.lease().token());
    assert!(!guard.lease().is_held());
}

#[tokio::test(start_paused = true)]
async fn a_wait_lasts_as_long_as_it_was_asked_to() {
    let job = job(&ElectorFactory::in_memory());
    let (_guard, start) = (win(&job).await, Instant::now());
    assert!(!runs(&job.wait(Duration::from_secs(100))).await);
    assert_elapsed(start, 100_000);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_notices_within_a_second_a_release_that_was_not_announced() {
    let job = job(&ElectorFactory::in_memory());
    let (guard, waiter) = (win(&job).await, job.wait(LONG));
    let let_go = async {
        sleep(LEASE).await;
        drop(guard);
        Instant::now()
    };
    let (_guard, released) = tokio::join!(win(&waiter), let_go);
    assert!(released.elapsed() <= Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn a_minimum_lease_counts_from_the_acquisition() {
    let (job, start) = (job(&ElectorFactory::in_memory()), Instant::now());
    job.clone().min_lease(Duration::from_secs(60)).run_infallible(|_| sleep(Duration::from_secs(45))).await.unwrap();
    assert!(runs(&job.wait(LONG)).await);
    assert_elapsed(start, 60_000);
}

#[test]
fn a_lease_outlives_the_runtime_that_acquired_it() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let guard = runtime.block_on(async { win(&job(&ElectorFactory::in_memory()).lease(crate::support::LEASE)).await });
    drop(runtime);
    std::thread::sleep(crate::support::LEASE);
    assert!(guard.lease().is_held());
}
