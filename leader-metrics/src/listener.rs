//! Turns events into metrics.

use std::sync::Arc;
use std::time::Duration;

use leader::LeaseId;
use leader::event::{Event, Grant, Listener};
use parking_lot::Mutex;

use crate::catalog::{self as metric, Counter, with};
use crate::names::{Labels, Names, SHARDS};
use crate::{registry, sample, store};

/// Records the metrics of elections and of the scheduler, with the store's retries and clean-up.
///
/// [`with_metrics`](crate::MetricsExt::with_metrics) adds one with the defaults. To change them, add both parts
/// yourself:
///
/// ```
/// use std::time::Duration;
///
/// use leader_metrics::{MeteredStore, MetricsListener};
///
/// let listener = MetricsListener::new().max_names(1_000).sample_every(Duration::from_secs(60));
/// let factory = leader::ElectorFactory::builder().listener(listener).decorate(MeteredStore::new).in_memory()?;
/// # Ok::<(), leader::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct MetricsListener {
    names: Mutex<Names>,
    interval: Duration,
}

impl MetricsListener {
    /// A listener for one factory.
    pub fn new() -> Self {
        let mut registry = registry::lock();
        registry.publish();
        registry.declare(metric::HISTORY_DROPPED, &[]);
        registry.declare(metric::PRUNED, &[]);
        for operation in store::OPERATIONS.into_iter().chain(["history", "scheduler"]) {
            registry.declare(metric::RETRIES, &with(&[], "operation", operation));
        }
        Self { names: Mutex::new(Names::new(200)), interval: Duration::from_secs(15) }
    }

    /// How many elections, and how many jobs besides, get a `name` label of their own. The rest share
    /// `name="__overflow__"`. The default is 200.
    pub fn max_names(mut self, limit: usize) -> Self {
        self.names.get_mut().limit = limit;
        self
    }

    /// How often a running scheduler reads its state from the database. The default is 15 s.
    ///
    /// A reading that hasn't been replaced after three intervals and five seconds turns to NaN.
    pub fn sample_every(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    fn election(&self, id: &LeaseId) -> Labels {
        Arc::clone(&self.names.lock().election(id).labels)
    }

    fn job(&self, id: &LeaseId) -> Labels {
        self.names.lock().job(id.name())
    }

    fn count_bid(&self, id: &LeaseId, outcome: &'static str, waited: Option<Duration>) {
        let labels = self.election(id);
        metric::ACQUISITIONS.add(&with(&labels, "outcome", outcome), 1);
        if let Some(waited) = waited {
            metric::WAIT_DURATION.record(&labels, waited);
        }
    }

    fn begin_term(&self, grant: &Grant, max_leaders: u32) {
        let mut names = self.names.lock();
        let election = names.election(&grant.id);
        let mut registry = registry::lock();
        if election.is_shared {
            registry.set(metric::MAX_LEADERS, &election.labels, f64::INFINITY);
        } else {
            registry.set(metric::MAX_LEADERS, &election.labels, max_leaders.into());
            registry.set(metric::LAST_ELECTED, &election.labels, sample::unix_seconds(grant.acquired_at));
        }
        drop((registry, names));
        self.add_held(&grant.id, 1.0);
    }

    fn end_term(&self, grant: &Grant, mishap: Option<Counter>) {
        self.add_held(&grant.id, -1.0);
        if let Some(counter) = mishap {
            counter.add(&self.election(&grant.id), 1);
        }
    }

    fn add_held(&self, id: &LeaseId, change: f64) {
        let labels = self.election(id);
        registry::lock().add(metric::HELD, &labels, change);
        if id.name() == SHARDS {
            let scope = self.names.lock().scope();
            registry::lock().add(metric::OWNED_SHARDS, &scope, change);
        }
    }

    fn add_campaigns(&self, id: &LeaseId, change: f64) {
        let labels = self.election(id);
        registry::lock().add(metric::CAMPAIGNS, &labels, change);
    }

    fn add_schedulers(&self, change: f64) {
        let scope = self.names.lock().scope();
        let mut registry = registry::lock();
        registry.add(metric::SCHEDULERS, &scope, change);
        registry.add(metric::OWNED_SHARDS, &scope, 0.0);
    }
}

impl Default for MetricsListener {
    fn default() -> Self {
        Self::new()
    }
}

impl Listener for MetricsListener {
    fn on_event(&self, event: &Event) {
        registry::greet_recorder();
        match event {
            Event::Attempt { id, .. } => drop(self.election(id)),
            Event::Elected { grant, waited, max_leaders, .. } => {
                self.count_bid(&grant.id, "elected", Some(*waited));
                self.begin_term(grant, *max_leaders);
            }
            Event::Skipped { id, waited, .. } => self.count_bid(id, "skipped", Some(*waited)),
            Event::BackendFailed { id, .. } => self.count_bid(id, "error", None),
            Event::Cancelled { id, .. } => self.count_bid(id, "cancelled", None),
            Event::Renewed { grant, .. } => metric::RENEWALS.add(&self.election(&grant.id), 1),
            Event::RenewalFailed { grant, .. } => metric::RENEWAL_FAILURES.add(&self.election(&grant.id), 1),
            Event::Released { grant, .. } => self.end_term(grant, None),
            Event::ReleaseFailed { grant, .. } => self.end_term(grant, Some(metric::RELEASE_FAILURES)),
            Event::Lost { grant, .. } => self.end_term(grant, Some(metric::LOST)),
            Event::Finished { grant, status, elapsed, .. } => {
                let labels = self.election(&grant.id);
                metric::RUNS.add(&with(&labels, "outcome", status.as_str()), 1);
                metric::RUN_DURATION.record(&labels, *elapsed);
            }
            Event::CampaignStarted { id, .. } => self.add_campaigns(id, 1.0),
            Event::CampaignEnded { id, .. } => self.add_campaigns(id, -1.0),
            Event::Retried { operation, .. } => metric::RETRIES.add(&with(&[], "operation", operation), 1),
            Event::HistoryDropped { count, .. } => metric::HISTORY_DROPPED.add(&[], *count),
            Event::Pruned { count, .. } => metric::PRUNED.add(&[], *count),
            Event::SchedulerStarted { namespace, jobs, .. } => {
                self.names.lock().enter(namespace);
                for job in jobs {
                    self.names.lock().job(job);
                }
                self.add_schedulers(1.0);
            }
            Event::SchedulerStopped { .. } => self.add_schedulers(-1.0),
            Event::TicksSkipped { id, reason, count, .. } => {
                metric::SKIPPED_TICKS.add(&with(&self.job(id), "reason", reason.as_str()), *count);
            }
            Event::AttemptStarted { id, attempt: 1, lateness, .. } => metric::LATENESS.record(&self.job(id), *lateness),
            Event::AttemptEnded { id, outcome, .. } => {
                metric::ATTEMPTS.add(&with(&self.job(id), "outcome", outcome.as_str()), 1);
            }
            Event::Sampled { sample, .. } => {
                let life = self.interval.saturating_mul(3).saturating_add(Duration::from_secs(5));
                sample::record(sample, &mut self.names.lock(), life);
            }
            _ => {}
        }
    }

    /// A queue could drop the end of a term, and leave the held gauge wrong for good.
    fn is_inline(&self) -> bool {
        true
    }

    fn sample_interval(&self) -> Option<Duration> {
        Some(self.interval)
    }
}
