//! Metrics for [`leader`] on the [`metrics`] facade, with a Grafana [dashboard](DASHBOARD) and Prometheus
//! [alerts](ALERTS).
//!
//! ```
//! use leader_metrics::{BUCKETS, MetricsExt};
//! use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut exporter = PrometheusBuilder::new();
//! for &(name, buckets) in BUCKETS {
//!     exporter = exporter.set_buckets_for_metric(Matcher::Full(name.into()), buckets)?;
//! }
//! let prometheus = exporter.install_recorder()?;
//!
//! let factory = leader::ElectorFactory::builder().with_metrics().in_memory()?;
//! factory.elector("report").run_infallible(|_| async {}).await?;
//! assert!(prometheus.render().contains(r#"leader_runs_total{name="report",outcome="succeeded"} 1"#));
//! # Ok(()) }
//! ```
//!
//! # Guarantees
//!
//! - The recorder may be installed before or after the factory is built. Help texts, gauges and zeroes reach it with
//!   the next event, or within two seconds. Counters and histograms count from its installation.
//! - Keys, tokens, node ids and error texts are never labels, and the number of names is
//!   [limited](MetricsListener::max_names).
//! - A name's counters exist at 0 from its first bid, and a job's from the scheduler's start.
//!
//! # Caveats
//!
//! - The first use starts one thread for the process, which publishes the gauges every two seconds.
//! - The gauges of factories in one process and namespace add up, as do the `leader_store_*` metrics of all factories.

#![cfg_attr(not(test), warn(clippy::expect_used, clippy::panic))]

mod catalog;
mod clock;
mod listener;
mod names;
mod registry;
mod sample;
mod series;
mod store;

pub use self::catalog::BUCKETS;
pub use self::listener::MetricsListener;
pub use self::store::MeteredStore;

/// A Grafana dashboard, as JSON to import or provision. It is the crate's file `monitoring/dashboard.json`.
pub const DASHBOARD: &str = include_str!("../monitoring/dashboard.json");

/// Prometheus alert rules, as YAML for `rule_files`. They are the crate's file `monitoring/alerts.yml`.
pub const ALERTS: &str = include_str!("../monitoring/alerts.yml");

/// Adds metrics to a [`leader::Builder`].
pub trait MetricsExt: sealed::Sealed {
    /// Turns on every metric, by adding a [`MetricsListener`] and a [`MeteredStore`]. Call it once for a factory.
    #[must_use]
    fn with_metrics(self) -> Self;
}

impl MetricsExt for leader::Builder {
    fn with_metrics(self) -> Self {
        self.listener(MetricsListener::new()).decorate(MeteredStore::new)
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for leader::Builder {}
}
