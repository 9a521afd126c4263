//! Settings that operators can change without a rebuild.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::job_config::JobConfig;
use crate::lease::{Options, optional_duration};
use crate::store::sql::{Schema, ShedLock};

/// A factory's settings, to read with serde from any format and pass to [`Builder::config`](crate::Builder::config).
///
/// Every field is optional, and is named after the builder's method, except that `overrides` maps names to
/// [`Options`]. Unknown fields are errors.
///
/// `jobs` maps the name of a job to its options, which are named as on `Job`. They beat the code and `overrides`, and
/// are checked when a scheduler starts. A job that the scheduler lacks is then an error, unless its entry has
/// `"optional": true`.
///
/// ```
/// let config: leader::Config = serde_json::from_str(r#"{
///     "namespace": "billing",
///     "statement_timeout": "2s",
///     "schema": { "table_prefix": "ops_" },
///     "defaults": { "lease": "20s" },
///     "overrides": { "invoice-close": { "lease": "2m", "timeout": "1h" } },
///     "jobs": { "export": { "every": "1h", "retries": 3 }, "reminders": { "enabled": false } }
/// }"#)?;
/// let factory = leader::ElectorFactory::builder().config(config).in_memory()?;
/// assert_eq!(factory.namespace(), "billing");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(super) node_id: Option<String>,
    pub(super) advertise: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) defaults: Options,
    pub(super) overrides: BTreeMap<String, Options>,
    pub(super) jobs: JobConfig,
    pub(super) schema: Option<Schema>,
    pub(super) shedlock: Option<ShedLock>,
    pub(super) migrate: Option<bool>,
    pub(super) pool_size: Option<u32>,
    #[serde(deserialize_with = "optional_duration")]
    pub(super) statement_timeout: Option<Duration>,
    #[serde(deserialize_with = "optional_duration")]
    pub(super) drain_timeout: Option<Duration>,
    #[serde(deserialize_with = "optional_duration")]
    pub(super) history_retention: Option<Duration>,
    #[serde(deserialize_with = "optional_duration")]
    pub(super) idle_retention: Option<Duration>,
}

impl Config {
    /// Fills what is unset from `lower`.
    pub(super) fn or(self, lower: Self) -> Self {
        let mut overrides = lower.overrides;
        for (name, options) in self.overrides {
            let merged = overrides.entry(name).or_default();
            *merged = options.or(merged);
        }
        Self {
            node_id: self.node_id.or(lower.node_id),
            advertise: self.advertise.or(lower.advertise),
            namespace: self.namespace.or(lower.namespace),
            defaults: self.defaults.or(&lower.defaults),
            overrides,
            jobs: self.jobs.over(lower.jobs),
            schema: self.schema.or(lower.schema),
            shedlock: self.shedlock.or(lower.shedlock),
            migrate: self.migrate.or(lower.migrate),
            pool_size: self.pool_size.or(lower.pool_size),
            statement_timeout: self.statement_timeout.or(lower.statement_timeout),
            drain_timeout: self.drain_timeout.or(lower.drain_timeout),
            history_retention: self.history_retention.or(lower.history_retention),
            idle_retention: self.idle_retention.or(lower.idle_retention),
        }
    }
}
