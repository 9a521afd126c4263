//! The ways in which the table is kept, and those that are refused.

use leader::store::sql::ShedLock;
use leader::{ElectorFactory, ErrorKind, Timestamp};
use xtask::Backend;
use xtask::kit::Database;

use super::jvm::{Jvm, LEEWAY, Way, connect, utc};
use crate::support::{HOUR, SHORT, assert_refused};

xtask::on_every_database!(
    each_side_keeps_the_other_out_however_times_are_kept,
    a_zone_that_is_wrongly_set_behind_is_refused,
    a_zone_that_is_wrongly_set_ahead_is_refused_at_the_next_lock,
    a_table_and_columns_of_other_names_are_set_in_the_configuration,
    what_can_not_work_is_refused_on_connecting,
);
xtask::on_every_server!(each_missing_grant_is_named_on_connecting);
xtask::on_postgres!(columns_with_a_zone_need_that_of_the_sessions);
xtask::on_mysql!(names_compare_as_they_do_for_the_jvm);

async fn is_won(factory: &ElectorFactory) -> bool {
    factory.elector("x").run_infallible(|_| async {}).await.unwrap().is_some()
}

/// A JVM that writes the wall time of a zone.
async fn local(db: &Database, zone: i64) -> Jvm {
    let column = if db.backend() == Backend::Sqlite { "TEXT" } else { Way::usual(db).column };
    Jvm::start(db, Way { column, zone, session: 0 }).await
}

async fn each_side_keeps_the_other_out_however_times_are_kept(db: Database) {
    let columns: &[_] = match db.backend() {
        Backend::Postgres => &["timestamp", "timestamp(0)", "timestamptz"],
        Backend::MySql => &["TIMESTAMP(3)", "TIMESTAMP", "DATETIME(3)", "DATETIME"],
        Backend::Sqlite => &["TIMESTAMP", "TEXT"],
    };
    let url = db.url() + if db.backend() == Backend::MySql { "?timezone=-07:00" } else { "" };
    for &column in columns {
        for (zone, session) in [(0, 2), (2, 2), (-5, 0)] {
            let way = Way { column, zone, session };
            let mut jvm = Jvm::start(&db, way).await;
            assert!(jvm.lock().await);
            let factory = ElectorFactory::builder().shedlock(way.options()).connect(&url).await.unwrap();
            assert!(!is_won(&factory).await, "{way:?}");
            jvm.unlock().await;

            let before = Timestamp::now();
            let guard = factory.elector("x").lease(HOUR).try_acquire().await.unwrap().unwrap();
            assert!(jvm.is_kept_out_at(before + HOUR + LEEWAY).await, "{way:?}");
            assert!(!jvm.is_kept_out_at(Timestamp::now() + HOUR + LEEWAY + SHORT).await, "{way:?}");
            // As a JVM does that has overrun its lock.
            jvm.unlock().await;
            assert!(!jvm.lock().await, "{way:?}");
            guard.release().await.unwrap();
            assert!(jvm.lock().await, "{way:?}");
            factory.shutdown().await;
        }
    }
}

async fn a_zone_that_is_wrongly_set_behind_is_refused(db: Database) {
    let mut jvm = local(&db, 2).await;
    let factory = connect(&db, utc().name("x")).await.unwrap();
    assert!(jvm.lock().await);
    assert_refused(factory.elector("x").try_acquire().await, "120 minutes ahead");
    assert_refused(connect(&db, utc().name("x")).await, "set `zone`");
    connect(&db, ShedLock::new().name("x").zone("Africa/Johannesburg").session_zone("UTC")).await.unwrap();
}

async fn a_zone_that_is_wrongly_set_ahead_is_refused_at_the_next_lock(db: Database) {
    let mut jvm = local(&db, -5).await;
    assert!(jvm.lock_at("x", Timestamp::now() - HOUR / 3, HOUR).await);
    let factory = connect(&db, utc().name("x")).await.unwrap();
    jvm.unlock().await;
    assert!(jvm.lock().await);
    assert_refused(factory.elector("x").try_acquire().await, "300 minutes behind");
}

