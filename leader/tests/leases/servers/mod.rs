//! Real servers as they are found: with odd URLs, settings and accounts, behind TLS, and restored from copies.

mod copies;
mod settings;
#[cfg(feature = "tls-rustls")]
mod tls;
mod urls;

use futures_util::future::join_all;
use leader::admin::internal::{Check, Inspector, Verdict};
use leader::scheduler::{ExecutionQuery, ExecutionState, Job, Scheduler, Task};
use leader::{ElectorFactory, Error};
use xtask::kit::eventually;

use crate::support::{LONG, win};

const ODD_TEXT: &str = "5 € \0 'declined' \\";

async fn refusal_of(url: &str) -> Error {
    ElectorFactory::connect(url).await.unwrap_err()
}

/// The doctor's checks that fail.
async fn failures(inspector: Inspector) -> Vec<Check> {
    inspector.doctor().await.into_iter().filter(|check| check.verdict == Verdict::Failed).collect()
}

async fn assert_doctor_says(url: &str, words: &str) {
    let failed = failures(Inspector::new(url)).await;
    assert!(failed.iter().any(|check| check.finding.contains(words)), "wanted {words:?} in {failed:#?}");
}

/// Takes, renews and releases a batch of leases, and sees a batch of tasks through.
async fn exercise(factory: &ElectorFactory) {
    let guards = join_all((0..40).map(async |key| win(&factory.elector("job").key(key).lease(LONG)).await)).await;
    join_all(guards.iter().map(|guard| guard.lease().extend(LONG))).await.into_iter().for_each(Result::unwrap);
    join_all(guards.into_iter().map(leader::Guard::release)).await.into_iter().for_each(Result::unwrap);

    let job = Job::new("charge", async || Err::<(), _>(anyhow::anyhow!(ODD_TEXT)));
    let scheduler = Scheduler::builder(factory).shards(2).jobs([job]).start().await.unwrap();
    let client = scheduler.client();
    let tasks = (0..20).map(|n| if n < 3 { Task::new("charge") } else { Task::new("charge").key(n) });
    let ids: Vec<_> = join_all(tasks.map(|task| client.enqueue(task))).await.into_iter().map(Result::unwrap).collect();
    eventually("each task has failed once", async || {
        let records = client.executions(ExecutionQuery::new()).await.unwrap();
        let ours = records.iter().filter(|record| ids.contains(&record.id));
        ours.filter(|it| it.state == ExecutionState::Dead && it.error.as_ref().is_some_and(|it| it.contains('€')))
            .count()
            == ids.len()
    })
    .await;
    scheduler.shutdown().await;
}
