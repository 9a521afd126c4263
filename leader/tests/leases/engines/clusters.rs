//! A member that is cut off from its cluster, while a holder can still reach it.

use xtask::clusters::{Cluster, Engine};
use xtask::kit::own;

use super::redis::{brief, succeed};
use crate::support::{LEASE, assert_kept_for, job, win};

#[tokio::test]
async fn the_sentinels_alone_stop_a_holder_on_a_replaced_primary() {
    let Some(cluster) = own(Engine::Valkey, Cluster::start) else { return };
    let url = format!("{}&replicas=0", brief(&cluster.url()));
    let holder = win(&job(&url, LEASE).await).await;
    let old = cluster.leader().unwrap();
    cluster.cut_off(old);
    cluster.wait_for_leader_other_than(old).unwrap();
    // It may have followed the sentinels in time, with its lease.
    let rival = job(&url, LEASE).await;
    match rival.clone().wait(LEASE * 2).try_acquire().await.unwrap() {
        Some(_successor) => assert!(!holder.lease().is_held(), "there are two holders"),
        None => assert_kept_for(LEASE, holder.lease(), &rival).await,
    }
}

#[tokio::test]
async fn etcd_goes_on_without_its_leader_and_a_holder_on_that_member_stops() {
    let Some(mut cluster) = own(Engine::Etcd, Cluster::start) else { return };
    let old = cluster.leader().unwrap();
    let holder = win(&job(&cluster.member_url(old), LEASE).await).await;
    let rival = job(&cluster.url(), LEASE * 5).await;
    cluster.cut_off(old);
    let successor = succeed(&rival, &holder).await;

    cluster.reconnect(old);
    cluster.wait_until_healthy().unwrap();
    for member in 0..cluster.size() {
        cluster.freeze(member).unwrap();
        xtask::kit::eventually("another member answers", async || rival.factory().ping().await.is_ok()).await;
        cluster.thaw(member).unwrap();
    }
    drop(successor);
}
