//! What requests do about locks and commits, whoever sends them.

use std::time::Duration;

use futures_util::future::join_all;
use xtask::kit::{self, eventually};

use super::database::Database;
use super::driver::connector;
use super::request::{Purpose, Request};
use super::row::last_rows;
use crate::error::ErrorKind;
use crate::runtime::{Runtime, unless};
use crate::store::sql::template::{Syntax, sql};

xtask::on_every_database!(
    each_statement_has_its_output_with_those_after_the_commit_last,
    a_request_that_fails_is_undone_and_its_connection_serves_the_next,
    work_gives_up_on_a_lock_that_a_change_waits_out,
);
xtask::on_every_server!(a_change_that_waits_on_a_lock_holds_up_no_other);
xtask::on_postgres!(a_request_has_its_settings_whatever_the_defaults_and_a_migration_the_defaults);

const LOCK_FIRST: &str = "BEGIN; UPDATE counters SET n = 0 WHERE id = 1";
const COUNT_FIRST: &str = "UPDATE counters SET n = n + 1 WHERE id = 1";
const COUNT_SECOND: &str = "UPDATE counters SET n = n + 1 WHERE id = 2";

/// With two counters, and a statement timeout that outlasts any test.
async fn open(db: &kit::Database) -> Database {
    db.execute("CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters VALUES (1, 0), (2, 0)").await;
    let connector = connector(&db.url(), true).unwrap();
    let syntax = Syntax::new(connector.dialect(), "leader_", None);
    Database::new(connector, Runtime::dedicated().unwrap(), syntax, 6, Duration::from_secs(600))
}

fn write(database: &Database, purpose: Purpose, statements: &[&'static str]) -> Request {
    Request::write("test", purpose, statements.iter().map(|statement| sql!(database.syntax, statement)).collect())
}

async fn each_statement_has_its_output_with_those_after_the_commit_last(db: kit::Database) {
    let database = open(&db).await;
    let read = sql!(database.syntax, "SELECT n FROM counters WHERE id = 1");
    let request = write(&database, Purpose::Work, &[COUNT_FIRST]).after_commit(vec![read]);
    let [written, read] = database.send(request).await.unwrap().try_into().unwrap();
    assert_eq!(written.affected, 1);
    assert_eq!(read.rows[0].get::<u32>("n").unwrap(), 1);
    assert!(read.rows[0].get::<u32>("other").unwrap_err().to_string().contains("`other`"));
}

async fn a_request_that_fails_is_undone_and_its_connection_serves_the_next(db: kit::Database) {
    let database = open(&db).await;
    let failing = write(&database, Purpose::Change, &[COUNT_FIRST, "INSERT INTO counters VALUES (1, 0)"]);
    database.send(failing).await.unwrap_err();
    database.send(write(&database, Purpose::Change, &[COUNT_SECOND])).await.unwrap();
    assert_eq!(db.ints("SELECT n FROM counters ORDER BY id").await, [0, 1]);
}

async fn work_gives_up_on_a_lock_that_a_change_waits_out(db: kit::Database) {
    let database = open(&db).await;
    let mut session = db.session().await;
    session.execute(LOCK_FIRST).await;
    let work = async {
        for _ in 0..2 {
            let error = database.send(write(&database, Purpose::Work, &[COUNT_FIRST])).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unavailable);
        }
        session.execute("COMMIT").await;
    };
    tokio::join!(database.send(write(&database, Purpose::Change, &[COUNT_FIRST])), work).0.unwrap();
    assert_eq!(db.ints("SELECT n FROM counters ORDER BY id").await, [1, 0]);
}

async fn a_change_that_waits_on_a_lock_holds_up_no_other(db: kit::Database) {
    let database = open(&db).await;
    let mut session = db.session().await;
    session.execute(LOCK_FIRST).await;
    let blocked = join_all([(); 3].map(|()| database.send(write(&database, Purpose::Change, &[COUNT_FIRST]))));
    let other = async {
        eventually("a change is under way", async || database.load().busy == 1).await;
        database.send(write(&database, Purpose::Change, &[COUNT_SECOND])).await.unwrap();
        assert!(database.load().busy <= 1, "changes have one connection");
    };
    assert!(unless(blocked, other).await.is_some());
}

async fn a_request_has_its_settings_whatever_the_defaults_and_a_migration_the_defaults(db: kit::Database) {
    const SETTINGS: &str = "SELECT concat_ws(', ', current_setting('transaction_isolation'), \
        current_setting('statement_timeout'), current_setting('lock_timeout'), current_setting('enable_seqscan'), \
        current_setting('synchronous_commit')) AS settings";
    let database = open(&db).await;
    for setting in
        ["default_transaction_isolation = 'serializable'", "statement_timeout = '1h'", "synchronous_commit = off"]
    {
        db.execute(&format!("ALTER DATABASE {} SET {setting}", db.name())).await;
    }
    let read = |outputs| last_rows(outputs).next().unwrap().get::<String>("settings").unwrap();
    for (purpose, lock) in [(Purpose::Change, "250ms"), (Purpose::Bid, "1s")] {
        let outputs = database.send(write(&database, purpose, &[SETTINGS])).await.unwrap();
        assert_eq!(read(outputs), format!("read committed, 10min, {lock}, off, on"));
    }
    let reply = database.own_session(Purpose::Change).await.unwrap().run(SETTINGS.to_owned().into()).await;
    assert_eq!(read(reply.into_result().unwrap()), "serializable, 1h, 0, on, off");
}
