//! P12: a factory stays within its pool, overload makes callers wait, and renewals keep their connection.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};
use leader::{Elector, ElectorFactory, ErrorKind, Guard, LeaseId};
use xtask::Backend;
use xtask::kit::{Database, Session, User, eventually};

use crate::support::{LEASE, LONG, assert_kept_for, connect, connections, grant, job, runs, until_reserved, win};

xtask::on_every_database!(a_burst_of_calls_of_every_kind_is_served_by_the_smallest_pool);
xtask::on_every_server!(
    a_burst_behind_a_lock_stays_within_the_pool_which_then_shrinks,
    time_in_the_queue_fails_no_call_and_closes_no_connection,
    a_queue_fails_together_when_the_server_falls_silent,
    a_login_that_hangs_holds_up_no_call,
    a_call_that_is_dropped_closes_no_connection,
    listings_share_one_connection,
    a_statement_that_times_out_stops_on_the_server_and_keeps_its_connection,
    a_full_server_makes_callers_wait,
    a_lease_on_a_full_server_outlasts_either_connection,
    a_lease_on_a_full_server_outlasts_calls_that_time_out,
);
#[cfg(feature = "admin")]
xtask::on_every_server!(an_operators_action_gives_its_connection_back);
#[cfg(feature = "scheduler")]
xtask::on_postgres!(thirty_schedulers_fit_in_a_hundred_connections);

async fn with_timeout(url: &str, timeout: Duration) -> ElectorFactory {
    ElectorFactory::builder().statement_timeout(timeout).connect(url).await.unwrap()
}

/// A call that reads only the candidates' table, with no retry and no deadline but the store's.
async fn read_candidates(factory: &ElectorFactory) -> Result<(), leader::Error> {
    factory.store().candidates(&LeaseId::new("default", "job", "")).await.map(drop)
}

/// A call that counts as a listing, and needs the candidates' table.
async fn prune(factory: &ElectorFactory) -> Result<u64, leader::Error> {
    factory.store().prune("default", LONG, 1).await
}

/// Locks the table until the session is dropped.
async fn lock_candidates(db: &Database) -> Session {
    let mut session = db.session().await;
    let is_postgres = db.backend() == Backend::Postgres;
    session
        .execute(if is_postgres {
            "BEGIN; LOCK TABLE leader_candidates"
        } else {
            "LOCK TABLES leader_candidates WRITE"
        })
        .await;
    session
}

/// Waits until there are `count` connections beside the session.
async fn until_open(count: usize, session: &mut Session, db: &Database) -> BTreeSet<i64> {
    let mut open = BTreeSet::new();
    eventually(&format!("{count} connections are open"), async || {
        open = connections(session, db).await;
        open.len() == count
    })
    .await;
    open
}

async fn limit(session: &mut Session, db: &Database, user: &User, count: u32) {
    let clause = if db.backend() == Backend::Postgres { "CONNECTION LIMIT" } else { "WITH MAX_USER_CONNECTIONS" };
    session.execute(&format!("ALTER USER {} {clause} {count}", user.name)).await;
}

/// An account that may use the tables, with a limit on its connections.
async fn limited_user(db: &Database, count: u32) -> User {
    let user = db.create_user("secret").await;
    connect(db).await.shutdown().await;
    grant(db, &user).await;
    limit(&mut db.session().await, db, &user, count).await;
    user
}

/// Wins a lease, and then has the server refuse any further login. Gives the two connections that are open.
async fn win_and_fill(job: &Elector, session: &mut Session, db: &Database, user: &User) -> (Guard, BTreeSet<i64>) {
    let guard = win(job).await;
    until_reserved(job.factory(), session, db).await;
    let open = until_open(2, session, db).await;
    limit(session, db, user, 1).await;
    (guard, open)
}

async fn a_burst_of_calls_of_every_kind_is_served_by_the_smallest_pool(db: Database) {
    let factory = ElectorFactory::builder().pool_size(2).connect(&db.url()).await.unwrap();
    let calls = async |key: u32| {
        let guard = win(&factory.elector("job").key(key).lease(LONG)).await;
        tokio::try_join!(read_candidates(&factory), prune(&factory), guard.lease().extend(LONG)).unwrap();
        guard.release().await.unwrap();
    };
    join_all((0..30).map(calls)).await;
}

