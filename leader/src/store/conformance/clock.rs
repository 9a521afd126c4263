//! The cases for a store whose clock can be read exactly.

use std::time::Duration;

use super::bench::{Bench, LONG, SHORT, until};
use crate::store::Acquire;
use crate::time::after;

impl Bench {
    async fn until_past(&self, time: jiff::Timestamp) {
        until(async || self.store.now().await.expect("now") > after(time, Duration::from_millis(5))).await;
    }
}

pub async fn tokens_follow_the_clock(bench: Bench) {
    for _ in 0..10 {
        let (holder, now) = (bench.request(LONG), bench.store.now().await.expect("now"));
        let token = bench.win(&holder).await;
        assert!(token.cast_signed() >= now.as_microsecond(), "{token} at {now}");
        bench.release(&holder).await;
    }
}

pub async fn a_lease_is_over_exactly_at_its_expiry(bench: Bench) {
    let long = Acquire { id: bench.id("long", ""), ..bench.request(LONG) };
    bench.win(&long).await;
    let holder = bench.store.holders(&long.id).await.expect("holders").remove(0);
    assert_eq!(holder.expires_at(), after(holder.acquired_at(), LONG));

    let (short, before) = (bench.request(SHORT), bench.store.now().await.expect("now"));
    bench.win(&short).await;
    bench.until_free(&short.id).await;
    assert!(bench.store.now().await.expect("now") >= after(before, SHORT), "it expired early");

    bench.win(&bench.request(SHORT)).await;
    bench.until_past(after(bench.store.now().await.expect("now"), SHORT)).await;
    bench.win(&bench.request(LONG)).await;
}

pub async fn a_row_is_pruned_as_soon_as_it_has_been_idle_for_long_enough(bench: Bench) {
    let holder = Acquire { id: bench.id("job", "key"), ..bench.request(LONG) };
    bench.win(&holder).await;
    bench.release(&holder).await;
    bench.until_past(bench.store.now().await.expect("now")).await;
    assert_eq!(bench.store.prune(&bench.namespace, Duration::ZERO, 10).await.expect("prune"), 1);
}
