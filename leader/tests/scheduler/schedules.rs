//! Which ticks run, and which are recorded as skipped.

use std::time::Duration;

use leader::Timestamp;
use leader::event::Event;
use leader::scheduler::ExecutionState::{Done, Skipped};
use leader::scheduler::{Execution, ExecutionRecord, Misfire, Overlap, Schedule, SkipReason, Task};
use leader::testing::Simulation;
use tokio::time::sleep;

use crate::support::{
    HOUR, MIDNIGHT, Runs, SECOND, Store, TICK, assert_accounted_for, assert_consecutive, declare, job, records, start,
    until,
};

on_every_store!(
    three_replicas_that_start_apart_run_each_tick_once,
    a_body_longer_than_its_period_never_overlaps_and_its_skips_are_recorded,
    five_missed_ticks_run_never_once_or_all,
    a_one_off_time_runs_once_and_not_early,
    a_full_queue_records_further_ticks_as_skipped,
);

async fn three_replicas_that_start_apart_run_each_tick_once(store: Store) {
    let (runs, mut nodes) = (Runs::default(), Vec::new());
    for node_id in ["a", "b", "c"] {
        nodes.push(store.start(node_id, [runs.ticking("tick")]).await);
        runs.go_on(3).await;
    }
    runs.reach(20).await;
    assert_consecutive(&runs.ticks(), TICK);
    assert!(runs.each(Execution::attempt).iter().all(|attempt| *attempt == 1));
}

async fn a_body_longer_than_its_period_never_overlaps_and_its_skips_are_recorded(store: Store) {
    let slow = Runs::default().taking("slow", TICK * 7 / 2).every(TICK);
    let (a, _b) = (store.start("a", [slow.clone()]).await, store.start("b", [slow]).await);
    let done = until(a.client(), "slow", 3, Done).await;
    assert!(done.is_sorted_by(|run, next| run.finished_at <= next.started_at), "{done:?}");
    let skipped = until(a.client(), "slow", 2, Skipped).await;
    assert!(skipped.iter().all(|record| record.skip.unwrap().reason == SkipReason::Overlap));
    assert_accounted_for(&records(a.client(), "slow").await, TICK);
}

#[tokio::test(start_paused = true)]
async fn skipped_ticks_are_announced_and_bring_no_burst() {
    let (factory, runs) = (Store::memory().factory("a").await, Runs::default());
    let mut events = factory.subscribe();
    let _node = start(&factory, [runs.taking("slow", SECOND * 7 / 2).every(SECOND)]).await;
    runs.reach(4).await;
    assert_eq!(runs.ticks(), [1, 5, 9, 13].map(|second| MIDNIGHT + second * SECOND));
    loop {
        if let Event::TicksSkipped { id, reason, count, .. } = events.recv().await.unwrap() {
            break assert_eq!((id.name(), reason, count), ("slow", SkipReason::Overlap, 1));
        }
    }
}

async fn five_missed_ticks_run_never_once_or_all(store: Store) {
    // Half an hour away, so that no tick is on time while the test runs.
    let (runs, hourly) = (Runs::default(), format!("{} * * * *", (store.now().as_second() / 60 + 30) % 60));
    let policies = [("skip", Misfire::Skip), ("once", Misfire::Once), ("all", Misfire::CatchUp)];
    let jobs = policies.map(|(name, misfire)| runs.job(name).cron(&hourly).misfire(misfire));
    let client = declare(&store.factory("old").await, jobs.clone()).await;
    match &store {
        Store::Memory(_) => sleep(5 * HOUR).await,
        Store::Sql(db) => {
            db.execute("UPDATE leader_jobs SET next_at = next_at - 18000000000, starts_at = starts_at - 18000000000")
                .await;
        }
    }
    let first = job(&client, "all").await.next_at.unwrap();
    let new = runs.job("new").cron(&hourly).misfire(Misfire::CatchUp);
    let _node = store.start("a", jobs.into_iter().chain([new])).await;

    for (name, missed) in [("skip", 5), ("once", 4)] {
        let range = until(&client, name, 1, Skipped).await.remove(0);
        let skip = range.skip.unwrap();
        assert_eq!((range.scheduled_at, skip.reason, skip.ticks), (first, SkipReason::Missed, Some(missed)));
    }
    assert_eq!(until(&client, "once", 1, Done).await[0].scheduled_at, first + 4 * HOUR);
    let caught_up = until(&client, "all", 5, Done).await;
    assert!(caught_up.is_sorted_by_key(|record| record.started_at));
    assert_accounted_for(&caught_up, HOUR);
    assert_eq!((runs.count(), job(&client, "new").await.next_at), (6, Some(first + 5 * HOUR)));
}

