//! The database's clock is set back after it has run an hour ahead.

use leader::Timestamp;
use leader::scheduler::ExecutionState::{Done, Retry};
use leader::scheduler::{Scheduler, Task};
use xtask::kit::{Database, eventually};

use crate::support::{HOUR, Runs, SHORT, TICK, connect, declare, records, start, until};

xtask::on_every_database!(
    jobs_and_tasks_go_on_and_no_tick_runs_twice,
    leases_come_free_when_they_would_have_and_no_sooner,
    ticks_that_were_skipped_before_their_time_are_still_to_come,
    ticks_that_were_really_missed_keep_their_record,
    ticks_that_are_missed_after_some_that_ran_early_get_their_record,
);

/// Moves every stored time an hour on, which is what the correction leaves.
async fn set_back(db: &Database) {
    let tables = [
        ("leases", "expires_at kept_until acquired_at token term_token"),
        ("candidates", "expires_at registered_at"),
        ("handlers", "live_until seen_at"),
        ("jobs", "next_at starts_at updated_at"),
        ("executions", "scheduled_at available_at counted_from started_at finished_at last_tick"),
    ];
    for (table, columns) in tables {
        let set: Vec<_> = columns.split(' ').map(|column| format!("{column} = {column} + 3600000000")).collect();
        db.execute(&format!("UPDATE leader_{table} SET {}", set.join(", "))).await;
    }
}

async fn jobs_and_tasks_go_on_and_no_tick_runs_twice(db: Database) {
    let ticks = Runs::default();
    let tasks = Runs::default();
    let flaky = tasks.doing("flaky", async |run| if run.attempt() == 1 { anyhow::bail!("no") } else { Ok(()) });
    let jobs = [ticks.ticking("tick"), tasks.job("task"), flaky.retries(1).backoff(2 * SHORT, 2 * SHORT)];
    let factory = connect(&db.url()).await;
    let node = start(&factory, jobs.clone()).await;
    let client = node.client();
    client.enqueue_all([Task::new("task"), Task::new("flaky")]).await.unwrap();
    until(client, "task", 1, Done).await;
    until(client, "flaky", 1, Retry).await;
    ticks.reach(2).await;
    node.shutdown().await;
    client.enqueue(Task::new("task")).await.unwrap();
    client.enqueue(Task::new("task").key("later").at(Timestamp::now() + HOUR)).await.unwrap();
    set_back(&db).await;

    // A tick that is soon to come has run already, while the clock was ahead.
    let ran = Timestamp::from_second(Timestamp::now().as_second() + 4).unwrap();
    let first = records(client, "tick").await[0].scheduled_at.as_microsecond();
    let set = format!("scheduled_at = {}", ran.as_microsecond());
    db.execute(&format!("UPDATE leader_executions SET {set} WHERE name = 'tick' AND scheduled_at = {first}")).await;

    let node = start(&factory, jobs).await;
    ticks.tick_after(ran, 2).await;
    assert!(!ticks.ticks().contains(&ran));
    until(client, "task", 2, Done).await;
    until(client, "flaky", 1, Done).await;
    eventually("it has all the shards", async || node.shards().len() == 32).await;
    assert!(tasks.each(|run| run.key().to_owned()).iter().all(String::is_empty));
}

async fn leases_come_free_when_they_would_have_and_no_sooner(db: Database) {
    let ours = connect(&db.url()).await;
    let theirs = connect(&db.url()).await;
    let acquire =
        async |factory: &leader::ElectorFactory, name| factory.elector(name).lease(SHORT).try_acquire().await.unwrap();
    acquire(&theirs, "released").await.unwrap().release().await.unwrap();
    theirs.elector("kept").min_lease(HOUR / 2).try_acquire().await.unwrap().unwrap().release().await.unwrap();
    let live = theirs.elector("live").lease(2 * SHORT).try_acquire().await.unwrap().unwrap();
    live.lease().extend(2 * SHORT).await.unwrap();
    let abandoned = theirs.elector("abandoned").lease(SHORT).auto_extend(false).try_acquire().await.unwrap().unwrap();
    abandoned.lease().extend(SHORT).await.unwrap();
    set_back(&db).await;

    assert!(acquire(&ours, "released").await.is_some());
    assert!(acquire(&ours, "kept").await.is_none());
    let kept_until = ours.elector("kept").holders().await.unwrap()[0].expires_at();
    assert!(kept_until > Timestamp::now() + HOUR / 3 && kept_until < Timestamp::now() + HOUR);
    eventually("the abandoned lease expires", async || {
        assert!(acquire(&ours, "live").await.is_none());
        acquire(&ours, "abandoned").await.inspect(|_| assert!(!abandoned.lease().is_held())).is_some()
    })
    .await;
    assert!(live.lease().is_held());
}

