//! Campaigns.

use std::future::ready;
use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use leader::testing::Cluster;
use leader::{Campaign, ElectorFactory, ErrorKind, Lease, RunError, block_on};
use tokio::sync::mpsc;
use xtask::kit::eventually;

use crate::support::{LONG, SECOND, SHORT, Store, forever, hold, node, nodes};

on_every_store!(
    a_rival_takes_over_after_a_resignation_a_drop_and_a_shutdown,
    a_campaign_outlives_a_loss_and_reports_each_change,
    run_starts_the_body_on_each_election_and_resigns_when_it_ends,
    a_campaign_works_from_a_plain_thread,
);

fn campaign(factory: &ElectorFactory) -> Campaign {
    factory.elector("feed").lease(LONG).campaign().unwrap()
}

fn election_error<T, E>(ended: Result<T, RunError<E>>) -> Option<ErrorKind> {
    if let Err(RunError::Election(error)) = ended { Some(error.kind()) } else { None }
}

async fn a_rival_takes_over_after_a_resignation_a_drop_and_a_shutdown(store: Store) {
    let (a, b) = store.pair().await;
    let first = campaign(&a);
    let term = first.elected().await.unwrap();
    let second = campaign(&b);
    assert!(first.is_leader() && !second.is_leader());
    assert_eq!(nodes(second.elector()).await, ["a"]);

    first.clone().resign().await.unwrap();
    assert!(!first.is_leader() && term.lost().now_or_never().is_some());
    assert_eq!(first.elected().await.unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(second.elected().await.unwrap().token() > term.token());

    let third = campaign(&a);
    drop(second);
    third.elected().await.unwrap();

    let fourth = campaign(&b);
    a.shutdown().await;
    assert_eq!(third.elected().await.unwrap_err().kind(), ErrorKind::ShutDown);
    assert_eq!(third.elector().campaign().unwrap_err().kind(), ErrorKind::ShutDown);
    fourth.elected().await.unwrap();
}

async fn a_campaign_outlives_a_loss_and_reports_each_change(store: Store) {
    let ((a, wire), b) = (store.wired(node("a")).await, store.replica("b").await);
    let blocker = hold(&b.elector("feed")).await;
    let feed = a.elector("feed").lease(SHORT).campaign().unwrap();
    let mut tokens = feed.changes().map(|lease| lease.as_ref().map(Lease::token));
    assert_eq!(tokens.next().await, Some(None));

    drop(blocker);
    let first = tokens.next().await.unwrap().unwrap();
    wire.cut();
    assert_eq!(tokens.next().await, Some(None));
    wire.mend();
    assert!(tokens.next().await.unwrap() > Some(first));

    feed.resign().await.unwrap();
    assert_eq!(tokens.collect::<Vec<_>>().await, [None]);
}

async fn run_starts_the_body_on_each_election_and_resigns_when_it_ends(store: Store) {
    let (a, wire) = store.wired(node("a")).await;
    let (feed, bodies, mut terms) = (a.elector("feed").lease(SHORT).campaign().unwrap(), Arc::new(()), 0);
    let run = feed.run(|_| {
        terms += 1;
        assert_eq!(Arc::strong_count(&bodies), 1, "the last body is gone before the next starts");
        let (alive, term, wire) = (Arc::clone(&bodies), terms, &wire);
        async move {
            if term == 1 {
                wire.cut();
                forever().await?;
            }
            drop(alive);
            anyhow::Ok(term)
        }
    });
    let mend = async {
        feed.elected().await.unwrap().lost().await;
        wire.mend();
    };
    assert_eq!(tokio::join!(run, mend).0.unwrap(), 2);
    assert!(!feed.is_leader() && nodes(feed.elector()).await.is_empty());
}

async fn a_campaign_works_from_a_plain_thread(store: Store) {
    let factory = store.replica("a").await;
    let elector = factory.elector("feed");
    let thread = std::thread::spawn(move || {
        let feed = campaign(&factory);
        block_on(feed.run(|lease| ready(anyhow::Ok(lease.is_held() && feed.is_leader()))))
    });
    eventually("the thread ends", async || thread.is_finished()).await;
    assert!(thread.join().unwrap().unwrap());
    assert!(nodes(&elector).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_resignation_releases_only_once_the_body_has_stopped() {
    let feed = campaign(&ElectorFactory::in_memory());
    feed.elected().await.unwrap();
    // Nobody polls this body for a while, so it can't be stopped yet.
    let mut run = Box::pin(feed.run(|_| forever()));
    assert!((&mut run).now_or_never().is_none());

    assert!(tokio::time::timeout(3 * LONG, feed.resign()).await.is_err());
    assert_eq!(nodes(feed.elector()).await.len(), 1);
    assert_eq!(election_error(run.await), Some(ErrorKind::Cancelled));
    feed.resign().await.unwrap();
    assert!(nodes(feed.elector()).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_body_that_fails_times_out_resigns_or_is_dropped_ends_the_campaign() {
    let elector = ElectorFactory::in_memory().elector("feed").timeout(SECOND);
    let feeds: Vec<_> = (0..4).map(|key| elector.clone().key(key).campaign().unwrap()).collect();

    assert!(matches!(feeds[0].run(async |_| Err::<(), _>("broken")).await, Err(RunError::ActionFailed("broken"))));
    assert_eq!(election_error(feeds[1].run(|_| forever()).await), Some(ErrorKind::TimedOut));
    assert_eq!(election_error(feeds[2].run(|_| feeds[2].resign()).await), Some(ErrorKind::Cancelled));
    assert!(tokio::time::timeout(SECOND / 2, feeds[3].run(|_| forever())).await.is_err());

    tokio::time::sleep(SECOND).await;
    for feed in feeds {
        assert_eq!(feed.elected().await.unwrap_err().kind(), ErrorKind::Cancelled);
        assert!(nodes(feed.elector()).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_follower_that_resigns_never_leads() {
    let factory = ElectorFactory::in_memory();
    let (leader, follower) = (campaign(&factory), campaign(&factory));
    leader.elected().await.unwrap();
    follower.resign().await.unwrap();
    leader.resign().await.unwrap();
    tokio::time::sleep(10 * SECOND).await;
    assert!(nodes(leader.elector()).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn campaigns_share_a_group() {
    let (cluster, (started, mut starts)) = (Cluster::new(), mpsc::unbounded_channel());
    for node_id in ["a", "b", "c"] {
        let feed = cluster.replica(node_id).unwrap().elector("feed").max_leaders(2).campaign().unwrap();
        let started = started.clone();
        tokio::spawn(async move {
            let body = |lease: Lease| {
                started.send(lease.slot()).unwrap();
                forever()
            };
            feed.run(body).await
        });
    }
    tokio::time::sleep(LONG).await;
    assert_eq!([starts.try_recv().ok(), starts.try_recv().ok(), starts.try_recv().ok()], [Some(0), Some(1), None]);
}
