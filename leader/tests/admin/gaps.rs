//! Repairing and dismissing missed ticks.

use std::sync::{Arc, LazyLock};

use leader::admin::internal::ConcernKind;
use leader::admin::{Action, Admin, Bulk, Filter, Terms};
use leader::scheduler::{Execution, Job, Misfire, Schedule};
use leader::{ErrorKind, Timestamp};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use xtask::kit::{Database, eventually};

use crate::support::{SECOND, admin, apply, declare, idle, in_state, node, refusal, until};

xtask::on_every_database!(
    a_backfill_runs_nothing_twice_though_the_executions_are_pruned,
    a_paused_job_can_be_backfilled,
    a_backfill_under_way_does_not_cost_the_next_tick,
    a_job_is_behind_until_each_lapse_is_dismissed,
    dismissing_many_leaves_a_job_behind_by_its_other_lapses,
    the_first_tick_of_all_can_be_backfilled_if_it_is_dead,
    more_lapses_than_are_read_at_once_are_not_passed_over,
    nothing_is_enqueued_for_a_disabled_job,
);

/// Midnights, of which 0 to 8 are past.
pub(crate) fn day(number: i16) -> Timestamp {
    static FIRST: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_second() / 86_400 - 9);
    Timestamp::constant((*FIRST + i64::from(number)) * 86_400, 0)
}

fn backfill(from: i16, to: i16, force: bool) -> Action {
    if force {
        Action::force_backfill("x", "", day(from), day(to))
    } else {
        Action::backfill("x", "", day(from), day(to))
    }
}

fn dismiss(from: i16, to: i16) -> Action {
    Action::dismiss_gaps("x", "", day(from), day(to))
}

fn daily(job: Job) -> Job {
    job.schedule(Schedule::cron("@daily", "UTC").unwrap().until(day(8)))
}

/// Declares a job whose ticks are the days 0 to 8, and that no node has fired.
pub(crate) async fn neglected(db: &Database, job: Job) -> (Admin, Job) {
    let job = daily(job);
    let (admin, _) = declare(db, [job.clone()]).await;
    rewind(db).await;
    (admin, job)
}

async fn rewind(db: &Database) {
    let cursor = day(0).as_microsecond();
    db.execute(&format!("UPDATE leader_jobs SET starts_at = 0, next_at = {cursor}, local_at = NULL")).await;
}

fn recording() -> (Job, Arc<Mutex<Vec<Timestamp>>>) {
    let ticks = Arc::<Mutex<Vec<_>>>::default();
    let ran = Arc::clone(&ticks);
    let job = Job::blocking("x", move |execution: Execution| ran.lock().push(execution.scheduled_at()));
    (job.misfire(Misfire::Skip), ticks)
}

fn failing() -> Job {
    Job::new("x", async || Err::<(), _>("no")).misfire(Misfire::CatchUp)
}

async fn gap_starts(admin: &Admin) -> Vec<Timestamp> {
    admin.missing("x", "").await.unwrap().gaps.iter().map(|gap| gap.first).collect()
}

async fn behind_since(admin: &Admin) -> Option<Timestamp> {
    admin.sample().await.unwrap().handlers[0].behind_since
}

async fn a_backfill_runs_nothing_twice_though_the_executions_are_pruned(db: Database) {
    let (job, ran) = recording();
    let (admin, job) = neglected(&db, job).await;
    let _node = node(&db, "a", [job]).await.retention(SECOND).start().await.unwrap();
    until(&admin, 1, "skipped").await;
    assert_eq!(admin.preview("tester", backfill(0, 3, false)).await.unwrap().after["enqueued"], 4);
    assert_eq!(apply(&admin, backfill(1, 2, false)).await.after["enqueued"], 2);
    eventually("only the range that keeps it behind is left", async || {
        admin.executions(&Filter::new()).await.unwrap().items.len() == 1
    })
    .await;
    assert_eq!(gap_starts(&admin).await, [0, 3].map(day));
    assert_eq!(behind_since(&admin).await, Some(day(3)));

    assert_eq!(refusal(&admin, backfill(-1, 3, false)).await, ErrorKind::Refused);
    assert_eq!(apply(&admin, backfill(0, 3, false)).await.after["enqueued"], 2);
    assert_eq!(apply(&admin, backfill(0, 3, false)).await.after["enqueued"], 0);
    eventually("they have run", async || ran.lock().len() == 4).await;
    assert_eq!(apply(&admin, backfill(-1, 3, true)).await.after["enqueued"], 1);
    eventually("that has run too", async || ran.lock().len() == 5).await;
    assert_eq!(*ran.lock(), [1, 2, 0, 3, -1].map(day));
    assert_eq!(gap_starts(&admin).await, [day(4)]);
    for bad in [backfill(-2_000, 3, true), backfill(3, 2, false), backfill(1000, 1000, false)] {
        assert_eq!(refusal(&admin, bad).await, ErrorKind::InvalidInput);
    }
}

async fn a_paused_job_can_be_backfilled(db: Database) {
    let (job, ran) = recording();
    let (admin, job) = neglected(&db, job).await;
    apply(&admin, Action::pause("x", "")).await;
    let _node = node(&db, "a", [job.misfire(Misfire::CatchUp)]).await.start().await.unwrap();
    assert_eq!(apply(&admin, backfill(1, 2, false)).await.after["enqueued"], 2);
    until(&admin, 2, "done").await;
    assert_eq!(gap_starts(&admin).await, [0, 3].map(day));
    assert!(admin.sample().await.unwrap().concerns().iter().any(|concern| concern.kind == ConcernKind::Paused));

    apply(&admin, Action::resume("x", "")).await;
    until(&admin, 4, "done").await;
    assert_eq!(ran.lock()[..4], [1, 2, 3, 4].map(day));
}

