//! Who may fire, and when nobody may.

use std::time::Duration;

use leader::Timestamp;
use leader::scheduler::ExecutionState::Done;
use leader::scheduler::{JobQuery, Overlap, Schedule, Scheduler, Task};
use leader::testing::Cluster;
use tokio::time::sleep;
use xtask::Backend;
use xtask::kit::{Database, eventually};

use crate::crashes::{FINISH, FIRE};
use crate::support::{
    HOUR, MIDNIGHT, Runs, SECOND, SHORT, Store, TICK, assert_accounted_for, assert_consecutive, connect, declare, job,
    records, start, until,
};

xtask::on_every_database!(
    an_old_owner_cannot_advance_a_job,
    a_stored_schedule_that_is_now_refused_goes_on_firing,
    jobs_with_unreadable_schedules_hold_up_no_others
);
xtask::on_every_server!(
    nothing_fires_while_the_database_is_unreachable,
    a_lost_request_or_reply_neither_loses_nor_doubles_a_tick,
);
on_every_store!(more_due_ticks_than_fit_in_a_batch_all_fire);

/// The node never hears that it has lost a shard, as if it had just woken from a pause.
async fn an_old_owner_cannot_advance_a_job(db: Database) {
    let (factory, runs) = (connect(&db.url()).await, Runs::default());
    let node =
        Scheduler::builder(&factory).shards(3).shard_lease(HOUR).jobs([runs.job("tick").overlap(Overlap::Queue)]);
    let node = node.start().await.unwrap();
    eventually("it has the shards", async || node.shards().len() == 3).await;
    db.execute("UPDATE leader_leases SET holder = 1, token = token + 1 WHERE slot = 1").await;
    db.execute("UPDATE leader_leases SET expires_at = 0 WHERE slot = 2").await;

    let due = Schedule::at(Timestamp::now());
    for key in 0..12 {
        node.client().schedule(Task::new("tick").key(key), &due).await.unwrap();
    }
    let jobs = async || node.client().jobs(JobQuery::new("tick").limit(100)).await.unwrap();
    let ours = jobs().await.iter().filter(|job| job.shard == 0).count();
    until(node.client(), "tick", ours, Done).await;
    assert!((0..3).all(|shard| node.shards().contains(&shard)) && (1..12).contains(&ours));
    assert!(jobs().await.iter().all(|job| job.next_at.is_none() == (job.shard == 0)));
    assert_eq!(records(node.client(), "tick").await.len(), ours);
}

async fn a_stored_schedule_that_is_now_refused_goes_on_firing(db: Database) {
    let (factory, runs) = (connect(&db.url()).await, Runs::default());
    let client = declare(&factory, [runs.job("tick")]).await;
    client.schedule(Task::new("tick"), &Schedule::cron("* * * * * *", "UTC").unwrap()).await.unwrap();
    let stored = "cron UTC * * * 1 * SUN-SAT";
    stored.parse::<Schedule>().unwrap_err();
    db.execute(&format!("UPDATE leader_jobs SET schedule = '{stored}'")).await;

    let _node = Scheduler::builder(&factory).jobs([runs.job("tick")]).start().await.unwrap();
    eventually("a tick", async || records(&client, "tick").await.iter().any(|record| record.state == Done)).await;
}

