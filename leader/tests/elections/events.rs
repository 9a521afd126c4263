//! Events, their order, and listeners that misbehave.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::{Arc, Mutex, mpsc};

use futures_util::{FutureExt, StreamExt};
use leader::event::{Event, Events, Listener};
use leader::testing::Cluster;
use leader::{ElectorFactory, ErrorKind, leader};

use crate::support::{LONG, SECOND, SHORT, Store, forever, hold, node};

on_every_store!(
    a_run_reports_each_step_in_order,
    a_loss_is_reported_before_the_end_of_the_body,
    a_stuck_or_panicking_listener_costs_neither_the_lease_nor_the_result,
);

fn label(event: &Event) -> String {
    match event {
        Event::Finished { status, error: Some(error), .. } => format!("{status}: {error}"),
        Event::Finished { status, .. } => status.to_string(),
        other => format!("{other:?}").split(' ').next().unwrap().to_owned(),
    }
}

/// The events so far, without retries, and with each run of like events as one.
fn story(events: &mut Events) -> Vec<String> {
    let mut labels: Vec<_> = std::iter::from_fn(|| events.try_recv()).map(|event| label(&event)).collect();
    labels.retain(|label| label != "Retried");
    labels.dedup();
    labels
}

async fn a_run_reports_each_step_in_order(store: Store) {
    #[leader("job", lease = LONG)]
    async fn job(fails: bool, #[lease] lease: leader::Lease) -> anyhow::Result<()> {
        lease.extend(LONG).await?;
        anyhow::ensure!(!fails, "no such month");
        Ok(())
    }

    let ((a, wire), b) = (store.wired(node("a")).await, store.replica("b").await);
    let mut events = a.subscribe();
    a.scope(job(false)).await.unwrap();
    assert_eq!(story(&mut events), ["Attempt", "Elected", "Renewed", "succeeded", "Released"]);
    a.scope(job(true)).await.unwrap_err();
    assert_eq!(story(&mut events), ["Attempt", "Elected", "Renewed", "failed: no such month", "Released"]);

    let _held = hold(&b.elector("job")).await;
    a.scope(job(false)).await.unwrap();
    assert_eq!(story(&mut events), ["Attempt", "Skipped"]);

    assert_eq!(a.elector("other").blocking().run_infallible(|_| wire.cut()).unwrap(), Some(()));
    assert_eq!(story(&mut events), ["Attempt", "Elected", "succeeded", "ReleaseFailed"]);
    a.scope(job(false)).await.unwrap_err();
    assert_eq!(story(&mut events), ["Attempt", "BackendFailed"]);
}

async fn a_loss_is_reported_before_the_end_of_the_body(store: Store) {
    let (a, wire) = store.wired(node("a")).await;
    let (job, mut events) = (a.elector("job").lease(SHORT), a.subscribe());
    let lost = job.run(|_| {
        wire.cut();
        forever()
    });
    assert_eq!(lost.await.unwrap_err().kind(), ErrorKind::LeaseLost);
    wire.mend();
    a.shutdown().await;
    assert_eq!(story(&mut events), ["Attempt", "Elected", "RenewalFailed", "Lost", "lost"]);
}

#[tokio::test(start_paused = true)]
async fn a_body_that_is_stopped_or_panics_reports_how() {
    let factory = ElectorFactory::in_memory();
    let (job, mut events) = (factory.elector("job").timeout(2 * SECOND), factory.subscribe());
    job.run(|_| forever()).await.unwrap_err();
    assert_eq!(story(&mut events), ["Attempt", "Elected", "timed_out", "Released"]);
    tokio::time::timeout(SECOND, job.run(|_| forever())).await.unwrap_err();
    assert_eq!(story(&mut events), ["Attempt", "Elected", "cancelled", "Released"]);
    let panicking = job.run_infallible(async |_| resume_unwind(Box::new("bug")));
    AssertUnwindSafe(panicking).catch_unwind().await.map(drop).unwrap_err();
    assert_eq!(story(&mut events), ["Attempt", "Elected", "panicked: bug", "Released"]);
}

struct PanicsInline;

impl Listener for PanicsInline {
    fn on_event(&self, _: &Event) {
        resume_unwind(Box::new("bug"));
    }

    fn is_inline(&self) -> bool {
        true
    }
}

async fn a_stuck_or_panicking_listener_costs_neither_the_lease_nor_the_result(store: Store) {
    let ((unstick, stuck), heard) = (mpsc::channel::<()>(), Arc::<Mutex<Vec<_>>>::default());
    let (stuck, log) = (Mutex::new(stuck), Arc::clone(&heard));
    let stuck = move |event: &Event| {
        stuck.lock().unwrap().recv().unwrap_err();
        log.lock().unwrap().push(label(event));
        resume_unwind(Box::new("bug"));
    };
    let factory = store.open(node("a").listener(stuck).listener(PanicsInline)).await;
    let job = factory.elector("job").lease(SHORT);
    assert_eq!(job.run_infallible(|_| tokio::time::sleep(SHORT + SECOND / 2)).await.unwrap(), Some(()));

    drop(unstick);
    factory.shutdown().await;
    let mut heard = heard.lock().unwrap();
    heard.retain(|label| !label.starts_with("Renew") && label != "Retried");
    assert_eq!(*heard, ["Attempt", "Elected", "succeeded", "Released"], "a shutdown waits for listeners");
}

#[tokio::test(start_paused = true)]
async fn a_subscription_that_falls_behind_counts_what_it_misses_and_ends_with_the_factory() {
    let factory = Cluster::new().replica("a").unwrap();
    let events = factory.subscribe();
    for _ in 0..5_000 {
        factory.elector("job").run_infallible(async |_| ()).await.unwrap();
    }
    assert_eq!(events.missed(), 20_000 - 16_384);
    drop(factory);
    assert_eq!(tokio::time::timeout(LONG, events.count()).await, Ok(16_384));
}
