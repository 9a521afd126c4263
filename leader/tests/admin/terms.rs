//! Changes that come from a stale page, or come twice.

use leader::ErrorKind;
use leader::admin::{Action, Filter, Terms};
use leader::scheduler::Task;
use xtask::kit::Database;

use crate::support::{SECOND, admin, apply, declare, idle, in_state, kill_all, replica};

xtask::on_every_database!(
    a_lease_that_has_changed_hands_is_not_revoked,
    an_execution_that_has_changed_its_state_is_left,
    a_request_that_is_sent_twice_is_carried_out_once,
);

async fn a_lease_that_has_changed_hands_is_not_revoked(db: Database) {
    let (admin, elector) = (admin(&db).await, replica(&db, "a").await.elector("x").lease(600 * SECOND));
    let seen = async || Terms::from(&admin.leases(&Filter::new()).await.unwrap().items[0]);
    let revoke = || Action::revoke_slot("x", "", 0);
    let first = elector.try_acquire().await.unwrap().unwrap();
    let stale = seen().await;
    first.release().await.unwrap();
    let second = elector.try_acquire().await.unwrap().unwrap();

    assert_eq!(admin.apply_with("tester", revoke(), &stale).await.unwrap_err().kind(), ErrorKind::Refused);
    second.lease().extend(600 * SECOND).await.unwrap();
    assert_eq!(admin.apply_with("tester", revoke(), &seen().await).await.unwrap().summary, r#""x": revoked from "a"."#);
    assert_eq!(admin.audit(&Filter::new()).await.unwrap().items.len(), 1);
}

async fn an_execution_that_has_changed_its_state_is_left(db: Database) {
    let (admin, client) = declare(&db, [idle("x")]).await;
    let id = client.enqueue(Task::new("x")).await.unwrap();
    kill_all(&db).await;
    let seen = Terms::from(&in_state(&admin, "dead").await[0]);
    apply(&admin, Action::dismiss(id)).await;
    let refusal = admin.apply_with("tester", Action::requeue(id), &seen).await.unwrap_err();
    assert!(refusal.to_string().contains("has changed since you looked"), "{refusal}");
    assert_eq!(in_state(&admin, "cancelled").await.len(), 1);
}

async fn a_request_that_is_sent_twice_is_carried_out_once(db: Database) {
    let (admin, _) = declare(&db, [idle("x")]).await;
    let send = async |action, id| admin.apply_with("tester", action, &Terms::new().request_id(id)).await.unwrap();
    let run = |key: &str| Action::run_now("x", key);
    let (one, other) = tokio::join!(send(run(""), "page 1"), send(run(""), "page 1"));
    assert_eq!((one.after, one.is_repeat), (other.after, !other.is_repeat));
    send(run("k"), "page 1").await;
    send(run(""), "page 2").await;
    assert_eq!(in_state(&admin, "pending").await.len(), 3);

    let requeue = || Action::requeue_dead("x");
    kill_all(&db).await;
    assert_eq!(send(requeue(), "page 3").await.after["requeued"], 3);
    kill_all(&db).await;
    db.execute("UPDATE leader_executions SET finished_at = (SELECT max(made_at) + 1 FROM leader_audit)").await;
    assert_eq!(send(requeue(), "page 3").await.after["requeued"], 3);
    assert_eq!(in_state(&admin, "dead").await.len(), 3, "they died again after the first request");
}
