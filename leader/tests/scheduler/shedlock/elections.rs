//! The row as an extra lease.

use std::time::Duration;

use leader::{ElectorFactory, ErrorKind, Timestamp};
use xtask::kit::{Database, eventually};

use super::jvm::{Jvm, LEEWAY, Way, connect, utc};
use crate::support::{HOUR, SECOND, SHORT, assert_refused};

xtask::on_every_database!(
    the_row_is_renewed_with_the_lease_and_its_loss_stops_the_body,
    a_waiter_takes_over_from_the_jvm_and_a_minimum_lease_keeps_that_out,
    two_names_for_one_row_exclude_each_other,
    keys_and_groups_are_refused_and_other_names_are_left_alone,
);
xtask::on_every_server!(
    a_jvm_that_locks_between_our_read_and_our_write_keeps_the_row,
    a_caller_that_leaves_as_the_row_is_being_locked_leaves_it_free,
    a_holder_that_is_gone_keeps_us_out_only_for_its_lease,
);

async fn start(db: &Database) -> (Jvm, ElectorFactory) {
    (Jvm::start(db, Way::usual(db)).await, connect(db, utc().name("x")).await.unwrap())
}

async fn the_row_is_renewed_with_the_lease_and_its_loss_stops_the_body(db: Database) {
    let (mut jvm, factory) = start(&db).await;
    let elector = factory.elector("x").lease(SHORT);
    let run = elector.run_infallible(async |lease| {
        let later = Timestamp::now() + SHORT + SECOND + LEEWAY;
        eventually("the row is extended", async || jvm.is_kept_out_at(later).await).await;
        lease.extend(HOUR / 60).await.unwrap();
        assert!(jvm.is_kept_out_at(Timestamp::now() + HOUR / 120 + LEEWAY).await);
    });
    run.await.unwrap().unwrap();

    let run = elector.run_infallible(async |_| {
        db.execute("UPDATE shedlock SET locked_by = 'jvm'").await;
        tokio::time::sleep(HOUR / 120).await;
    });
    assert_eq!(run.await.unwrap_err().kind(), ErrorKind::LeaseLost);
    factory.shutdown().await;
    assert!(jvm.has("x").await, "the release freed another's lock");
}

async fn a_waiter_takes_over_from_the_jvm_and_a_minimum_lease_keeps_that_out(db: Database) {
    let (mut jvm, factory) = start(&db).await;
    assert!(jvm.lock().await);
    let elector = factory.elector("x").min_lease(HOUR);
    assert!(elector.try_acquire().await.unwrap().is_none());
    assert_eq!(db.ints("SELECT count(*) FROM leader_leases").await, [0], "a skip wrote something");

    let waiter = elector.wait(Duration::from_secs(30));
    let (guard, ()) = tokio::join!(waiter.try_acquire(), jvm.unlock());
    guard.unwrap().unwrap().release().await.unwrap();
    assert!(jvm.is_kept_out_at(Timestamp::now() + HOUR / 2).await);
}

async fn two_names_for_one_row_exclude_each_other(db: Database) {
    let mut jvm = Jvm::start(&db, Way::usual(&db)).await;
    let factory = connect(&db, utc().name_as("a", "x").name_as("b", "x")).await.unwrap();
    db.execute("DELETE FROM shedlock").await;
    let guard = factory.elector("a").try_acquire().await.unwrap().unwrap();
    assert!(factory.elector("b").try_acquire().await.unwrap().is_none());
    assert!(!jvm.lock().await);
    drop(guard);
    factory.elector("a").try_acquire().await.unwrap().unwrap().release().await.unwrap();
    assert!(factory.elector("b").try_acquire().await.unwrap().is_some());
}

async fn keys_and_groups_are_refused_and_other_names_are_left_alone(db: Database) {
    let (_, factory) = start(&db).await;
    assert_refused(factory.elector("x").key(1).try_acquire().await, "no key or group");
    assert_refused(factory.elector("x").max_leaders(2).try_acquire().await, "no key or group");
    db.execute("DROP TABLE shedlock").await;
    assert_refused(factory.elector("x").try_acquire().await, "shedlock");
    assert!(factory.elector("y").key(1).try_acquire().await.unwrap().is_some());
}

async fn a_jvm_that_locks_between_our_read_and_our_write_keeps_the_row(db: Database) {
    let mut jvm = Jvm::start(&db, Way::usual(&db)).await;
    let proxy = db.proxy().await;
    let factory = ElectorFactory::builder().shedlock(utc().name("x")).connect(&proxy.url()).await.unwrap();
    proxy.hold_request("write_shedlock", SHORT);
    let elector = factory.elector("x");
    let (guard, has_lock) = tokio::join!(elector.try_acquire(), async {
        eventually("the write is on its way", async || proxy.faults_pending() == 0).await;
        jvm.lock().await
    });
    assert_ne!(guard.unwrap().is_some(), has_lock);
}

async fn a_caller_that_leaves_as_the_row_is_being_locked_leaves_it_free(db: Database) {
    let mut jvm = Jvm::start(&db, Way::usual(&db)).await;
    let proxy = db.proxy().await;
    let factory = ElectorFactory::builder().shedlock(utc().name("x")).connect(&proxy.url()).await.unwrap();
    let writer = async || db.texts("SELECT locked_by FROM shedlock").await;
    let before = writer().await;
    proxy.hold_request("write_shedlock", SECOND);
    let elector = factory.elector("x").lease(HOUR);
    tokio::select! {
        _ = elector.try_acquire() => {}
        () = eventually("the write is on its way", async || proxy.faults_pending() == 0) => {}
    }
    eventually("it has arrived", async || writer().await != before).await;
    eventually("the row is free", async || jvm.lock().await).await;
}

async fn a_holder_that_is_gone_keeps_us_out_only_for_its_lease(db: Database) {
    let mut jvm = Jvm::start(&db, Way::usual(&db)).await;
    let (proxy, names) = (db.proxy().await, || utc().name_as("a", "x").name_as("b", "x"));
    let gone = ElectorFactory::builder().shedlock(names()).connect(&proxy.url()).await.unwrap();
    let _guard = gone.elector("a").lease(SHORT).min_lease(HOUR).try_acquire().await.unwrap().unwrap();
    proxy.refuse();

    let successor = connect(&db, names()).await.unwrap().elector("b").wait(LEEWAY / 2);
    assert!(successor.try_acquire().await.unwrap().is_some());
    assert!(jvm.is_kept_out_at(Timestamp::now() + HOUR / 2).await);
}
