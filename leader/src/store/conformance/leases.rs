//! The core cases: leases and groups.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::bench::{Bench, LONG, SHORT, release, token, until};
use crate::lease::LeaseId;
use crate::store::{Acquire, Acquired, MAX_BATCH, Release, Released, Renew};

pub async fn one_wins_and_the_other_loses(bench: Bench) {
    let (winner, loser) = (bench.request(LONG), bench.request(LONG));
    let token = bench.win(&winner).await;
    let answers = bench.acquire_all(std::slice::from_ref(&loser)).await;
    assert!(
        matches!(answers[..], [Acquired::Held { remaining }] if LONG / 2 < remaining && remaining <= LONG),
        "{answers:?}"
    );

    let holders = bench.store.holders(&winner.id).await.expect("holders");
    let [holder] = &holders[..] else { panic!("one holder, not {holders:?}") };
    assert_eq!((holder.node_id(), holder.address(), holder.token()), ("node", Some("http://node"), token));

    bench.release(&winner).await;
    assert_eq!(bench.tokens(&winner.id).await, [0; 0]);
    assert_eq!(bench.renew(&winner, LONG).await, None, "a released lease can't be renewed");
    bench.win(&loser).await;
}

pub async fn a_lease_expires_and_its_renewal_does_not_revive_it(bench: Bench) {
    let (holder, before) = (bench.request(SHORT), Instant::now());
    let first = bench.win(&holder).await;
    bench.until_free(&holder.id).await;
    assert!(before.elapsed() >= SHORT * 19 / 20, "it expired early");

    assert_eq!(bench.renew(&holder, LONG).await, None);
    assert!(bench.win(&bench.request(LONG)).await > first);
}

pub async fn a_renewal_extends_and_never_shortens(bench: Bench) {
    let holder = bench.request(LONG);
    let token = bench.win(&holder).await;
    assert!(bench.renew(&holder, LONG * 3).await > Some(LONG * 2));
    assert!(bench.renew(&holder, SHORT).await > Some(LONG * 2));
    assert_eq!(bench.tokens(&holder.id).await, [token]);
}

pub async fn a_stale_holder_can_neither_renew_nor_release(bench: Bench) {
    let (stale, current) = (bench.request(SHORT), bench.request(LONG));
    bench.win(&stale).await;
    bench.until_free(&stale.id).await;
    bench.win(&current).await;
    let before = bench.store.holders(&current.id).await.expect("holders");

    assert_eq!(bench.renew(&stale, LONG * 2).await, None);
    bench.release(&stale).await;
    assert_eq!(bench.acquire(&stale).await, None);
    assert_eq!(bench.store.holders(&current.id).await.expect("holders"), before);
}

pub async fn tokens_rise(bench: Bench) {
    let mut last = 0;
    for _ in 0..25 {
        let holder = bench.request(LONG);
        let token = bench.win(&holder).await;
        assert!(token > last, "{token} after {last}");
        last = token;
        bench.release(&holder).await;
    }
}

pub async fn tokens_rise_across_pruning(bench: Bench) {
    let keyed = |key| Acquire { id: bench.id("job", key), ..bench.request(LONG) };
    let (idle, busy, unkeyed) = ([keyed("a"), keyed("b")], keyed("busy"), keyed(""));
    let kept = bench.win(&busy).await;
    let mut last = 0;
    for holder in idle.iter().chain([&unkeyed]) {
        last = last.max(bench.win(holder).await);
        bench.release(holder).await;
    }
    let prune = async |namespace: &str, idle| bench.store.prune(namespace, idle, 1).await.expect("prune");

    assert_eq!(prune(&bench.namespace, LONG).await, 0, "nothing has been idle for so long");
    assert_eq!(prune("another namespace", Duration::ZERO).await, 0);
    for _ in &idle {
        until(async || prune(&bench.namespace, Duration::ZERO).await == 1).await;
    }
    assert_eq!(prune(&bench.namespace, Duration::ZERO).await, 0);
    assert_eq!(bench.tokens(&busy.id).await, [kept]);
    assert!(bench.win(&keyed("a")).await > last);
}

pub async fn a_minimum_lease_outlasts_release_and_silence(bench: Bench) {
    let released = Acquire { min_lease: LONG, ..bench.request(SHORT) };
    let silent = Acquire { id: bench.id("silent", ""), min_lease: LONG, ..bench.request(SHORT) };
    let brief = Acquire { id: bench.id("brief", ""), min_lease: SHORT, ..bench.request(LONG) };
    for holder in [&released, &silent, &brief] {
        bench.win(holder).await;
    }
    bench.release(&released).await;
    bench.release(&brief).await;
    bench.until_free(&brief.id).await;

    assert_eq!(bench.renew(&released, LONG * 2).await, None);
    for id in [released.id, silent.id] {
        assert_eq!(bench.acquire(&Acquire { id, ..bench.request(LONG) }).await, None);
    }
}

pub async fn an_unused_lease_gives_up_its_minimum(bench: Bench) {
    let holder = Acquire { min_lease: LONG, ..bench.request(LONG) };
    bench.win(&holder).await;
    bench.store.release(&[Release { keep_min_lease: false, ..release(&holder) }]).await.expect("release");
    bench.win(&bench.request(LONG)).await;
}