async fn ticks_that_were_skipped_before_their_time_are_still_to_come(db: Database) {
    let runs = Runs::default();
    let factory = connect(&db.url()).await;
    let client = declare(&factory, [runs.ticking("tick")]).await;
    db.execute("UPDATE leader_jobs SET next_at = next_at - 1000000").await;
    let key = if db.backend() == xtask::Backend::MySql { "`key`" } else { "key" };
    // As the clock jumped, an hour of ticks were missed.
    db.execute(&format!(
        "INSERT INTO leader_executions (namespace, scheduled_at, serial, name, {key}, state, reason, last_tick, ticks, finished_at) \
         SELECT namespace, next_at, serial, name, {key}, 'skipped', 'missed', next_at + 3600000000, 18001, next_at + 3600000000 \
         FROM leader_jobs; \
         UPDATE leader_jobs SET next_at = next_at + 3600200000; UPDATE leader_handlers SET live_until = {0}, seen_at = {0}",
        (Timestamp::now() + HOUR).as_microsecond(),
    ))
    .await;
    let _node = Scheduler::builder(&factory).jobs([runs.ticking("tick")]).start().await.unwrap();
    runs.reach(3).await;
    eventually("the range is short", async || records(&client, "tick").await[0].skip.unwrap().ticks < Some(18_001))
        .await;
    crate::support::assert_accounted_for(&records(&client, "tick").await, TICK);
}

async fn ticks_that_were_really_missed_keep_their_record(db: Database) {
    let factory = connect(&db.url()).await;
    let daily = Runs::default().job("close").every(24 * HOUR);
    let client = declare(&factory, [daily.clone()]).await;
    let ahead = (Timestamp::now() + HOUR).as_microsecond();
    db.execute(&format!(
        "INSERT INTO leader_executions (namespace, scheduled_at, serial, name, {key}, state, reason, last_tick, ticks, finished_at) \
         SELECT namespace, next_at - 86400000000, serial, name, {key}, 'skipped', 'missed', next_at - 86400000000, 1, {ahead} \
         FROM leader_jobs; \
         UPDATE leader_jobs SET starts_at = 0; UPDATE leader_handlers SET live_until = {ahead}, seen_at = {ahead}",
        key = db.key_column(),
    ))
    .await;
    let _node = start(&factory, [daily]).await;
    eventually("all is put right", async || db.ints("SELECT seen_at FROM leader_handlers").await[0] < ahead).await;
    assert_eq!(records(&client, "close").await.len(), 1);
}

async fn ticks_that_are_missed_after_some_that_ran_early_get_their_record(db: Database) {
    let runs = Runs::default();
    let factory = connect(&db.url()).await;
    let client = declare(&factory, [runs.ticking("tick")]).await;
    // The cursor was taken back to two ticks that had run, and then no node was up for an hour.
    db.execute("UPDATE leader_jobs SET next_at = next_at - 3600000000, starts_at = 0").await;
    let key = if db.backend() == xtask::Backend::MySql { "`key`" } else { "key" };
    for later in [0, TICK.as_micros()] {
        db.execute(&format!(
            "INSERT INTO leader_executions (namespace, scheduled_at, serial, name, {key}, state, finished_at) \
             SELECT namespace, next_at + {later}, serial, name, {key}, 'done', next_at FROM leader_jobs"
        ))
        .await;
    }
    let _node = start(&factory, [runs.ticking("tick")]).await;
    runs.reach(1).await;
    crate::support::assert_accounted_for(&records(&client, "tick").await, TICK);
}
