//! Jobs that the attribute makes.

use leader::event::Event;
use leader::scheduler::ExecutionState::{Dead, Done, Skipped};
use leader::scheduler::{Builder, Execution, Job, Payload, Scheduler, State, Task};
use leader::{ElectorFactory, Lease, jobs, leader};
use tokio::sync::watch;
use xtask::kit::eventually;

use crate::support::{
    HOUR, MIDNIGHT, Runs, SECOND, Store, TICK, assert_consecutive, assert_refused, job, records, until,
};

on_every_store!(
    a_direct_call_and_a_scheduled_run_exclude_each_other,
    a_renamed_job_keeps_its_cursor_through_a_rolling_deploy_and_after,
);

/// Handlers wait until it is `true`.
type Gate = watch::Receiver<bool>;

#[leader("close", job)]
async fn close(State(runs): State<Runs>, State(mut gate): State<Gate>, execution: Execution) -> anyhow::Result<()> {
    runs.add(execution);
    gate.wait_for(|is_open| *is_open).await?;
    Ok(())
}

#[leader("settle", job, renamed_from = "close")]
async fn settle(State(runs): State<Runs>, execution: Execution) {
    runs.add(execution);
}

#[leader("old", every = "200ms", overlap = "queue")]
async fn old(State(runs): State<Runs>, execution: Execution) {
    runs.add(execution);
}

#[leader("new", every = "200ms", overlap = "queue", renamed_from = "old")]
async fn renamed(State(runs): State<Runs>, execution: Execution) {
    runs.add(execution);
}

#[leader("new", every = "200ms", overlap = "queue")]
async fn new(State(runs): State<Runs>, execution: Execution) {
    runs.add(execution);
}

#[leader("crunch", job, lease = "5s")]
fn crunch(#[lease] lease: Lease, Payload(key): Payload<String>) -> anyhow::Result<()> {
    anyhow::ensure!(lease.is_held() && (lease.name(), lease.key()) == ("crunch", &key));
    anyhow::ensure!(Lease::current().is_some_and(|current| current.token() == lease.token()));
    anyhow::ensure!(ElectorFactory::current()?.node_id() == "a");
    Ok(())
}

#[leader("nightly", cron = "0 2 * * *", tz = "Europe/Berlin", timeout = "1m", retries = 2, misfire = "skip")]
async fn nightly() {
    tokio::time::sleep(HOUR).await;
}

fn node(factory: &ElectorFactory, runs: &Runs, jobs: Vec<Job>) -> Builder {
    Scheduler::builder(factory).state(runs.clone()).jobs(jobs)
}

async fn a_direct_call_and_a_scheduled_run_exclude_each_other(store: Store) {
    let (a, b, runs, clock) = (store.factory("a").await, store.factory("b").await, Runs::default(), Runs::default());
    let ((end_call, call_gate), (end_run, run_gate)) = (watch::channel(false), watch::channel(false));
    let call = || b.scope(close(State(runs.clone()), State(call_gate.clone()), Execution::fake("direct", MIDNIGHT)));
    let node = node(&a, &runs, jobs![close]).state(run_gate).jobs([clock.ticking("clock")]).start().await.unwrap();

    let direct = tokio::spawn(call());
    runs.reach(1).await;
    node.client().enqueue(Task::new("close")).await.unwrap();
    clock.go_on(5).await;
    assert_eq!(runs.count(), 1);
    end_call.send_replace(true);
    assert_eq!(direct.await.unwrap().unwrap(), Some(()));

    runs.reach(2).await;
    assert_eq!(call().await.unwrap(), None);
    end_run.send_replace(true);
    until(node.client(), "close", 1, Done).await;
    assert_eq!(runs.each(Execution::attempt), [1, 1]);
}

