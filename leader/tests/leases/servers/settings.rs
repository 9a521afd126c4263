//! Whatever a server, database or account has set, we work, or say what is in the way.

use futures_util::future::join_all;
use leader::admin::internal::Inspector;
use leader::scheduler::{Execution, Job, Scheduler, State, Task};
use leader::{ElectorFactory, ErrorKind};
use sqlx::MySqlPool;
use xtask::kit::{Database, command_for, eventually};
use xtask::servers::Server;
use xtask::{Backend, programs};

use super::{assert_doctor_says, exercise, failures, refusal_of};
use crate::support::{LONG, assert_error, assert_fails, connect, grant, job, refusal, runs, url_on, url_with, win};

xtask::on_postgres!(
    everything_works_under_odd_settings,
    an_acquisition_waits_for_the_disk_whatever_the_default,
    a_transaction_of_ours_outlasts_the_default_timeouts,
    a_session_that_was_ended_for_being_idle_fails_no_call,
    a_session_is_left_as_it_is_if_it_may_be_a_poolers,
    a_standby_is_read_only_whatever_its_isolation_level,
    an_encoding_that_lacks_some_characters_is_refused,
    the_roles_of_a_public_api_get_nothing,
);
xtask::on_mysql!(everything_works_or_is_refused_by_name);

/// In MariaDB's `ORACLE` mode, the `BEGIN` that sqlx would send opens a block.
const BEGIN: &str = "START TRANSACTION";

async fn set(db: &Database, setting: &str) {
    db.execute(&format!("ALTER DATABASE {} SET {setting}", db.name())).await;
}

async fn everything_works_under_odd_settings(db: Database) {
    let mut session = db.session().await;
    for setting in [
        "array_nulls = off",
        "backslash_quote = off",
        "bytea_output = escape",
        "default_transaction_deferrable = on",
        "default_transaction_isolation = serializable",
        "enable_indexscan = off",
        "enable_nestloop = off",
        "exit_on_error = on",
        "extra_float_digits = -15",
        "jit = off",
        "lock_timeout = 1",
        "plan_cache_mode = force_custom_plan",
        "quote_all_identifiers = on",
        "row_security = off",
        "search_path = ''",
        "standard_conforming_strings = off",
        "synchronous_commit = off",
        "transform_null_equals = on",
        "work_mem = 64",
    ] {
        session.execute(&format!("ALTER DATABASE {} SET {setting}", db.name())).await;
    }
    let (first, second) = tokio::join!(connect(&db), connect(&db));
    second.shutdown().await;
    exercise(&first).await;
    assert_eq!(failures(Inspector::new(db.url())).await, []);
}

/// Each way to bid has its own statements: alone or in a batch, and directly or through a pooler.
async fn an_acquisition_waits_for_the_disk_whatever_the_default(_: Database) {
    if command_for(programs::PGBOUNCER).is_none() {
        return;
    }
    let server = Server::start(Backend::Postgres).unwrap();
    let db = Database::create_on(&server).await;
    connect(&db).await;
    db.execute(
        "CREATE TABLE levels (name text, level text); \
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
             INSERT INTO levels VALUES (NEW.name, concat_ws(', ', current_setting('synchronous_commit'), \
                 current_setting('transaction_isolation'), current_setting('statement_timeout'))); RETURN NEW; END $$; \
         CREATE TRIGGER note AFTER INSERT ON leader_leases FOR EACH ROW EXECUTE FUNCTION note()",
    )
    .await;
    set(&db, "default_transaction_isolation = serializable").await;
    for (default, level) in [("off", "on"), ("local", "local"), ("remote_apply", "remote_apply")] {
        set(&db, &format!("synchronous_commit = {default}")).await;
        let pooler = server.start_pooler().unwrap();
        for (way, url) in [db.url(), url_on(&pooler, &db)].into_iter().enumerate() {
            let elector = ElectorFactory::connect(&url).await.unwrap().elector(default).lease(LONG);
            join_all((0..20).map(async |key| win(&elector.clone().key(key * 2 + way)).await)).await;
        }
        let levels = db.texts(&format!("SELECT level FROM levels WHERE name = '{default}'")).await;
        assert_eq!(levels, vec![format!("{level}, read committed, 5s"); 40]);
    }
}

