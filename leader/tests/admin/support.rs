//! What the tests share.

use std::time::Duration;

use leader::admin::{Action, Admin, AuditRecord, Filter};
use leader::scheduler::{Builder, ExecutionRecord, Job, Scheduler};
use leader::{ElectorFactory, ErrorKind};
use xtask::kit::{Database, eventually};

pub(crate) const SECOND: Duration = Duration::from_secs(1);

pub(crate) async fn replica(db: &Database, node: &str) -> ElectorFactory {
    ElectorFactory::builder().node_id(node).history().connect(&db.url()).await.unwrap()
}

pub(crate) async fn admin(db: &Database) -> Admin {
    Admin::new(&replica(db, "operator").await).unwrap()
}

pub(crate) async fn node(db: &Database, node: &str, jobs: impl IntoIterator<Item = Job>) -> Builder {
    Scheduler::builder(&replica(db, node).await).shard_lease(2 * SECOND).misfire_grace(600 * SECOND).jobs(jobs)
}

pub(crate) fn idle(name: &str) -> Job {
    Job::new(name, async || {})
}

pub(crate) async fn apply(admin: &Admin, action: Action) -> AuditRecord {
    admin.apply("tester", action).await.unwrap()
}

pub(crate) async fn refusal(admin: &Admin, action: Action) -> ErrorKind {
    admin.apply("tester", action).await.unwrap_err().kind()
}

pub(crate) async fn in_state(admin: &Admin, state: &str) -> Vec<ExecutionRecord> {
    admin.executions(&Filter::new().state(state).limit(1_000)).await.unwrap().items
}

/// Waits until at least `count` executions are in `state`.
pub(crate) async fn until(admin: &Admin, count: usize, state: &str) -> Vec<ExecutionRecord> {
    eventually(state, async || in_state(admin, state).await.len() >= count).await;
    in_state(admin, state).await
}
