//! The gauges that are read from the database.

use std::collections::BTreeMap;
use std::time::Duration;

use leader::Timestamp;
use leader::event::{HandlerSample, Sample};

use crate::catalog::{self as metric, real};
use crate::names::Names;
use crate::registry;
use crate::series::Labels;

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
    let age = |tick: Option<Timestamp>| tick.map_or(0.0, |tick| sample.at.duration_since(tick).as_secs_f64().max(0.0));
    for (labels, job) in jobs {
        for (gauge, value) in [
            (metric::SCHEDULES, real(job.jobs)),
            (metric::BEHIND, real(job.behind)),
            (metric::BEHIND_AGE, age(job.behind_since)),
            (metric::PAUSED, real(job.paused)),
            (metric::PAUSED_AGE, age(job.paused_since)),
            (metric::LAST_SUCCESS, job.last_success_at.map_or(f64::NAN, unix_seconds)),
            (metric::NEXT_TICK, job.next_at.map_or(f64::NAN, unix_seconds)),
            (metric::OVERDUE, age(job.next_at)),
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
    sum.behind += other.behind;
    sum.paused += other.paused;
    sum.running += other.running;
    sum.waiting += other.waiting;
    sum.dead += other.dead;
    sum.is_orphaned |= other.is_orphaned;
    sum.running_for = sum.running_for.max(other.running_for);
    sum.waiting_for = sum.waiting_for.max(other.waiting_for);
    sum.behind_since = earlier(sum.behind_since, other.behind_since);
    sum.paused_since = earlier(sum.paused_since, other.paused_since);
    sum.next_at = earlier(sum.next_at, other.next_at);
    sum.last_success_at = earlier(sum.last_success_at, other.last_success_at);
}

pub(crate) fn unix_seconds(time: Timestamp) -> f64 {
    time.duration_since(Timestamp::UNIX_EPOCH).as_secs_f64()
}
