//! P5: a healthy holder keeps its lease, whatever its body, its connections and the server go through.

use std::time::Duration;

use futures_util::future::join_all;
use leader::event::Event;
use xtask::kit::{Database, eventually};
use xtask::servers::Server;

use crate::support::{LEASE, LONG, assert_kept_for, connect, holder, job, next, runs, win};

xtask::on_every_database!(a_body_may_block_its_runtime, hundreds_of_leases_are_kept_at_once);
xtask::on_every_server!(
    a_killed_connection_costs_nothing,
    a_hung_connection_costs_nothing,
    the_retry_of_an_acquisition_whose_reply_was_lost_recognises_its_hold,
    a_renewal_whose_reply_was_lost_is_repeated,
    a_database_that_restarts_within_the_lease_keeps_it,
);

async fn a_body_may_block_its_runtime(db: Database) {
    let url = db.url();
    let replica = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { job(&url, LEASE).await.run_infallible(async |_| std::thread::sleep(LEASE * 2)).await })
    };
    assert_eq!(tokio::task::spawn_blocking(replica).await.unwrap().unwrap(), Some(()));
}

async fn hundreds_of_leases_are_kept_at_once(db: Database) {
    let job = job(&db.url(), LEASE * 2).await;
    let guards = join_all((0..300).map(async |key| win(&job.clone().key(key)).await)).await;
    assert_kept_for(LEASE * 2, guards[0].lease(), &job.clone().key(0)).await;
    for released in join_all(guards.into_iter().map(leader::Guard::release)).await {
        released.unwrap();
    }
}

async fn a_killed_connection_costs_nothing(db: Database) {
    let job = job(&db.url(), LEASE).await;
    let call = job.run_infallible(async |lease| {
        db.kill_connections().await;
        assert_kept_for(LEASE, &lease, &job).await;
    });
    assert_eq!(call.await.unwrap(), Some(()));
}

async fn a_hung_connection_costs_nothing(db: Database) {
    let proxy = db.proxy().await;
    let (a, observer) = (job(&proxy.url(), LEASE * 2).await, job(&db.url(), LONG).await);
    // Several connections are left idle, and all of them hang.
    join_all((0..4).map(|_| a.holders())).await;
    let guard = win(&a).await;
    proxy.hang_open_connections();
    assert_kept_for(LEASE * 2, guard.lease(), &observer).await;
}

async fn the_retry_of_an_acquisition_whose_reply_was_lost_recognises_its_hold(db: Database) {
    let (proxy, observer) = (db.proxy().await, job(&db.url(), LONG).await);
    let a = job(&proxy.url(), LONG).await;
    let mut events = a.factory().subscribe();
    proxy.lose_reply_to("leader:acquire");

    let guard = win(&a).await;
    next(&mut events, |event| matches!(event, Event::Retried { operation: "acquire", .. })).await;
    assert_eq!(holder(&observer).await.token(), guard.lease().token());
}

async fn a_renewal_whose_reply_was_lost_is_repeated(db: Database) {
    let proxy = db.proxy().await;
    let a = job(&proxy.url(), LEASE).await;
    let guard = win(&a).await;
    proxy.lose_reply_to("leader_leases");
    eventually("the reply is lost", async || proxy.faults_pending() == 0).await;
    assert_kept_for(LEASE, guard.lease(), &a).await;
}

async fn a_database_that_restarts_within_the_lease_keeps_it(shared: Database) {
    let mut server = Server::start(shared.backend()).unwrap();
    let db = Database::create_on(&server).await;
    // A third of it passes before the renewal that meets the server down, and the rest is for a slow restart.
    let a = job(&db.url(), Duration::from_secs(18)).await;
    let (guard, mut events) = (win(&a).await, a.factory().subscribe());
    server.stop().unwrap();
    next(&mut events, |event| matches!(event, Event::RenewalFailed { .. })).await;
    server.restart().unwrap();

    let next_step = next(&mut events, |event| matches!(event, Event::Renewed { .. } | Event::Lost { .. })).await;
    assert!(matches!(next_step, Event::Renewed { .. }));
    assert!(!runs(&connect(&db).await.elector("job")).await);
    assert_eq!(holder(&a).await.token(), guard.lease().token());
}
