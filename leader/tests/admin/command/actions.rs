//! Each listing and action.

use leader::ElectorFactory;
use leader::admin::Admin;
use leader::admin::internal::{SignIn, Source};
use leader::history::Query;
use leader::scheduler::{Job, Schedule, Scheduler, Task};
use leader::store::sql::Schema;
use serde_json::json;
use xtask::kit::{Database, eventually};

use super::{Leader, assert_says};
use crate::support::{SECOND, admin, declare, idle, kill_all, node, replica, until};

xtask::on_every_database!(
    jobs_are_listed_paused_run_backfilled_and_removed,
    dead_executions_are_shown_requeued_and_cancelled,
    leases_are_listed_and_revoked,
    users_get_their_passwords_from_standard_input,
    the_namespace_prefix_and_schema_pick_the_installation,
);
xtask::on_sqlite!(
    a_listing_searches_on_until_its_page_is_full,
    many_are_counted_before_they_are_changed,
    a_job_has_its_own_zone
);

async fn a_listing_searches_on_until_its_page_is_full(db: Database) {
    admin(&db).await;
    let start = leader::Timestamp::now().as_microsecond();
    db.execute(&format!("INSERT INTO leader_executions (namespace, scheduled_at, serial, name, key, state, started_at, finished_at) \
         WITH RECURSIVE numbers (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers WHERE i < 20000) \
         SELECT 'default', {start} + i, i, 'x', CASE WHEN i IN (0, 1, 10000) THEN 'rare' ELSE '' END, 'done', {start}, {start} FROM numbers")).await;
    let leader = Leader(db.url());
    let first = leader.json("executions --key rare --limit 2");
    assert_eq!(first["items"].as_array().unwrap().len(), 2);
    let rest = leader.json(&format!("executions --key rare --after {}", first["next"].as_str().unwrap()));
    assert_eq!((rest["items"].as_array().unwrap().len(), &rest["next"]), (1, &json!(null)));
}

async fn jobs_are_listed_paused_run_backfilled_and_removed(db: Database) {
    let (leader, scheduler) = (Leader(db.url()), node(&db, "a", [idle("x")]).await.start().await.unwrap());
    let yearly = Schedule::cron("0 0 1 1 *", "UTC").unwrap();
    for key in ["k1", "k2", "k3"] {
        scheduler.client().schedule(Task::new("x").key(key), &yearly).await.unwrap();
    }
    let next = leader.json("jobs --limit 2")["next"].as_str().unwrap().to_owned();
    assert_says(&leader.run("jobs --limit 2").err, &[&format!("--after {next}")]);
    assert_eq!(leader.column(&format!("jobs --after {next}"), "key"), ["k3"]);
    assert_says(&leader.succeeds("jobs --tz Asia/Tokyo"), &["-01-01 09:00:00+09:00"]);

    assert_says(&leader.succeeds("pause x --key k2 --actor ada"), &["ada", "paused=false", "paused=true"]);
    assert_eq!(leader.column("jobs --state paused", "key"), ["k2"]);
    assert_says(&leader.succeeds("status"), &["1 live"]);
    assert_eq!(leader.json("resume x --key k2")["actor"], whoami::username().unwrap());
    assert_says(&leader.fails("pause y"), &["no job named \"y\""]);

    let id = leader.json("run-now x --key k1")["after"]["execution"].clone();
    assert_eq!(leader.column("executions --name x --key k1", "id"), [id]);
    let backfill = leader.json("backfill x --key k3 --from 2020-01-01T01:00+01:00 --to 2022-01-01T00:00Z --force");
    assert_eq!(backfill["after"]["enqueued"], 3);

    scheduler.shutdown().await;
    eventually("it is orphaned", async || leader.column("jobs --state orphaned", "key").len() == 3).await;
    assert_says(&leader.succeeds("status"), &["\"x\" doesn't fire", "No live scheduler"]);
    assert_says(&leader.fails("remove-orphan x"), &["--confirm"]);
    assert_eq!(leader.json("remove-orphan x --confirm")["before"]["jobs"], 3);
    assert_eq!(leader.column("audit", "action"), ["remove_orphan", "backfill", "run_now", "resume", "pause"]);
    assert_eq!(leader.column("audit --by ada", "action"), ["pause"]);
}

async fn dead_executions_are_shown_requeued_and_cancelled(db: Database) {
    let job = Job::new("x", async || Err::<(), _>("first line\nsecond line"));
    let (leader, scheduler) = (Leader(db.url()), node(&db, "a", [job]).await.start().await.unwrap());
    let id = scheduler.client().enqueue(Task::new("x").payload(&[7])).await.unwrap();
    scheduler.client().enqueue(Task::new("x").key("other")).await.unwrap();
    until(&admin(&db).await, 2, "dead").await;
    scheduler.shutdown().await;

    assert_says(&leader.succeeds("status"), &["\"x\" has 2 dead"]);
    assert_says(&leader.succeeds("executions --state dead --node a"), &[&id.to_string(), r"first line\nsecond line"]);
    assert_says(&leader.succeeds(&format!("execution {id}")), &["[7]", "| first line\n  | second line"]);
    assert_eq!(leader.json(&format!("execution {id}"))["payload"], json!([7]));

    leader.succeeds(&format!("requeue {id}"));
    assert_eq!(leader.column("outbox", "id"), [id.to_string()]);
    leader.succeeds(&format!("cancel {id}"));
    let refusal: serde_json::Value = serde_json::from_str(&leader.fails(&format!("cancel {id} --json"))).unwrap();
    assert_eq!(refusal["kind"], "Refused");
    leader.succeeds("requeue-dead x");
    assert_eq!(leader.column("outbox", "key"), ["other"]);
}

