//! Every kind of election, with only the URL changed.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use leader::event::Event;
use leader::store::LeaseStore;
use leader::{ErrorKind, leader};
use xtask::kit::{command_with_skewed_clock, eventually};

use super::Site;
use crate::replica::{Replica, Role};
use crate::support::{LEASE, LONG, assert_fails, assert_kept_for, holder, next, runs, take_over, win};

on_every_engine!(
    the_attribute_runs_on_one_replica_and_renews,
    a_group_has_its_size_and_a_campaign_hands_over,
    a_dead_holders_lease_is_free_at_a_newcomers_first_try,
    a_replica_whose_clock_is_wrong_takes_no_live_lease,
    what_needs_sql_says_so,
);

#[leader("job")]
async fn guarded() -> u32 {
    7
}

async fn the_attribute_runs_on_one_replica_and_renews(site: Site) {
    let (ours, theirs) = (site.connect().await, site.connect().await);
    let mut events = ours.subscribe();
    let guard = win(&ours.elector("job").lease(LEASE)).await;
    assert_eq!(theirs.scope(guarded()).await.unwrap(), None);
    assert_kept_for(LEASE * 3 / 2, guard.lease(), &theirs.elector("job")).await;
    next(&mut events, |event| matches!(event, Event::Renewed { .. })).await;
    guard.release().await.unwrap();
    assert_eq!(theirs.scope(guarded()).await.unwrap(), Some(7));
}

async fn a_group_has_its_size_and_a_campaign_hands_over(site: Site) {
    let factories = join_all((0..3).map(|_| site.connect())).await;
    let bid = async |index: usize| factories[index].elector("group").max_leaders(2).try_acquire().await.unwrap();
    let guards = [bid(0).await, bid(1).await, bid(2).await];
    assert_eq!(guards.each_ref().map(Option::is_some), [true, true, false]);

    let first = win(&factories[0].elector("job").lease(LONG)).await;
    let (campaign, before) = (factories[1].elector("job").campaign().unwrap(), first.lease().token());
    let lead = campaign.run(|lease| async move { Ok::<_, Infallible>(lease.token()) });
    let (token, released) = tokio::join!(lead, first.release());
    assert!(released.is_ok() && token.unwrap() > before);

    let opened = AtomicU32::new(0);
    let open = async |factory: &leader::ElectorFactory| {
        let work = |_| async { Ok::<_, Infallible>(opened.fetch_add(1, SeqCst)) };
        factory
            .elector("gate")
            .gate(Duration::from_secs(30), || async { Ok(opened.load(SeqCst) > 0) }, work)
            .await
            .is_ok()
    };
    assert_eq!((join_all(factories.iter().map(open)).await, opened.load(SeqCst)), (vec![true; 3], 1));
}

async fn a_dead_holders_lease_is_free_at_a_newcomers_first_try(site: Site) {
    let abandoned = win(&site.connect().await.elector("job").lease(LEASE / 2).auto_extend(false)).await;
    assert!(!runs(&site.connect().await.elector("job")).await);
    eventually("a factory that has never seen it wins", async || {
        tokio::time::sleep(LEASE / 8).await;
        runs(&site.connect().await.elector("job")).await
    })
    .await;
    assert!(!abandoned.lease().is_held());
}

/// The replicas use the default namespace, which no other test on the shared servers does.
async fn a_replica_whose_clock_is_wrong_takes_no_live_lease(site: Site) {
    let elector = crate::support::job(&site.url, LEASE).await;
    let mut last = 0;
    for skew in [3_600, -3_600] {
        let Some(command) = command_with_skewed_clock(Replica::program(), skew) else { return };
        let guard = take_over(&elector).await;
        assert!(guard.lease().token() > last);
        let skewed = Replica::prepare(command, &site.url, Role::Work);
        skewed.go();
        assert_kept_for(LEASE, guard.lease(), &elector).await;
        guard.release().await.unwrap();

        last = skewed.token().await;
        assert!(elector.clone().wait(LEASE * 3 / 2).try_acquire().await.unwrap().is_none());
        let now = elector.factory().store().now().await.unwrap();
        assert!(holder(&elector).await.expires_at().duration_since(now).abs().as_secs() < 10);
        skewed.process.kill();
    }
}

async fn what_needs_sql_says_so(site: Site) {
    let factory = site.connect().await;
    assert_fails(leader::admin::Admin::new(&factory), ErrorKind::Unsupported, "need a SQL store");
    let database = sqlx::SqlitePool::connect("sqlite::memory:").await.unwrap();
    let guard = win(&factory.elector("job")).await;
    assert_fails(guard.lease().commit(database.begin().await.unwrap()).await, ErrorKind::Unsupported, "SQL store");
}
