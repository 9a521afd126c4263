//! How soon a waiting rival takes over, and what that costs.

use std::time::Duration;

use leader::ElectorFactory;
use leader::testing::Cluster;
use sqlx::postgres::PgListener;
use tokio::time::Instant;
use xtask::kit::{Database, eventually};

use crate::support::{LONG, SECOND, Store, hold, node};

xtask::on_postgres!(a_notification_wakes_a_rival_between_its_polls, only_a_release_that_may_be_awaited_notifies);

async fn a_notification_wakes_a_rival_between_its_polls(db: Database) {
    /// After this many tries, a waiter pauses for at least [`SHORTEST_PAUSE`].
    const BACKED_OFF: usize = 8;
    const SHORTEST_PAUSE: Duration = Duration::from_millis(450);

    let store = Store::Sql(db);
    let (a, (b, wire)) = (store.replica("a").await, store.wired(node("b")).await);
    // A busy machine can make a notification late, but nothing can make a poll early. So one early handover is proof.
    for round in 0..8 {
        let [leader, rival] =
            [&a, &b].map(|factory| factory.elector("feed").key(format!("'\\\0🌍{round}")).lease(LONG));
        let leader = leader.campaign().unwrap();
        leader.elected().await.unwrap();
        let (enough, rival) = (wire.tries() + BACKED_OFF, rival.campaign().unwrap());
        let mut before_last_try = Instant::now();
        let has_backed_off = async || {
            let (now, is_waiting) = (Instant::now(), wire.tries() < enough);
            before_last_try = if is_waiting { now } else { before_last_try };
            !is_waiting
        };
        eventually("the rival backs off", has_backed_off).await;

        leader.resign().await.unwrap();
        rival.elected().await.unwrap();
        if before_last_try.elapsed() < SHORTEST_PAUSE {
            return;
        }
    }
    panic!("every handover waited for a poll");
}

async fn only_a_release_that_may_be_awaited_notifies(db: Database) {
    let factory = ElectorFactory::connect(&db.url()).await.unwrap();
    let mut listener = PgListener::connect(&db.url()).await.unwrap();
    listener.listen("leader_released").await.unwrap();

    factory.elector("run").run_infallible(async |_| ()).await.unwrap();
    hold(&factory.elector("group").max_leaders(2)).await.release().await.unwrap();
    hold(&factory.elector("awaited").wait(SECOND)).await.release().await.unwrap();
    // Notifications come in the order of their commits.
    assert_eq!(listener.recv().await.unwrap().payload(), r#"["default", "awaited", ""]"#);
}

#[tokio::test(start_paused = true)]
async fn a_hint_hands_over_at_once_and_a_poll_within_a_second() {
    let cluster = Cluster::new();
    let [a, b] = ["a", "b"].map(|node_id| cluster.replica(node_id).unwrap().elector("feed").lease(LONG));
    // A holder that wouldn't wait itself sends no hint, as on MySQL and SQLite none does.
    for (holder, limit) in [(a.clone().wait(SECOND), Duration::ZERO), (a, SECOND)] {
        for held_for in (1..20).map(|round| round * Duration::from_millis(1_370)) {
            let (guard, rival) = (hold(&holder).await, b.campaign().unwrap());
            tokio::time::sleep(held_for).await;
            guard.release().await.unwrap();
            let released = Instant::now();
            rival.elected().await.unwrap();
            assert!(released.elapsed() <= limit, "{:?}", released.elapsed());
            rival.resign().await.unwrap();
        }
    }
}
