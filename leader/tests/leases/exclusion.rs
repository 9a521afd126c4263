//! P1 and P2: one holder at a time, each with a greater token, whatever the server's defaults.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use leader::{Elector, ElectorFactory, RetryPolicy};
use sqlx::mysql::{MySqlConnectOptions, MySqlPool};
use xtask::Backend;
use xtask::kit::Database;
use xtask::servers::Server;

use crate::support::{LEASE, LONG, assert_kept_for, holder, job, runs, win};

xtask::on_every_database!(
    contenders_never_overlap_and_their_tokens_rise,
    tokens_rise_though_the_row_is_lost,
    tokens_rise_though_the_clock_is_behind_them,
    a_minimum_lease_keeps_a_short_job_from_running_twice,
    names_and_keys_that_look_alike_are_apart,
);
xtask::on_postgres!(contention_is_no_error_under_strict_postgres_defaults);
xtask::on_mysql!(contention_is_no_error_under_odd_mysql_defaults);

/// With no retries, so that none hides an error.
fn impatient() -> leader::Builder {
    ElectorFactory::builder().retry(RetryPolicy::default().attempts(1)).statement_timeout(Duration::from_secs(30))
}

async fn four_replicas(db: &Database) -> Vec<ElectorFactory> {
    join_all((0..4).map(async |_| impatient().connect(&db.url()).await.unwrap())).await
}

/// Has two callers in each replica bid for a new name until there have been 40 runs, and checks their order.
async fn contend(replicas: &[ElectorFactory], name: &str) {
    let log = Mutex::new(Vec::new());
    let body = async |lease: leader::Lease| {
        log.lock().unwrap().push(lease.token());
        tokio::time::sleep(Duration::from_millis(2)).await;
        log.lock().unwrap().push(lease.token());
    };
    let caller = async |elector: Elector| {
        while log.lock().unwrap().len() < 80 {
            elector.run_infallible(body).await.unwrap();
        }
    };
    join_all(replicas.iter().chain(replicas).map(|replica| caller(replica.elector(name).lease(LONG)))).await;

    let log = log.into_inner().unwrap();
    assert!(log.chunks(2).all(|run| run[0] == run[1]), "runs overlapped: {log:?}");
    assert!(log.iter().step_by(2).is_sorted_by(|a, b| a < b), "tokens did not rise: {log:?}");
}

async fn contenders_never_overlap_and_their_tokens_rise(db: Database) {
    contend(&four_replicas(&db).await, "job").await;
}

async fn contention_is_no_error_under_strict_postgres_defaults(db: Database) {
    for setting in
        ["default_transaction_isolation = serializable", "standard_conforming_strings = off", "array_nulls = off"]
    {
        db.execute(&format!("ALTER DATABASE {} SET {setting}", db.name())).await;
    }
    contend(&four_replicas(&db).await, r"it's \x27 \").await;
    assert_eq!(db.ints("SELECT count(address) FROM leader_leases").await, [0]);
}

async fn contention_is_no_error_under_odd_mysql_defaults(_: Database) {
    let server = Server::start(Backend::MySql).unwrap();
    for mode in ["", "ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES"] {
        let db = Database::create_on(&server).await;
        // Only MariaDB has this.
        drop(db.session().await.try_execute("SET GLOBAL innodb_snapshot_isolation = ON").await);
        db.execute("SET GLOBAL TRANSACTION ISOLATION LEVEL SERIALIZABLE").await;
        db.execute(&format!("SET GLOBAL autocommit = 0, GLOBAL completion_type = 'CHAIN', GLOBAL sql_mode = '{mode}'"))
            .await;
        let replica = async |found_rows| {
            let options = db.url().parse::<MySqlConnectOptions>().unwrap().found_rows(found_rows);
            impatient().mysql(&MySqlPool::connect_lazy_with(options)).await.unwrap()
        };
        let replicas = join_all([true, false, true, false].map(replica)).await;
        contend(&replicas, r"it's \x27 \").await;

        let guard = win(&replicas[1].elector("job").lease(LEASE)).await;
        assert_kept_for(LEASE, guard.lease(), &replicas[0].elector("job")).await;
    }
}

async fn tokens_rise_though_the_row_is_lost(db: Database) {
    let job = job(&db.url(), LONG).await;
    let first = job.run_infallible(async |lease| lease.token()).await.unwrap().unwrap();
    // SQLite's clock has only milliseconds, which a restore outlasts.
    tokio::time::sleep(Duration::from_millis(2)).await;
    db.execute("DELETE FROM leader_leases").await;
    assert!(win(&job).await.lease().token() > first);
}

async fn tokens_rise_though_the_clock_is_behind_them(db: Database) {
    let (job, ahead) = (job(&db.url(), LONG).await, 1 << 60);
    assert!(runs(&job).await);
    db.execute(&format!("UPDATE leader_leases SET token = {ahead}")).await;
    assert_eq!(win(&job).await.lease().token(), ahead + 1);
}

async fn a_minimum_lease_keeps_a_short_job_from_running_twice(db: Database) {
    let (a, b) = (job(&db.url(), LEASE).await.min_lease(LONG), job(&db.url(), LEASE).await);
    assert!(runs(&a).await);
    assert!(!runs(&a).await && !runs(&b).await);
    let kept = holder(&b).await;
    assert_eq!(kept.expires_at(), kept.acquired_at() + LONG);
}

async fn names_and_keys_that_look_alike_are_apart(db: Database) {
    let (a, b) = (job(&db.url(), LONG).await, job(&db.url(), LONG).await);
    let (longest, nuls) = ("é".repeat(100), "\0".repeat(200));
    let ids = [("a:b", "c"), ("a", "b:c"), ("A", "b:c"), ("a", "b:c "), ("a", "'; --"), (&longest, &nuls)];
    let mut guards = Vec::new();
    for (name, key) in ids {
        guards.push(win(&a.factory().elector(name).key(key)).await);
        assert!(!runs(&b.factory().elector(name).key(key)).await, "{name:?} {key:?}");
    }
}