async fn a_renamed_job_keeps_its_cursor_through_a_rolling_deploy_and_after(store: Store) {
    let (runs, mut previous) = (Runs::default(), None::<Scheduler>);
    // The last deploy is a rollback.
    for (jobs, name) in [(jobs![old], "old"), (jobs![renamed], "new"), (jobs![new], "new"), (jobs![old], "old")] {
        let next = node(&store.factory(name).await, &runs, jobs).start().await.unwrap();
        runs.go_on(3).await;
        if let Some(previous) = previous.replace(next.clone()) {
            previous.shutdown().await;
        }
        runs.go_on(2).await;
        assert_eq!(runs.each(|run| run.name().to_owned()).last().unwrap(), name);
        assert_eq!(job(next.client(), "old").await.name, name);
        assert_eq!(next.client().sample().await.unwrap().handlers.len(), 1);
    }
    assert_consecutive(&runs.ticks(), TICK);
    let both = node(&store.factory("both").await, &runs, jobs![old, new]);
    assert_refused(both.start().await, "are one job");
}

#[tokio::test(start_paused = true)]
async fn a_renamed_job_waits_for_a_direct_call_under_either_name() {
    for name in ["close", "settle"] {
        let (factory, runs) = (Store::memory().factory("a").await, Runs::default());
        let node = node(&factory, &runs, jobs![settle]).start().await.unwrap();
        let direct_call = factory.elector(name).try_acquire().await.unwrap().unwrap();
        node.client().enqueue(Task::new("settle")).await.unwrap();
        tokio::time::sleep(60 * SECOND).await;
        assert_eq!(runs.count(), 0);
        drop(direct_call);
        runs.reach(1).await;
        assert_eq!(runs.each(Execution::attempt), [1]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_renamed_job_takes_no_step_after_losing_the_lease_of_either_name() {
    async fn outlast(State(runs): State<Runs>, execution: Execution) -> anyhow::Result<()> {
        let mut events = ElectorFactory::current()?.subscribe();
        runs.add(execution.clone());
        if runs.count() == 1 {
            while !matches!(events.recv().await, Some(Event::Lost { .. })) {}
            runs.add(execution);
            std::future::pending::<()>().await;
        }
        Ok(())
    }

    for name in ["close", "settle"] {
        let (cluster, runs) = (leader::testing::Cluster::new(), Runs::default());
        let job = Job::new("settle", outlast).renamed_from("close");
        let node = node(&cluster.replica("a").unwrap(), &runs, vec![job]).start().await.unwrap();
        node.client().enqueue(Task::new("settle")).await.unwrap();
        runs.reach(1).await;
        cluster.lose(name);
        until(node.client(), "settle", 1, Done).await;
        assert_eq!(runs.count(), 2, "after the loss of {name}");
    }
}

#[tokio::test]
async fn a_blocking_job_gets_its_lease_and_its_factory() {
    let node = Store::memory().start("a", jobs![crunch]).await;
    node.client().enqueue(Task::new("crunch").key("acme").payload(&"acme")).await.unwrap();
    eventually("it has ended", async || records(node.client(), "crunch").await[0].finished_at.is_some()).await;
    let [run] = records(node.client(), "crunch").await.try_into().unwrap();
    assert_eq!((run.state, run.error), (Done, None));
}

#[tokio::test(start_paused = true)]
async fn the_attributes_options_reach_the_scheduler() {
    let store = Store::memory();
    let node = store.start("a", jobs![nightly]).await;
    tokio::time::sleep(HOUR + 200 * SECOND).await;
    let run = until(node.client(), "nightly", 1, Dead).await.remove(0);
    assert_eq!((run.scheduled_at, run.failures, run.error.as_deref()), (MIDNIGHT + HOUR, 3, Some("timed_out")));

    node.shutdown().await;
    tokio::time::sleep(24 * HOUR).await;
    let node = store.start("a", jobs![nightly]).await;
    assert_eq!(until(node.client(), "nightly", 1, Skipped).await[0].scheduled_at, MIDNIGHT + 25 * HOUR);
}