async fn a_table_and_columns_of_other_names_are_set_in_the_configuration(db: Database) {
    let table = match db.backend() {
        Backend::Postgres => {
            db.execute("CREATE SCHEMA jvm").await;
            r#"JVM."Locks""#.to_owned()
        }
        Backend::MySql => format!("{}.`Locks`", db.name()),
        Backend::Sqlite => "main.Locks".to_owned(),
    };
    let time = Way::usual(&db).column;
    db.execute(&format!("CREATE TABLE {table} (N VARCHAR(64) PRIMARY KEY, U {time}, A {time}, B VARCHAR(255))")).await;
    let theirs = r"Tâche's \ {table}";
    let shedlock = serde_json::json!({
        "names": ["y"], "names_as": { "x": theirs }, "table": table, "columns": ["N", "U", "A", "B"], "zone": "UTC",
    });
    let config = serde_json::from_value(serde_json::json!({ "shedlock": shedlock })).unwrap();
    let factory = ElectorFactory::builder().node_id("é".repeat(100)).config(config).connect(&db.url()).await.unwrap();
    let _guard = factory.elector("x").try_acquire().await.unwrap().unwrap();
    assert_eq!(db.texts(&format!("SELECT N FROM {table} WHERE B NOT LIKE 'leader:0:%'")).await, [theirs]);
    assert_eq!(db.ints(&format!("SELECT count(*) FROM {table}")).await, [2]);
}

async fn what_can_not_work_is_refused_on_connecting(db: Database) {
    let x = || utc().name("x");
    assert_refused(ElectorFactory::builder().shedlock(x()).in_memory(), "needs the SQL database");
    assert_refused(connect(&db, x()).await, r#"the table "shedlock", which must be in this database"#);
    Jvm::start(&db, Way::usual(&db)).await;
    for (options, cause) in [
        (utc(), "no names"),
        (ShedLock::new().name("x"), "set `zone`"),
        (x().name("n".repeat(65)), "1 to 64 characters"),
        (x().table("shedlock; DROP TABLE shedlock"), "not the name of a table"),
        (x().table(r#""a"b""#), "not the name of a table"),
        (x().columns("name", "lock_until", "locked_at", "owner"), "owner"),
        (x().zone("Mars/Olympus"), "Mars/Olympus"),
    ] {
        assert_refused(connect(&db, options).await, cause);
    }
    connect(&db, x().name("é".repeat(64))).await.unwrap();

    let time = Way::usual(&db).column;
    let create =
        "CREATE TABLE seconds (name VARCHAR(64) PRIMARY KEY, lock_until BIGINT, locked_at BIGINT, locked_by TEXT)";
    db.execute(&format!("{create}; INSERT INTO seconds VALUES ('x', 1893456000, 1893456000, 'jvm')")).await;
    assert_eq!(connect(&db, x().table("seconds")).await.unwrap_err().kind(), ErrorKind::Unsupported);
    db.execute(&format!(
        "CREATE TABLE keyless (name VARCHAR(64), lock_until {time}, locked_at {time}, locked_by TEXT)"
    ))
    .await;
    assert_refused(connect(&db, x().table("keyless")).await, "keyless");
}

async fn each_missing_grant_is_named_on_connecting(db: Database) {
    crate::support::connect(&db.url()).await;
    let user = db.create_user("secret").await;
    let tables = "SELECT CONCAT(table_name, '') FROM information_schema.tables WHERE table_schema = ";
    let schema = if db.backend() == Backend::Postgres { "public" } else { db.name() };
    for table in db.texts(&format!("{tables} '{schema}'")).await {
        db.execute(&format!("GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO {}", user.name)).await;
    }
    Jvm::start(&db, Way::usual(&db)).await.lock().await;
    let connect = async || ElectorFactory::builder().shedlock(utc().name("x")).connect(&user.url).await;
    for grant in ["SELECT", "INSERT", "UPDATE"] {
        db.execute(&format!("GRANT SELECT, INSERT, UPDATE ON shedlock TO {}", user.name)).await;
        connect().await.unwrap();
        db.execute(&format!("REVOKE {grant} ON shedlock FROM {}", user.name)).await;
        assert_refused(connect().await, "needs SELECT, INSERT and UPDATE");
    }
}

async fn names_compare_as_they_do_for_the_jvm(db: Database) {
    let mut jvm = Jvm::start(&db, Way::usual(&db)).await;
    db.execute("ALTER TABLE shedlock CONVERT TO CHARACTER SET latin1 COLLATE latin1_swedish_ci").await;
    assert!(jvm.lock_at("TÂCHE", Timestamp::now(), HOUR).await);
    assert!(!is_won(&connect(&db, utc().name_as("x", "tâche")).await.unwrap()).await);
}

async fn columns_with_a_zone_need_that_of_the_sessions(db: Database) {
    Jvm::start(&db, Way { column: "timestamptz", zone: 0, session: -5 }).await;
    assert_refused(connect(&db, utc().name("x")).await, "set `session_zone`");
}