async fn leases_are_listed_and_revoked(db: Database) {
    let (leader, a) = (Leader(db.url()), replica(&db, "a").await);
    let group = a.elector("g").key("k").lease(600 * SECOND).max_leaders(2);
    let _guards = (group.try_acquire().await.unwrap(), group.try_acquire().await.unwrap());
    a.history(Query::new()).await.unwrap();
    assert_eq!(leader.column("history --state running --node a", "name"), ["g", "g"]);
    assert_says(&leader.succeeds("history"), &["running"]);

    assert_says(&leader.fails("revoke g --key k --slot 1 --holder b"), &["has changed"]);
    leader.succeeds("revoke g --key k --slot 1 --holder a");
    assert_eq!(leader.column("leases --name g", "is_revoked"), [false, true]);
    assert_says(&leader.succeeds("leases"), &["held", "revoked"]);
    assert_says(&leader.fails("revoke g"), &["no live lease"]);
}

async fn users_get_their_passwords_from_standard_input(db: Database) {
    let (leader, admin) = (Leader(db.url()), admin(&db).await);
    let signs_in =
        async |password| matches!(admin.sign_in("ada", password, &Source::new()).await.unwrap(), SignIn::Accepted(_));
    assert_eq!(leader.run_with("users add ada --role viewer", "short\n").code, Some(1));
    let added = leader.run_with("users add ada --role viewer", " correct horse battery \r\nmore\n");
    assert!(added.code == Some(0) && !format!("{added:?}").contains("horse"), "{added:?}");
    assert!(signs_in(" correct horse battery ").await);

    assert_eq!(leader.run_with("users set-password ada", "another long password").code, Some(0));
    leader.succeeds("users set-role ada admin");
    leader.succeeds("users disable ada");
    leader.succeeds("users unlock ada");
    assert_says(&leader.succeeds("users"), &["ada   admin  disabled"]);
    leader.succeeds("users enable ada");
    assert!(signs_in("another long password").await);
    leader.succeeds("users remove ada");
    assert!(leader.column("users", "name").is_empty());
}

async fn the_namespace_prefix_and_schema_pick_the_installation(db: Database) {
    let (leader, place) = (Leader(db.url()), "--table-prefix ops_ --postgres-schema Infra");
    leader.succeeds(&format!("migrate {place}"));
    let schema = Schema::new().table_prefix("ops_").postgres_schema("Infra");
    let factory = ElectorFactory::builder().node_id("a").namespace("billing").schema(schema).migrate(false);
    let factory = factory.connect(&db.url()).await.unwrap();
    let _scheduler = Scheduler::builder(&factory).jobs([idle("x")]).start().await.unwrap();

    leader.succeeds(&format!("drain a --namespace billing {place}"));
    assert!(Admin::new(&factory).unwrap().nodes().await.unwrap()[0].is_drained);
    assert_says(&leader.succeeds(&format!("nodes --namespace billing {place}")), &["a     drained"]);
    assert_says(&leader.succeeds(&format!("status {place}")), &["check --namespace"]);
    assert_says(&leader.succeeds(&format!("doctor {place}")), &["ok       indexes", "ok       grants"]);
    assert_says(&leader.fails("nodes --namespace billing"), &["--table-prefix"]);
}

async fn many_are_counted_before_they_are_changed(db: Database) {
    let (leader, (_, client)) = (Leader(db.url()), declare(&db, [idle("x")]).await);
    let ids = client.enqueue_all(["a1", "a2", "b"].map(|key| Task::new("x").key(key))).await.unwrap();
    kill_all(&db).await;
    assert_says(&leader.fails("requeue --name x --search A"), &["would requeue 2 dead executions", "--confirm"]);
    assert_says(&leader.succeeds("requeue --name x --search A --since 1h --confirm"), &["2 requeued"]);
    assert_says(&leader.succeeds("pause x --all"), &["all its jobs, tasks and retries"]);
    assert_says(&leader.succeeds("status"), &["2 held", "`leader resume --all`"]);
    assert_says(&leader.succeeds("resume x --all"), &["resumed"]);

    assert_says(&leader.fails(&format!("cancel {} --state retry", ids[0])), &["has changed"]);
    assert_says(&leader.fails("cancel --confirm"), &["a filter"]);
    for line in ["pause x --all --key k", "executions --since soon", &format!("cancel {} --key k", ids[0])] {
        assert_eq!(leader.run(line).code, Some(2), "{line}");
    }
    assert_says(&leader.succeeds("cancel --state pending --confirm"), &["2 cancelled"]);
    assert_says(&leader.succeeds("dismiss --error b --confirm"), &["1 dismissed"]);
    assert_says(&leader.run("executions --key A1").err, &["match the filter", "--search"]);

    leader.succeeds("run-now x --request-id 7");
    assert_says(&leader.succeeds("run-now x --request-id 7"), &["An earlier request"]);
    assert_eq!(leader.column("audit --action run-now --target X --since 1h", "action"), ["run_now"]);
}

async fn a_job_has_its_own_zone(db: Database) {
    let (leader, (_, client)) = (Leader(db.url()), declare(&db, [idle("x")]).await);
    client.schedule(Task::new("x").payload(&[7]), &Schedule::cron("0 2 * * *", "Asia/Tokyo").unwrap()).await.unwrap();
    assert_says(&leader.succeeds("jobs"), &["17:00:00+00:00", "02:00:00+09:00"]);
    assert_says(&leader.succeeds("job x"), &["[7]", "02:00:00+09:00"]);
    let backfill = leader.json("backfill x --from 2020-01-02 --to 2020-01-02 --force --dry-run");
    assert_eq!([&backfill["after"]["first"], &backfill["after"]["last"]], ["2020-01-01T17:00:00Z"; 2]);
}