async fn a_transaction_of_ours_outlasts_the_default_timeouts(db: Database) {
    connect(&db).await;
    db.execute(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.6); RETURN NEW; END $$; \
         CREATE TRIGGER dawdle AFTER INSERT ON leader_leases FOR EACH ROW EXECUTE FUNCTION dawdle()",
    )
    .await;
    let mut session = db.session().await;
    let known = "SELECT name FROM pg_settings WHERE name IN ('statement_timeout', 'transaction_timeout')";
    for timeout in session.texts(known).await {
        session.execute(&format!("ALTER DATABASE {} SET {timeout} = '500ms'", db.name())).await;
    }
    assert!(runs(&job(&db.url(), LONG).await).await);
}

async fn a_session_that_was_ended_for_being_idle_fails_no_call(db: Database) {
    let mut session = db.session().await;
    // PostgreSQL 13 lacks the setting.
    if session.ints("SELECT count(*) FROM pg_settings WHERE name = 'idle_session_timeout'").await == [0] {
        return;
    }
    let _guard = win(&job(&db.url(), LONG).await).await;
    set(&db, "idle_session_timeout = '300ms'").await;
    let factory = ElectorFactory::connect(&url_with(&db, "application_name=idler")).await.unwrap();
    let sessions =
        "SELECT 1::int8 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'idler'";
    eventually("its sessions are ended", async || session.ints(sessions).await.is_empty()).await;
    factory.ping().await.unwrap();

    let waiter = factory.elector("job").wait(LONG);
    let listening = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() \
                     AND query LIKE 'LISTEN%' AND state_change < clock_timestamp() - interval '600ms'";
    tokio::select! {
        outcome = waiter.try_acquire() => panic!("{outcome:?}"),
        () = eventually("the listener stays", async || session.ints(listening).await == [1]) => {}
    }
}

async fn a_session_is_left_as_it_is_if_it_may_be_a_poolers(db: Database) {
    connect(&db).await;
    db.execute(
        "CREATE TABLE kept (key text, has_settings int8); GRANT INSERT ON kept TO PUBLIC; \
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
             INSERT INTO kept VALUES (NEW.key, (current_query() LIKE '%set_config(''jit''%')::int); RETURN NEW; END $$; \
         CREATE TRIGGER note AFTER INSERT ON leader_leases FOR EACH ROW EXECUTE FUNCTION note(); \
         REVOKE SELECT ON pg_settings FROM PUBLIC",
    )
    .await;
    let user = db.create_user("password").await;
    grant(&db, &user).await;
    let urls = [db.url(), url_with(&db, "pgbouncer=false"), url_with(&db, "pgbouncer=yes"), user.url];
    for (key, url) in urls.iter().enumerate() {
        assert!(runs(&job(url, LONG).await.key(key)).await);
    }
    assert_eq!(db.ints("SELECT has_settings FROM kept ORDER BY key").await, [0, 0, 1, 1]);
}

async fn a_standby_is_read_only_whatever_its_isolation_level(_: Database) {
    let primary = Server::start(Backend::Postgres).unwrap();
    let db = Database::create_on(&primary).await;
    connect(&db).await;
    set(&db, "default_transaction_isolation = serializable").await;
    let standby = primary.start_standby().unwrap();
    assert_error(&refusal(&job(&url_on(&standby, &db), LONG).await).await, ErrorKind::ReadOnly, "primary");
}

