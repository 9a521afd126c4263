//! The gauges that are read from the database.

use std::collections::BTreeMap;
use std::time::Duration;

use leader::Timestamp;
use leader::event::{HandlerSample, Sample};

use crate::catalog::{self as metric, real};
use crate::names::{Labels, Names};
use crate::registry;

pub(crate) fn record(sample: &Sample, names: &mut Names, life: Duration) {
    // The jobs beyond the limit share their labels.
    let mut jobs = BTreeMap::<Labels, HandlerSample>::new();
    for handler in &sample.handlers {
        jobs.entry(names.job(&handler.name)).and_modify(|sum| merge(sum, handler)).or_insert_with(|| handler.clone());
    }

    let (scope, mut registry) = (names.scope(), registry::lock());
    for (gauge, value) in [
        (metric::NODES, real(sample.nodes)),
        (metric::SHARDS, real(sample.shards)),
        (metric::UNOWNED_SHARDS, real(sample.shards.saturating_sub(sample.owned_shards))),
    ] {
        registry.set_for(gauge, &scope, value, life);
    }
    for (labels, job) in jobs {
        let overdue = job.next_at.map_or(0.0, |next| sample.at.duration_since(next).as_secs_f64().max(0.0));
        for (gauge, value) in [
            (metric::SCHEDULES, real(job.jobs)),
            (metric::LAST_SUCCESS, job.last_success_at.map_or(f64::NAN, unix_seconds)),
            (metric::NEXT_TICK, job.next_at.map_or(f64::NAN, unix_seconds)),
            (metric::OVERDUE, overdue),
            (metric::RUNNING, real(job.running)),
            (metric::RUNNING_AGE, job.running_for.as_secs_f64()),
            (metric::WAITING, real(job.waiting)),
            (metric::WAITING_AGE, job.waiting_for.as_secs_f64()),
            (metric::DEAD, real(job.dead)),
            (metric::ORPHANED, job.is_orphaned.into()),
        ] {
            registry.set_for(gauge, &labels, value, life);
        }
    }
}

/// Adds up the counts, and keeps the worse of everything else.
fn merge(sum: &mut HandlerSample, other: &HandlerSample) {
    let earlier = |a: Option<Timestamp>, b: Option<Timestamp>| a.into_iter().chain(b).min();
    sum.jobs += other.jobs;
    sum.running += other.running;
    sum.waiting += other.waiting;
    sum.dead += other.dead;
    sum.is_orphaned |= other.is_orphaned;
    sum.running_for = sum.running_for.max(other.running_for);
    sum.waiting_for = sum.waiting_for.max(other.waiting_for);
    sum.next_at = earlier(sum.next_at, other.next_at);
    sum.last_success_at = earlier(sum.last_success_at, other.last_success_at);
}

pub(crate) fn unix_seconds(time: Timestamp) -> f64 {
    time.duration_since(Timestamp::UNIX_EPOCH).as_secs_f64()
}
