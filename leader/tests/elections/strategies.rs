//! Strategic elections.

use std::collections::BTreeSet;
use std::time::Duration;

use leader::strategy::{
    Ballot, Candidacy, Candidate, FirstCome, IdleTime, Random, RecentSuccess, Scored, Strategy, SuccessRate, Weighted,
};
use leader::testing::Cluster;
use leader::{Elector, ElectorFactory, ErrorKind, LeaseId, Outcome, Timestamp};
use xtask::kit::eventually;

use crate::support::{LONG, SECOND, SHORT, Store, hold, node};

on_every_store!(
    all_nodes_agree_on_each_random_choice,
    the_registry_counts_runs_and_idle_time_takes_turns,
    a_dead_favourite_is_passed_over,
    nodes_that_disagree_still_need_the_lease,
    a_node_withdraws_when_it_drops_its_elector_or_shuts_down,
    a_node_that_was_taken_off_the_ballot_registers_again,
);

async fn stand(factory: &ElectorFactory, candidacy: Candidacy) -> Elector {
    factory.elector("report").lease(LONG).stand(candidacy).await.unwrap()
}

async fn three(store: &Store, strategy: impl Strategy + Copy) -> Vec<Elector> {
    let mut electors = Vec::new();
    for node_id in ["a", "b", "c"] {
        electors.push(stand(&store.replica(node_id).await, Candidacy::new(strategy)).await);
    }
    electors
}

/// The nodes that would run now. A guard counts as no run, so asking changes nothing.
async fn chosen(electors: &[Elector]) -> Vec<usize> {
    let mut chosen = Vec::new();
    for (index, elector) in electors.iter().enumerate() {
        if let Some(guard) = elector.try_acquire().await.unwrap() {
            guard.release().await.unwrap();
            chosen.push(index);
        }
    }
    chosen
}

async fn standing(elector: &Elector) -> Vec<String> {
    elector.candidates().await.unwrap().into_iter().map(|candidate| candidate.node_id).collect()
}

fn favouring(node_id: &'static str) -> Candidacy {
    Candidacy::new(Scored(move |candidate: &Candidate| f64::from(candidate.node_id == node_id)))
}

async fn all_nodes_agree_on_each_random_choice(store: Store) {
    let (electors, mut winners) = (three(&store, Random).await, BTreeSet::new());
    for _ in 0..12 {
        let [winner] = chosen(&electors).await[..] else { panic!("the nodes disagree") };
        assert_eq!(electors[winner].run_infallible(async |_| ()).await.unwrap(), Some(()));
        winners.insert(winner);
    }
    assert_eq!(winners.len(), 3);
}

async fn the_registry_counts_runs_and_idle_time_takes_turns(store: Store) {
    let electors = three(&store, Scored(IdleTime)).await;
    for turn in 0..6 {
        assert_eq!(chosen(&electors).await, [turn % 3]);
        // SQLite tells the time in milliseconds.
        tokio::time::sleep(Duration::from_millis(2)).await;
        let ran = electors[turn % 3].blocking().run(|_| if turn == 4 { Err("broken") } else { Ok(()) });
        assert!(!matches!(ran.unwrap(), Outcome::Skipped { .. }));
    }
    let candidates = electors[0].candidates().await.unwrap();
    let counts: Vec<_> = candidates.iter().map(|candidate| (candidate.successes, candidate.failures)).collect();
    assert_eq!(counts, [(2, 0), (1, 1), (2, 0)]);
}

async fn a_dead_favourite_is_passed_over(store: Store) {
    let nearest = |region| {
        let is_near = |candidate: &Candidate| f64::from(candidate.metadata["region"] == "near");
        Candidacy::new(Scored(is_near)).metadata("region", region).ttl(SHORT)
    };
    let (a, (b, wire)) = (store.replica("a").await, store.wired(node("b")).await);
    let electors = [stand(&a, nearest("far")).await, stand(&b, nearest("near")).await];
    tokio::time::sleep(SHORT + SECOND / 2).await;
    assert_eq!(standing(&electors[0]).await, ["a", "b"], "heartbeats keep both on the ballot");
    assert_eq!(chosen(&electors).await, [1]);

    wire.cut();
    let _elected = hold(&electors[0].clone().wait(LONG)).await;
    assert_eq!(standing(&electors[0]).await, ["a"]);
}

