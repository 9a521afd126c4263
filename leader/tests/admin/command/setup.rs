//! `migrate`, `schema` and `doctor`, and that nothing else creates anything.

use std::path::Path;

use leader::store::sql::Schema;
use serde_json::Value;
use sha2::{Digest, Sha256};
use xtask::Backend;
use xtask::kit::{Database, command_with_skewed_clock};

use super::{Leader, PROGRAM, assert_says};

xtask::on_every_database!(
    only_migrate_creates_anything,
    the_printed_script_installs_the_schema_and_matches_its_checksum,
    an_old_schema_gets_only_what_is_pending,
    the_doctor_finds_a_missing_index_and_a_missing_table,
);
xtask::on_every_server!(the_doctor_names_the_grants_that_a_role_lacks);
xtask::on_postgres!(the_doctor_finds_risky_settings_and_a_wrong_clock);
xtask::on_sqlite!(the_doctor_finds_a_file_that_is_read_only_or_not_in_wal_mode);

/// The checks that came out as `verdict`.
fn checks(leader: &Leader, verdict: &str) -> Vec<Value> {
    let ran = leader.run("doctor --json");
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let having = |verdict: &str| -> Vec<_> {
        report["checks"].as_array().unwrap().iter().filter(|check| check["verdict"] == verdict).cloned().collect()
    };
    assert_eq!(ran.code, Some((!having("failed").is_empty()).into()), "{ran:#?}");
    having(verdict)
}

fn names(checks: &[Value]) -> Vec<&str> {
    checks.iter().map(|check| check["name"].as_str().unwrap()).collect()
}

async fn follow(db: &Database, check: &Value) {
    for statement in check["statements"].as_array().unwrap() {
        db.execute(statement.as_str().unwrap()).await;
    }
}

async fn only_migrate_creates_anything(db: Database) {
    let leader = Leader(db.url());
    for line in ["status", "jobs", "shards", "users", "pause x", "shards expand 64 --confirm"] {
        assert_says(&leader.fails(line), &["leader migrate"]);
    }
    assert_eq!(leader.json("schema")["from_version"], 0);
    assert_says(checks(&leader, "failed")[0]["remedy"].as_str().unwrap(), &["leader migrate"]);
    if let Some(file) = db.url().strip_prefix("sqlite://") {
        assert_eq!(Path::new(file).parent().unwrap().read_dir().unwrap().count(), 0);
    } else {
        assert!(db.session().await.try_execute("SELECT 1 FROM leader_versions").await.is_err());
        assert!(names(&checks(&leader, "passed")).starts_with(&["connection", "clock"]));
    }

    assert_says(&leader.succeeds("migrate"), &["now at version"]);
    assert_says(&leader.succeeds("migrate"), &["already at version"]);
    assert!(names(&checks(&leader, "passed")).starts_with(&["connection", "schema", "indexes", "grants", "clock"]));
}

async fn the_printed_script_installs_the_schema_and_matches_its_checksum(db: Database) {
    let (leader, dialect) = (Leader(db.url()), db.url().split(':').next().unwrap().to_owned());
    let text = Leader(String::new()).succeeds(&format!("schema --dialect {dialect}"));
    assert_eq!(text, leader.succeeds("schema"));
    let (header, script) = text.split_once("\n\n").unwrap();
    assert_says(header, &[&hex::encode(Sha256::digest(script))]);
    assert_eq!(header.contains("GRANT"), db.backend() != Backend::Sqlite);

    db.execute(&text).await;
    assert!(checks(&leader, "failed").is_empty());
    assert_says(&leader.succeeds("schema"), &["Nothing is pending"]);
}

