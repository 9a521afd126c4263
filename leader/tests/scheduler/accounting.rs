//! Every tick runs once or has a record, through pauses, edits, removals and delays: the promise P13.

use leader::Timestamp;
use leader::scheduler::ExecutionState::{Done, Skipped};
use leader::scheduler::SkipReason::{Missed, Removed, Rescheduled};
use leader::scheduler::{Client, Execution, Job, JobQuery, Misfire, Overlap, Schedule, Scheduler, SkipReason, Task};
use leader::testing::Simulation;
use xtask::kit::{Database, eventually};

use crate::gate::Gate;
use crate::support::{
    HOUR, MIDNIGHT, Runs, SECOND, SHORT, Store, TICK, assert_accounted_for, connect, declare, job, records, start,
    until,
};

on_every_store!(
    a_paused_job_that_is_rescheduled_runs_no_old_tick_and_records_them_all,
    a_stopped_job_that_is_redeclared_runs_no_late_tick_and_records_them_all,
    a_job_that_ends_records_the_ticks_that_it_never_fired,
    ticks_from_within_a_pause_get_no_grace,
    a_tick_that_waited_for_a_slot_is_a_misfire_too,
    a_one_off_job_can_set_its_own_next_run,
    a_one_off_job_that_was_pruned_does_not_run_again,
    a_job_that_is_removed_in_mid_attempt_is_not_retried,
);
xtask::on_every_database!(a_cursor_from_other_zone_rules_fires_its_local_time_once);

fn yearly() -> Schedule {
    Schedule::every(8_784 * HOUR).unwrap()
}

async fn pass(store: &Store, time: Timestamp) {
    eventually("the time has passed", async || store.now() > time).await;
}

async fn reasons(client: &Client, name: &str) -> Vec<Option<SkipReason>> {
    records(client, name).await.iter().map(|record| record.skip.map(|skip| skip.reason)).collect()
}

/// Checks that the records cover each tick from the first, up to about `end`.
async fn assert_covered(client: &Client, name: &str, end: Timestamp) {
    let records = records(client, name).await;
    assert_accounted_for(&records, TICK);
    let last = records.last().unwrap();
    assert!(last.skip.map_or(last.scheduled_at, |skip| skip.last_tick) > end - TICK, "{last:?} is before {end}");
}

async fn a_paused_job_that_is_rescheduled_runs_no_old_tick_and_records_them_all(store: Store) {
    let runs = Runs::default();
    let node = store.start("a", [runs.ticking("mail"), Runs::default().ticking("clock")]).await;
    let client = node.client();
    runs.reach(1).await;
    client.pause("mail", "").await.unwrap();
    let paused = store.now();
    pass(&store, paused + 4 * TICK).await;
    let changed = store.now();
    client.schedule(Task::new("mail"), &yearly()).await.unwrap();
    client.resume("mail", "").await.unwrap();

    let after = records(client, "clock").await.len();
    until(client, "clock", after + 2, Done).await;
    assert!(runs.ticks().iter().all(|tick| *tick <= paused));
    assert_eq!(reasons(client, "mail").await.pop(), Some(Some(Rescheduled)));
    assert_covered(client, "mail", changed).await;
}

async fn a_stopped_job_that_is_redeclared_runs_no_late_tick_and_records_them_all(store: Store) {
    let runs = Runs::default();
    let factory = store.factory("a").await;
    let client = declare(&factory, [runs.ticking("mail")]).await;
    pass(&store, store.now() + 4 * TICK).await;
    let changed = store.now();
    let rare = || runs.job("mail").cron("0 9 29 2 *").misfire(Misfire::CatchUp);
    declare(&factory, [rare()]).await;
    let grace = SHORT + TICK;
    pass(&store, store.now() + grace).await;

    let _node =
        Scheduler::builder(&factory).shard_lease(SHORT).misfire_grace(grace).jobs([rare()]).start().await.unwrap();
    until(&client, "mail", 2, Skipped).await;
    assert_eq!((reasons(&client, "mail").await, runs.count()), (vec![Some(Rescheduled), Some(Missed)], 0));
    assert_covered(&client, "mail", changed).await;
}

