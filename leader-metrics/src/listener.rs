//! Turns events into metrics.

use std::time::Duration;

use leader::LeaseId;
use leader::event::{Event, Grant, Listener};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::catalog::{self as metric, Counter, with};
use crate::names::{Election, Names, SHARDS};
use crate::series::Labels;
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

    fn election(&self, id: &LeaseId) -> MappedMutexGuard<'_, Election> {
        let epoch = registry::greet_recorder();
        MutexGuard::map(self.names.lock(), |names| {
            let election = names.election(id);
            election.series.during(epoch);
            election
        })
    }

    fn job(&self, id: &LeaseId) -> Labels {
        self.names.lock().job(id.name())
    }

    fn count_bid(
        &self,
        id: &LeaseId,
        outcome: &'static str,
        waited: Option<Duration>,
    ) -> MappedMutexGuard<'_, Election> {
        let mut election = self.election(id);
        election.series.count(metric::ACQUISITIONS, Some(("outcome", outcome)));
        if let Some(waited) = waited {
            election.series.record(metric::WAIT_DURATION, waited);
        }
        election
    }

    fn begin_term(&self, grant: &Grant, waited: Duration, max_leaders: u32) {
        let mut election = self.count_bid(&grant.id, "elected", Some(waited));
        if election.is_shared {
            election.series.update(metric::MAX_LEADERS, |_| f64::INFINITY);
        } else {
            election.series.update(metric::MAX_LEADERS, |_| max_leaders.into());
            election.series.update(metric::LAST_ELECTED, |_| sample::unix_seconds(grant.acquired_at));
        }
        self.add_held(election, &grant.id, 1.0);
    }

    fn end_term(&self, grant: &Grant, mishap: Option<Counter>) {
        let mut election = self.election(&grant.id);
        if let Some(counter) = mishap {
            election.series.count(counter, None);
        }
        self.add_held(election, &grant.id, -1.0);
    }

    fn add_held(&self, mut election: MappedMutexGuard<'_, Election>, id: &LeaseId, change: f64) {
        election.series.update(metric::HELD, |held| held + change);
        drop(election);
        if id.name() == SHARDS {
            let scope = self.names.lock().scope();
            registry::lock().add(metric::OWNED_SHARDS, &scope, change);
        }
    }

    fn begin_campaign(&self, id: &LeaseId) {
        let series = &mut self.election(id).series;
        series.update(metric::CAMPAIGNS, |campaigns| campaigns + 1.0);
        series.update(metric::FAILED_CAMPAIGNS, |failures| (failures - 1.0).max(0.0));
    }

    fn end_campaign(&self, id: &LeaseId, failed: bool) {
        let series = &mut self.election(id).series;
        series.update(metric::FAILED_CAMPAIGNS, |failures| failures + f64::from(failed));
        series.update(metric::CAMPAIGNS, |campaigns| campaigns - 1.0);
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
            Event::Elected { grant, waited, max_leaders, .. } => self.begin_term(grant, *waited, *max_leaders),
            Event::Skipped { id, waited, .. } => drop(self.count_bid(id, "skipped", Some(*waited))),
            Event::BackendFailed { id, .. } => drop(self.count_bid(id, "error", None)),
            Event::Cancelled { id, .. } => drop(self.count_bid(id, "cancelled", None)),
            Event::Renewed { grant, .. } => self.election(&grant.id).series.count(metric::RENEWALS, None),
            Event::RenewalFailed { grant, .. } => self.election(&grant.id).series.count(metric::RENEWAL_FAILURES, None),
            Event::Released { grant, .. } => self.end_term(grant, None),
            Event::ReleaseFailed { grant, .. } => self.end_term(grant, Some(metric::RELEASE_FAILURES)),
            Event::Lost { grant, .. } => self.end_term(grant, Some(metric::LOST)),
            Event::Finished { grant, status, elapsed, .. } => {
                let series = &mut self.election(&grant.id).series;
                series.count(metric::RUNS, Some(("outcome", status.as_str())));
                series.record(metric::RUN_DURATION, *elapsed);
            }
            Event::CampaignStarted { id, .. } => self.begin_campaign(id),
            Event::CampaignEnded { id, failed, .. } => self.end_campaign(id, *failed),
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
            Event::AttemptStarted { id, attempt: 1, lateness, .. } => {
                metric::LATENESS.register(&self.job(id)).record(*lateness);
            }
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
