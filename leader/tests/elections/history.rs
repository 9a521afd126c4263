//! History and retention.

use std::panic::resume_unwind;
use std::time::Duration;

use futures_util::future::join_all;
use leader::event::{Event, Events};
use leader::history::{MemorySink, Query, Record, RunStatus, Sink};
use leader::store::async_trait;
use leader::strategy::{Candidacy, FirstCome};
use leader::{Builder, ElectorFactory, Error, ErrorKind, Timestamp};
use tokio::time::{Instant, sleep};
use xtask::kit::{Database, eventually};

use crate::support::{LONG, SECOND, SHORT, Store, forever, hold, node, nodes};

on_every_store!(
    each_run_is_recorded_with_its_outcome,
    a_run_reads_as_running_and_after_a_crash_as_expired,
    pages_cover_every_record_once_newest_first,
    pruning_removes_old_history_idle_keys_and_dead_candidates,
);
xtask::on_every_database!(a_shutdown_writes_what_is_queued_and_namespaces_stay_apart);

async fn run(factory: &ElectorFactory, name: &str, key: usize) {
    factory.elector(name).key(key).run_infallible(async |_| ()).await.unwrap().unwrap();
}

async fn statuses(factory: &ElectorFactory) -> Vec<RunStatus> {
    factory.history(Query::new()).await.unwrap().iter().map(|record| record.status).collect()
}

async fn each_run_is_recorded_with_its_outcome(store: Store) {
    let factory = store.open(node("a").history()).await;
    let job = |key| factory.elector("job").key(key);
    let record = async |key| {
        let [record] = <[_; 1]>::try_from(factory.history(Query::new().name("job").key(key)).await.unwrap()).unwrap();
        record
    };

    let work = |lease: leader::Lease| {
        std::thread::sleep(Duration::from_millis(200));
        lease.token()
    };
    let token = job("it's \0 🌍").blocking().run_infallible(work).unwrap().unwrap();
    let good = record("it's \0 🌍").await;
    assert_eq!((good.status, good.token, &*good.node_id, &good.error), (RunStatus::Succeeded, token, "a", &None));
    assert_eq!((good.id.name(), good.id.key()), ("job", "it's \0 🌍"));
    assert!(good.started_at.duration_until(good.finished_at.unwrap()).as_millis() >= 200);

    // NUL takes the most room in the database, and the last character straddles the limit.
    let text = "\0".repeat(1_999) + "é and more";
    job("fails").run_if_leader(async |_| Err::<(), _>(&text)).await.unwrap_err();
    let bad = record("fails").await;
    assert_eq!((bad.status, bad.error.as_deref()), (RunStatus::Failed, Some(&text[..1_999])));

    job("slow").timeout(SECOND / 10).run(|_| forever()).await.unwrap_err();
    assert_eq!(record("slow").await.status, RunStatus::TimedOut);

    let guard = hold(&job("")).await;
    assert!(job("").try_acquire().await.unwrap().is_none());
    assert_eq!(record("").await.status, RunStatus::Running);
    drop(guard);
    assert_eq!(record("").await.status, RunStatus::Released);
}

async fn a_run_reads_as_running_and_after_a_crash_as_expired(store: Store) {
    let sink = MemorySink::new();
    let recording = |builder: Builder| match store {
        Store::Memory(_) => builder.history_sink(sink.clone()),
        Store::Sql(_) => builder.history(),
    };
    let ((a, wire), b) = (store.wired(recording(node("a"))).await, store.open(recording(node("b"))).await);
    let crashed = hold(&a.elector("job").lease(SHORT)).await;
    eventually("the start is written", async || statuses(&b).await == [RunStatus::Running]).await;

    wire.cut();
    let _successor = hold(&b.elector("job").wait(LONG)).await;
    assert_eq!(statuses(&b).await, [RunStatus::Running, RunStatus::Expired]);
    drop(crashed);
    eventually("a late end is still written", async || statuses(&b).await[1] == RunStatus::Lost).await;
}

async fn pages_cover_every_record_once_newest_first(store: Store) {
    let factory = store.open(node("a").history()).await;
    // A batch gives many records the same start.
    join_all((0..25).map(|key| run(&factory, "job", key))).await;
    run(&factory, "other", 0).await;

    let (mut all, mut query) = (Vec::new(), Query::new().name("job").limit(4));
    while let page @ [.., last] = &factory.history(query.clone()).await.unwrap()[..] {
        assert!(page.len() <= 4 && all.len() < 25);
        query = query.after(last);
        all.extend_from_slice(page);
    }
    assert_eq!(all.len(), 25);
    assert!(all.is_sorted_by(|newer, older| newer.position() > older.position()));
    assert_eq!(factory.history(Query::new().key(0)).await.unwrap().len(), 2);
}

