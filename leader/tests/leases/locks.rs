//! What other sessions' locks, and rivals' bids, may and may not do to a lease.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use leader::event::Event;
use leader::{Elector, ElectorFactory, ErrorKind, RetryPolicy};
use xtask::kit::Database;

use crate::support::{
    LEASE, LONG, assert_error, assert_kept_for, connect, holder, is_free, job, lock_row, next, now, refusal, runs, win,
};

xtask::on_every_server!(
    a_locked_row_costs_only_its_own_lease,
    a_lease_won_after_a_lock_is_really_in_the_future,
    a_row_that_stays_locked_is_an_error_and_not_a_skip,
    a_release_waits_out_a_brief_lock,
    a_follower_does_not_lock_the_holders_row,
);
xtask::on_sqlite!(a_follower_needs_no_write_lock, a_write_transaction_that_outlasts_the_lease_costs_it);

async fn a_locked_row_costs_only_its_own_lease(db: Database) {
    let factory = connect(&db).await;
    let electors = ["a", "b", "c"].map(|name| factory.elector(name).lease(LEASE));
    // Won together, so that they are renewed in one statement.
    let guards = join_all(electors.iter().map(win)).await;
    let _lock = lock_row(&db, "b").await;

    guards[1].lease().lost().await;
    for kept in [0, 2] {
        assert_kept_for(LEASE / 4, guards[kept].lease(), &electors[kept]).await;
    }
}

async fn a_lease_won_after_a_lock_is_really_in_the_future(db: Database) {
    let factory = ElectorFactory::builder().statement_timeout(LONG).connect(&db.url()).await.unwrap();
    let job = factory.elector("job").lease(LEASE);
    assert!(runs(&job).await);
    let lock = lock_row(&db, "job").await;

    let meanwhile = async {
        tokio::time::sleep(LEASE).await;
        assert!(runs(&factory.elector("other")).await);
        let unlocked = now(&job).await;
        drop(lock);
        unlocked
    };
    let (guard, unlocked) = tokio::join!(win(&job), meanwhile);
    assert!(guard.lease().is_held());
    assert!(holder(&job).await.expires_at() > unlocked + LEASE / 2);
}

async fn a_row_that_stays_locked_is_an_error_and_not_a_skip(db: Database) {
    let job = ElectorFactory::builder().statement_timeout(LEASE).connect(&db.url()).await.unwrap().elector("job");
    assert!(runs(&job).await);
    let _lock = lock_row(&db, "job").await;
    assert_error(&refusal(&job).await, ErrorKind::Unavailable, "row locked");
}

async fn a_release_waits_out_a_brief_lock(db: Database) {
    let job = job(&db.url(), LONG).await;
    let (guard, lock) = (win(&job).await, lock_row(&db, "job").await);
    let unlock = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        drop(lock);
    };
    tokio::join!(guard.release(), unlock).0.unwrap();
    assert!(is_free(&job).await);
}

/// Renewals pass over a locked row, so followers that took turns to lock it could starve them.
async fn a_follower_does_not_lock_the_holders_row(db: Database) {
    let once = ElectorFactory::builder().retry(RetryPolicy::default().attempts(1)).statement_timeout(LONG);
    let guard = win(&once.connect(&db.url()).await.unwrap().elector("job").lease(LONG)).await;
    let followers = join_all((0..4).map(async |_| job(&db.url(), LONG).await)).await;
    let done = Cell::new(false);
    // Some bid for it alone, and some in one batch with a name that they win.
    let bid = async |(index, follower): (usize, &Elector)| {
        while !done.get() {
            let batch = [follower.clone(), follower.clone().key(index)];
            assert!(!join_all(batch[..=index % 2].iter().map(runs)).await[0]);
        }
    };
    // Each asks for far more than the last, so one that met a lock is told apart.
    let renew = async {
        for step in 2..200 {
            guard.lease().extend(LONG * step).await.unwrap();
        }
        done.set(true);
    };
    tokio::join!(join_all(followers.iter().enumerate().map(bid)), renew);
}

async fn a_follower_needs_no_write_lock(db: Database) {
    let (_guard, follower) = (win(&job(&db.url(), LONG).await).await, job(&db.url(), LONG).await);
    let mut writer = db.session().await;
    writer.execute("BEGIN IMMEDIATE").await;
    assert!(!runs(&follower).await);
}

async fn a_write_transaction_that_outlasts_the_lease_costs_it(db: Database) {
    let job = job(&db.url(), LEASE).await;
    let (_guard, mut events, mut writer) = (win(&job).await, job.factory().subscribe(), db.session().await);
    writer.execute("BEGIN IMMEDIATE").await;

    next(&mut events, |event| matches!(event, Event::Lost { .. })).await;
    crate::support::until_free(&job).await;
    assert_error(&refusal(&job).await, ErrorKind::Unavailable, "locked");
    writer.execute("COMMIT").await;
    assert!(runs(&job).await);
}