async fn an_old_schema_gets_only_what_is_pending(db: Database) {
    let (leader, dialect) = (Leader(db.url()), db.url().split(':').next().unwrap().to_owned());
    let script = |line: &str| leader.json(line)["script"].as_str().unwrap().to_owned();
    let (all, later) = (script("schema"), script(&format!("schema --dialect {dialect} --from 1")));
    db.execute(all.strip_suffix(&later).unwrap().trim()).await;

    assert_eq!(script("schema"), later);
    assert_eq!(names(&checks(&leader, "failed")), ["schema"]);
    leader.fails("status");
    assert_eq!(leader.json("migrate")["from_version"], 1);

    let next = Schema::VERSION + 1;
    db.execute(&format!("INSERT INTO leader_versions VALUES ({next}, {next}, 0, 0)")).await;
    assert_says(&leader.fails("migrate"), &["too new"]);
    assert_eq!(names(&checks(&leader, "failed")), ["schema"]);
}

async fn the_doctor_finds_a_missing_index_and_a_missing_table(db: Database) {
    let leader = Leader(db.url());
    leader.succeeds("migrate");
    let index =
        if db.backend() == Backend::MySql { "executions_due ON leader_executions" } else { "leader_executions_due" };
    db.execute(&format!("DROP INDEX {index}")).await;
    let failed = checks(&leader, "failed");
    assert_eq!(names(&failed), ["indexes"]);
    follow(&db, &failed[0]).await;
    assert!(checks(&leader, "failed").is_empty());

    db.execute("DROP TABLE leader_drains").await;
    assert_eq!(checks(&leader, "failed")[0]["finding"], "missing: leader_drains");
}

async fn the_doctor_names_the_grants_that_a_role_lacks(db: Database) {
    Leader(db.url()).succeeds("migrate");
    if db.backend() == Backend::Postgres {
        db.execute("REVOKE EXECUTE ON FUNCTION leader_acquire FROM PUBLIC").await;
    }
    let user = db.create_user("password").await;
    let leader = Leader(user.url.clone());
    assert_says(&leader.fails("status"), &["leader doctor"]);
    let failed = checks(&leader, "failed");
    assert_eq!(names(&failed), ["schema", "grants"]);

    follow(&db, &failed[1]).await;
    assert!(checks(&leader, "failed").is_empty());
    let factory = leader::ElectorFactory::connect(&user.url).await.unwrap();
    let _guard = factory.elector("x").try_acquire().await.unwrap().unwrap();
    leader.succeeds("revoke x");

    for privilege in ["INSERT", "UPDATE", "DELETE"] {
        db.execute(&format!("REVOKE {privilege} ON leader_jobs FROM {}", user.name)).await;
        let failed = checks(&leader, "failed");
        assert!(failed[0]["finding"].as_str().unwrap().ends_with("can't use leader_jobs"), "{failed:?}");
        follow(&db, &failed[0]).await;
    }
}

async fn the_doctor_finds_risky_settings_and_a_wrong_clock(db: Database) {
    let leader = Leader(db.url());
    leader.succeeds("migrate");
    db.execute(&format!("ALTER DATABASE {} SET synchronous_commit = off", db.name())).await;
    assert_says(&leader.succeeds("doctor"), &["WARNING  durability  synchronous_commit is off"]);
    if let Some(mut skewed) = command_with_skewed_clock(PROGRAM, 3_600) {
        let output = skewed.arg("doctor").env("LEADER_URL", db.url()).output().unwrap();
        assert_says(&String::from_utf8(output.stdout).unwrap(), &["WARNING  clock", "ms behind this machine"]);
    }
    db.execute(&format!("ALTER DATABASE {} SET default_transaction_read_only = on", db.name())).await;
    assert_eq!(names(&checks(&leader, "failed")), ["primary"]);
}

async fn the_doctor_finds_a_file_that_is_read_only_or_not_in_wal_mode(db: Database) {
    let leader = Leader(db.url());
    db.execute("CREATE TABLE app (id INTEGER)").await;
    leader.succeeds("migrate");
    assert_says(&leader.succeeds("doctor"), &["WARNING  durability", "journal_mode = WAL"]);
    assert_eq!(names(&checks(&Leader(db.url().replace("=rwc", "=ro")), "failed")), ["primary"]);
}
