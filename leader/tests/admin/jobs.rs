//! Listing, pausing, running and removing jobs, and the audit log.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use leader::admin::{Action, Admin, Filter};
use leader::scheduler::{Job, Payload, Schedule, Task};
use leader::{ElectorFactory, ErrorKind};
use serde_json::json;
use xtask::kit::{Database, eventually};

use crate::support::{SECOND, admin, apply, idle, in_state, node, refusal, until};

xtask::on_every_database!(
    pages_cover_every_job_once_and_filters_narrow_them,
    a_pause_outlasts_a_deploy_and_is_audited,
    a_change_that_cannot_be_audited_is_not_made,
    running_now_uses_the_payload_of_the_job,
    only_an_orphan_can_be_removed,
    the_handler_of_a_drained_node_is_not_removed_as_an_orphan,
    each_node_id_is_listed_once_and_its_drain_outlasts_it,
);
xtask::on_every_server!(a_change_that_gave_up_waiting_holds_up_no_other);

const HOUR: std::time::Duration = SECOND.saturating_mul(3_600);

fn pause(name: &str, key: &str) -> Action {
    Action::pause(name, key)
}

async fn cursor(admin: &Admin, name: &str) -> leader::Timestamp {
    admin.jobs(&Filter::new().name(name)).await.unwrap().items[0].next_at.unwrap()
}

