//! P6: a failure of the database is an error that names its cause, never a skip, and recovery needs no restart.

use std::time::{Duration, Instant};

use leader::event::Event;
use leader::{ElectorFactory, ErrorKind, Outcome, RetryPolicy};
use xtask::Backend;
use xtask::kit::Database;
use xtask::servers::Server;

use crate::support::{LONG, assert_error, assert_fails, connect, grant, job, refusal, runs, win};

xtask::on_every_database!(a_held_lease_is_a_skip, a_missing_table_is_an_error_until_it_is_back);
xtask::on_every_server!(
    a_wrong_password_is_refused_and_never_shown,
    a_missing_grant_is_an_error_until_it_is_given,
    a_missing_database_is_named,
    a_server_that_is_down_is_an_error_until_it_is_back,
    a_silent_server_fails_within_seconds,
    retries_follow_the_policy_and_then_give_up,
);
xtask::on_postgres!(a_read_only_session_is_an_error_until_it_may_write);
xtask::on_mysql!(a_read_only_server_is_an_error_until_it_may_write);
xtask::on_sqlite!(a_file_that_is_read_only_or_no_database_is_an_error);

async fn a_held_lease_is_a_skip(db: Database) {
    let (_guard, follower) = (win(&job(&db.url(), LONG).await).await, job(&db.url(), LONG).await);
    let wait = Duration::from_millis(100);
    let outcome = follower.wait(wait).run(async |_| Err::<(), _>("the body ran")).await.unwrap();
    assert!(matches!(outcome, Outcome::Skipped { waited, .. } if waited >= wait), "{outcome:?}");
}

async fn a_missing_table_is_an_error_until_it_is_back(db: Database) {
    let job = job(&db.url(), LONG).await;
    db.execute("ALTER TABLE leader_leases RENAME TO hidden").await;
    assert_error(&refusal(&job).await, ErrorKind::SchemaMissing, "leader_leases");
    db.execute("ALTER TABLE hidden RENAME TO leader_leases").await;
    assert!(runs(&job).await);
}

async fn a_wrong_password_is_refused_and_never_shown(db: Database) {
    let user = db.create_user("right/pass@word#secret").await;
    let error = ElectorFactory::connect(&user.url.replace("right", "wrong")).await.unwrap_err();
    assert_error(&error, ErrorKind::LoginRefused, "check the user name and password");

    connect(&db).await;
    grant(&db, &user).await;
    let job = job(&user.url, LONG).await;
    let shown = format!("{error:#?} {:?} {:#?} {job:#?} {:#?}", error.get_ref(), job.factory(), win(&job).await);
    assert!(!shown.contains("secret"));
}

async fn a_missing_grant_is_an_error_until_it_is_given(db: Database) {
    let user = db.create_user("password").await;
    assert_fails(ElectorFactory::connect(&user.url).await, ErrorKind::PermissionDenied, "grant");

    connect(&db).await;
    db.execute(&format!("GRANT SELECT ON leader_versions TO {}", user.name)).await;
    let job = job(&user.url, LONG).await;
    assert_error(&refusal(&job).await, ErrorKind::PermissionDenied, "leader_leases");
    grant(&db, &user).await;
    assert!(runs(&job).await);
}

async fn a_missing_database_is_named(db: Database) {
    let url = db.url().replace(db.name(), "no_such_database");
    assert_fails(ElectorFactory::connect(&url).await, ErrorKind::InvalidInput, "no_such_database");
}

async fn a_server_that_is_down_is_an_error_until_it_is_back(db: Database) {
    let proxy = db.proxy().await;
    let job = job(&proxy.url(), LONG).await;
    proxy.refuse();
    assert_error(&refusal(&job).await, ErrorKind::Unavailable, "could not connect");
    assert_fails(job.factory().ping().await, ErrorKind::Unavailable, "refused");
    assert_fails(ElectorFactory::connect(&proxy.url()).await, ErrorKind::Unavailable, "refused");
    proxy.pass();
    assert!(runs(&job).await);
}