async fn pruning_removes_old_history_idle_keys_and_dead_candidates(store: Store) {
    /// More than one batch.
    const KEYS: usize = 1_100;

    let sink = MemorySink::new();
    let open = async |retention| {
        let builder = node("a").history_retention(retention).idle_retention(retention).statement_timeout(30 * SECOND);
        store.open(if let Store::Sql(_) = store { builder.history() } else { builder.history_sink(sink.clone()) }).await
    };
    let factory = open(LONG).await;
    let held = hold(&factory.elector("held").key("in use").lease(LONG)).await;
    let living = factory.elector("living").stand(Candidacy::new(FirstCome).ttl(LONG)).await.unwrap();
    let dead = factory.elector("dead");
    drop(dead.stand(Candidacy::new(FirstCome)).await.unwrap());
    eventually("it withdraws", async || dead.candidates().await.unwrap().is_empty()).await;
    join_all((0..KEYS).map(|key| run(&factory, "job", key))).await;
    assert_eq!(statuses(&factory).await.len(), 100);
    assert_eq!(factory.prune().await.unwrap(), 0);

    sleep(Duration::from_millis(5)).await;
    let strict = open(Duration::ZERO).await;
    let (records, leases, candidates) = (KEYS + 1, KEYS, 1);
    assert_eq!(strict.prune().await.unwrap(), (records + leases + candidates) as u64);
    assert_eq!(statuses(&strict).await, []);
    assert_eq!(nodes(&strict.elector("held").key(held.lease().key())).await, ["a"]);
    assert_eq!(living.candidates().await.unwrap().len(), 1);
}

async fn a_shutdown_writes_what_is_queued_and_namespaces_stay_apart(db: Database) {
    let store = Store::Sql(db);
    let (ours, reader) = (store.open(node("a").history()).await, store.open(node("b").history()).await);
    let theirs = store.open(node("a").history().namespace("theirs").history_retention(Duration::ZERO)).await;
    run(&ours, "job", 0).await;
    ours.shutdown().await;
    assert_eq!(statuses(&reader).await, [RunStatus::Succeeded]);
    assert_eq!((statuses(&theirs).await, theirs.prune().await.unwrap()), (vec![], 0));
}

#[tokio::test(start_paused = true)]
async fn elections_set_off_pruning() {
    let factory = node("a").history().history_retention(LONG).in_memory().unwrap();
    run(&factory, "job", 1).await;
    sleep(2 * LONG).await;
    run(&factory, "job", 2).await;
    assert_eq!(statuses(&factory).await.len(), 1);
}

#[tokio::test]
async fn a_query_needs_history_and_a_page_size_within_limits() {
    assert_eq!(ElectorFactory::in_memory().history(Query::new()).await.unwrap_err().kind(), ErrorKind::NotConfigured);
    let factory = node("a").history().in_memory().unwrap();
    for limit in [0, 1_001] {
        assert_eq!(factory.history(Query::new().limit(limit)).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

enum Faulty {
    Hangs,
    Panics,
}

#[async_trait]
impl Sink for Faulty {
    async fn write(&self, _: &[Record]) -> Result<(), Error> {
        match self {
            Self::Hangs => std::future::pending().await,
            Self::Panics => resume_unwind(Box::new("bug")),
        }
    }

    async fn query(&self, _: &str, _: &Query) -> Result<Vec<Record>, Error> {
        Ok(Vec::new())
    }

    async fn prune(&self, _: &str, _: Timestamp, _: u32) -> Result<u64, Error> {
        Ok(0)
    }
}

fn dropped(events: &mut Events) -> u64 {
    let count = |event| if let Event::HistoryDropped { count, .. } = event { count } else { 0 };
    std::iter::from_fn(|| events.try_recv()).map(count).sum()
}

#[tokio::test(start_paused = true)]
async fn a_sink_that_hangs_delays_no_election_and_every_drop_is_counted() {
    let (factory, started) = (node("a").history_sink(Faulty::Hangs).in_memory().unwrap(), Instant::now());
    for _ in 0..10_000 {
        run(&factory, "job", 0).await;
    }
    let mut events = factory.subscribe();
    run(&factory, "job", 0).await;
    assert_eq!((dropped(&mut events), started.elapsed()), (2, Duration::ZERO), "its start and its end don't fit");
    sleep(LONG).await;
    assert_eq!(dropped(&mut events), 10_000);
}

#[tokio::test(start_paused = true)]
async fn a_sink_that_panics_only_loses_its_batch() {
    let factory = node("a").history_sink(Faulty::Panics).in_memory().unwrap();
    let mut events = factory.subscribe();
    run(&factory, "job", 0).await;
    factory.shutdown().await;
    assert_eq!(dropped(&mut events), 1);
}