async fn pages_cover_every_job_once_and_filters_narrow_them(db: Database) {
    let (admin, scheduler) = (admin(&db).await, node(&db, "a", [idle("x"), idle("y")]).await.start().await.unwrap());
    let keys = ["", "'; --", "B", "a", "a\0", "é"];
    for (name, key) in ["x", "y"].into_iter().flat_map(|name| keys.map(|key| (name, key))) {
        scheduler.client().schedule(Task::new(name).key(key), &Schedule::every(HOUR * 24).unwrap()).await.unwrap();
    }
    let (mut seen, mut filter) = (Vec::new(), Filter::new().limit(5));
    loop {
        let page = admin.jobs(&filter).await.unwrap();
        seen.extend(page.items.into_iter().map(|job| job.key));
        let Some(next) = page.next else { break };
        filter = filter.after(next);
    }
    assert_eq!(seen, [keys, keys].concat());

    apply(&admin, pause("y", "a\0")).await;
    let count = async |filter| admin.jobs(&filter).await.unwrap().items.len();
    assert_eq!((count(Filter::new().state(" Paused")).await, count(Filter::new().name("x")).await), (1, 6));
    assert_eq!(count(Filter::new().key("a")).await, 2);
    for bad in
        [Filter::new().after("zz"), Filter::new().after("5b315d"), Filter::new().limit(0), Filter::new().state("x")]
    {
        assert_eq!(admin.jobs(&bad).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

async fn a_pause_outlasts_a_deploy_and_is_audited(db: Database) {
    let jobs = || [idle("paused").every(SECOND / 5), idle("clock").every(SECOND / 5)];
    let (admin, first) = (admin(&db).await, node(&db, "a", jobs()).await.start().await.unwrap());
    let record = apply(&admin, pause("paused", "")).await;
    assert_eq!((&record.before, &record.after), (&json!({ "paused": false }), &json!({ "paused": true })));
    assert_eq!(admin.audit(&Filter::new().name("tester")).await.unwrap().items, [record]);
    let stopped_at = cursor(&admin, "paused").await;

    first.shutdown().await;
    let _second = node(&db, "b", jobs()).await.start().await.unwrap();
    let later = cursor(&admin, "clock").await + SECOND;
    eventually("the other job goes on", async || cursor(&admin, "clock").await > later).await;
    assert_eq!(cursor(&admin, "paused").await, stopped_at);

    apply(&admin, Action::resume("paused", "")).await;
    eventually("it fires again", async || cursor(&admin, "paused").await > stopped_at).await;
    assert_eq!(refusal(&admin, pause("paused", "no such key")).await, ErrorKind::NotFound);
    let log = admin.audit(&Filter::new()).await.unwrap().items;
    assert_eq!(log.iter().map(|record| &*record.action).collect::<Vec<_>>(), ["resume", "pause"]);
}

async fn a_change_that_cannot_be_audited_is_not_made(db: Database) {
    let (admin, _scheduler) = (admin(&db).await, node(&db, "a", [idle("x").every(HOUR)]).await.start().await.unwrap());
    db.execute("DROP TABLE leader_audit").await;
    assert_eq!(refusal(&admin, pause("x", "")).await, ErrorKind::SchemaMissing);
    assert!(!admin.jobs(&Filter::new()).await.unwrap().items[0].is_paused);
}

async fn running_now_uses_the_payload_of_the_job(db: Database) {
    let total = Arc::new(AtomicU32::new(0));
    let sum = Arc::clone(&total);
    let add = Job::blocking("add", move |Payload(amount): Payload<u32>| _ = sum.fetch_add(amount, Ordering::SeqCst));
    let (admin, scheduler) = (admin(&db).await, node(&db, "a", [add]).await.start().await.unwrap());
    let never = Schedule::at("2999-01-01T00:00Z".parse().unwrap());
    scheduler.client().schedule(Task::new("add").key("k").payload(&7), &never).await.unwrap();

    let record = apply(&admin, Action::run_now("add", "k")).await;
    let id = until(&admin, 1, "done").await[0].id;
    assert_eq!((record.after, total.load(Ordering::SeqCst)), (json!({ "execution": id.to_string() }), 7));
    assert_eq!(admin.execution(id).await.unwrap().1.as_deref(), Some("7"));
    assert_eq!(refusal(&admin, Action::run_now("ad", "k")).await, ErrorKind::NotFound);
    assert_eq!(refusal(&admin, Action::run_now("add", "K")).await, ErrorKind::NotFound);
}

async fn only_an_orphan_can_be_removed(db: Database) {
    let (admin, scheduler) =
        (admin(&db).await, node(&db, "a", [idle("old").every(HOUR * 24)]).await.start().await.unwrap());
    let remove = Action::remove_orphan("old");
    assert_eq!(refusal(&admin, remove.clone()).await, ErrorKind::Refused);

    scheduler.shutdown().await;
    scheduler.client().enqueue(Task::new("old")).await.unwrap();
    eventually("it is orphaned", async || admin.jobs(&Filter::new().state("orphaned")).await.unwrap().items.len() == 1)
        .await;
    assert_eq!(apply(&admin, remove).await.before, json!({ "jobs": 1, "unfinished": 1 }));
    assert!(
        admin.jobs(&Filter::new()).await.unwrap().items.is_empty() && admin.sample().await.unwrap().handlers.is_empty()
    );
    let cancelled = in_state(&admin, "cancelled").await.remove(0);
    assert_eq!(cancelled.name, "old");
    assert_eq!(refusal(&admin, Action::requeue(cancelled.id)).await, ErrorKind::NotFound);
}

async fn the_handler_of_a_drained_node_is_not_removed_as_an_orphan(db: Database) {
    let (admin, _scheduler) = (admin(&db).await, node(&db, "a", [idle("x").every(HOUR)]).await.start().await.unwrap());
    apply(&admin, Action::drain("a")).await;
    eventually("it looks orphaned", async || admin.jobs(&Filter::new()).await.unwrap().items[0].is_orphaned).await;
    assert_eq!(refusal(&admin, Action::remove_orphan("x")).await, ErrorKind::Refused);
}

async fn each_node_id_is_listed_once_and_its_drain_outlasts_it(db: Database) {
    let admin = admin(&db).await;
    let mut nodes = Vec::new();
    for id in ["a", "a", "b"] {
        nodes.push(node(&db, id, []).await.start().await.unwrap());
    }
    assert_eq!(admin.nodes().await.unwrap().iter().map(|node| &node.node_id).collect::<Vec<_>>(), ["a", "b"]);
    let drain = async |id: &str| apply(&admin, Action::drain(id)).await.summary;
    assert!(!drain("a").await.contains("no job fires") && drain("b").await.contains("no job fires"));

    nodes[2].shutdown().await;
    eventually("it has stopped", async || admin.stopped_drains().await.unwrap() == ["b"]).await;
    for id in ["b", "a", "a"] {
        apply(&admin, Action::undrain(id)).await;
    }
    assert!(admin.stopped_drains().await.unwrap().is_empty());
}

async fn a_change_that_gave_up_waiting_holds_up_no_other(db: Database) {
    let (admin, _scheduler) = (admin(&db).await, node(&db, "a", [idle("x").every(HOUR)]).await.start().await.unwrap());
    let hasty = ElectorFactory::builder().statement_timeout(3 * SECOND).connect(&db.url()).await.unwrap();
    let mut session = db.session().await;
    session.execute("BEGIN; SELECT 1 FROM leader_jobs FOR UPDATE").await;

    assert_eq!(refusal(&Admin::new(&hasty).unwrap(), pause("x", "")).await, ErrorKind::Unavailable);
    apply(&admin, Action::drain("a")).await;
}
