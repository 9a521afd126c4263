//! Turns names into labels, up to a limit, and starts each name's series at 0.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use leader::LeaseId;
use leader::event::{AttemptOutcome, RunStatus, SkipReason};
use metrics::Label;

use crate::catalog::{self as metric, with};
use crate::registry;
use crate::series::{Labels, Series};

/// The label of the names beyond the limit.
const OVERFLOW: &str = "__overflow__";

/// The lease whose slots are the scheduler's shards.
pub(crate) const SHARDS: &str = "leader.shards";

const RUN_OUTCOMES: [RunStatus; 6] = [
    RunStatus::Succeeded,
    RunStatus::Failed,
    RunStatus::Panicked,
    RunStatus::TimedOut,
    RunStatus::Cancelled,
    RunStatus::Lost,
];

/// The names that one factory has used.
#[derive(Debug)]
pub(crate) struct Names {
    pub(crate) limit: usize,
    /// The label for the factory's namespace, if it needs one.
    scope: Option<Labels>,
    /// Jobs have an allowance of their own, so that names made up at run time can't crowd them out.
    jobs: HashMap<Box<str>, Labels>,
    /// Where each name is in `elections`.
    places: BTreeMap<Box<str>, usize>,
    elections: Vec<Election>,
    /// How many of `elections` count against the limit.
    spent: usize,
}

#[derive(Debug)]
pub(crate) struct Election {
    pub(crate) series: Series,
    /// Whether the series stand for more than one lease id, so that `max_leaders` doesn't bound their holders.
    pub(crate) is_shared: bool,
}

impl Names {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, scope: None, jobs: HashMap::new(), places: BTreeMap::new(), elections: Vec::new(), spent: 0 }
    }

    pub(crate) fn enter(&mut self, namespace: &str) {
        // Kubernetes takes the label `namespace`.
        let label = || (namespace != "default").then(|| Label::new("leader_namespace", namespace.to_owned()));
        self.scope.get_or_insert_with(|| label().into_iter().collect());
    }

    /// The labels of what belongs to the whole namespace.
    pub(crate) fn scope(&self) -> Labels {
        self.scope.clone().unwrap_or_default()
    }

    pub(crate) fn election(&mut self, id: &LeaseId) -> &mut Election {
        let place = self.places.get(id.name()).copied().unwrap_or_else(|| {
            self.enter(id.namespace());
            let is_counted = id.name() != SHARDS;
            if is_counted && self.spent >= self.limit {
                return self.admit(OVERFLOW);
            }
            self.spent += usize::from(is_counted);
            self.admit(id.name())
        });
        let election = &mut self.elections[place];
        election.is_shared |= !id.key().is_empty();
        election
    }

    pub(crate) fn job(&mut self, name: &str) -> Labels {
        let name = if self.jobs.len() < self.limit || self.jobs.contains_key(name) { name } else { OVERFLOW };
        if let Some(labels) = self.jobs.get(name) {
            return Arc::clone(labels);
        }
        // Once elections overflow, this one may be among them, and a lease must end under the label that it began with.
        if !self.places.contains_key(OVERFLOW) {
            self.admit(name);
        }
        let labels = labels(&self.scope(), name);
        declare_job(&labels);
        self.jobs.insert(name.into(), Arc::clone(&labels));
        labels
    }

    fn admit(&mut self, name: &str) -> usize {
        let scope = self.scope();
        *self.places.entry(name.into()).or_insert_with(|| {
            let labels = labels(&scope, name);
            declare_election(&labels);
            self.elections.push(Election { series: Series::new(labels), is_shared: name == OVERFLOW });
            self.elections.len() - 1
        })
    }
}

fn labels(scope: &[Label], name: &str) -> Labels {
    scope.iter().cloned().chain([Label::new("name", Arc::<str>::from(name))]).collect()
}

fn declare_election(labels: &[Label]) {
    let mut registry = registry::lock();
    for outcome in ["elected", "skipped", "error", "cancelled"] {
        registry.declare(metric::ACQUISITIONS, &with(labels, "outcome", outcome));
    }
    for outcome in RUN_OUTCOMES {
        registry.declare(metric::RUNS, &with(labels, "outcome", outcome.as_str()));
    }
    for counter in [metric::RENEWALS, metric::RENEWAL_FAILURES, metric::RELEASE_FAILURES, metric::LOST] {
        registry.declare(counter, labels);
    }
    registry.declare_histogram(metric::WAIT_DURATION, labels);
    registry.declare_histogram(metric::RUN_DURATION, labels);
    registry.add(metric::HELD, labels, 0.0);
}

fn declare_job(labels: &[Label]) {
    let mut registry = registry::lock();
    for outcome in AttemptOutcome::ALL {
        registry.declare(metric::ATTEMPTS, &with(labels, "outcome", outcome.as_str()));
    }
    for reason in SkipReason::ALL {
        registry.declare(metric::SKIPPED_TICKS, &with(labels, "reason", reason.as_str()));
    }
    registry.declare_histogram(metric::LATENESS, labels);
}
