//! Draining nodes, and changing the number of shards.

use leader::ErrorKind;
use leader::admin::{Action, Admin, Filter, Resize};
use leader::scheduler::{Misfire, Overlap, Role, Task};
use xtask::kit::{Database, eventually};

use crate::support::{SECOND, admin, apply, idle, in_state, node, refusal, replica, until};

xtask::on_every_database!(
    a_drained_node_works_only_where_no_other_can,
    expansion_names_each_blocker_and_needs_no_restart,
    resharding_needs_every_node_offline,
    a_failed_expansion_changes_nothing,
    expansion_ends_the_old_shard_leases,
);

fn drain(node: &str) -> Action {
    Action::Drain { node: node.into() }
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

    apply(&admin, Action::Undrain { node: "a".into() }).await;
    until_owned(&admin, &[("a", 16), ("b", 16)]).await;
}

async fn expansion_names_each_blocker_and_needs_no_restart(db: Database) {
    let job = || [idle("tick").every(SECOND / 2).misfire(Misfire::CatchUp).overlap(Overlap::Queue)];
    let (admin, mut nodes) = (admin(&db).await, Vec::new());
    for role in [Role::Scheduler, Role::Standby, Role::Api, Role::Executor, Role::Gateway] {
        nodes.push(node(&db, role.as_str(), job()).await.roles([role]).start().await.unwrap());
    }
    until_owned(&admin, &[("scheduler", 32)]).await;
    let tokens: Vec<_> = admin.shards().await.unwrap().iter().map(|shard| shard.token).collect();
    let id = nodes[0]
        .client()
        .enqueue(Task::new("tick").key("later").at("2999-01-01T00:00Z".parse().unwrap()))
        .await
        .unwrap();

    let refused = admin.resize("tester", Resize::Expand(16), |_, _| {}).await.unwrap_err();
    let said = refused.to_string();
    assert_eq!(refused.kind(), ErrorKind::Refused);
    assert!(
        ["lower than", "\"scheduler\"", "\"standby\"", "\"api\"", "pending"]
            .iter()
            .all(|blocker| said.contains(blocker)),
        "{said}"
    );
    assert!(!said.contains("\"executor\"") && !said.contains("\"gateway\""), "{said}");

    apply(&admin, Action::Cancel { id }).await;
    for node in ["standby", "scheduler", "api"] {
        apply(&admin, drain(node)).await;
    }
    until_owned(&admin, &[("scheduler", 0), ("standby", 0)]).await;
    eventually("it expands", async || admin.resize("tester", Resize::Expand(64), |_, _| {}).await.is_ok()).await;
    let before = in_state(&admin, "done").await.len();

    apply(&admin, Action::Undrain { node: "scheduler".into() }).await;
    until_owned(&admin, &[("scheduler", 64)]).await;
    assert!(admin.shards().await.unwrap().iter().zip(tokens).all(|(shard, old)| shard.token > old));
    let ticks = until(&admin, before + 3, "done").await;
    assert!(ticks.is_sorted_by(|later, earlier| later.scheduled_at == earlier.scheduled_at + SECOND / 2), "{ticks:#?}");
}

async fn resharding_needs_every_node_offline(db: Database) {
    let executor = node(&db, "a", [idle("x").every(3_600 * SECOND)]).await.roles([Role::Executor]);
    let (admin, executor) = (admin(&db).await, executor.start().await.unwrap());
    assert_eq!(admin.resize_blockers(Resize::Reshard(1)).await.unwrap(), ["the node \"a\" is online; stop it"]);

    executor.shutdown().await;
    admin.resize("tester", Resize::Reshard(1), |_, _| {}).await.unwrap();
    assert_eq!(admin.shards().await.unwrap().iter().map(|shard| shard.jobs).collect::<Vec<_>>(), [1]);
    assert_eq!(admin.jobs(&Filter::new()).await.unwrap().items[0].shard, 0);
    assert_eq!(admin.resize_blockers(Resize::Reshard(0)).await.unwrap_err().kind(), ErrorKind::InvalidInput);
}

async fn a_failed_expansion_changes_nothing(db: Database) {
    let executor = node(&db, "a", [idle("x").every(3_600 * SECOND)]).await.roles([Role::Executor]);
    let (admin, _executor) = (admin(&db).await, executor.start().await.unwrap());
    let revisions = db.ints("SELECT revision FROM leader_jobs").await;
    db.execute("DROP TABLE leader_audit").await;

    assert_eq!(
        admin.resize("tester", Resize::Expand(64), |_, _| {}).await.unwrap_err().kind(),
        ErrorKind::SchemaMissing
    );
    assert_eq!(
        (admin.shards().await.unwrap().len(), db.ints("SELECT revision FROM leader_jobs").await),
        (32, revisions)
    );
}

async fn expansion_ends_the_old_shard_leases(db: Database) {
    node(&db, "a", [idle("x")]).await.start().await.unwrap().shutdown().await;
    // As a node leaves it that froze before it could let go.
    let frozen = replica(&db, "frozen").await.elector("leader.shards").lease(600 * SECOND);
    let (admin, guard) = (admin(&db).await, frozen.try_acquire().await.unwrap().unwrap());

    admin.resize("tester", Resize::Expand(64), |_, _| {}).await.unwrap();
    assert!(admin.shards().await.unwrap().iter().all(|shard| shard.node_id.is_none()));
    assert_eq!(guard.lease().extend(600 * SECOND).await.unwrap_err().kind(), ErrorKind::LeaseLost);
}
