//! PostgreSQL behind a transaction pooler, through a failover, and after a restore.

use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use leader::scheduler::{Execution, Job, Misfire, Overlap, Scheduler, State};
use leader::{ElectorFactory, ErrorKind};
use sqlx::PgPool;
use xtask::kit::{Database, Session, command_for, eventually};
use xtask::servers::Server;
use xtask::{Backend, programs};

use crate::support::{LEASE, LONG, assert_fails, connect, url_on, win};

xtask::on_postgres!(
    everything_works_through_pgbouncer_with_no_setting,
    tokens_rise_past_a_lagging_standby_and_the_old_primary_is_left,
    tokens_rise_past_the_restore_of_an_old_dump,
);

/// With the simple protocol, since the application's own prepared statements would not survive the pooler.
async fn booking(db: &PgPool, value: i64) -> sqlx::PgTransaction<'static> {
    let mut tx = db.begin().await.unwrap();
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!("INSERT INTO ledger VALUES ({value})"))).execute(&mut *tx).await.unwrap();
    tx
}

async fn everything_works_through_pgbouncer_with_no_setting(_: Database) {
    if command_for(programs::PGBOUNCER).is_none() {
        return;
    }
    let server = Server::start(Backend::Postgres).unwrap();
    let (db, pooler) = (Database::create_on(&server).await, server.start_pooler().unwrap());
    let url = url_on(&pooler, &db);
    db.execute("CREATE TABLE ledger (value bigint)").await;

    let replicas = join_all((0..6).map(|_| ElectorFactory::connect(&url))).await;
    let replicas: Vec<_> = replicas.into_iter().map(|migrated| migrated.unwrap()).collect();
    let pool = PgPool::connect(&url).await.unwrap();

    // Each counts the ledger and books the count, so any overlap books a number twice.
    let count_up = async |factory: &ElectorFactory| {
        for _ in 0..10 {
            let guard = factory.elector("count").wait(LONG).try_acquire().await.unwrap().unwrap();
            let count = db.ints("SELECT count(*) FROM ledger").await[0];
            guard.lease().commit(booking(&pool, count).await).await.unwrap();
        }
    };
    join_all(replicas.iter().map(count_up)).await;
    assert_eq!(db.ints("SELECT value FROM ledger ORDER BY value").await, (0..60).collect::<Vec<_>>());

    let stale = win(&replicas[0].elector("fence").lease(LONG)).await;
    db.execute("UPDATE leader_leases SET expires_at = 0 WHERE name = 'fence'; DELETE FROM ledger").await;
    let _current = win(&replicas[1].elector("fence")).await;
    assert_fails(stale.lease().commit(booking(&pool, -1).await).await, ErrorKind::LeaseLost, "no longer held");

    let first = replicas[0].elector("campaign").lease(LONG).campaign().unwrap();
    let term = first.elected().await.unwrap();
    let second = replicas[1].elector("campaign").lease(LONG).campaign().unwrap();
    first.resign().await.unwrap();
    assert!(second.elected().await.unwrap().token() > term.token());

    each_tick_is_booked_once(&db, &replicas[..3], &pool).await;
    nothing_is_left_on_the_connections(&url).await;

    for (url, kind, words) in [
        (url.replacen('@', "wrong@", 1), ErrorKind::LoginRefused, "authentication failed"),
        (url.replacen("leader:", "nobody:", 1), ErrorKind::LoginRefused, "authentication failed"),
        (url.replace(db.name(), "missing"), ErrorKind::InvalidInput, "does not exist"),
        (format!("{url}?options=-cwork_mem=64"), ErrorKind::InvalidInput, "unsupported startup parameter"),
    ] {
        assert_fails(ElectorFactory::connect(&url).await, kind, words);
    }
}

/// Each open transaction keeps one of the pooler's four.
async fn nothing_is_left_on_the_connections(url: &str) {
    let mut sessions = Vec::new();
    for _ in 0..4 {
        let mut session = Session::connect(Backend::Postgres, url).await.unwrap();
        assert_eq!(session.texts("BEGIN; SELECT pg_listening_channels()").await, [""; 0]);
        assert_eq!(session.texts("SELECT statement FROM pg_prepared_statements").await, [""; 0]);
        assert_eq!(session.texts("SHOW statement_timeout").await, ["0"]);
        sessions.push(session);
    }
}

