//! A missed run is never silent: the promise P14.

use leader::admin::internal::ConcernKind;
use leader::event::Lapse;
use leader::scheduler::{Client, ExecutionState, Job, Misfire, Overlap, Payload, Schedule, Task};
use xtask::kit::eventually;

use crate::gate::Gate;
use crate::support::{HOUR, Runs, SECOND, Store, TICK, declare, records, until};

on_every_store!(
    a_tick_is_missed_with_no_node_alive_and_stays_so_when_a_restart_skips_it,
    a_pause_needs_attention_once_it_has_cost_a_tick,
    a_tick_that_is_unfinished_past_done_within_is_behind_until_it_is_done,
    each_key_is_behind_through_pruning_until_a_later_tick_of_its_own_is_done,
);

async fn behind(client: &Client) -> Vec<(String, Lapse)> {
    let handler = client.sample().await.unwrap().handlers.remove(0);
    assert_eq!(handler.behind, handler.behind_keys.len() as u64);
    handler.behind_keys.into_iter().map(|behind| (behind.key, behind.lapse)).collect()
}

async fn has(client: &Client, kind: ConcernKind) -> bool {
    client.sample().await.unwrap().concerns().iter().any(|concern| concern.kind == kind)
}

async fn a_tick_is_missed_with_no_node_alive_and_stays_so_when_a_restart_skips_it(store: Store) {
    let job = Runs::default().job("x").misfire(Misfire::Skip);
    let client = declare(&store.factory("api").await, [job.clone()]).await;
    for (key, ago) in [("lost", HOUR), ("recent", SECOND)] {
        client.schedule(Task::new("x").key(key), &Schedule::at(store.now() - ago)).await.unwrap();
    }
    assert!(has(&client, ConcernKind::NoScheduler).await);
    assert_eq!(behind(&client).await, [("lost".to_owned(), Lapse::Unfired)]);

    let _node = store.start("a", [job]).await;
    let skipped = until(&client, "x", 1, ExecutionState::Skipped).await;
    assert_eq!(behind(&client).await, [("lost".to_owned(), Lapse::Skipped)]);
    assert_eq!(client.missing("x", "lost").await.unwrap().unwrap().gaps[0].first, skipped[0].scheduled_at);
    assert_eq!(client.missing("x", "none").await.unwrap(), None);
}

async fn a_pause_needs_attention_once_it_has_cost_a_tick(store: Store) {
    let client = declare(&store.factory("api").await, [Runs::default().job("x").done_within(TICK)]).await;
    client.schedule(Task::new("x"), &Schedule::at(store.now() + HOUR)).await.unwrap();
    client.pause("x", "").await.unwrap();
    assert!(!has(&client, ConcernKind::Paused).await);

    client.reschedule("x", "", &Schedule::every(TICK).unwrap()).await.unwrap();
    eventually("several have passed", async || {
        client.missing("x", "").await.unwrap().unwrap().gaps.iter().any(|gap| gap.ticks > Some(2))
    })
    .await;
    assert!(has(&client, ConcernKind::Paused).await && !has(&client, ConcernKind::Behind).await);
}

async fn a_tick_that_is_unfinished_past_done_within_is_behind_until_it_is_done(store: Store) {
    let (runs, gate) = (Runs::default(), Gate::default());
    let node = store.start("a", [runs.gated("x", &gate).done_within(TICK), runs.gated("y", &gate)]).await;
    let client = node.client();
    for name in ["y", "x"] {
        client.schedule(Task::new(name), &Schedule::at(store.now())).await.unwrap();
    }
    runs.reach(2).await;
    eventually("it is overdue", async || behind(client).await == [(String::new(), Lapse::Overdue)]).await;
    assert_eq!(client.sample().await.unwrap().handlers[1].behind, 0, "by default it has five minutes");
    gate.open();
    until(client, "x", 1, ExecutionState::Done).await;
    assert_eq!(behind(client).await, []);
}

async fn each_key_is_behind_through_pruning_until_a_later_tick_of_its_own_is_done(store: Store) {
    let job = Job::blocking("x", |Payload(works): Payload<bool>| works.then_some(()).ok_or("broken"));
    let builder = store.node("a").await.jobs([job.overlap(Overlap::Queue)]).retention(SECOND).dead_retention(SECOND);
    let node = builder.start().await.unwrap();
    let client = node.client();
    let tick = async |key: &str, works: bool| {
        client.schedule(Task::new("x").key(key).payload(&works), &Schedule::every(TICK).unwrap()).await.unwrap();
    };
    let missing = async || client.missing("x", "a").await.unwrap().unwrap().gaps;
    let kept = async || records(client, "x").await.into_iter().filter(|record| record.key == "a").collect::<Vec<_>>();
    tick("a", false).await;
    tick("b", true).await;
    eventually("four are dead", async || missing().await.iter().any(|gap| gap.ticks > Some(3))).await;
    client.reschedule("x", "a", &Schedule::at(store.now() + HOUR)).await.unwrap();
    eventually("only the first and last lapses are left", async || kept().await.len() == 2).await;
    assert_eq!(behind(client).await, [("a".to_owned(), Lapse::Dead)]);

    let gaps = missing().await;
    tick("a", true).await;
    eventually("they are pruned", async || kept().await.iter().all(|record| record.scheduled_at > gaps[0].last)).await;
    assert_eq!(behind(client).await, []);
    let after = missing().await;
    assert_eq!((after[0].first, after[0].ticks >= Some(4)), (gaps[0].first, true));
}
