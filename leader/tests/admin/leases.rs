//! Listing and revoking leases, and their history.

use leader::ErrorKind;
use leader::admin::{Action, Filter};
use leader::history::{Query, RunStatus};
use xtask::kit::{Database, eventually};

use crate::support::{SECOND, admin, apply, refusal, replica};

xtask::on_every_database!(
    a_revoked_lease_is_not_renewed_and_comes_free_only_when_its_holder_stops,
    revoking_ends_a_minimum_lease,
    a_revoked_campaign_leaves_the_lease_to_a_rival_or_else_takes_it_back,
    history_is_listed_by_status,
    history_tells_that_a_lease_was_lost_to_a_revocation,
);

fn revoke(name: &str, slot: Option<u32>) -> Action {
    match slot {
        Some(slot) => Action::revoke_slot(name, "", slot),
        None => Action::revoke(name, ""),
    }
}

async fn a_revoked_lease_is_not_renewed_and_comes_free_only_when_its_holder_stops(db: Database) {
    let (admin, group) = (admin(&db).await, replica(&db, "a").await.elector("g").lease(600 * SECOND).max_leaders(2));
    let (kept, revoked) = (group.try_acquire().await.unwrap().unwrap(), group.try_acquire().await.unwrap().unwrap());

    let record = apply(&admin, revoke("g", Some(1))).await;
    assert_eq!(record.before["holders"][0]["token"], revoked.lease().token());
    let leases = admin.leases(&Filter::new().node("a")).await.unwrap().items;
    assert_eq!(leases.iter().map(|lease| lease.is_revoked).collect::<Vec<_>>(), [false, true]);

    kept.lease().extend(600 * SECOND).await.unwrap();
    assert_eq!(revoked.lease().extend(600 * SECOND).await.unwrap_err().kind(), ErrorKind::LeaseLost);
    assert!(group.try_acquire().await.unwrap().is_none(), "its holder hasn't let go");

    drop(revoked);
    let next = group.try_acquire().await.unwrap().expect("it has now");
    next.lease().extend(600 * SECOND).await.expect("the revocation was for one token");
    assert_eq!(refusal(&admin, revoke("other", None)).await, ErrorKind::NotFound);
}

async fn a_revoked_campaign_leaves_the_lease_to_a_rival_or_else_takes_it_back(db: Database) {
    let admin = admin(&db).await;
    let campaign = async |node| replica(&db, node).await.elector("x").lease(600 * SECOND).campaign().unwrap();
    let depose = async |lease: leader::Lease| {
        apply(&admin, revoke("x", None)).await;
        assert!(lease.extend(600 * SECOND).await.is_err());
    };
    let mut holder = campaign("a").await;
    holder.elected().await.unwrap();
    let mut rival = campaign("b").await;
    for _ in 0..3 {
        depose(holder.elected().await.unwrap()).await;
        eventually("one leads", async || holder.is_leader() || rival.is_leader()).await;
        assert!(rival.is_leader());
        std::mem::swap(&mut holder, &mut rival);
    }
    rival.resign().await.unwrap();
    depose(holder.elected().await.unwrap()).await;
    eventually("it leads again", async || holder.is_leader()).await;
}

async fn revoking_ends_a_minimum_lease(db: Database) {
    let (admin, hourly) = (admin(&db).await, replica(&db, "a").await.elector("x").min_lease(3_600 * SECOND));
    hourly.try_acquire().await.unwrap().unwrap().release().await.unwrap();
    assert!(admin.leases(&Filter::new()).await.unwrap().items[0].is_released);

    apply(&admin, revoke("x", None)).await;
    assert!(hourly.try_acquire().await.unwrap().is_some());
}

async fn history_is_listed_by_status(db: Database) {
    let (admin, a) = (admin(&db).await, replica(&db, "a").await);
    assert!(a.elector("failing").run_if_leader(|_| async { Err::<(), _>("no") }).await.is_err());
    let _running = a.elector("running").try_acquire().await.unwrap();
    let _crashed = a.elector("crashed").lease(600 * SECOND).try_acquire().await.unwrap();
    a.history(Query::new()).await.unwrap();
    db.execute("UPDATE leader_leases SET expires_at = 0 WHERE name = 'crashed'").await;

    for (status, name) in
        [(RunStatus::Failed, "failing"), (RunStatus::Running, "running"), (RunStatus::Expired, "crashed")]
    {
        let records = admin.history(&Filter::new().state(status)).await.unwrap().items;
        assert_eq!(
            records.iter().map(|record| (record.status, record.id.name())).collect::<Vec<_>>(),
            [(status, name)]
        );
    }
}

async fn history_tells_that_a_lease_was_lost_to_a_revocation(db: Database) {
    let (admin, a) = (admin(&db).await, replica(&db, "a").await);
    let guard = a.elector("x").lease(600 * SECOND).try_acquire().await.unwrap().unwrap();
    a.history(Query::new()).await.unwrap();
    apply(&admin, revoke("x", None)).await;
    guard.lease().extend(600 * SECOND).await.unwrap_err();
    drop(guard);
    let lost = Filter::new().state("lost").error("revoked");
    eventually("its run says so", async || admin.history(&lost).await.unwrap().items.len() == 1).await;
}
