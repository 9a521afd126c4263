//! Fenced commits, where a row lock binds only its own member.

use std::time::Duration;

use futures_util::future::{join, join_all};
use leader::scheduler::{Execution, Job, Scheduler, Task};
use leader::{ElectorFactory, ErrorKind};
use tokio::sync::mpsc;

use super::lag::Lag;
use super::site::Site;
use crate::support::{LONG, win};

/// Ends a lease behind its holder's back, through the second member.
async fn expire(site: &Site, name: &str) {
    let sql = format!(
        "UPDATE leader_leases SET expires_at = 0 WHERE name = '{name}'; \
         UPDATE leader_executions SET available_at = 1 WHERE name = '{name}' AND state = 'claimed'"
    );
    site.dbs[1].execute(&sql).await;
}

pub(super) async fn a_stale_commit_on_a_lagging_member_does_not_land(site: &Site) {
    let stale = win(&site.factories[0].elector("stale").lease(LONG)).await;
    let tx = site.write(0, "stale").await;
    let lag = Lag::begin(site).await;
    expire(site, "stale").await;
    let _next = win(&site.factories[1].elector("stale").lease(LONG)).await;

    let refusal = lag.during(stale.lease().commit(tx)).await;
    assert_eq!(site.count("stale").await, 0);
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::LeaseLost);
}

/// Starts a node whose attempts never end, and gives the first of them.
async fn attempt_on(factory: &ElectorFactory, name: &str, enqueues: bool) -> (Scheduler, Execution) {
    let (sender, mut attempts) = mpsc::unbounded_channel();
    let job = Job::new(name, move |execution: Execution| {
        sender.send(execution).unwrap();
        std::future::pending::<anyhow::Result<()>>()
    });
    let builder = Scheduler::builder(factory).shards(1).drain_timeout(Duration::ZERO);
    let node = builder.jobs([job.lease(LONG)]).start().await.unwrap();
    if enqueues {
        node.client().enqueue(Task::new(name)).await.unwrap();
    }
    (node, attempts.recv().await.unwrap())
}

pub(super) async fn a_replaced_attempt_on_a_lagging_member_saves_nothing(site: &Site) {
    for way in ["complete", "checkpoint_in", "checkpoint"] {
        let (first, stale) = attempt_on(&site.factories[0], way, true).await;
        let tx = site.write(0, way).await;
        let lag = Lag::begin(site).await;
        expire(site, way).await;
        let (second, _) = attempt_on(&site.factories[1], way, false).await;

        let saving = async {
            match way {
                "complete" => stale.complete(tx).await,
                "checkpoint_in" => stale.checkpoint_in(tx, &1).await,
                _ => stale.checkpoint(&1).await,
            }
        };
        let refusal = lag.during(saving).await;
        assert_eq!(site.count(way).await, 0, "{way}");
        assert_eq!(refusal.unwrap_err().kind(), ErrorKind::LeaseLost, "{way}");
        join(first.shutdown(), second.shutdown()).await;
    }
}

pub(super) async fn a_transaction_that_read_before_the_election_is_refused(site: &Site) {
    let lag = Lag::begin(site).await;
    let guard = win(&site.factories[1].elector("early").lease(LONG)).await;
    let mut tx = site.write(0, "early").await;
    sqlx::raw_sql("SELECT count(*) FROM ledger").execute(&mut *tx).await.unwrap();
    lag.during(site.catch_up()).await;

    assert_eq!(guard.lease().commit(tx).await.unwrap_err().kind(), ErrorKind::Unavailable);
    guard.lease().commit(site.write(0, "early").await).await.unwrap();
    assert_eq!(site.count("early").await, 1);
}

pub(super) async fn commits_disturb_neither_each_other_nor_renewals(site: &Site) {
    let guard = win(&site.factories[1].elector("busy").lease(LONG)).await;
    site.catch_up().await;
    let commit = async |level| {
        for _ in 0..10 {
            let begin = format!("SET innodb_snapshot_isolation = ON; SET TRANSACTION ISOLATION LEVEL {level}; BEGIN");
            let mut tx = site.pools[0].begin_with(sqlx::AssertSqlSafe(begin)).await.unwrap();
            sqlx::raw_sql("INSERT INTO ledger (entry) VALUES ('busy')").execute(&mut *tx).await.unwrap();
            guard.lease().commit(tx).await.unwrap();
        }
    };
    let renew = async {
        for _ in 0..20 {
            guard.lease().extend(LONG).await.unwrap();
        }
    };
    join(join_all(["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE", "SERIALIZABLE"].map(commit)), renew).await;
    assert_eq!(site.count("busy").await, 40);
}
