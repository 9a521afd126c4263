//! Cancelling and requeueing executions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use leader::admin::{Action, Filter};
use leader::scheduler::{Client, Execution, ExecutionState, Job, State, Task};
use leader::{ErrorKind, Lease};
use tokio::sync::mpsc;
use xtask::kit::Database;

use crate::support::{SECOND, admin, apply, idle, in_state, node, refusal, until};

xtask::on_every_database!(
    cancelling_stops_a_running_handler_for_good,
    cancelling_stops_an_execution_that_waits_for_its_lease,
    dead_executions_can_be_requeued,
    cancelling_and_requeueing_unpark_what_may_now_be_first
);

async fn cancelling_stops_a_running_handler_for_good(db: Database) {
    async fn stuck(State(started): State<mpsc::UnboundedSender<Lease>>, lease: Lease, execution: Execution) {
        if execution.key() == "stuck" {
            started.send(lease).unwrap();
            std::future::pending::<()>().await;
        }
    }
    let (started, mut leases) = mpsc::unbounded_channel::<Lease>();
    let scheduler = node(&db, "a", [Job::new("x", stuck).lease(3 * SECOND).retries(5)]).await.state(started);
    let (admin, scheduler) = (admin(&db).await, scheduler.start().await.unwrap());
    let id = scheduler.client().enqueue(Task::new("x").key("stuck")).await.unwrap();
    let lease = leases.recv().await.unwrap();
    assert_eq!(admin.outbox(&Filter::new().node("a")).await.unwrap().items[0].id, id);

    apply(&admin, Action::cancel(id)).await;
    lease.lost().await;
    scheduler.client().enqueue(Task::new("x")).await.unwrap();
    until(&admin, 1, "done").await;
    scheduler.shutdown().await;

    assert!(leases.try_recv().is_err(), "it ran again");
    assert_eq!(admin.execution(id).await.unwrap().0.state, ExecutionState::Cancelled);
    assert!(admin.outbox(&Filter::new()).await.unwrap().items.is_empty());
    assert_eq!(refusal(&admin, Action::cancel(id)).await, ErrorKind::Refused);
    assert_eq!(refusal(&admin, Action::cancel("0".repeat(32).parse().unwrap())).await, ErrorKind::NotFound);
}

async fn cancelling_stops_an_execution_that_waits_for_its_lease(db: Database) {
    let admin = admin(&db).await;
    let scheduler = node(&db, "a", [idle("x")]).await.start().await.unwrap();
    let enqueue = async |key| scheduler.client().enqueue(Task::new("x").key(key)).await.unwrap();
    let direct_call = admin.factory().elector("x").key("held").try_acquire().await.unwrap().unwrap();
    let id = enqueue("held").await;
    enqueue("free").await;
    until(&admin, 1, "done").await;

    apply(&admin, Action::cancel(id)).await;
    direct_call.release().await.unwrap();
    enqueue("held").await;
    until(&admin, 2, "done").await;
    let (record, _) = admin.execution(id).await.unwrap();
    assert_eq!((record.state, record.started_at), (ExecutionState::Cancelled, None));
}

async fn dead_executions_can_be_requeued(db: Database) {
    let works = Arc::new(AtomicBool::new(false));
    let job = Job::blocking("x", |State(works): State<Arc<AtomicBool>>| {
        works.load(Ordering::SeqCst).then_some(()).ok_or("broken")
    });
    let (admin, scheduler) =
        (admin(&db).await, node(&db, "a", [job]).await.state(Arc::clone(&works)).start().await.unwrap());
    for key in 0..3 {
        scheduler.client().enqueue(Task::new("x").key(key)).await.unwrap();
    }
    let id = until(&admin, 3, "dead").await[0].id;
    scheduler.client().enqueue(Task::new("x").at(leader::Timestamp::now() + 600 * SECOND)).await.unwrap();
    assert_eq!(admin.runs(&Filter::new()).await.unwrap().items, in_state(&admin, "dead").await, "one has yet to run");

    works.store(true, Ordering::SeqCst);
    apply(&admin, Action::requeue(id)).await;
    assert_eq!((until(&admin, 1, "done").await[0].id, in_state(&admin, "dead").await.len()), (id, 2));
    assert_eq!(refusal(&admin, Action::requeue(id)).await, ErrorKind::Refused, "done must stay done");

    assert_eq!(apply(&admin, Action::requeue_dead("x")).await.after["requeued"], 2);
    until(&admin, 3, "done").await;
}

async fn cancelling_and_requeueing_unpark_what_may_now_be_first(db: Database) {
    node(&db, "a", [idle("x")]).await.start().await.unwrap().shutdown().await;
    let admin = admin(&db).await;
    let client = Client::new(admin.factory()).unwrap();
    let now = leader::Timestamp::now();
    let mut ids = Vec::new();
    for (key, delay) in [("other", 0), ("line", 1), ("line", 2), ("line", 3)] {
        ids.push(client.enqueue(Task::new("x").key(key).at(now + delay * SECOND)).await.unwrap());
    }
    let parked = async || db.ints("SELECT parked FROM leader_executions ORDER BY scheduled_at").await;

    db.execute("UPDATE leader_executions SET parked = 1").await;
    apply(&admin, Action::cancel(ids[1])).await;
    assert_eq!(parked().await, [1, 0, 0, 1]);
    // An earlier release leaves the hint on what it finishes.
    db.execute("UPDATE leader_executions SET parked = 1").await;
    apply(&admin, Action::requeue(ids[1])).await;
    assert_eq!(parked().await, [1, 0, 1, 1]);
}