async fn a_burst_behind_a_lock_stays_within_the_pool_which_then_shrinks(db: Database) {
    let factory = with_timeout(&db.url(), LONG).await;
    let mut session = db.session().await;
    let lock = lock_candidates(&db).await;
    let watch = async {
        // Four general connections, and the lock's.
        let open = until_open(5, &mut session, &db).await;
        factory.ping().await.unwrap();
        assert!(connections(&mut session, &db).await.len() <= open.len());
        drop(lock);
    };
    tokio::join!(try_join_all((0..100).map(|_| read_candidates(&factory))), watch).0.unwrap();
    until_open(1, &mut session, &db).await;
}

async fn time_in_the_queue_fails_no_call_and_closes_no_connection(db: Database) {
    let proxy = db.proxy().await;
    let factory = with_timeout(&proxy.url(), LEASE).await;
    let mut session = db.session().await;
    factory.ping().await.unwrap();
    let open = until_open(1, &mut session, &db).await;
    // One after another, they take twice the timeout.
    proxy.delay(LEASE / 50);
    try_join_all((0..50).map(|_| prune(&factory))).await.unwrap();
    assert_eq!(connections(&mut session, &db).await, open);
}

async fn a_queue_fails_together_when_the_server_falls_silent(db: Database) {
    let proxy = db.proxy().await;
    let factory = with_timeout(&proxy.url(), LEASE).await;
    proxy.swallow();
    eventually("all have failed", async || {
        join_all((0..500).map(|_| prune(&factory))).await.iter().all(Result::is_err)
    })
    .await;
    proxy.pass();
    eventually("it recovers", async || prune(&factory).await.is_ok()).await;
}

async fn a_login_that_hangs_holds_up_no_call(db: Database) {
    let proxy = db.proxy().await;
    let factory = with_timeout(&proxy.url(), LONG).await;
    proxy.hang_after(db.name());
    proxy.reset_open_connections();
    eventually("it is served", async || read_candidates(&factory).await.is_ok()).await;
    assert_eq!(proxy.faults_pending(), 0);
}

async fn a_call_that_is_dropped_closes_no_connection(db: Database) {
    let factory = with_timeout(&db.url(), LONG).await;
    let mut session = db.session().await;
    factory.ping().await.unwrap();
    let open = until_open(1, &mut session, &db).await;
    let lock = lock_candidates(&db).await;
    assert!(read_candidates(&factory).now_or_never().is_none());
    drop(lock);

    eventually("the connection is back", async || factory.store().connections().unwrap().busy == 0).await;
    factory.ping().await.unwrap();
    assert_eq!(until_open(1, &mut session, &db).await, open);
}

async fn listings_share_one_connection(db: Database) {
    let factory = with_timeout(&db.url(), LONG).await;
    let lock = lock_candidates(&db).await;
    let busy = || factory.store().connections().unwrap().busy;
    let meanwhile = async {
        eventually("a listing is under way", async || busy() > 0).await;
        for _ in 0..10 {
            assert!(runs(&factory.elector("job")).await);
            assert!(busy() <= 1);
        }
        drop(lock);
    };
    tokio::join!(try_join_all((0..10).map(|_| prune(&factory))), meanwhile).0.unwrap();
}

async fn a_statement_that_times_out_stops_on_the_server_and_keeps_its_connection(db: Database) {
    let factory = with_timeout(&db.url(), LEASE).await;
    let mut session = db.session().await;
    let (key, endless, running) = match db.backend() {
        Backend::Postgres => (
            "key",
            "(SELECT 1 FROM pg_sleep(60))",
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
        ),
        _ => (
            "`key`",
            "SLEEP(60)",
            "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'",
        ),
    };
    session.execute(&format!(
            "ALTER TABLE leader_candidates RENAME TO kept; \
             INSERT INTO kept (namespace, name, {key}, node, metadata, expires_at) VALUES ('default', 'job', '', 'a', '', 9e18); \
             CREATE VIEW leader_candidates AS SELECT * FROM kept WHERE successes <> {endless}"
        )).await;
    factory.ping().await.unwrap();
    let open = until_open(1, &mut session, &db).await;

    assert_eq!(read_candidates(&factory).await.unwrap_err().kind(), ErrorKind::Unavailable);
    eventually("the connection is back", async || factory.store().connections().unwrap().busy == 0).await;
    assert_eq!(session.ints(running).await, [0]);
    factory.ping().await.unwrap();
    assert_eq!(connections(&mut session, &db).await, open);
}

