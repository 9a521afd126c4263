//! A database that was emptied, or restored in part or under other names, works or is mended.

use leader::admin::internal::Inspector;
use leader::scheduler::{Job, Scheduler, Task};
use leader::store::sql::Schema;
use leader::{ElectorFactory, ErrorKind};
use sqlx::{MySql, Pool, Postgres, Sqlite};
use xtask::Backend;
use xtask::kit::{Database, eventually};

use super::{assert_doctor_says, exercise, failures, refusal_of};
use crate::schema::{assert_each_version_was_applied_once, describe, dialect};
use crate::support::{LONG, assert_error, assert_fails, connect, runs, win};

xtask::on_every_database!(
    versions_that_are_not_on_record_are_recorded_again,
    a_copy_of_the_last_release_with_no_rows_is_upgraded,
    a_factory_that_is_running_outlives_the_loss_of_its_versions_and_shard_count,
    tables_that_were_renamed_get_their_functions_and_indexes,
    a_table_of_leases_that_excludes_nobody_is_refused,
    a_copy_of_the_last_release_that_lacks_an_index_is_upgraded,
);
xtask::on_postgres!(a_schema_that_was_renamed_leaves_its_successor_alone, a_restore_that_is_under_way_is_left_alone);

async fn versions_that_are_not_on_record_are_recorded_again(db: Database) {
    connect(&db).await;
    let whole = describe(&db).await;
    for lost in ["version = 1", "version > 2", "TRUE"] {
        db.execute(&format!("DELETE FROM leader_versions WHERE {lost}")).await;
        let validated = ElectorFactory::builder().migrate(false).connect(&db.url()).await;
        assert_fails(validated, ErrorKind::SchemaMissing, "leader migrate");
        assert_eq!(failures(Inspector::new(db.url())).await[0].name, "schema");

        assert!(runs(&connect(&db).await.elector("job")).await);
        assert_each_version_was_applied_once(&db).await;
        assert_eq!(describe(&db).await, whole);
    }
}

async fn install_the_last_release(db: &Database) {
    let script = |after| Schema::new().script_after(dialect(db), after).unwrap();
    db.execute(script(0).strip_suffix(&script(3)).unwrap().trim_end()).await;
}

async fn a_copy_of_the_last_release_that_lacks_an_index_is_upgraded(db: Database) {
    install_the_last_release(&db).await;
    let index =
        if db.backend() == Backend::MySql { "executions_dead ON leader_executions" } else { "leader_executions_dead" };
    db.execute(&format!("DROP INDEX {index}")).await;
    connect(&db).await;
    assert_eq!(failures(Inspector::new(db.url())).await, []);
}

/// A dump makes the tables, then fills them, and adds their keys last.
async fn a_restore_that_is_under_way_is_left_alone(db: Database) {
    connect(&db).await;
    db.execute("ALTER SCHEMA public RENAME TO dumped; CREATE SCHEMA public").await;
    let copies = "SELECT format('CREATE TABLE public.%1$I (LIKE dumped.%1$I INCLUDING DEFAULTS)', tablename) \
                  FROM pg_tables WHERE schemaname = 'dumped'";
    db.execute(&db.texts(copies).await.join("; ")).await;

    assert_error(&refusal_of(&db.url()).await, ErrorKind::SchemaMissing, "has no primary key");
    let written = "SELECT count(*) FROM leader_versions \
                   UNION ALL SELECT count(*) FROM pg_indexes WHERE schemaname = 'public' \
                   UNION ALL SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace";
    assert_eq!(db.ints(written).await, [0; 3]);
}

async fn a_copy_of_the_last_release_with_no_rows_is_upgraded(db: Database) {
    install_the_last_release(&db).await;
    db.execute("DELETE FROM leader_versions").await;
    exercise(&connect(&db).await).await;
    assert_each_version_was_applied_once(&db).await;
}

async fn a_factory_that_is_running_outlives_the_loss_of_its_versions_and_shard_count(db: Database) {
    let factory = connect(&db).await;
    let builder = Scheduler::builder(&factory).shards(3).shard_lease(std::time::Duration::from_secs(2));
    let scheduler = builder.jobs([Job::new("mail", async || {})]).start().await.unwrap();
    let guard = win(&factory.elector("job").lease(LONG)).await;
    macro_rules! enqueue_and_commit {
        ($driver:ty) => {{
            let mut tx = Pool::<$driver>::connect(&db.url()).await.unwrap().begin().await.unwrap();
            scheduler.client().within(&mut tx).enqueue(Task::new("mail")).await.unwrap();
            guard.lease().commit(tx).await.unwrap();
        }};
    }
    db.execute("DELETE FROM leader_versions; DELETE FROM leader_shard_counts").await;
    // Once with no versions, and once with new ones.
    for _ in 0..2 {
        match db.backend() {
            Backend::Postgres => enqueue_and_commit!(Postgres),
            Backend::MySql => enqueue_and_commit!(MySql),
            Backend::Sqlite => enqueue_and_commit!(Sqlite),
        }
        connect(&db).await;
    }
    eventually("the count is back", async || db.ints("SELECT shards FROM leader_shard_counts").await == [3]).await;
}

async fn tables_that_were_renamed_get_their_functions_and_indexes(db: Database) {
    connect(&db).await;
    let listing = match db.backend() {
        Backend::Postgres => "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'",
        Backend::MySql => "SHOW TABLES",
        Backend::Sqlite => "SELECT name FROM sqlite_schema WHERE type = 'table'",
    };
    let rename = |table: &String| format!("ALTER TABLE {table} RENAME TO {}", table.replace("leader_", "ops_"));
    db.execute(&db.texts(listing).await.iter().map(rename).collect::<Vec<_>>().join("; ")).await;
    if db.backend() == Backend::MySql {
        db.execute("DROP INDEX executions_ready ON ops_executions").await;
    }

    let schema = Schema::new().table_prefix("ops_");
    let doctor = async || failures(Inspector::new(db.url()).schema(schema.clone())).await;
    assert_ne!(doctor().await, []);
    exercise(&ElectorFactory::builder().schema(schema.clone()).connect(&db.url()).await.unwrap()).await;
    assert_eq!(doctor().await, []);
}

async fn a_table_of_leases_that_excludes_nobody_is_refused(db: Database) {
    connect(&db).await;
    let mut cases = vec![
        ("ALTER TABLE leader_leases RENAME TO hidden", "leader_leases"),
        ("CREATE TABLE leader_leases AS SELECT * FROM hidden", "leader_leases has no primary key"),
    ];
    if db.backend() == Backend::MySql {
        cases.push(("ALTER TABLE leader_leases ENGINE = MyISAM", "leader_leases is not an InnoDB table"));
    }
    for (change, words) in cases {
        db.execute(change).await;
        assert_error(&refusal_of(&db.url()).await, ErrorKind::SchemaMissing, words);
        assert_doctor_says(&db.url(), words).await;
    }
}

/// Its functions still name the tables of the schema that it was.
async fn a_schema_that_was_renamed_leaves_its_successor_alone(db: Database) {
    connect(&db).await;
    db.execute("ALTER SCHEMA public RENAME TO staging; CREATE SCHEMA public").await;
    let _guard = win(&connect(&db).await.elector("job").lease(LONG)).await;

    let staging = || ElectorFactory::builder().schema(Schema::new().postgres_schema("staging"));
    assert_fails(staging().migrate(false).connect(&db.url()).await, ErrorKind::SchemaMissing, "use other tables");
    assert!(runs(&staging().connect(&db.url()).await.unwrap().elector("job")).await);
}
