//! Changing many executions at once.

use leader::admin::{Action, Admin, AuditRecord, Bulk, Filter, Selection, Terms};
use leader::scheduler::{Job, State, Task};
use leader::{ElectorFactory, ErrorKind, Lease};
use tokio::sync::mpsc;
use xtask::kit::{Database, eventually};

use crate::support::{SECOND, admin, apply, declare, idle, in_state, kill_all, node, refusal};

xtask::on_every_database!(
    only_what_was_counted_is_changed,
    a_cancel_and_its_repeat_leave_what_arrived_since_the_count,
    many_are_changed_in_batches_that_are_each_audited,
    cancelling_many_stops_those_that_are_running,
);
xtask::on_postgres!(a_batch_that_times_out_is_made_smaller);

async fn apply_all(admin: &Admin, selection: &Selection) -> AuditRecord {
    admin.apply_all("tester", selection, &Terms::new()).await.unwrap()
}

async fn keys(admin: &Admin, state: &str) -> Vec<String> {
    in_state(admin, state).await.into_iter().rev().map(|record| record.key).collect()
}

async fn only_what_was_counted_is_changed(db: Database) {
    let (admin, client) = declare(&db, [idle("x"), idle("y")]).await;
    for (name, key) in [("x", "a1"), ("x", "a2"), ("x", "b"), ("y", "a3")] {
        client.enqueue(Task::new(name).key(key)).await.unwrap();
    }
    kill_all(&db).await;
    let select = async |bulk, filter| admin.select(bulk, &filter).await.unwrap();

    let requeue = select(Bulk::Requeue, Filter::new().name("x").error("OF A")).await;
    let requeue: Selection = serde_json::from_str(&serde_json::to_string(&requeue).unwrap()).unwrap();
    assert_eq!((requeue.count, keys(&admin, "dead").await.len()), (2, 4));
    let summary = r#"dead executions of "x" with an error like "OF A": 2 requeued."#;
    assert_eq!(apply_all(&admin, &requeue).await.summary, summary);
    assert_eq!(keys(&admin, "pending").await, ["a1", "a2"]);

    let cancel = select(Bulk::Cancel, Filter::new().name("x")).await;
    client.enqueue(Task::new("x").key("later")).await.unwrap();
    assert_eq!(apply_all(&admin, &cancel).await.after["cancelled"], 2);
    assert_eq!(keys(&admin, "pending").await, ["later"]);

    let again = select(Bulk::Requeue, Filter::new().state("cancelled")).await;
    assert_eq!(apply_all(&admin, &again).await.after["requeued"], 2);
    apply_all(&admin, &cancel).await;
    assert_eq!(apply_all(&admin, &again).await.after["requeued"], 0, "they have ended since the count");

    assert_eq!(apply_all(&admin, &select(Bulk::Dismiss, Filter::new().key("b")).await).await.after["dismissed"], 1);
    assert_eq!(keys(&admin, "dead").await, ["a3"]);
    let done = admin.select(Bulk::Requeue, &Filter::new().state("done")).await;
    assert_eq!(done.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(refusal(&admin, Action::requeue_dead("z")).await, ErrorKind::NotFound);
}

async fn a_cancel_and_its_repeat_leave_what_arrived_since_the_count(db: Database) {
    let (admin, client) = declare(&db, [idle("x")]).await;
    let select = async || admin.select(Bulk::Cancel, &Filter::new().name("x")).await.unwrap();
    let terms = Terms::new().request_id("once");
    client.enqueue_all((0..1_100).map(|key| Task::new("x").key(key).after(3_600 * SECOND))).await.unwrap();
    let counted = select().await;
    // SQLite's clock moves in milliseconds.
    eventually("the clock has moved", async || admin.sample().await.unwrap().at > counted_at(&counted)).await;
    client.enqueue(Task::new("x").key("new")).await.unwrap();
    assert_eq!(admin.apply_all("tester", &counted, &terms).await.unwrap().after["cancelled"], 1_100);

    let repeat = admin.apply_all("tester", &select().await, &terms).await.unwrap();
    assert!(repeat.is_repeat && repeat.after["cancelled"] == 1_100, "{repeat:?}");
    assert_eq!(keys(&admin, "pending").await, ["new"]);
    assert_eq!(admin.audit(&Filter::new()).await.unwrap().items.len(), 2);
    let blank = admin.select(Bulk::Cancel, &Filter::new().search(" ")).await;
    assert_eq!(blank.unwrap_err().kind(), ErrorKind::InvalidInput);
}

fn counted_at(selection: &Selection) -> leader::Timestamp {
    serde_json::from_value(serde_json::json!(selection)["counted_at"].take()).unwrap()
}

async fn many_are_changed_in_batches_that_are_each_audited(db: Database) {
    let (admin, client) = declare(&db, [idle("x")]).await;
    client.enqueue_all((0..2_100).map(|key| Task::new("x").key(key))).await.unwrap();
    kill_all(&db).await;
    let requeue = Action::requeue_dead("x");
    assert_eq!(admin.preview("tester", requeue.clone()).await.unwrap().after["requeued"], 2_100);
    assert_eq!(apply(&admin, requeue).await.after["requeued"], 2_100);
    let log = admin.audit(&Filter::new()).await.unwrap().items;
    assert_eq!(log.iter().map(|record| &record.after["requeued"]).collect::<Vec<_>>(), [100, 1_000, 1_000]);

    let cancel = admin.select(Bulk::Cancel, &Filter::new()).await.unwrap();
    assert_eq!(apply_all(&admin, &cancel).await.after["cancelled"], 2_100);
    assert_eq!(db.ints("SELECT count(*) FROM leader_executions WHERE state = 'cancelled'").await, [2_100]);
}

async fn cancelling_many_stops_those_that_are_running(db: Database) {
    async fn stuck(State(started): State<mpsc::UnboundedSender<Lease>>, lease: Lease) {
        started.send(lease).unwrap();
        std::future::pending::<()>().await;
    }
    let (started, mut leases) = mpsc::unbounded_channel::<Lease>();
    let scheduler = node(&db, "a", [Job::new("x", stuck).lease(600 * SECOND)]).await.state(started);
    let (admin, scheduler) = (admin(&db).await, scheduler.start().await.unwrap());
    scheduler.client().enqueue_all([Task::new("x"), Task::new("x")]).await.unwrap();
    let lease = leases.recv().await.unwrap();
    let cancel = admin.select(Bulk::Cancel, &Filter::new().name("x")).await.unwrap();
    assert_eq!(apply_all(&admin, &cancel).await.after["cancelled"], 2);
    assert_eq!(lease.extend(600 * SECOND).await.unwrap_err().kind(), ErrorKind::LeaseLost);
}

async fn a_batch_that_times_out_is_made_smaller(db: Database) {
    let (_, client) = declare(&db, [idle("x")]).await;
    client.enqueue_all((0..300).map(|key| Task::new("x").key(key))).await.unwrap();
    kill_all(&db).await;
    db.execute(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS \
         'BEGIN IF (SELECT count(*) FROM changed) > 250 THEN PERFORM pg_sleep(60); END IF; RETURN NULL; END'; \
         CREATE TRIGGER stall AFTER UPDATE ON leader_executions REFERENCING NEW TABLE AS changed EXECUTE FUNCTION stall()",
    )
    .await;
    let hasty = ElectorFactory::builder().statement_timeout(2 * SECOND).connect(&db.url()).await.unwrap();
    assert_eq!(apply(&Admin::new(&hasty).unwrap(), Action::requeue_dead("x")).await.after["requeued"], 300);
}
