//! Recorders to read metrics from.

use std::env;
use std::future::pending;
use std::process::Command;
use std::time::Duration;

use leader::testing::{Cluster, Replica};
use leader::{Builder, ElectorFactory};
use leader_metrics::{BUCKETS, MetricsExt};
use metrics::LocalRecorderGuard;
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use xtask::kit::eventually;

pub(crate) const SECOND: Duration = Duration::from_secs(1);

/// Gauges add up over the process, so each test that reads them uses names of its own.
pub(crate) struct Metrics {
    handle: PrometheusHandle,
    _local: Option<LocalRecorderGuard<'static>>,
}

impl Metrics {
    /// Records what happens on this thread, as everything does with the memory store.
    pub(crate) fn local() -> Self {
        let recorder = Box::leak(Box::new(exporter().build_recorder()));
        Self { handle: recorder.handle(), _local: Some(metrics::set_default_local_recorder(recorder)) }
    }

    /// Installs the process's recorder, for a test that runs [`alone`].
    pub(crate) fn global() -> Self {
        Self { handle: exporter().install_recorder().unwrap(), _local: None }
    }

    pub(crate) fn page(&self) -> String {
        self.handle.render()
    }

    /// The value of a series, which is given without `leader_`.
    pub(crate) fn get(&self, series: &str) -> Option<f64> {
        let start = format!("leader_{series} ");
        self.page().lines().find_map(|line| line.strip_prefix(&start)).map(|value| value.parse().unwrap())
    }

    #[track_caller]
    pub(crate) fn assert(&self, expected: &[(&str, f64)]) {
        for &(series, value) in expected {
            assert_eq!(self.get(series), Some(value), "{series}");
        }
    }

    pub(crate) async fn until(&self, series: &str, holds: impl Fn(f64) -> bool) {
        eventually(series, async || {
            // Rendering is slow enough to starve what the test waits for.
            tokio::time::sleep(SECOND / 10).await;
            self.get(series).is_some_and(&holds)
        })
        .await;
    }
}

fn exporter() -> PrometheusBuilder {
    BUCKETS.iter().fold(PrometheusBuilder::new(), |exporter, &(name, buckets)| {
        exporter.set_buckets_for_metric(Matcher::Full(name.into()), buckets).unwrap()
    })
}

pub(crate) fn metered() -> Builder {
    ElectorFactory::builder().with_metrics()
}

pub(crate) fn replica(cluster: &Cluster) -> Replica {
    cluster.replica_from(metered()).unwrap()
}

/// A body that never ends.
pub(crate) async fn forever() {
    pending::<()>().await;
}

/// Whether this process runs nothing but `test`. If not, this runs such a process, and checks that it passes.
pub(crate) fn alone(test: &str) -> bool {
    alone_in(Command::new(env::current_exe().unwrap()), test)
}

/// [`alone`], with a command for this executable.
pub(crate) fn alone_in(mut command: Command, test: &str) -> bool {
    const MARK: &str = "LEADER_TEST_ALONE";
    if env::var_os(MARK).is_some() {
        return true;
    }
    let output = command.args(["--exact", test]).env(MARK, "1").stderr(std::io::stderr()).output().unwrap();
    let output = String::from_utf8_lossy(&output.stdout);
    assert!(output.contains("ok. 1 passed"), "{output}");
    false
}