async fn a_full_server_makes_callers_wait(db: Database) {
    let user = limited_user(&db, 1).await;
    let factory = with_timeout(&user.url, LONG).await;
    try_join_all((0..500).map(|_| read_candidates(&factory))).await.unwrap();
    assert!(runs(&factory.elector("job")).await);
}

async fn a_lease_on_a_full_server_outlasts_either_connection(db: Database) {
    let user = limited_user(&db, 10).await;
    let mut session = db.session().await;
    for place in 0..2 {
        limit(&mut session, &db, &user, 10).await;
        let job = job(&user.url, LEASE).await;
        let (guard, open) = win_and_fill(&job, &mut session, &db, &user).await;
        let victim = open.iter().nth(place).unwrap();
        let kill = if db.backend() == Backend::Postgres { "SELECT pg_terminate_backend" } else { "KILL " };
        session.execute(&format!("{kill}({victim})")).await;
        until_open(1, &mut session, &db).await;

        job.holders().await.unwrap();
        assert_kept_for(LEASE, guard.lease(), &job).await;
        guard.release().await.unwrap();
        job.factory().shutdown().await;
        until_open(0, &mut session, &db).await;
    }
}

async fn a_lease_on_a_full_server_outlasts_calls_that_time_out(db: Database) {
    let user = limited_user(&db, 10).await;
    let mut session = db.session().await;
    let factory = with_timeout(&user.url, LEASE).await;
    let job = factory.elector("job").lease(LEASE);
    let (guard, open) = win_and_fill(&job, &mut session, &db, &user).await;

    let lock = lock_candidates(&db).await;
    assert!(join_all((0..3).map(|_| read_candidates(&factory))).await.iter().all(Result::is_err));
    drop(lock);
    assert_kept_for(LEASE / 2, guard.lease(), &job).await;
    assert_eq!(until_open(2, &mut session, &db).await, open);
}

#[cfg(feature = "admin")]
async fn an_operators_action_gives_its_connection_back(db: Database) {
    use leader::admin::{Action, Admin};
    use leader::scheduler::{Job, Scheduler};

    let scheduler = Scheduler::builder(&connect(&db).await).jobs([Job::new("job", async || {})]).start().await.unwrap();
    scheduler.shutdown().await;
    drop(scheduler);
    let user = limited_user(&db, 1).await;
    let admin = Admin::new(&with_timeout(&user.url, LONG).await).unwrap();
    let lock_out = if db.backend() == Backend::Postgres { "NOLOGIN" } else { "ACCOUNT LOCK" };
    db.execute(&format!("ALTER USER {} {lock_out}", user.name)).await;

    let run = async |name: &str| admin.apply("ann", Action::run_now(name, "")).await;
    for _ in 0..2 {
        run("job").await.unwrap();
        assert_eq!(run("other").await.unwrap_err().kind(), ErrorKind::NotFound);
    }
    // Neither has left the lock behind.
    let other = Admin::new(&connect(&db).await).unwrap();
    other.apply("bob", Action::run_now("job", "")).await.unwrap();
}

/// PostgreSQL keeps three of its hundred for superusers. On a server of its own, which has room for them.
#[cfg(feature = "scheduler")]
async fn thirty_schedulers_fit_in_a_hundred_connections(_: Database) {
    use leader::scheduler::{Job, Scheduler};

    let server = xtask::servers::Server::start(Backend::Postgres).unwrap();
    let db = Database::create_on(&server).await;
    let user = limited_user(&db, 97).await;
    let mut session = db.session().await;
    let start = async |_| {
        let factory = with_timeout(&user.url, LONG).await;
        let jobs = ["a", "b", "c"].map(|name| Job::new(name, async || {}).every(Duration::from_secs(1)));
        Scheduler::builder(&factory).jobs(jobs).start().await.unwrap()
    };
    let schedulers = join_all((0..30).map(start)).await;

    let done = "SELECT count(*) FROM leader_executions WHERE state = 'done'";
    eventually("jobs run", async || session.ints(done).await[0] >= 15).await;
    eventually("each has about three", async || connections(&mut session, &db).await.len() <= 92).await;
    join_all(schedulers.iter().map(Scheduler::shutdown)).await;
}