async fn each_tick_is_booked_once(db: &Database, replicas: &[ElectorFactory], pool: &PgPool) {
    let book = async |State(pool): State<PgPool>, execution: Execution| {
        execution.complete(booking(&pool, execution.scheduled_at().as_millisecond()).await).await
    };
    let job =
        Job::new("book", book).every(Duration::from_millis(200)).misfire(Misfire::CatchUp).overlap(Overlap::Queue);
    let start = |factory| Scheduler::builder(factory).state(pool.clone()).jobs([job.clone()]).start();
    let ledger = async || db.ints("SELECT value FROM ledger ORDER BY value").await;
    for (scheduler, enough) in join_all(replicas.iter().map(start)).await.into_iter().zip([4, 8, 12]) {
        eventually("ticks are booked", async || ledger().await.len() >= enough).await;
        scheduler.unwrap().shutdown().await;
    }
    let ticks = ledger().await;
    assert!(ticks.is_sorted_by(|earlier, later| later - earlier == 200), "{ticks:?}");
}

async fn tokens_rise_past_a_lagging_standby_and_the_old_primary_is_left(_: Database) {
    let primary = Server::start(Backend::Postgres).unwrap();
    let db = Database::create_on(&primary).await;
    db.execute("CREATE TABLE ledger (value bigint)").await;
    let pool = PgPool::connect(&db.url()).await.unwrap();
    let a = ElectorFactory::builder().postgres(&pool).await.unwrap();
    let standby = primary.start_standby().unwrap();
    let mut there = Session::connect(Backend::Postgres, &url_on(&standby, &db)).await.unwrap();

    let replicated = win(&a.elector("replicated").lease(LONG)).await;
    eventually("it streams", async || there.ints("SELECT count(*) FROM leader_leases").await == [1]).await;
    there.execute("ALTER SYSTEM SET primary_conninfo = ''").await;
    there.execute("SELECT pg_reload_conf()").await;
    eventually("it lags", async || there.ints("SELECT count(*) FROM pg_stat_wal_receiver").await == [0]).await;
    let forgotten = win(&a.elector("forgotten").lease(LONG)).await;

    // The old primary stays up, read-only, and the address moves to the new one.
    db.execute("ALTER SYSTEM SET default_transaction_read_only = on").await;
    db.execute("SELECT pg_reload_conf()").await;
    let kind = async || a.elector("probe").lease(LEASE).try_acquire().await.err().map(|error| error.kind());
    eventually("writes are refused", async || kind().await == Some(ErrorKind::ReadOnly)).await;
    a.ping().await.expect("this leaves an idle connection to the old primary");
    there.execute("SELECT pg_promote()").await;
    pool.set_connect_options(url_on(&standby, &db).parse().unwrap());
    eventually("the factory moves", async || kind().await.is_none()).await;
    replicated.lease().extend(LONG).await.expect("a lease that was replicated survives");

    // This is the price of asynchronous replication: two holders, until the first hears from the database.
    let (b, promoted) = (
        ElectorFactory::connect(&url_on(&standby, &db)).await.unwrap(),
        PgPool::connect(&url_on(&standby, &db)).await.unwrap(),
    );
    let successor = win(&b.elector("forgotten")).await;
    assert!(forgotten.lease().is_held() && successor.lease().token() > forgotten.lease().token());
    assert_fails(forgotten.lease().commit(booking(&promoted, 1).await).await, ErrorKind::LeaseLost, "no longer held");
    assert_eq!(there.ints("SELECT count(*) FROM ledger").await, [0]);
}

async fn tokens_rise_past_the_restore_of_an_old_dump(db: Database) {
    let tool = |name| Command::new(programs::POSTGRES.find().unwrap().canonicalize().unwrap().with_file_name(name));
    let (job, folder) = (connect(&db).await.elector("job").lease(LONG), tempfile::tempdir().unwrap());
    let dump = folder.path().join("dump");
    win(&job).await.release().await.unwrap();
    programs::output(tool("pg_dump").args(["--format=custom", "--file"]).arg(&dump).arg(db.url())).unwrap();
    for _ in 0..5 {
        win(&job).await.release().await.unwrap();
    }
    let forgotten = win(&job).await;

    programs::output(tool("pg_restore").args(["--clean", "--single-transaction", "--dbname", &db.url()]).arg(&dump))
        .unwrap();
    assert!(win(&job).await.lease().token() > forgotten.lease().token());
    assert_fails(forgotten.lease().extend(LONG).await, ErrorKind::LeaseLost, "no longer held");
}
