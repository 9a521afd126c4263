//! What becomes a label, and how many series there can be.

use std::collections::BTreeSet;

use leader::ElectorFactory;
use leader::scheduler::{Job, Scheduler, Task};
use leader::testing::Cluster;
use leader_metrics::MetricsListener;

use crate::support::{Metrics, SECOND, alone, metered};

fn series(metrics: &Metrics) -> BTreeSet<String> {
    let page = metrics.page();
    let samples = page.lines().filter(|line| !line.starts_with('#'));
    samples.filter_map(|line| Some(line.rsplit_once(' ')?.0.to_owned())).collect()
}

fn limited(namespace: &str, names: usize) -> ElectorFactory {
    let listener = MetricsListener::new().max_names(names).sample_every(SECOND);
    ElectorFactory::builder().namespace(namespace).listener(listener).in_memory().unwrap()
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_keys_and_a_hundred_takeovers_add_no_series() {
    if !alone("labels::ten_thousand_keys_and_a_hundred_takeovers_add_no_series") {
        return;
    }
    let (metrics, cluster) = (Metrics::local(), Cluster::new());
    let round = async |round: u32| {
        let node = cluster.replica_from(metered().node_id(format!("node-{round}"))).unwrap();
        for key in round * 100..(round + 1) * 100 {
            let body = |_| async move { Err::<(), _>(format!("error {key}")) };
            node.elector("tenant").key(key).run_if_leader(body).await.unwrap_err();
        }
        let campaign = node.elector("feed").campaign().unwrap();
        campaign.elected().await.unwrap();
        cluster.lose("feed");
        node.shutdown().await;
    };
    round(0).await;
    let before = series(&metrics);
    for number in 1..100 {
        round(number).await;
    }
    assert_eq!(series(&metrics), before);
    metrics.assert(&[
        (r#"runs_total{name="tenant",outcome="failed"}"#, 10_000.0),
        (r#"leases_lost_total{name="feed"}"#, 100.0),
    ]);
}

#[tokio::test(start_paused = true)]
async fn names_beyond_the_limit_share_one_label() {
    let (metrics, factory) = (Metrics::local(), limited("capped", 2));
    for name in ["a", "b", "c", "d", "a", "e"] {
        factory.elector(name).run_infallible(|_| async {}).await.unwrap();
    }
    let runs = |name| metrics.get(&format!(r#"run_duration_seconds_count{{leader_namespace="capped",name="{name}"}}"#));
    assert_eq!(["a", "b", "c", "__overflow__"].map(runs), [Some(2.0), Some(1.0), None, Some(3.0)]);
}

#[tokio::test(start_paused = true)]
async fn jobs_have_a_limit_of_their_own_and_add_up_beyond_it() {
    let (metrics, factory) = (Metrics::local(), limited("crowd", 1));
    factory.elector("first").run_infallible(|_| async {}).await.unwrap();
    let jobs = ["a", "b", "c"].map(|name| Job::new(name, async || Err::<(), _>("no")));
    let scheduler = Scheduler::builder(&factory).jobs(jobs).start().await.unwrap();
    for name in ["a", "b", "c", "c"] {
        scheduler.client().enqueue(Task::new(name)).await.unwrap();
    }
    tokio::time::sleep(30 * SECOND).await;
    metrics.assert(&[
        (r#"runs_total{leader_namespace="crowd",name="a",outcome="failed"}"#, 1.0),
        (r#"job_dead_executions{leader_namespace="crowd",name="a"}"#, 1.0),
        (r#"job_dead_executions{leader_namespace="crowd",name="__overflow__"}"#, 3.0),
        (r#"leases_held{leader_namespace="crowd",name="leader.shards"}"#, 32.0),
    ]);
}

#[tokio::test(start_paused = true)]
async fn a_lease_ends_under_the_label_that_it_began_with() {
    let (metrics, factory) = (Metrics::local(), limited("moved", 1));
    factory.elector("first").run_infallible(|_| async {}).await.unwrap();
    let guard = factory.elector("job").try_acquire().await.unwrap().unwrap();
    let _scheduler = Scheduler::builder(&factory).jobs([Job::new("job", async || {})]).start().await.unwrap();
    guard.release().await.unwrap();
    metrics.assert(&[(r#"leases_held{leader_namespace="moved",name="__overflow__"}"#, 0.0)]);
}
