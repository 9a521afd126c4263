//! A holder in another process that is killed, frozen or cut off is replaced in time, and does no more work.

use std::time::Duration;

use leader::{Elector, Timestamp};
use xtask::kit::Database;

use crate::replica::{Replica, Role};
use crate::support::{LEASE, LONG, holder, job, now, take_over};

xtask::on_every_database!(a_killed_holder_is_replaced_in_time, a_frozen_holder_is_replaced_in_time_and_stops_on_waking);
xtask::on_every_server!(a_holder_that_is_silently_cut_off_stops_and_is_replaced_in_time);

/// In database time.
struct Takeover {
    at: Timestamp,
    /// Whether it came within the lease and 250 ms of the fault. A busy machine may stall the rival.
    in_time: bool,
}

/// Strikes just after a renewal, when the lease has longest to run.
async fn replace(victim: &Replica, rival: &Elector, fault: impl FnOnce()) -> Takeover {
    let token = victim.token().await;
    let strike = async {
        victim.says("renewed").await;
        let struck = now(rival).await;
        fault();
        (struck, holder(rival).await)
    };
    let ((struck, old), guard) = tokio::join!(strike, take_over(rival));
    let new = holder(rival).await;
    guard.release().await.unwrap();

    assert_eq!(old.token(), token);
    assert!(new.token() > token && new.acquired_at() >= old.expires_at(), "{new:?} overlaps {old:?}");
    let took = struck.duration_until(new.acquired_at()).unsigned_abs();
    println!("replaced after {took:?}");
    Takeover { at: new.acquired_at(), in_time: took <= LEASE + Duration::from_millis(250) }
}

/// Gives three chances to what bad luck can spoil. What a round asserts must hold every time.
async fn in_some_round(what: &str, mut round: impl AsyncFnMut() -> bool) {
    assert!(round().await || round().await || round().await, "in no round was it true that {what}");
}

async fn a_killed_holder_is_replaced_in_time(db: Database) {
    let rival = job(&db.url(), LONG).await;
    in_some_round("it was replaced in time", async || {
        let victim = Replica::start(&db.url(), Role::Work);
        replace(&victim, &rival, || victim.process.kill()).await.in_time
    })
    .await;
}

async fn a_frozen_holder_is_replaced_in_time_and_stops_on_waking(db: Database) {
    let rival = job(&db.url(), LONG).await;
    in_some_round("it was replaced in time, and took no step on waking", async || {
        let victim = Replica::start(&db.url(), Role::Work);
        let takeover = replace(&victim, &rival, || victim.process.freeze()).await;
        victim.process.thaw();
        assert_eq!(victim.says("stopped").await, "LeaseLost");
        // The freeze may have caught it in the middle of a step, which nothing can take back.
        let late_steps = victim.steps().iter().filter(|step| **step >= takeover.at).count();
        assert!(late_steps <= 1);
        takeover.in_time && late_steps == 0
    })
    .await;
}

async fn a_holder_that_is_silently_cut_off_stops_and_is_replaced_in_time(db: Database) {
    let rival = job(&db.url(), LONG).await;
    in_some_round("it was replaced in time", async || {
        let proxy = db.proxy().await;
        let victim = Replica::start(&proxy.url(), Role::Work);
        let takeover = replace(&victim, &rival, || proxy.swallow()).await;
        assert_eq!(victim.says("stopped").await, "LeaseLost");
        assert!(*victim.steps().last().unwrap() < takeover.at, "it was still working after the takeover");
        takeover.in_time
    })
    .await;
}
