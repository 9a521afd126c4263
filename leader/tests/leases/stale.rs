//! P3: a holder whose lease has passed on can do nothing to its successor's.

use leader::event::Event;
use leader::{ElectorFactory, ErrorKind};
use sqlx::Connection;
use xtask::Backend;
use xtask::kit::{Database, eventually};
use xtask::servers::Server;

use crate::support::{LEASE, LONG, assert_fails, holder, job, next, runs, take_over, win};

xtask::on_every_database!(a_replica_with_the_same_node_id_can_neither_renew_nor_release);
xtask::on_every_server!(a_holder_that_comes_back_after_a_takeover_changes_nothing);
xtask::on_mysql!(a_late_request_does_not_turn_the_fence_back);

async fn a_replica_with_the_same_node_id_can_neither_renew_nor_release(db: Database) {
    let twin = async || ElectorFactory::builder().node_id("web").connect(&db.url()).await.unwrap();
    let (a, b) = (twin().await.elector("job").lease(LONG), twin().await.elector("job").lease(LONG));

    // Each time the lease ends behind A's back, so that A still believes in it and does ask the database.
    for renews in [true, false] {
        let stale = win(&a).await;
        assert!(!runs(&b).await);
        db.execute("UPDATE leader_leases SET expires_at = 0").await;
        let (current, before) = (win(&b).await, holder(&b).await);

        if renews {
            assert_fails(stale.lease().extend(LONG * 2).await, ErrorKind::LeaseLost, "no longer held");
            assert!(!stale.lease().is_held());
        }
        assert_eq!(stale.release().await.is_err(), renews);
        assert_eq!(holder(&b).await, before);
        current.release().await.unwrap();
    }
}

async fn a_holder_that_comes_back_after_a_takeover_changes_nothing(db: Database) {
    let proxy = db.proxy().await;
    let (a, b) = (job(&proxy.url(), LEASE).await, job(&db.url(), LONG).await);
    let (stale, mut events) = (win(&a).await, a.factory().subscribe());
    proxy.swallow();
    let (_current, before) = (take_over(&b).await, holder(&b).await);
    assert!(!stale.lease().is_held());
    proxy.pass();

    next(&mut events, |event| matches!(event, Event::Lost { .. })).await;
    assert_fails(stale.lease().extend(LONG).await, ErrorKind::LeaseLost, "no longer held");
    assert_fails(stale.release().await, ErrorKind::LeaseLost, "no longer held");
    // This waits for the release, which is sent all the same.
    a.factory().shutdown().await;
    assert_eq!(holder(&b).await, before);
}

/// A repeat of A's request reads the lease as still A's while B's takeover is under way, and writes the fence after it.
async fn a_late_request_does_not_turn_the_fence_back(_: Database) {
    let server = Server::start(Backend::MySql).unwrap();
    let db = Database::create_on(&server).await;
    // The default from MariaDB 11.6, which would make an error of this race. MySQL has no such setting.
    drop(db.session().await.try_execute("SET GLOBAL innodb_snapshot_isolation = ON").await);
    let (factory, probe) = crate::stores::probed(&db).await;
    let stale = win(&factory.elector("job").lease(LONG)).await;
    let mut takeover = db.session().await;
    takeover.execute("BEGIN").await;
    for table in ["leader_leases", "leader_fences"] {
        takeover.execute(&format!("UPDATE {table} SET holder = 1, token = token + 1")).await;
    }

    let (store, request) = (factory.store(), probe.last_acquisition());
    let commit = async {
        let waiting = format!(
            "SELECT COUNT(*) FROM information_schema.processlist \
             WHERE db = '{}' AND state <> '' AND info LIKE 'INSERT INTO leader_fences%'",
            db.name()
        );
        eventually("the repeat reaches the fence", async || db.ints(&waiting).await == [1]).await;
        takeover.execute("COMMIT").await;
    };
    tokio::join!(store.acquire(&request), commit).0.unwrap();

    let mut connection = sqlx::MySqlConnection::connect(&db.url()).await.unwrap();
    assert_fails(stale.lease().commit(connection.begin().await.unwrap()).await, ErrorKind::LeaseLost, "no longer held");
}