async fn a_backfill_under_way_does_not_cost_the_next_tick(db: Database) {
    let turns = Arc::new(Semaphore::new(0));
    let gate = Arc::clone(&turns);
    let job = Job::new("x", move || {
        let gate = Arc::clone(&gate);
        async move { drop(gate.acquire().await) }
    });
    let (admin, _node) = (admin(&db).await, node(&db, "a", [daily(job)]).await.start().await.unwrap());
    apply(&admin, backfill(-1, -1, true)).await;
    until(&admin, 1, "claimed").await;
    rewind(&db).await;
    until(&admin, 1, "skipped").await;
    assert_eq!(in_state(&admin, "pending").await.len(), 1);
    turns.add_permits(1);
    until(&admin, 2, "done").await;
}

async fn a_job_is_behind_until_each_lapse_is_dismissed(db: Database) {
    let (admin, job) = neglected(&db, failing().backlog(4)).await;
    let scheduler = node(&db, "a", [job]).await.retention(SECOND).start().await.unwrap();
    let dead = until(&admin, 4, "dead").await;
    let watched = "SELECT count(*) FROM leader_executions WHERE watched = 1";
    eventually("only the first and last are watched", async || db.ints(watched).await == [2]).await;
    scheduler.shutdown().await;

    assert_eq!(apply(&admin, dismiss(0, 0)).await.after["dismissed"], 1);
    assert_eq!((behind_since(&admin).await, gap_starts(&admin).await), (Some(day(1)), vec![day(1)]));
    let skipped = in_state(&admin, "skipped").await;
    for id in [skipped[0].id, dead[0].id, dead[3].id] {
        apply(&admin, Action::dismiss(id)).await;
    }
    assert_eq!(behind_since(&admin).await, Some(dead[2].scheduled_at));
    assert_eq!(apply(&admin, dismiss(-20, 1000)).await.after["dismissed"], 2);
    assert_eq!((behind_since(&admin).await, gap_starts(&admin).await), (None, vec![]));
    assert_eq!(apply(&admin, backfill(0, 1000, false)).await.after["enqueued"], 0);
}

async fn dismissing_many_leaves_a_job_behind_by_its_other_lapses(db: Database) {
    let (admin, job) = neglected(&db, failing()).await;
    let scheduler = node(&db, "a", [job]).await.start().await.unwrap();
    until(&admin, 9, "dead").await;
    scheduler.shutdown().await;
    let [first, last] = [0, 8].map(|number| day(number).as_microsecond());
    db.execute(&format!("UPDATE leader_executions SET watched = 0 WHERE scheduled_at NOT IN ({first}, {last})")).await;
    for filter in [Filter::new().until(day(1)), Filter::new().since(day(8))] {
        admin.apply_all("tester", &admin.select(Bulk::Dismiss, &filter).await.unwrap(), &Terms::new()).await.unwrap();
    }
    assert_eq!(behind_since(&admin).await, Some(day(2)));
}

async fn the_first_tick_of_all_can_be_backfilled_if_it_is_dead(db: Database) {
    let (admin, job) = neglected(&db, failing()).await;
    let _node = node(&db, "a", [job]).await.start().await.unwrap();
    let first = until(&admin, 2, "dead").await.pop().unwrap();
    assert_eq!(apply(&admin, backfill(0, 0, false)).await.after["were_dead"], 1);
    eventually("it is attempted again, under its id", async || {
        admin.execution(first.id).await.unwrap().0.started_at > first.started_at
    })
    .await;
}

async fn more_lapses_than_are_read_at_once_are_not_passed_over(db: Database) {
    let (admin, _) = neglected(&db, idle("x")).await;
    let serial = db.ints("SELECT serial FROM leader_jobs").await[0];
    let start = day(-1).as_microsecond();
    let rows: Vec<_> =
        (0..1_005).map(|n| format!("('default', {start} + {n}, {serial}, 'x', '', 'dead', 1)")).collect();
    let key = if db.backend() == xtask::Backend::MySql { "`key`" } else { "key" };
    let columns = format!("namespace, scheduled_at, serial, name, {key}, state, finished_at");
    db.execute(&format!("INSERT INTO leader_executions ({columns}) VALUES {}", rows.join(", "))).await;

    assert_eq!(refusal(&admin, backfill(-1, 0, true)).await, ErrorKind::InvalidInput);
    assert_eq!(apply(&admin, dismiss(-1, 0)).await.after["has_more"], true);
    assert_eq!(apply(&admin, dismiss(-1, 0)).await.after["has_more"], false);
    assert!(in_state(&admin, "dead").await.is_empty());
}

/// A node would cancel the execution, which would close the gap with nothing run.
async fn nothing_is_enqueued_for_a_disabled_job(db: Database) {
    let (admin, _) = neglected(&db, idle("x").enabled(false)).await;
    for action in [backfill(-1, -1, true), Action::run_now("x", "")] {
        assert_eq!(refusal(&admin, action).await, ErrorKind::Refused);
    }
}