async fn an_encoding_that_lacks_some_characters_is_refused(db: Database) {
    let name = format!("{}_other", db.name());
    let url = db.url().replace(db.name(), &name);
    for encoding in ["LATIN1", "SQL_ASCII"] {
        db.execute(&format!("CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")).await;
        if encoding == "LATIN1" {
            assert_error(&refusal_of(&url).await, ErrorKind::Unsupported, "server_encoding");
            assert_doctor_says(&url, "server_encoding").await;
        } else {
            exercise(&ElectorFactory::connect(&url).await.unwrap()).await;
        }
        db.execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await;
    }
}

/// On a server of its own, since all databases share their roles.
async fn the_roles_of_a_public_api_get_nothing(_: Database) {
    let server = Server::start(Backend::Postgres).unwrap();
    let db = Database::create_on(&server).await;
    db.execute(
        "CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE app; \
         ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated, app; \
         ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO anon, authenticated, app",
    )
    .await;
    connect(&db).await;
    let granted = "SELECT count(*) FROM (SELECT relacl FROM pg_class UNION ALL SELECT proacl FROM pg_proc) o (acl) \
                   WHERE acl::text ~ 'anon|authenticated'";
    assert_eq!(db.ints(granted).await, [0]);
    let checks = Inspector::new(db.url()).doctor().await;
    assert!(checks.iter().any(|check| check.name == "access" && check.finding.ends_with(": app, superusers")));

    db.execute("GRANT SELECT ON leader_sessions TO anon").await;
    let [check] = failures(Inspector::new(db.url())).await.try_into().unwrap();
    db.execute(&check.statements.concat()).await;
    assert_eq!(db.ints(granted).await, [0]);
    db.execute("GRANT INSERT ON leader_users TO PUBLIC").await;
    assert_doctor_says(&db.url(), "every role can write").await;

    let user = db.create_user("password").await;
    grant(&db, &user).await;
    // As default privileges leave a restored dump. A role that can't revoke starts all the same.
    for objects in ["TABLES", "FUNCTIONS"] {
        db.execute(&format!("GRANT ALL ON ALL {objects} IN SCHEMA public TO anon, authenticated")).await;
        ElectorFactory::connect(&user.url).await.unwrap();
        ElectorFactory::builder().migrate(false).connect(&db.url()).await.unwrap();
        assert_ne!(db.ints(granted).await, [0]);
        connect(&db).await;
        assert_eq!(db.ints(granted).await, [0]);
    }

    for change in [
        "ALTER TABLE leader_leases ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY theirs ON leader_leases TO app USING (TRUE)",
    ] {
        db.execute(change).await;
        assert_error(&refusal_of(&user.url).await, ErrorKind::SchemaMissing, "leader_leases has row-level security");
        assert_doctor_says(&user.url, "row-level security").await;
    }
    db.execute(&format!("GRANT app TO {}", user.name)).await;
    ElectorFactory::connect(&user.url).await.unwrap();
}

/// The steps share a server of their own, since its settings are global.
async fn everything_works_or_is_refused_by_name(_: Database) {
    let mut server = Server::start(Backend::MySql).unwrap();
    let db = Database::create_on(&server).await;
    let is_mariadb = db.texts("SELECT VERSION()").await[0].contains("MariaDB");
    exercise(&connect(&db).await).await;
    assert_eq!(failures(Inspector::new(db.url())).await, []);
    accounts(&db, is_mariadb).await;
    prepared_statements(&db).await;
    odd_globals(&server, is_mariadb).await;

    for (arguments, setting) in [
        (&["--max-allowed-packet=1M"][..], "max_allowed_packet"),
        (&["--log-bin=log", "--server-id=1", "--binlog-format=STATEMENT"], "binlog_format"),
    ] {
        server.restart_with(arguments).unwrap();
        assert_error(&refusal_of(&db.url()).await, ErrorKind::Unsupported, setting);
        assert_doctor_says(&db.url(), setting).await;
    }
    server.restart_with(["--innodb-read-only=1"]).unwrap();
    assert_error(&refusal(&job(&db.url(), LONG).await).await, ErrorKind::ReadOnly, "connect to the primary");
    assert_doctor_says(&db.url(), "innodb_read_only").await;
}