pub async fn a_repeated_request_recognises_its_own_hold(bench: Bench) {
    let holder = bench.request(LONG);
    let token = bench.win(&holder).await;
    let again = bench.acquire_all(&[Acquire { lease: LONG * 3, ..holder.clone() }]).await;
    assert!(
        matches!(again[..], [Acquired::Granted { token: same, remaining, .. }] if same == token && remaining > LONG * 2)
    );
    // The first request arrives once more, late. It takes none of that time away.
    bench.win(&holder).await;
    let rival = bench.acquire_all(&[bench.request(LONG)]).await;
    assert!(matches!(rival[..], [Acquired::Held { remaining }] if remaining > LONG * 2), "{rival:?}");

    for _ in 0..2 {
        assert!(bench.renew(&holder, LONG).await.is_some());
    }
    for _ in 0..2 {
        bench.release(&holder).await;
    }
    assert!(bench.win(&bench.request(LONG)).await > token);
}

pub async fn one_of_many_contenders_wins_a_new_name(bench: Bench) {
    for round in 0..5 {
        let contend =
            async |_| bench.acquire(&Acquire { id: bench.id("job", &round.to_string()), ..bench.request(LONG) }).await;
        assert_eq!(join_all((0..24).map(contend)).await.into_iter().flatten().count(), 1);
    }
}

pub async fn overlapping_batches_give_each_row_one_winner(bench: Bench) {
    let contend = async |first: u32| {
        let requests: Vec<_> = (first..first + 20).map(|slot| Acquire { slot, ..bench.request(LONG) }).collect();
        bench.acquire_all(&requests).await.into_iter().filter_map(token).count()
    };
    assert_eq!(join_all((0..8).map(contend)).await.into_iter().sum::<usize>(), 27);
}

pub async fn names_and_keys_are_exact(bench: Bench) {
    let (long, longer) = ("é".repeat(99) + "xx", "é".repeat(99) + "xy");
    let names = [
        "job",
        "Job",
        "jöb",
        "jo\u{308}b",
        "ß",
        "ss",
        "🦀",
        "🦞",
        "a:b",
        "a",
        "' OR ''='",
        "\\",
        "{now}",
        &long,
        &longer,
    ];
    let nuls = "\0".repeat(200);
    let keys =
        ["b", "b ", " b", "B", ":b", "\0", "\u{1}", "\u{1}0", "b\0c", "\n", "%", "\\x27", "NULL", "1", "01", &nuls];
    let mut ids: BTreeSet<_> = names.iter().map(|name| bench.id(name, "")).collect();
    ids.extend(keys.iter().map(|key| bench.id("a", key)));
    ids.insert(LeaseId::new(&bench.namespace.to_uppercase(), "job", ""));
    for id in ids {
        let holder = Acquire { id, ..bench.request(LONG) };
        let token = bench.win(&holder).await;
        assert_eq!(bench.tokens(&holder.id).await, [token], "{:?}", holder.id);
        assert!(bench.renew(&holder, LONG).await.is_some(), "{:?}", holder.id);
    }
}

pub async fn a_full_batch_is_answered_in_order(bench: Bench) {
    let request = |n: usize| Acquire { id: bench.id("job", &format!("{n:04}")), ..bench.request(LONG) };
    let taken: Vec<_> = (0..MAX_BATCH).step_by(3).map(request).collect();
    bench.acquire_all(&taken).await;
    let expected: Vec<_> = (0..MAX_BATCH).map(|n| n % 3 != 0).collect();

    let requests: Vec<_> = (0..MAX_BATCH).map(request).collect();
    let won: Vec<_> = bench.acquire_all(&requests).await.into_iter().map(|answer| token(answer).is_some()).collect();
    assert_eq!(won, expected);

    let renewal = |of: &Acquire| Renew { id: of.id.clone(), slot: of.slot, holder: of.holder, lease: LONG };
    let renewed = bench.store.renew(&requests.iter().map(renewal).collect::<Vec<_>>()).await.expect("renew");
    assert_eq!(renewed.iter().map(Option::is_some).collect::<Vec<_>>(), expected);

    let released = bench.store.release(&requests.iter().map(release).collect::<Vec<_>>()).await.expect("release");
    assert_eq!(released, [Released::Done; MAX_BATCH]);
    assert_eq!((bench.tokens(&requests[0].id).await.len(), bench.tokens(&requests[1].id).await.len()), (1, 0));
}

pub async fn slots_of_a_group_are_independent(bench: Bench) {
    let in_slot = |slot, lease| Acquire { slot, ..bench.request(lease) };
    let (last, first, middle) = (in_slot(10, LONG), in_slot(0, LONG), in_slot(2, SHORT));
    let tokens = [bench.win(&last).await, bench.win(&first).await, bench.win(&middle).await];
    assert_eq!(bench.acquire(&in_slot(10, LONG)).await, None);
    assert_eq!(bench.renew(&Acquire { slot: 10, ..first.clone() }, LONG).await, None, "it holds another slot");

    until(async || bench.tokens(&first.id).await == [tokens[1], tokens[0]]).await;
    bench.release(&first).await;
    let next = bench.win(&in_slot(2, LONG)).await;
    let holders = bench.store.holders(&first.id).await.expect("holders");
    assert_eq!(
        holders.iter().map(|holder| (holder.slot(), holder.token())).collect::<Vec<_>>(),
        [(2, next), (10, tokens[0])]
    );
    assert!(next > tokens[2]);
}
