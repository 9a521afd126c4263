//! Declared jobs.

use std::sync::Arc;
use std::time::Duration;

use leader::scheduler::{
    Execution, ExecutionQuery, ExecutionState, Job, JobQuery, Misfire, Overlap, Schedule, Scheduler, State, Task,
};
use leader::{ErrorKind, Timestamp};
use parking_lot::Mutex;
use xtask::kit::eventually;

use super::Site;
use crate::support::{LEASE, LONG, assert_fails, win};

on_every_engine!(
    three_nodes_run_each_tick_once_and_keep_only_the_last_few,
    failures_are_retried_until_dead_and_missed_ticks_are_caught_up,
    tasks_and_run_time_jobs_are_refused,
    ticks_that_cannot_be_taken_do_not_pile_up,
);

const PERIOD: Duration = Duration::from_millis(250);

type Ticks = Arc<Mutex<Vec<Timestamp>>>;

async fn note(State(ticks): State<Ticks>, execution: Execution) {
    ticks.lock().push(execution.scheduled_at());
}

async fn fail(State(ticks): State<Ticks>, execution: Execution) -> Result<(), &'static str> {
    ticks.lock().push(execution.scheduled_at());
    Err("no")
}

fn every_tick() -> Job {
    Job::new("tick", note).every(PERIOD).overlap(Overlap::Queue).misfire(Misfire::CatchUp)
}

async fn start(site: &Site, ticks: &Ticks, job: Job) -> Scheduler {
    let builder = Scheduler::builder(&site.connect().await).shards(2).shard_lease(LEASE);
    builder.state(Arc::clone(ticks)).jobs([job]).start().await.unwrap()
}

#[track_caller]
fn assert_in_step(ticks: &Ticks) {
    let ticks = ticks.lock();
    assert!(ticks.windows(2).all(|pair| pair[1] == pair[0] + PERIOD), "{ticks:?}");
}

async fn three_nodes_run_each_tick_once_and_keep_only_the_last_few(site: Site) {
    let (ticks, mut nodes) = (Ticks::default(), Vec::new());
    for _ in 0..3 {
        nodes.push(start(&site, &ticks, every_tick()).await);
    }
    for (node, count) in nodes.iter().zip([5, 10, 15]) {
        eventually("ticks run", async || ticks.lock().len() >= count).await;
        node.shutdown().await;
    }
    assert_in_step(&ticks);
    let client = nodes[0].client();
    assert_eq!(client.executions(ExecutionQuery::new().state(ExecutionState::Done)).await.unwrap().len(), 10);
    assert_eq!(client.missing("tick", "").await.unwrap().unwrap().gaps, []);
}

async fn failures_are_retried_until_dead_and_missed_ticks_are_caught_up(site: Site) {
    let attempts = Ticks::default();
    let ticks = Ticks::default();
    let first = start(&site, &ticks, every_tick()).await;
    eventually("a tick runs", async || !ticks.lock().is_empty()).await;
    first.shutdown().await;

    let failing = Job::new("fail", fail).every(LONG * 1_000).run_at_start().retries(2).backoff(PERIOD, PERIOD);
    let node = start(&site, &attempts, failing).await;
    let dead = async || node.client().executions(ExecutionQuery::new().state(ExecutionState::Dead)).await.unwrap();
    eventually("it is dead", async || !dead().await.is_empty()).await;
    assert_eq!(dead().await.remove(0).error.as_deref(), Some("no"));
    assert_eq!(attempts.lock().len(), 3);

    let (back_at, _second) = (Timestamp::now(), start(&site, &ticks, every_tick()).await);
    eventually("it has caught up", async || ticks.lock().last() > Some(&back_at)).await;
    assert_in_step(&ticks);
}

async fn tasks_and_run_time_jobs_are_refused(site: Site) {
    let node = start(&site, &Ticks::default(), Job::new("tick", note).every(LONG)).await;
    let (client, task) = (node.client(), || Task::new("tick").key("acme"));
    assert_fails(client.enqueue(task()).await, ErrorKind::Unsupported, "tasks need a SQL store");
    assert_fails(client.enqueue_all([task()]).await, ErrorKind::Unsupported, "tasks need a SQL store");
    assert_fails(
        client.schedule(task(), &Schedule::at(Timestamp::MAX - LONG * 1_000)).await,
        ErrorKind::Unsupported,
        "need a SQL store",
    );
    assert_eq!([client.pause("tick", "acme").await.unwrap(), client.pause("tick", "").await.unwrap()], [false, true]);
    assert!(client.jobs(JobQuery::new("tick").limit(10)).await.unwrap()[0].is_paused);

    let long_line = Scheduler::builder(client.factory()).state(Ticks::default()).jobs([every_tick().backlog(1_001)]);
    assert_fails(long_line.start().await, ErrorKind::Unsupported, "backlogs above 1,000");
}

async fn ticks_that_cannot_be_taken_do_not_pile_up(site: Site) {
    let factory = site.connect().await;
    let _held = win(&factory.elector("tick")).await;
    let builder = Scheduler::builder(&factory).shards(1).shard_lease(LEASE / 2).misfire_grace(LEASE / 2 + PERIOD);
    let node = builder.state(Ticks::default()).jobs([Job::new("tick", note).every(LEASE)]).start().await.unwrap();
    let in_state = async |state| node.client().executions(ExecutionQuery::new().state(state)).await.unwrap().len();
    eventually("a tick gives way", async || {
        assert!(in_state(ExecutionState::Pending).await <= 1);
        in_state(ExecutionState::Skipped).await > 0
    })
    .await;
}
