//! A holder in another process that is killed, frozen or cut off is replaced in time, and does no more work.

use std::time::Duration;

use leader::{Elector, Timestamp};
use xtask::kit::Database;

use crate::replica::{Replica, Role};
use crate::support::{LEASE, LONG, holder, job, now, take_over};

xtask::on_every_database!(a_killed_holder_is_replaced_in_time, a_frozen_holder_is_replaced_in_time_and_stops_on_waking);
xtask::on_every_server!(a_holder_that_is_silently_cut_off_stops_and_is_replaced_in_time);

/// When the rival took over, and how long after the fault, both in database time.
type Takeover = (Timestamp, Duration);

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
    (new.acquired_at(), struck.duration_until(new.acquired_at()).unsigned_abs())
}

/// A busy machine may stall the rival, so the time limit has three chances. All else must hold in every round.
async fn in_time(mut round: impl AsyncFnMut() -> Duration) {
    for _ in 0..3 {
        let took = round().await;
        println!("replaced after {took:?}");
        if took <= LEASE + Duration::from_millis(250) {
            return;
        }
    }
    panic!("no takeover came within the lease and 250 ms");
}

async fn a_killed_holder_is_replaced_in_time(db: Database) {
    let rival = job(&db.url(), LONG).await;
    in_time(async || {
        let victim = Replica::start(&db.url(), Role::Work);
        replace(&victim, &rival, || victim.process.kill()).await.1
    })
    .await;
}

async fn a_frozen_holder_is_replaced_in_time_and_stops_on_waking(db: Database) {
    let rival = job(&db.url(), LONG).await;
    in_time(async || {
        let victim = Replica::start(&db.url(), Role::Work);
        let (replaced, took) = replace(&victim, &rival, || victim.process.freeze()).await;
        victim.process.thaw();
        assert_eq!(victim.says("stopped").await, "LeaseLost");
        // The freeze may have caught it in the middle of a step, which nothing can take back.
        assert!(victim.steps().iter().filter(|step| **step >= replaced).count() <= 1);
        took
    })
    .await;
}

async fn a_holder_that_is_silently_cut_off_stops_and_is_replaced_in_time(db: Database) {
    let rival = job(&db.url(), LONG).await;
    in_time(async || {
        let proxy = db.proxy().await;
        let victim = Replica::start(&proxy.url(), Role::Work);
        let (replaced, took) = replace(&victim, &rival, || proxy.swallow()).await;
        assert_eq!(victim.says("stopped").await, "LeaseLost");
        assert!(*victim.steps().last().unwrap() < replaced, "it was still working after the takeover");
        took
    })
    .await;
}
