//! A Galera cluster of three primaries. It is slow to start, so one test runs every case on it.

mod conformance;
mod fences;
mod lag;
mod races;
mod site;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use leader::ErrorKind;
use leader::admin::internal::{Inspector, Verdict};
use xtask::Backend;
use xtask::kit::{Session, command_for, eventually};
use xtask::programs::{GALERA, MARIADB, RSYNC};
use xtask::servers::Galera;

use self::site::Site;
use crate::support::{LONG, win};

/// Runs the cases in turn, and gives the names of those that fail.
macro_rules! failures {
    ($($case:path: $($argument:expr),+;)+) => {{
        let mut failed = Vec::new();
        $(
            let case = tokio::time::timeout(Duration::from_secs(90), Box::pin($case($($argument),+)));
            if !matches!(AssertUnwindSafe(case).catch_unwind().await, Ok(Ok(()))) {
                failed.push(stringify!($case));
            }
        )+
        failed
    }};
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_across_primaries() {
    if [MARIADB, GALERA, RSYNC].into_iter().any(|program| command_for(program).is_none()) {
        return;
    }
    let cluster = Galera::start().unwrap();
    let site = Box::pin(Site::new(&cluster)).await;
    let failed = failures! {
        fences::a_stale_commit_on_a_lagging_member_does_not_land: &site;
        fences::a_replaced_attempt_on_a_lagging_member_saves_nothing: &site;
        fences::a_transaction_that_read_before_the_election_is_refused: &site;
        fences::commits_disturb_neither_each_other_nor_renewals: &site;
        races::a_lagging_member_answers_only_once_it_has_caught_up: &site;
        races::a_commit_that_is_reported_has_landed_and_no_other: &site;
        races::every_grant_is_real: &site;
        races::each_task_is_stored_and_booked_once: &site;
        conformance::passes_with_calls_spread_over_the_members: &site;
        the_doctor_names_the_cluster_and_its_risks: &site;
        a_member_that_is_cut_off_grants_and_commits_nothing: &site, &cluster;
    };
    assert!(failed.is_empty(), "{failed:#?}");
}

async fn the_doctor_names_the_cluster_and_its_risks(site: &Site) {
    let checks = Inspector::new(site.dbs[1].url()).doctor().await;
    assert!(checks.iter().all(|check| check.verdict != Verdict::Failed), "{checks:#?}");
    let cluster: Vec<_> = checks.iter().filter(|check| check.name == "cluster").collect();
    let [size, reads] = cluster[..] else { panic!("{checks:#?}") };
    assert!(
        size.finding.contains("Galera, with 3 members") && reads.finding.contains("wsrep_sync_wait"),
        "{cluster:#?}"
    );
}

async fn a_member_that_is_cut_off_grants_and_commits_nothing(site: &Site, cluster: &Galera) {
    let elector = site.factories[0].elector("cut").lease(LONG);
    let guard = win(&elector).await;
    let tx = site.write(0, "cut").await;
    cluster.members[0].cut_off().unwrap();
    let status = "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'wsrep_ready'";
    let mut session =
        Session::connect(Backend::MySql, cluster.members[0].url().trim_end_matches("mysql")).await.unwrap();
    eventually("it has noticed", async || session.texts(status).await == ["OFF"]).await;

    assert_eq!(guard.lease().commit(tx).await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(elector.key("other").try_acquire().await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(site.count("cut").await, 0);

    cluster.members[0].reconnect().unwrap();
    cluster.members[0].wait_until_healthy().unwrap();
    guard.lease().commit(site.write(0, "cut").await).await.unwrap();
}
