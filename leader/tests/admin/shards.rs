//! Draining nodes, and changing the number of shards.

use std::collections::BTreeMap;
use std::sync::Arc;

use leader::admin::internal::Resize;
use leader::admin::{Action, Admin};
use leader::scheduler::{Execution, Job, Misfire, Overlap, Role, Schedule, Task};
use leader::{ErrorKind, Timestamp};
use parking_lot::Mutex;
use xtask::kit::{Database, eventually};

use crate::support::{SECOND, admin, apply, idle, node, refusal, until};

xtask::on_every_database!(
    a_drained_node_works_only_where_no_other_can,
    the_number_changes_under_live_nodes_and_each_tick_runs_once,
    draining_the_last_executor_warns,
    a_change_that_is_refused_or_fails_leaves_the_number,
);

fn drain(node: &str) -> Action {
    Action::drain(node)
}

async fn until_owned(admin: &Admin, expected: &[(&str, usize)]) {
    eventually("the shards settle", async || {
        let nodes = admin.nodes().await.unwrap();
        expected.iter().all(|(id, count)| nodes.iter().any(|node| node.node_id == *id && node.shards.len() == *count))
    })
    .await;
}

async fn a_drained_node_works_only_where_no_other_can(db: Database) {
    let a = node(&db, "a", [idle("shared"), idle("only-a")]).await.start().await.unwrap();
    let (admin, _b) = (admin(&db).await, node(&db, "b", [idle("shared")]).await.start().await.unwrap());
    until_owned(&admin, &[("a", 16), ("b", 16)]).await;
    assert_eq!(refusal(&admin, drain("c")).await, ErrorKind::NotFound);

    apply(&admin, drain("a")).await;
    until_owned(&admin, &[("a", 0), ("b", 32)]).await;
    for key in 0..10 {
        a.client().enqueue(Task::new("shared").key(key)).await.unwrap();
    }
    a.client().enqueue(Task::new("only-a")).await.unwrap();
    for done in until(&admin, 11, "done").await {
        assert_eq!(done.node_id.as_deref(), Some(if done.name == "shared" { "b" } else { "a" }));
    }

    apply(&admin, Action::undrain("a")).await;
    until_owned(&admin, &[("a", 16), ("b", 16)]).await;
}

async fn draining_the_last_executor_warns(db: Database) {
    let mut nodes = Vec::new();
    for (id, role) in [("s", Role::Scheduler), ("a", Role::Executor), ("b", Role::Executor)] {
        nodes.push(node(&db, id, [idle("x")]).await.roles([role]).start().await.unwrap());
    }
    let admin = admin(&db).await;
    for (id, is_last) in [("a", false), ("b", true)] {
        assert_eq!(apply(&admin, drain(id)).await.before["is_last"], is_last);
    }
}

async fn the_number_changes_under_live_nodes_and_each_tick_runs_once(db: Database) {
    const KEYS: usize = 16;
    let runs = Arc::<Mutex<BTreeMap<String, Vec<Timestamp>>>>::default();
    let noted = Arc::clone(&runs);
    let job = Job::new("tick", move |execution: Execution| {
        noted.lock().entry(execution.key().to_owned()).or_default().push(execution.scheduled_at());
        async {}
    });
    let job = job.misfire(Misfire::CatchUp).overlap(Overlap::Queue);
    let a = node(&db, "a", [job.clone()]).await.shards(4).start().await.unwrap();
    let _b = node(&db, "b", [job]).await.start().await.unwrap();
    for key in 0..KEYS {
        a.client().schedule(Task::new("tick").key(key), &Schedule::every(SECOND / 2).unwrap()).await.unwrap();
    }

    let admin = admin(&db).await;
    for (resize, each) in [(Resize::Expand(64), 32), (Resize::Reshard(6), 3)] {
        admin.resize("tester", resize).await.unwrap();
        until_owned(&admin, &[("a", each), ("b", each)]).await;
        let settled = Timestamp::now();
        let goes_on = || runs.lock().values().filter(|ticks| ticks.last() > Some(&settled)).count() == KEYS;
        eventually("every job goes on", async || goes_on()).await;
    }
    for (key, ticks) in runs.lock().iter() {
        assert!(ticks.is_sorted_by(|earlier, later| *later == *earlier + SECOND / 2), "{key}: {ticks:?}");
    }
}

async fn a_change_that_is_refused_or_fails_leaves_the_number(db: Database) {
    node(&db, "a", [idle("x")]).await.start().await.unwrap().shutdown().await;
    let admin = admin(&db).await;
    let refusal = async |resize| admin.resize("tester", resize).await.unwrap_err().kind();
    assert_eq!(refusal(Resize::Expand(16)).await, ErrorKind::Refused);
    assert_eq!(refusal(Resize::Reshard(0)).await, ErrorKind::InvalidInput);
    db.execute("DROP TABLE leader_audit").await;
    assert_eq!(refusal(Resize::Expand(64)).await, ErrorKind::SchemaMissing);
    assert_eq!(admin.shards().await.unwrap().len(), 32);
}
