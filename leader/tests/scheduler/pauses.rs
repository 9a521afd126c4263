//! Pausing a whole handler.

use leader::admin::internal::ConcernKind;
use leader::scheduler::{ExecutionState, Schedule, Task};

use crate::support::{Runs, SECOND, Store, TICK, declare, job, until};

on_every_store!(a_paused_handler_holds_its_ticks_tasks_retries_and_later_keys);

async fn a_paused_handler_holds_its_ticks_tasks_retries_and_later_keys(store: Store) {
    let (charges, clock) = (Runs::default(), Runs::default());
    let jobs = [charges.job("charge"), clock.ticking("clock")];
    let client = declare(&store.factory("api").await, jobs.clone()).await;
    client.schedule(Task::new("charge").key("own pause"), &Schedule::every(TICK).unwrap()).await.unwrap();
    client.pause("charge", "own pause").await.unwrap();

    // The handler is paused during the attempt that fails.
    let pausing = client.clone();
    let first = Runs::default().doing("charge", move |_| {
        let client = pausing.clone();
        async move {
            client.pause_all("charge").await?;
            anyhow::bail!("the provider is down")
        }
    });
    let old = store.start("old", [first.retries(1).fixed_backoff(TICK)]).await;
    client.enqueue(Task::new("charge").key("retried")).await.unwrap();
    until(&client, "charge", 1, ExecutionState::Retry).await;
    old.shutdown().await;

    let _new = store.start("new", jobs).await;
    client.enqueue(Task::new("charge").key("task")).await.unwrap();
    client.schedule(Task::new("charge").key("later"), &Schedule::at(store.now())).await.unwrap();
    clock.tick_after(store.now() + SECOND, 2).await;
    let sample = client.sample().await.unwrap();
    assert_eq!((charges.count(), sample.handlers[0].held, sample.handlers[0].waiting), (0, 2, 0));
    assert!(sample.concerns().iter().any(|concern| concern.kind == ConcernKind::Paused));
    assert!(job(&client, "charge").await.is_handler_paused);
    assert_eq!(client.missing("charge", "later").await.unwrap().unwrap().gaps.len(), 1);

    client.resume_all("charge").await.unwrap();
    let mut done: Vec<_> =
        until(&client, "charge", 3, ExecutionState::Done).await.into_iter().map(|done| done.key).collect();
    done.sort();
    assert_eq!(done, ["later", "retried", "task"]);
}