async fn a_silent_server_fails_within_seconds(db: Database) {
    let proxy = db.proxy().await;
    let (job, url, started) = (job(&proxy.url(), Duration::from_secs(3)).await, proxy.url(), Instant::now());
    proxy.swallow();
    let (connecting, running) = tokio::join!(ElectorFactory::connect(&url), refusal(&job));
    assert!(started.elapsed() < Duration::from_secs(15));
    assert_fails(connecting, ErrorKind::Unavailable, "no answer within 5s");
    assert_error(&running, ErrorKind::Unavailable, "no answer within");
    proxy.pass();
    assert!(runs(&job).await);
}

async fn retries_follow_the_policy_and_then_give_up(db: Database) {
    let (proxy, policy) = (db.proxy().await, RetryPolicy::fixed(Duration::from_millis(10)).attempts(3));
    let factory = ElectorFactory::builder().retry(policy).connect(&proxy.url()).await.unwrap();
    let mut events = factory.subscribe();
    proxy.refuse();
    assert_error(&refusal(&factory.elector("job")).await, ErrorKind::Unavailable, "gave up after 3 attempt");
    let events = std::iter::from_fn(|| events.try_recv());
    assert_eq!(events.filter(|event| matches!(event, Event::Retried { operation: "acquire", .. })).count(), 2);
}

async fn a_read_only_session_is_an_error_until_it_may_write(db: Database) {
    let user = db.create_user("password").await;
    connect(&db).await;
    grant(&db, &user).await;
    db.execute(&format!("ALTER ROLE {} SET default_transaction_read_only = on", user.name)).await;
    let job = job(&user.url, LONG).await;
    assert_error(&refusal(&job).await, ErrorKind::ReadOnly, "connect to the primary");

    db.execute(&format!("ALTER ROLE {} RESET ALL", user.name)).await;
    assert!(runs(&job).await);

    let _guard = win(&job).await;
    db.execute(&format!("ALTER ROLE {} SET default_transaction_read_only = on", user.name)).await;
    let follower = self::job(&user.url, LONG).await;
    assert_error(&refusal(&follower).await, ErrorKind::ReadOnly, "connect to the primary");
}

async fn a_read_only_server_is_an_error_until_it_may_write(_: Database) {
    let server = Server::start(Backend::MySql).unwrap();
    let db = Database::create_on(&server).await;
    let user = db.create_user("password").await;
    connect(&db).await;
    grant(&db, &user).await;
    let job = job(&user.url, LONG).await;
    db.execute("SET GLOBAL read_only = 1").await;
    assert_error(&refusal(&job).await, ErrorKind::ReadOnly, "connect to the primary");

    db.execute("SET GLOBAL read_only = 0").await;
    assert!(runs(&job).await);

    // Its rows are no longer the truth, even those that are live.
    let _guard = win(&job).await;
    db.execute("SET GLOBAL read_only = 1").await;
    assert_error(&refusal(&job).await, ErrorKind::ReadOnly, "connect to the primary");
}

async fn a_file_that_is_read_only_or_no_database_is_an_error(db: Database) {
    let _writer = connect(&db).await;
    let reader = job(&db.url().replace("mode=rwc", "mode=ro"), LONG).await;
    assert_error(&refusal(&reader).await, ErrorKind::ReadOnly, "read-only");

    let path = db.url().replace("sqlite://", "").replace("?mode=rwc", ".txt");
    std::fs::write(&path, "This is a file of some other kind. ".repeat(10)).unwrap();
    assert_fails(ElectorFactory::connect(&format!("sqlite:{path}")).await, ErrorKind::InvalidInput, "not a database");
    let beneath = format!("sqlite:{path}/leader.db");
    assert_fails(ElectorFactory::connect(&beneath).await, ErrorKind::InvalidInput, "unable to open");
}
