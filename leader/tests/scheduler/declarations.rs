//! Declared jobs that are overridden, removed or deleted while their nodes run.

use leader::scheduler::{Client, Job, JobQuery, Schedule, Scheduler, Task};
use xtask::kit::{Database, eventually};

use crate::support::{Runs, SHORT, Store, connect, declare, job};

on_every_store!(
    an_override_stands_until_the_declaration_changes,
    removing_an_override_brings_back_the_declared_schedule,
    a_declared_job_that_is_removed_comes_back,
);
xtask::on_every_database!(a_declared_job_goes_on_whichever_of_its_rows_is_deleted);

fn report(cron: &str) -> [Job; 1] {
    [Runs::default().job("report").cron(cron)]
}

async fn schedule(client: &Client) -> (String, bool) {
    let job = job(client, "report").await;
    (job.schedule, job.is_overridden)
}

async fn overridden(store: &Store) -> Client {
    let client = declare(&store.factory("a").await, report("0 2 * * *")).await;
    client.schedule(Task::new("report"), &Schedule::cron("0 5 * * *", "UTC").unwrap()).await.unwrap();
    client
}

async fn an_override_stands_until_the_declaration_changes(store: Store) {
    let client = overridden(&store).await;
    declare(&store.factory("b").await, report("0 2 * * *")).await;
    assert_eq!(schedule(&client).await, ("cron UTC 0 5 * * *".into(), true));
    declare(&store.factory("c").await, report("0 3 * * *")).await;
    assert_eq!(schedule(&client).await, ("cron UTC 0 3 * * *".into(), false));
}

async fn removing_an_override_brings_back_the_declared_schedule(store: Store) {
    let client = overridden(&store).await;
    assert!(client.remove("report", "").await.unwrap());
    assert_eq!(schedule(&client).await, ("cron UTC 0 2 * * *".into(), false));
}

async fn a_declared_job_that_is_removed_comes_back(store: Store) {
    let node = store.node("a").await.shard_lease(SHORT).jobs(report("0 2 * * *")).start().await.unwrap();
    let client = node.client();
    assert!(client.remove("report", "").await.unwrap());
    eventually("it is back", async || client.jobs(JobQuery::new("report").limit(1)).await.unwrap().len() == 1).await;
}

async fn a_declared_job_goes_on_whichever_of_its_rows_is_deleted(db: Database) {
    let runs = Runs::default();
    let node = Scheduler::builder(&connect(&db.url()).await).shard_lease(SHORT).jobs([runs.ticking("sweep")]);
    let _node = node.start().await.unwrap();
    runs.reach(1).await;
    for table in ["leader_jobs", "leader_handlers"] {
        db.execute(&format!("DELETE FROM {table}")).await;
        runs.tick_after(leader::Timestamp::now(), 2).await;
    }
    let mut ticks = runs.ticks();
    ticks.sort();
    assert!(ticks.is_sorted_by(|tick, next| tick < next), "{ticks:?}");
}
