//! Groups of leaders.

use futures_util::future::join_all;
use leader::{Elector, ElectorFactory, Guard, Holder, Lease, leader};

use crate::support::{LONG, SHORT, Store, hold, node, nodes};

on_every_store!(
    a_group_fills_its_slots_and_then_skips,
    a_free_slot_is_found_in_one_try,
    racing_contenders_take_every_slot_once,
    a_dead_holder_frees_only_its_own_slot,
    replicas_that_disagree_stay_within_the_greater_size,
    the_attribute_and_blocking_code_share_a_group,
);

fn render(factory: &ElectorFactory, size: u32) -> Elector {
    factory.elector("render").max_leaders(size).lease(LONG)
}

async fn fill(group: &Elector) -> Vec<Guard> {
    let mut guards = Vec::new();
    while let Some(guard) = group.try_acquire().await.unwrap() {
        guards.push(guard);
        assert!(guards.len() < 100, "the group has no limit");
    }
    guards
}

fn slots(guards: &[Guard]) -> Vec<u32> {
    guards.iter().map(|guard| guard.lease().slot()).collect()
}

async fn a_group_fills_its_slots_and_then_skips(store: Store) {
    let (a, b) = store.pair().await;
    let first = hold(&render(&a, 3)).await;
    assert_eq!(render(&b, 3).free_slots().await.unwrap(), [1, 2]);
    let rest = fill(&render(&b, 3)).await;
    assert_eq!((first.lease().slot(), slots(&rest)), (0, vec![1, 2]));

    assert_eq!(nodes(&render(&a, 3)).await, ["a", "b", "b"]);
    let tokens: Vec<_> = render(&a, 3).holders().await.unwrap().iter().map(Holder::token).collect();
    assert_eq!(tokens, [&first, &rest[0], &rest[1]].map(|guard| guard.lease().token()));
    assert!(render(&a, 3).free_slots().await.unwrap().is_empty());
    assert_eq!(render(&a, 3).key("another").free_slots().await.unwrap(), [0, 1, 2]);
}

async fn a_free_slot_is_found_in_one_try(store: Store) {
    let (a, b) = store.pair().await;
    let mut replacements = Vec::new();
    for guard in fill(&render(&a, 8)).await {
        let freed = guard.lease().clone();
        guard.release().await.unwrap();
        let next = hold(&render(&b, 8)).await;
        assert_eq!(next.lease().slot(), freed.slot());
        assert!(next.lease().token() > freed.token());
        replacements.push(next);
    }
}

async fn racing_contenders_take_every_slot_once(store: Store) {
    let (a, b) = store.pair().await;
    for contenders in [12, 20] {
        let groups = [&a, &b].map(|factory| render(factory, 12).key(contenders));
        let tries = join_all(groups.iter().cycle().take(contenders).map(Elector::try_acquire)).await;
        let mut taken = slots(&tries.into_iter().filter_map(Result::unwrap).collect::<Vec<_>>());
        taken.sort_unstable();
        assert_eq!(taken, (0..12).collect::<Vec<_>>());
    }
}

async fn a_dead_holder_frees_only_its_own_slot(store: Store) {
    let ((doomed, wire), healthy) = (store.wired(node("doomed")).await, store.replica("healthy").await);
    let group = render(&healthy, 3).lease(SHORT);
    let held = [hold(&group).await, hold(&render(&doomed, 3).lease(SHORT)).await, hold(&group).await];
    wire.cut();

    assert_eq!(hold(&group.wait(LONG)).await.lease().slot(), 1);
    tokio::time::sleep(SHORT / 4).await;
    assert_eq!(held.each_ref().map(|guard| guard.lease().is_held()), [true, false, true]);
}

async fn replicas_that_disagree_stay_within_the_greater_size(store: Store) {
    let (a, b) = store.pair().await;
    let (small, large) = (render(&a, 2), render(&b, 4));
    let low = fill(&small).await;
    let high = fill(&large).await;
    assert_eq!((slots(&low), slots(&high)), (vec![0, 1], vec![2, 3]));
    assert_eq!(nodes(&small).await, ["a", "a", "b", "b"]);

    // Holders above a replica's own size neither count against it, nor leave it their slots.
    let [first, _second] = <[_; 2]>::try_from(low).unwrap();
    first.release().await.unwrap();
    let refilled = fill(&small).await;
    assert_eq!(slots(&refilled), [0]);
    join_all(high.into_iter().map(Guard::release)).await;
    assert!(small.try_acquire().await.unwrap().is_none());
    assert!(a.elector("render").try_acquire().await.unwrap().is_none(), "a single leader is slot 0");
}

async fn the_attribute_and_blocking_code_share_a_group(store: Store) {
    #[leader("render", max_leaders = 3)]
    async fn in_async(#[lease] lease: Lease) -> u32 {
        lease.slot()
    }

    #[leader("render", max_leaders = 3)]
    fn in_blocking(#[lease] lease: Lease) -> u32 {
        lease.slot()
    }

    let (a, b) = store.pair().await;
    let _first = hold(&render(&a, 3)).await;
    assert_eq!(b.scope(in_async()).await.unwrap(), Some(1));
    let _second = render(&a, 3).blocking().try_acquire().unwrap();
    assert_eq!(b.sync_scope(in_blocking).unwrap(), Some(2));
    let _third = hold(&render(&a, 3)).await;
    assert_eq!((b.scope(in_async()).await.unwrap(), b.sync_scope(in_blocking).unwrap()), (None, None));
}