async fn nodes_that_disagree_still_need_the_lease(store: Store) {
    let (a, b) = store.pair().await;
    let electors = [stand(&a, favouring("a")).await, stand(&b, favouring("b")).await];
    assert_eq!(chosen(&electors).await, [0, 1]);
    let _held = hold(&electors[0]).await;
    assert!(electors[1].try_acquire().await.unwrap().is_none());
}

async fn a_node_withdraws_when_it_drops_its_elector_or_shuts_down(store: Store) {
    let [a, b, c] = <[_; 3]>::try_from(three(&store, FirstCome).await).unwrap();
    a.factory().shutdown().await;
    assert_eq!(standing(&c).await, ["b", "c"]);
    drop(b);
    eventually("b withdraws", async || standing(&c).await == ["c"]).await;
    assert_eq!(chosen(&[c]).await, [0]);
}

async fn a_node_that_was_taken_off_the_ballot_registers_again(store: Store) {
    // As in a restart, where the old process stops after the new one has started.
    let (old, new) = (store.replica("a").await, store.replica("a").await);
    let [_old, new] = [stand(&old, Candidacy::new(FirstCome)).await, stand(&new, Candidacy::new(FirstCome)).await];
    old.shutdown().await;
    assert_eq!(chosen(&[new]).await, [0]);
}

#[tokio::test(start_paused = true)]
async fn a_group_seats_the_best_candidates() {
    let (cluster, mut electors) = (Cluster::new(), Vec::new());
    for node_id in ["c", "a", "b"] {
        electors.push(stand(&cluster.replica(node_id).unwrap(), Candidacy::new(FirstCome)).await.max_leaders(2));
        tokio::time::sleep(SECOND).await;
    }
    assert_eq!(chosen(&electors).await, [0, 1]);
}

#[tokio::test]
async fn a_candidacy_that_is_not_valid_is_refused() {
    let report = ElectorFactory::in_memory().elector("report");
    let first_come = || Candidacy::new(FirstCome);
    for candidacy in [first_come().ttl(Duration::ZERO), first_come().metadata("notes", "x".repeat(5_000))] {
        assert_eq!(report.stand(candidacy).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    let moved = report.stand(first_come()).await.unwrap().key("another");
    assert_eq!(moved.try_acquire().await.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn each_strategy_has_its_own_favourite() {
    let at = |second| Timestamp::from_second(second).unwrap();
    let candidate = |node_id, registered, (successes, failures), last_run, succeeded: bool| {
        let mut candidate = Candidate::new(node_id, at(registered));
        (candidate.successes, candidate.failures) = (successes, failures);
        (candidate.last_run_at, candidate.last_success_at) = (Some(at(last_run)), succeeded.then(|| at(last_run)));
        candidate
    };
    let candidates = [
        candidate("idle", 2, (1, 1), 10, true),
        candidate("oldest", 1, (0, 3), 100, false),
        candidate("reliable", 3, (9, 0), 50, true),
        candidate("warm", 4, (2, 2), 90, true),
    ];
    let id = LeaseId::new("default", "report", "");
    let choice = |strategy: &dyn Strategy| {
        assert_eq!(strategy.choose(&Ballot::new(&id, &[])), None);
        strategy.choose(&Ballot::new(&id, &candidates)).map(|candidate| candidate.node_id.as_str())
    };
    let blend = |weight| Scored(Weighted::new().with(weight, SuccessRate).with(1.0 - weight, IdleTime));

    assert_eq!(choice(&FirstCome), Some("oldest"));
    assert_eq!(choice(&Scored(IdleTime)), Some("idle"));
    assert_eq!(choice(&Scored(SuccessRate)), Some("reliable"));
    assert_eq!(choice(&Scored(RecentSuccess::new(60 * SECOND))), Some("warm"));
    assert_eq!((choice(&blend(0.9)), choice(&blend(0.1))), (Some("reliable"), Some("idle")));
    assert_eq!(choice(&Scored(|_: &Candidate| 1.0)), Some("idle"), "a tie goes to the lowest node id");
    assert_eq!(choice(&Scored(|_: &Candidate| f64::NAN)), None);
}