async fn a_job_that_ends_records_the_ticks_that_it_never_fired(store: Store) {
    let runs = Runs::default();
    let factory = store.factory("api").await;
    let client = declare(&factory, [runs.ticking("removed"), runs.ticking("unscheduled")]).await;
    pass(&store, store.now() + 4 * TICK).await;
    let ended = store.now();
    assert!(client.remove("removed", "").await.unwrap());
    declare(&factory, [runs.job("unscheduled")]).await;
    for (name, reason) in [("removed", Removed), ("unscheduled", Rescheduled)] {
        assert_eq!(reasons(&client, name).await, [Some(reason)]);
        assert_covered(&client, name, ended).await;
    }
}

async fn ticks_from_within_a_pause_get_no_grace(store: Store) {
    for (name, misfire, expected) in [("skip", Misfire::Skip, 0), ("once", Misfire::Once, 1)] {
        let runs = Runs::default();
        let job = runs.ticking(name).misfire(misfire);
        let factory = store.factory(name).await;
        let client = declare(&factory, [job.clone()]).await;
        client.pause(name, "").await.unwrap();
        pass(&store, store.now() + 5 * TICK).await;
        let resumed = store.now();
        client.resume(name, "").await.unwrap();

        let node = start(&factory, [job]).await;
        runs.tick_after(resumed, 2).await;
        let from_within = runs.ticks().iter().filter(|tick| **tick < resumed).count();
        assert!(from_within <= expected, "{name}: {:?}", runs.ticks());
        assert_covered(&client, name, resumed).await;
        node.shutdown().await;
    }
}

async fn a_tick_that_waited_for_a_slot_is_a_misfire_too(store: Store) {
    let hog = Runs::default();
    let gate = Gate::default();
    let late = Runs::default();
    let queued = Runs::default();
    let jobs = [
        hog.gated("hog", &gate),
        late.job("skip").misfire(Misfire::Skip).overlap(Overlap::Queue),
        late.job("once").misfire(Misfire::Once),
        queued.job("queue").overlap(Overlap::Queue),
    ];
    let grace = 2 * SHORT;
    let node =
        store.node("a").await.concurrency(1).shard_lease(grace.saturating_sub(TICK)).misfire_grace(grace).jobs(jobs);
    let node = node.start().await.unwrap();
    let client = node.client();
    client.enqueue(Task::new("hog")).await.unwrap();
    hog.reach(1).await;
    let names = ["skip", "once", "queue"];
    for name in names {
        client.schedule(Task::new(name), &Schedule::every(SECOND).unwrap()).await.unwrap();
    }
    let is_waiting = |record: &&leader::scheduler::ExecutionRecord| record.skip.is_none();
    eventually("a later tick waits too", async || records(client, "once").await.iter().filter(is_waiting).count() > 1)
        .await;
    gate.open();

    for name in names {
        until(client, name, 1, Done).await;
        let first = records(client, name).await.remove(0);
        assert_eq!(first.skip.map(|skip| skip.reason), (name != "queue").then_some(Missed), "{name}");
    }
}

async fn a_one_off_job_can_set_its_own_next_run(store: Store) {
    let runs = Runs::default();
    let noted = runs.clone();
    let poll = Job::new("poll", move |client: Client, run: Execution| {
        noted.add(run.clone());
        let is_last = noted.count() == 3;
        async move {
            if !is_last {
                client.schedule(Task::new("poll"), &Schedule::at(run.scheduled_at() + TICK)).await.unwrap();
                while job(&client, "poll").await.next_at.is_some() {
                    tokio::time::sleep(TICK / 4).await;
                }
            }
        }
    });
    let node = store.start("a", [poll]).await;
    node.client().schedule(Task::new("poll"), &Schedule::at(store.now())).await.unwrap();
    until(node.client(), "poll", 3, Done).await;
}

