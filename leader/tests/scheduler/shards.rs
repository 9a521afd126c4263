//! Shards of users' own work.

use std::collections::BTreeMap;
use std::sync::Arc;

use leader::testing::Cluster;
use leader::{Lease, RunError, Shards};
use parking_lot::Mutex;
use tokio::time::sleep;
use xtask::kit::eventually;

use crate::support::{SECOND, SHORT, Store, assert_refused};

on_every_store!(each_shard_has_one_body_at_a_time_and_a_rising_token);

/// For each shard, the last token and whether its body is running.
type Board = Arc<Mutex<BTreeMap<u32, (u64, bool)>>>;

struct Running(Board, u32);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.lock().entry(self.1).or_default().1 = false;
    }
}

async fn work(shards: Shards, board: Board) {
    let body = async |lease: Lease| {
        let (token, is_running) = board.lock().insert(lease.slot(), (lease.token(), true)).unwrap_or_default();
        anyhow::ensure!(token < lease.token() && !is_running, "shard {} is shared", lease.slot());
        let _running = Running(Arc::clone(&board), lease.slot());
        std::future::pending().await
    };
    shards.run(body).await.unwrap();
}

fn slots(shards: &Shards) -> Vec<u32> {
    shards.owned().iter().map(Lease::slot).collect()
}

async fn each_shard_has_one_body_at_a_time_and_a_rising_token(store: Store) {
    let board = Board::default();
    let join = async |id| store.factory(id).await.elector("mailboxes").lease(5 * SHORT).shards(6).await.unwrap();
    let is_working = |shards: &Shards, count| {
        let (owned, board) = (shards.owned(), board.lock());
        owned.len() == count && owned.iter().all(|lease| board.get(&lease.slot()) == Some(&(lease.token(), true)))
    };
    let a = join("a").await;
    let churn = async {
        eventually("one node works on all", async || is_working(&a, 6)).await;
        let b = join("b").await;
        let leave = async {
            eventually("both work on half", async || is_working(&a, 3) && is_working(&b, 3)).await;
            a.resign().await;
            eventually("the other works on all", async || is_working(&b, 6)).await;
            b.resign().await;
        };
        tokio::join!(work(b.clone(), Arc::clone(&board)), leave);
    };
    tokio::join!(work(a.clone(), Arc::clone(&board)), churn);
    assert!(board.lock().values().all(|(_, is_running)| !is_running));
}

#[tokio::test(start_paused = true)]
async fn a_join_or_a_crash_moves_only_that_nodes_share() {
    let (cluster, mut members) = (Cluster::new(), Vec::<(_, Shards)>::new());
    let split = |members: &[(_, Shards)]| {
        let split: Vec<_> = members.iter().map(|(_, shards)| slots(shards)).collect();
        assert!(split.iter().all(|own| (32 / split.len()..=32_usize.div_ceil(split.len())).contains(&own.len())));
        assert!(split.is_empty() || (0..32).all(|slot| split.iter().filter(|own| own.contains(&slot)).count() == 1));
        split
    };
    let is_within = |small: &[Vec<u32>], large: &[Vec<u32>]| {
        small.iter().zip(large).all(|(small, large)| small.iter().all(|slot| large.contains(slot)))
    };
    for _ in 0..7 {
        // The same node id for all, as replicas on one host may have.
        let (before, replica) = (split(&members), cluster.replica("node").unwrap());
        let shards = replica.elector("mailboxes").shards(32).await.unwrap();
        members.push((replica, shards));
        sleep(30 * SECOND).await;
        assert!(is_within(&split(&members), &before));
    }
    for index in [3, 0, 4, 1] {
        let mut before = split(&members);
        before.remove(index);
        let (replica, crashed) = members.remove(index);
        replica.disconnect();
        sleep(60 * SECOND).await;
        assert!(is_within(&before, &split(&members)) && slots(&crashed).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_body_or_a_dropped_handle_hands_the_shards_over() {
    let elector = Store::memory().factory("a").await.elector("mailboxes");
    assert_refused(elector.shards(0).await, "number of shards");
    let (a, b, c) = tokio::try_join!(elector.shards(6), elector.shards(6), elector.shards(6)).unwrap();
    eventually("each has two", async || [&a, &b, &c].iter().all(|shards| slots(shards).len() == 2)).await;

    assert!(matches!(a.run(async |_| Err("broken")).await, Err(RunError::ActionFailed("broken"))));
    drop(b);
    sleep(SECOND).await;
    assert_eq!((slots(&a).len(), slots(&c).len()), (0, 6));
}
