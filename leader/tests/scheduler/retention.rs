//! What is pruned, and what never is.

use leader::scheduler::ExecutionState::{Dead, Done, Pending, Skipped};
use leader::scheduler::{ExecutionQuery, JobQuery, Misfire, Schedule, Scheduler, Task};
use leader::testing::Simulation;
use xtask::kit::eventually;

use crate::support::{HOUR, MIDNIGHT, Runs, SECOND, Store, declare, records, until};

on_every_store!(finished_executions_and_spent_jobs_go_and_all_else_stays);

async fn finished_executions_and_spent_jobs_go_and_all_else_stays(store: Store) {
    let (factory, runs) = (store.factory("a").await, Runs::default());
    let client = declare(&factory, [runs.job("waiting")]).await;
    let jobs = [
        runs.job("done"),
        runs.job("missed").misfire(Misfire::Skip),
        runs.doing("dead", async |_| anyhow::bail!("no")),
    ];
    let node = |dead_retention| Scheduler::builder(&factory).jobs(jobs.clone()).dead_retention(dead_retention);
    let (first, past) = (node(HOUR).start().await.unwrap(), store.now() - 2 * HOUR);
    client.enqueue(Task::new("waiting").at(past)).await.unwrap();
    client.schedule(Task::new("waiting"), &Schedule::at(past)).await.unwrap();
    for (name, state) in [("done", Done), ("missed", Skipped), ("dead", Dead)] {
        client.schedule(Task::new(name), &Schedule::at(past)).await.unwrap();
        until(&client, name, 1, state).await;
    }
    client.pause("missed", "").await.unwrap();
    first.shutdown().await;

    let states = async || {
        client.executions(ExecutionQuery::new()).await.unwrap().iter().map(|run| run.state).collect::<Vec<_>>()
    };
    let has_job = async |name| !client.jobs(JobQuery::new(name).limit(1)).await.unwrap().is_empty();
    let second = node(HOUR).retention(SECOND).start().await.unwrap();
    eventually("the old are gone", async || states().await.len() == 2 && !has_job("done").await).await;
    eventually("a paused job is no exception", async || !has_job("missed").await).await;
    assert_eq!(records(&client, "dead").await.len(), 1);
    second.shutdown().await;

    let _third = node(SECOND).start().await.unwrap();
    eventually("the dead are gone", async || states().await == [Pending]).await;
    assert!(has_job("waiting").await);
}

#[tokio::test(start_paused = true)]
async fn by_default_a_week_is_kept_and_a_month_of_the_dead() {
    let runs = Runs::default();
    let jobs = [runs.job("done"), runs.doing("dead", async |_| anyhow::bail!("no"))].map(|job| job.cron("@daily"));
    let simulation = Simulation::start(MIDNIGHT, |node| node.jobs(jobs)).await.unwrap();
    let kept = simulation.run_for((40 * 24 + 12) * HOUR).await.unwrap();
    assert_eq!([Done, Dead].map(|state| kept.iter().filter(|run| run.state == state).count()), [7, 31]);
    assert_eq!(
        (kept[0].state, kept[0].scheduled_at),
        (Dead, MIDNIGHT + 24 * HOUR),
        "it tells since when the job is behind"
    );
}

#[tokio::test(start_paused = true)]
async fn one_round_prunes_more_than_a_batch() {
    let often = Runs::default().job("often").every(10 * SECOND);
    let simulation = Simulation::start(MIDNIGHT, |node| node.jobs([often]).retention(60 * SECOND)).await.unwrap();
    // A simulation prunes every six hours.
    assert!(simulation.run_for((6 * HOUR).checked_sub(SECOND).unwrap()).await.unwrap().len() > 2_000);
    assert!(simulation.run_for(2 * SECOND).await.unwrap().len() < 10);
}