async fn a_one_off_job_that_was_pruned_does_not_run_again(store: Store) {
    let runs = Runs::default();
    let node = store.node("a").await.retention(TICK).jobs([runs.job("import")]).start().await.unwrap();
    let client = node.client();
    let once = Schedule::at(store.now());
    let is_pruned = async || {
        client.jobs(JobQuery::new("import").limit(1)).await.unwrap().is_empty()
            && records(client, "import").await.is_empty()
    };
    client.schedule(Task::new("import"), &once).await.unwrap();
    runs.reach(1).await;
    eventually("it is pruned", is_pruned).await;

    client.schedule(Task::new("import"), &once).await.unwrap();
    assert!(is_pruned().await && runs.count() == 1);
    // To remove it is to forget it.
    client.remove("import", "").await.unwrap();
    client.schedule(Task::new("import"), &once).await.unwrap();
    runs.reach(2).await;
}

async fn a_job_that_is_removed_in_mid_attempt_is_not_retried(store: Store) {
    let runs = Runs::default();
    let noted = runs.clone();
    let charge = Job::new("charge", move |client: Client, run: Execution| {
        noted.add(run);
        async move {
            client.remove("charge", "acme").await?;
            anyhow::bail!("declined") as anyhow::Result<()>
        }
    });
    let node = store.start("a", [charge.retries(5).backoff(TICK, TICK)]).await;
    node.client().schedule(Task::new("charge").key("acme"), &Schedule::at(store.now())).await.unwrap();
    let [run] = until(node.client(), "charge", 1, Skipped).await.try_into().unwrap();
    assert_eq!((run.skip.map(|skip| skip.reason), run.failures, runs.count()), (Some(Removed), 1, 1));
}

/// The cursors are as a node would have set them whose rules put the zone an hour ahead or behind.
async fn a_cursor_from_other_zone_rules_fires_its_local_time_once(db: Database) {
    let runs = Runs::default();
    let factory = connect(&db.url()).await;
    let client = declare(&factory, [runs.job("close")]).await;
    let daily = |time: Timestamp| {
        // Tokyo is nine hours ahead all year.
        let second = (time.as_second() + 9 * 3_600) % 86_400;
        let expression = format!("{} {} {} * * *", second % 60, second / 60 % 60, second / 3_600);
        Schedule::cron(&expression, "Asia/Tokyo").unwrap()
    };
    let soon = Timestamp::from_second(Timestamp::now().as_second() + 5).unwrap();
    let shifts =
        [("early", "next_at - 3600000000"), ("late", "next_at + 3600000000"), ("unknown", "next_at - 3600000000")];
    for (key, cursor) in shifts {
        client.schedule(Task::new("close").key(key), &daily(soon)).await.unwrap();
        let local_for = if key == "unknown" { "NULL" } else { cursor };
        let column = if db.backend() == xtask::Backend::MySql { "`key`" } else { "key" };
        let set = format!("local_for = {local_for}, next_at = {cursor}, starts_at = 0");
        db.execute(&format!("UPDATE leader_jobs SET {set} WHERE {column} = '{key}'")).await;
    }
    let _node = start(&factory, [runs.job("close")]).await;
    until(&client, "close", 3, Done).await;
    assert_eq!(runs.ticks(), [soon; 3]);
    assert!(
        client
            .jobs(JobQuery::new("close").limit(3))
            .await
            .unwrap()
            .iter()
            .all(|job| job.next_at == Some(soon + 24 * HOUR))
    );
}

#[tokio::test(start_paused = true)]
async fn a_queue_of_late_ticks_runs_whole_by_default() {
    let slow = Runs::default().taking("slow", 150 * SECOND).every(60 * SECOND).overlap(Overlap::Queue);
    let simulation = Simulation::start(MIDNIGHT, |node| node.shard_lease(10 * SECOND).jobs([slow])).await.unwrap();
    assert!(simulation.run_for(HOUR / 4).await.unwrap().iter().all(|record| record.skip.is_none()));
}
