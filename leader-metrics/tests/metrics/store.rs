//! The decorator's metrics.

use std::env;

use leader::store::{LeaseStore, MemoryStore};
use leader::{ElectorFactory, RetryPolicy};
use leader_metrics::MeteredStore;
use tokio::task::JoinSet;
use xtask::Backend;
use xtask::kit::{Database, command_with_skewed_clock};

use crate::support::{Metrics, SECOND, alone, alone_in, metered};

#[tokio::test]
async fn the_decorator_alone_counts_calls_and_their_batches() {
    if !alone("store::the_decorator_alone_counts_calls_and_their_batches") {
        return;
    }
    let Some(db) = Database::create(Backend::Postgres).await else { return };
    let (metrics, proxy) = (Metrics::global(), db.proxy().await);
    let factory = ElectorFactory::builder().decorate(MeteredStore::new).connect(&proxy.url()).await.unwrap();
    // Requests share a call only while they wait for earlier ones.
    proxy.delay(SECOND / 20);
    let mut bids = JoinSet::new();
    for key in 0..20 {
        let job = factory.elector("batched").key(key);
        bids.spawn(async move { job.try_acquire().await.unwrap() });
    }
    let _guards = bids.join_all().await;
    factory.elector("batched").holders().await.unwrap();

    let batches = metrics.get(r#"store_batch_size_count{operation="acquire"}"#).unwrap();
    assert!(batches < 20.0, "{batches}");
    metrics.assert(&[
        (r#"store_batch_size_sum{operation="acquire"}"#, 20.0),
        (r#"store_call_duration_seconds_count{operation="acquire"}"#, batches),
        (r#"store_call_duration_seconds_count{operation="holders"}"#, 1.0),
        (r#"store_errors_total{operation="acquire",kind="abandoned"}"#, 0.0),
    ]);
    assert!(!metrics.page().contains("batched"));
}

#[test]
fn the_decorator_passes_on_what_it_does_not_measure() {
    assert!(MeteredStore::new(MemoryStore::new()).is_in_process());
}

#[tokio::test]
async fn refused_and_hung_calls_show_as_errors_retries_and_busy_connections() {
    if !alone("store::refused_and_hung_calls_show_as_errors_retries_and_busy_connections") {
        return;
    }
    let Some(db) = Database::create(Backend::Postgres).await else { return };
    let (metrics, proxy) = (Metrics::global(), db.proxy().await);
    let builder = metered().pool_size(5).statement_timeout(60 * SECOND);
    let factory = builder.retry(RetryPolicy::fixed(SECOND / 100).attempts(3)).connect(&proxy.url()).await.unwrap();
    metrics.assert(&[("store_connections_limit", 5.0)]);

    proxy.refuse();
    factory.elector("job").holders().await.unwrap_err();
    metrics.assert(&[
        (r#"store_errors_total{operation="holders",kind="unavailable"}"#, 3.0),
        (r#"store_retries_total{operation="holders"}"#, 2.0),
    ]);

    proxy.pass();
    factory.elector("job").holders().await.unwrap();
    metrics.until("store_connections_busy", |busy| busy < 1.0).await;
    proxy.swallow();
    let store = factory.store();
    tokio::select! {
        answer = store.now() => panic!("got {answer:?}"),
        () = metrics.until("store_connections_busy", |busy| busy >= 1.0) => {}
    }
    metrics.assert(&[(r#"store_errors_total{operation="now",kind="abandoned"}"#, 1.0)]);
}

#[tokio::test]
async fn the_clock_offset_is_how_far_this_replica_is_ahead() {
    let Some(command) = command_with_skewed_clock(env::current_exe().unwrap(), 120) else { return };
    if !alone_in(command, "store::the_clock_offset_is_how_far_this_replica_is_ahead") {
        return;
    }
    let Some(db) = Database::create(Backend::Postgres).await else { return };
    let (metrics, factory) = (Metrics::global(), metered().connect(&db.url()).await.unwrap());
    factory.elector("job").holders().await.unwrap();
    metrics.until("store_clock_offset_seconds", |offset| (110.0..121.0).contains(&offset)).await;
}

#[tokio::test]
async fn a_slow_network_is_not_taken_for_a_clock_offset() {
    if !alone("store::a_slow_network_is_not_taken_for_a_clock_offset") {
        return;
    }
    let Some(db) = Database::create(Backend::Postgres).await else { return };
    let (metrics, proxy) = (Metrics::global(), db.proxy().await);
    let factory = metered().connect(&proxy.url()).await.unwrap();
    proxy.delay(SECOND / 5);
    factory.elector("job").holders().await.unwrap();
    metrics.until("store_clock_offset_seconds", f64::is_finite).await;
    let offset = metrics.get("store_clock_offset_seconds").unwrap();
    assert!(offset.abs() < 0.1, "{offset}");
}
