//! A Redis that can lose a lease gives neither two holders nor a falling token.

use leader::{Elector, ErrorKind, Guard};
use xtask::clusters::{Engine, Redis};
use xtask::kit::{Proxy, eventually, own};

use super::refusal_of;
use crate::support::{LEASE, LONG, assert_error, job, refusal, runs, win};

const DURABLE: &[&str] = &["appendonly yes", "appendfsync always"];
const VOLATILE: &[&str] = &["appendonly no", "save ''"];

pub(super) fn brief(url: &str) -> String {
    format!("{url}{}max_silence=2s", if url.contains('?') { '&' } else { '?' })
}

/// Tries until it wins. By then `former`, however long its lease, must have stopped.
pub(super) async fn succeed(rival: &Elector, former: &Guard) -> Guard {
    let mut won = None;
    eventually("the rival wins", async || {
        won = rival.try_acquire().await.ok().flatten();
        won.is_some()
    })
    .await;
    assert!(!former.lease().is_held(), "there are two holders");
    won.inspect(|won| assert!(won.lease().token() > former.lease().token())).unwrap()
}

/// The holder is cut off, so nothing but silence tells it. The rival is new, and asks for a short lease.
async fn outlives(settings: &[&str], loss: impl FnOnce(&mut Redis)) {
    let Some(mut server) = own(Engine::Redis, |engine| Redis::start(engine, settings)) else { return };
    let proxy = Proxy::in_front_of(&server.url());
    let holder = win(&job(&brief(&proxy.url()), LONG).await.auto_extend(false)).await;
    assert!(tokio::time::timeout(LEASE * 5 / 4, holder.lease().lost()).await.is_err(), "it lasts while it is heard");
    proxy.swallow();
    loss(&mut server);
    drop(succeed(&job(&brief(&server.url()), LEASE / 10).await, &holder).await);
}

#[tokio::test]
async fn a_restart_without_persistence_is_waited_out() {
    outlives(VOLATILE, |server| server.restart().unwrap()).await;
}

#[tokio::test]
async fn a_flush_is_waited_out() {
    outlives(DURABLE, |server| drop(server.command(&["FLUSHALL"]).unwrap())).await;
}

#[tokio::test]
async fn an_eviction_that_was_allowed_later_is_waited_out() {
    outlives(DURABLE, |server| {
        server.command(&["CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", "1"]).unwrap();
        server.command(&["PING"]).unwrap();
        server.command(&["CONFIG", "SET", "maxmemory", "0"]).unwrap();
        assert_eq!(server.command(&["DBSIZE"]).unwrap(), "0");
    })
    .await;
}

#[tokio::test]
async fn a_restart_from_an_old_snapshot_is_waited_out_and_a_call_meanwhile_fails() {
    let Some(mut server) = own(Engine::Valkey, |engine| Redis::start(engine, VOLATILE)) else { return };
    let proxy = Proxy::in_front_of(&server.url());
    let rival = job(&brief(&server.url()), LEASE).await;
    server.command(&["SAVE"]).unwrap();
    let holder = win(&job(&brief(&proxy.url()), LONG).await).await;
    proxy.swallow();
    server.restart().unwrap();
    assert_error(&refusal(&rival).await, ErrorKind::Unavailable, "may have lost leases");
    drop(succeed(&rival, &holder).await);
}

#[tokio::test]
async fn a_primary_whose_replica_was_promoted_confirms_nothing_more() {
    let Some(primary) = own(Engine::Redis, |engine| Redis::start(engine, DURABLE)) else { return };
    let replica = primary.start_replica(DURABLE).unwrap();
    assert_error(&refusal_of(&replica.url()).await, ErrorKind::ReadOnly, "name the primary");
    let stale = job(&brief(&primary.url()), LEASE).await;
    let holder = win(&stale).await;
    replica.command(&["REPLICAOF", "NO", "ONE"]).unwrap();

    let _successor = succeed(&job(&brief(&replica.url()), LEASE).await, &holder).await;
    assert_error(&refusal(&stale).await, ErrorKind::Unavailable, "`replicas` in the URL");
    assert!(runs(&job(&brief(&format!("{}?replicas=0", primary.url())), LEASE).await.key("alone")).await);
    primary.command(&["HDEL", "leader:records", ":replicas"]).unwrap();
    assert!(runs(&stale.key("forgiven")).await);
}

#[tokio::test]
async fn a_write_that_no_replica_confirms_wins_nothing() {
    let Some(primary) = own(Engine::Valkey, |engine| Redis::start(engine, DURABLE)) else { return };
    let mut replica = primary.start_replica(DURABLE).unwrap();
    let elector = job(&primary.url(), LONG).await;
    replica.process().freeze().unwrap();
    assert_error(&refusal(&elector).await, ErrorKind::Unavailable, "0 of 1 replicas");
    replica.process().thaw().unwrap();
    assert!(runs(&elector.key("later")).await);
}

#[tokio::test]
async fn servers_that_would_drop_records_are_refused() {
    let evicting = ["maxmemory 100mb", "maxmemory-policy allkeys-lru"];
    for (settings, words) in [(&evicting[..], "maxmemory-policy"), (&["cluster-enabled yes"], "Redis Cluster")] {
        let Some(server) = own(Engine::Redis, |engine| Redis::start(engine, settings)) else { return };
        assert_error(&refusal_of(&server.url()).await, ErrorKind::Unsupported, words);
    }
}

#[tokio::test]
async fn a_replaced_primary_that_comes_back_from_its_snapshot_still_waits_for_its_replica() {
    let Some(mut primary) = own(Engine::Redis, |engine| Redis::start(engine, VOLATILE)) else { return };
    let replica = primary.start_replica(VOLATILE).unwrap();
    assert!(runs(&job(&brief(&primary.url()), LEASE).await).await);
    primary.command(&["SAVE"]).unwrap();
    replica.command(&["REPLICAOF", "NO", "ONE"]).unwrap();
    primary.restart().unwrap();
    assert_error(&refusal(&job(&brief(&primary.url()), LEASE).await).await, ErrorKind::Unavailable, "0 of 1 replicas");
}

#[tokio::test]
async fn another_programs_shorter_silence_does_not_cut_the_wait_short() {
    let Some(server) = own(Engine::Redis, |engine| Redis::start(engine, DURABLE)) else { return };
    let patient = job(&format!("{}?max_silence=10m", server.url()), LEASE).await;
    server.command(&["FLUSHALL"]).unwrap();
    assert!(runs(&job(&brief(&server.url()), LEASE).await).await);
    assert_error(&refusal(&patient).await, ErrorKind::Unavailable, "may have lost leases");
}