async fn accounts(db: &Database, is_mariadb: bool) {
    let mut cases = vec![
        ("ACCOUNT LOCK", ErrorKind::LoginRefused, "locked"),
        ("PASSWORD EXPIRE", ErrorKind::LoginRefused, "password"),
        ("WITH MAX_QUERIES_PER_HOUR 1", ErrorKind::Unavailable, "1226"),
    ];
    if is_mariadb {
        db.execute("INSTALL SONAME 'auth_ed25519'").await;
        cases.push(("IDENTIFIED VIA ed25519 USING PASSWORD('password')", ErrorKind::Unsupported, "ed25519"));
    }
    for (clause, kind, words) in cases {
        let user = db.create_user("password").await;
        grant(db, &user).await;
        db.execute(&format!("ALTER USER {} {clause}", user.name)).await;
        assert_fails(ElectorFactory::connect(&user.url).await, kind, words);
    }
}

/// They outlast changes to their tables, and we do without them if the server has no room.
async fn prepared_statements(db: &Database) {
    let elector = job(&db.url(), LONG).await;
    for change in ["DO 0", "FLUSH TABLES", "ALTER TABLE leader_leases ADD COLUMN later INT FIRST"] {
        db.execute(change).await;
        assert!(runs(&elector).await && runs(&elector).await, "{change}");
    }
    db.execute("SET GLOBAL max_prepared_stmt_count = 0").await;
    let elector = job(&db.url(), LONG).await;
    assert!(runs(&elector).await && runs(&elector).await);
    db.execute("SET GLOBAL max_prepared_stmt_count = DEFAULT").await;
}

async fn odd_globals(server: &Server, is_mariadb: bool) {
    let db = Database::create_on(server).await;
    let mut session = db.session().await;
    session.execute("CREATE TABLE ledger (n INT PRIMARY KEY)").await;
    let mode = if is_mariadb { "ORACLE,EMPTY_STRING_IS_NULL,SIMULTANEOUS_ASSIGNMENT" } else { "ANSI" };
    for setting in [
        &format!("sql_mode = '{mode},NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE,PAD_CHAR_TO_FULL_LENGTH'"),
        "autocommit = 0",
        "default_storage_engine = MyISAM",
        "foreign_key_checks = 0",
        "group_concat_max_len = 4",
        "max_sort_length = 64",
        "sort_buffer_size = 32768",
        "sql_auto_is_null = 1",
        "sql_buffer_result = 1",
        "sql_safe_updates = 1",
        "sql_select_limit = 10",
        "unique_checks = 0",
    ] {
        session.execute(&format!("SET GLOBAL {setting}")).await;
    }
    // The application's sessions keep all of those, but could hardly do with these.
    let pool = sqlx::mysql::MySqlPoolOptions::new().max_connections(1).connect(&db.url()).await.unwrap();
    session.execute("SET GLOBAL completion_type = 'RELEASE', GLOBAL max_join_size = 1").await;
    let factory = connect(&db).await;
    exercise(&factory).await;
    assert_eq!(failures(Inspector::new(db.url())).await, []);

    let book = async |State(pool): State<MySqlPool>, execution: Execution| {
        let mut tx = pool.begin_with(BEGIN).await?;
        sqlx::raw_sql("INSERT INTO ledger VALUES (1)").execute(&mut *tx).await?;
        anyhow::Ok(execution.complete(tx).await?)
    };
    let scheduler =
        Scheduler::builder(&factory).state(pool.clone()).jobs([Job::new("book", book)]).start().await.unwrap();
    let mut tx = pool.begin_with(BEGIN).await.unwrap();
    scheduler.client().within(&mut tx).enqueue(Task::new("book")).await.unwrap();
    tx.commit().await.unwrap();
    eventually("it is booked", async || session.ints("SELECT count(*) FROM ledger").await == [1]).await;
    scheduler.shutdown().await;
    factory.shutdown().await;
}