async fn a_one_off_time_runs_once_and_not_early(store: Store) {
    let runs = Runs::default();
    let node = store.start("a", [runs.job("remind")]).await;
    let schedule = Schedule::at(store.now() + SECOND);
    node.client().schedule(Task::new("remind"), &schedule).await.unwrap();
    let run = until(node.client(), "remind", 1, Done).await.remove(0);
    assert_eq!(Some(run.scheduled_at), schedule.next_after(Timestamp::MIN));
    assert!(run.started_at >= Some(run.scheduled_at));

    node.client().schedule(Task::new("remind"), &schedule).await.unwrap();
    assert_eq!((job(node.client(), "remind").await.next_at, runs.count()), (None, 1));
}

async fn a_full_queue_records_further_ticks_as_skipped(store: Store) {
    let stuck = Runs::default().taking("stuck", HOUR).every(TICK).overlap(Overlap::Queue).backlog(3);
    let node = store.start("a", [stuck]).await;
    let skipped = until(node.client(), "stuck", 2, Skipped).await;
    assert!(skipped.iter().all(|record| record.skip.unwrap().reason == SkipReason::Backlog));
    let records = records(node.client(), "stuck").await;
    assert_eq!(records.iter().filter(|record| record.skip.is_none()).count(), 3);
    assert_accounted_for(&records, TICK);
}

#[tokio::test(start_paused = true)]
async fn a_gap_of_a_month_is_one_record() {
    let (store, runs) = (Store::memory(), Runs::default());
    let jobs = [runs.job("rate").every(60 * SECOND), runs.job("cron").cron("* * * * *")];
    let client = declare(&store.factory("old").await, jobs.clone()).await;
    sleep(720 * HOUR).await;
    let _node = store.start("a", jobs).await;
    for (name, ticks) in [("rate", Some(43_199)), ("cron", None)] {
        until(&client, name, 1, Done).await;
        let [gap, run] = records(&client, name).await.try_into().unwrap();
        let skip = gap.skip.unwrap();
        assert_eq!((gap.scheduled_at, skip.ticks), (MIDNIGHT + 60 * SECOND, ticks));
        assert_eq!([skip.last_tick + 60 * SECOND, run.scheduled_at], [MIDNIGHT + 720 * HOUR; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_simulation_follows_daylight_saving_both_ways() {
    let cases = [
        ("30 2 * * *", "2026-03-08T00:00Z", ["2026-03-08T07:00Z", "2026-03-09T06:30Z"]),
        ("30 1 * * *", "2026-11-01T00:00Z", ["2026-11-01T05:30Z", "2026-11-02T06:30Z"]),
    ];
    for (cron, from, expected) in cases {
        let runs = Runs::default();
        let nightly = runs.job("nightly").cron(cron).tz("America/New_York");
        let simulation = Simulation::start(from.parse().unwrap(), |node| node.jobs([nightly])).await.unwrap();
        let executions = simulation.run_for(48 * HOUR).await.unwrap();
        assert_eq!(runs.ticks(), expected.map(|tick| tick.parse::<Timestamp>().unwrap()));
        assert!(executions.iter().all(|run| run.state == Done && run.started_at < Some(run.scheduled_at + TICK)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_simulation_reports_more_executions_than_fit_on_a_page() {
    let minutely = Runs::default().job("minutely").every(60 * SECOND);
    let simulation = Simulation::start(MIDNIGHT, |node| node.jobs([minutely])).await.unwrap();
    let executions = simulation.run_for(24 * HOUR + SECOND).await.unwrap();
    assert_eq!(executions.len(), 1_440);
    assert_accounted_for(&executions, 60 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn jitter_delays_each_key_by_a_fixed_part_of_it() {
    let (runs, jitter) = (Runs::default(), Duration::from_secs(600));
    let simulation = Simulation::start(MIDNIGHT, |node| node.jobs([runs.job("sync")])).await.unwrap();
    for key in 0..20 {
        let task = Task::new("sync").key(key).jitter(jitter);
        simulation.client().schedule(task, &Schedule::every(HOUR).unwrap()).await.unwrap();
    }
    let executions = simulation.run_for(2 * HOUR + jitter).await.unwrap();
    let delay =
        |run: &ExecutionRecord| (run.key.clone(), run.started_at.unwrap().duration_since(run.scheduled_at).as_secs());
    let delays: Vec<_> = executions.iter().map(delay).collect();
    assert_eq!(delays[..20], delays[20..]);
    assert!(delays.iter().any(|(_, delay)| *delay < 300) && delays.iter().any(|(_, delay)| *delay > 300));
}