async fn jobs_with_unreadable_schedules_hold_up_no_others(db: Database) {
    let (factory, runs) = (connect(&db.url()).await, Runs::default());
    let client = declare(&factory, [runs.job("tick")]).await;
    let rows: Vec<_> = (0..1_200)
        .map(|n| format!("('default', 'tick', '{n}', {n}, {n}, 1, 'cron Mars/Gale @daily', 0, 1, 0, 0)"))
        .collect();
    let key = if db.backend() == Backend::Postgres { "key" } else { "`key`" };
    let columns =
        format!("namespace, name, {key}, hash, serial, revision, schedule, starts_at, next_at, delay, declared");
    db.execute(&format!("INSERT INTO leader_jobs ({columns}) VALUES {}", rows.join(","))).await;

    client.schedule(Task::new("tick").key("readable"), &Schedule::at(Timestamp::now())).await.unwrap();
    let _node = Scheduler::builder(&factory).jobs([runs.job("tick")]).start().await.unwrap();
    until(&client, "tick", 1, Done).await;
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_cut_off_fires_nothing_and_accounts_for_the_gap() {
    let (replica, runs) = (Cluster::starting_at(MIDNIGHT).replica("a").unwrap(), Runs::default());
    let node = start(&replica, [runs.job("tick").every(60 * SECOND)]).await;
    sleep(90 * SECOND).await;
    replica.disconnect();
    sleep(610 * SECOND).await;
    assert_eq!(runs.count(), 1);
    replica.reconnect();
    sleep(30 * SECOND).await;
    assert_eq!(runs.ticks(), [1, 11, 12].map(|minute| MIDNIGHT + minute * 60 * SECOND));
    assert_accounted_for(&records(node.client(), "tick").await, 60 * SECOND);
}

async fn nothing_fires_while_the_database_is_unreachable(db: Database) {
    let (proxy, runs) = (db.proxy().await, Runs::default());
    let tick = runs.ticking("tick").lease(SHORT);
    let client = declare(&connect(&db.url()).await, [tick.clone()]).await;
    let node = Scheduler::builder(&connect(&proxy.url()).await).shard_lease(SHORT).misfire_grace(HOUR).jobs([tick]);
    let node = node.start().await.unwrap();
    runs.reach(2).await;

    proxy.refuse();
    let cut = Timestamp::now();
    eventually("it has lost its shards", async || node.shards().is_empty()).await;
    assert!(runs.ticks().iter().all(|tick| *tick <= cut) && job(&client, "tick").await.next_at <= Some(cut + TICK));

    proxy.pass();
    let mended = Timestamp::now();
    eventually("it has caught up", async || runs.ticks().last() > Some(&mended)).await;
    let mut ticks = runs.ticks();
    // An attempt that the outage cut short is made again.
    ticks.dedup();
    assert_consecutive(&ticks, TICK);
}

async fn a_lost_request_or_reply_neither_loses_nor_doubles_a_tick(db: Database) {
    let (proxy, runs) = (db.proxy().await, Runs::default());
    let _node = start(&connect(&proxy.url()).await, [runs.ticking("tick").lease(2 * SHORT)]).await;
    // Results first, since a firing that went unanswered is followed by ends that have none.
    for script in [FINISH, FIRE] {
        proxy.lose_request(script);
        proxy.lose_reply_to(script);
        eventually(script, async || proxy.faults_pending() == 0).await;
    }
    let now = Timestamp::now();
    eventually("it has caught up", async || runs.ticks().last() > Some(&now)).await;
    assert_consecutive(&runs.ticks(), TICK);
}

async fn more_due_ticks_than_fit_in_a_batch_all_fire(store: Store) {
    let (runs, period) = (Runs::default(), Duration::from_millis(10));
    let flood = |name| runs.taking(name, HOUR).every(period).overlap(Overlap::Queue).backlog(600);
    let (names, factory) = (["x", "y"], store.factory("a").await);
    let client = declare(&factory, names.map(flood)).await;
    match &store {
        Store::Memory(_) => sleep(10 * SECOND).await,
        Store::Sql(db) => db.execute("UPDATE leader_jobs SET next_at = next_at - 10000000, starts_at = 0").await,
    }
    let _node = start(&factory, names.map(flood)).await;
    runs.reach(2).await;
    for name in names {
        client.pause(name, "").await.unwrap();
        let records = records(&client, name).await;
        assert_eq!(records.iter().filter(|record| record.skip.is_none()).count(), 600);
        assert_accounted_for(&records, period);
    }
}
