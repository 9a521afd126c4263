//! Calls that meet on different members.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use leader::ErrorKind;
use leader::scheduler::{Execution, Job, Scheduler, Task};
use xtask::kit::eventually;

use super::lag::Lag;
use super::site::{Site, book};
use crate::support::{LONG, holder, win};

pub(super) async fn a_lagging_member_answers_only_once_it_has_caught_up(site: &Site) {
    let [here, there] = [0, 1].map(|member| site.factories[member].elector("freed").lease(LONG));
    let guard = win(&there).await;
    let lag = Lag::begin(site).await;
    guard.release().await.unwrap();
    assert!(lag.during(here.try_acquire()).await.unwrap().is_some(), "a free lease was skipped");
}

/// Each commit aborts those under way on the other members, at any point of their scripts.
pub(super) async fn a_commit_that_is_reported_has_landed_and_no_other(site: &Site) {
    let guard = win(&site.factories[0].elector("spread").lease(LONG)).await;
    site.catch_up().await;
    let commit = async |member| {
        let mut landed = 0;
        for _ in 0..150 {
            match guard.lease().commit(site.write(member, "spread").await).await {
                Ok(()) => landed += 1,
                Err(error) => assert_eq!(error.kind(), ErrorKind::Unavailable, "{error:?}"),
            }
        }
        landed
    };
    let landed: i64 = join_all([0, 1, 2].map(commit)).await.into_iter().sum();
    assert!(landed > 0);
    assert_eq!(site.count("spread").await, landed);
}

pub(super) async fn every_grant_is_real(site: &Site) {
    let electors: Vec<_> = site.factories.iter().map(|factory| factory.elector("hot").lease(LONG)).collect();
    let contend = async |member: usize| {
        for _ in 0..200 {
            let Some(guard) = electors[member].try_acquire().await.unwrap() else { continue };
            assert_eq!(holder(&electors[(member + 1) % 3]).await.token(), guard.lease().token());
            guard.release().await.unwrap();
        }
    };
    join_all([0, 1, 2].map(contend)).await;
}

pub(super) async fn each_task_is_stored_and_booked_once(site: &Site) {
    let start = async |member: usize| {
        // The handler's transaction is on another member than its node.
        let pool = site.pools[(member + 1) % 3].clone();
        let job = Job::new("book", move |execution: Execution| {
            let pool = pool.clone();
            async move { anyhow::Ok(Box::pin(execution.complete(book(&pool, "task").await?)).await?) }
        });
        let job = job.retries(20).backoff(Duration::ZERO, Duration::ZERO);
        Scheduler::builder(&site.factories[member]).shards(1).jobs([job]).start().await.unwrap()
    };
    let nodes = join_all([0, 1, 2].map(start)).await;
    for n in 0..30 {
        let task = || Task::new("book").key(n % 10).unique(n.to_string());
        let ids = join_all(nodes.iter().map(|node| node.client().enqueue(task()))).await;
        assert_eq!(ids.into_iter().map(Result::unwrap).collect::<BTreeSet<_>>().len(), 1);
    }
    let done = "SELECT count(*) FROM leader_executions WHERE name = 'book' AND state = 'done'";
    eventually("all are done", async || site.dbs[0].ints(done).await == [30]).await;
    join_all(nodes.iter().map(Scheduler::shutdown)).await;
    assert_eq!(site.count("task").await, 30);
}
