//! Listings and sums.

use std::time::Duration;

use jiff::Timestamp;

use super::rows::{Handler, Job, Tables};
use crate::event::{HandlerSample, Sample};
use crate::scheduler::model::{ExecutionQuery, ExecutionRecord, ExecutionState, Health, JobRecord, Origin};
use crate::scheduler::store::work::Line;
use crate::time::until;

impl Tables {
    fn title(&self, identity: &str) -> String {
        self.handlers.get(identity).map_or(identity, |handler| &handler.title).to_owned()
    }

    pub(crate) fn jobs(&self, name: &str, after: Option<&str>, limit: u32, now: Timestamp) -> Vec<JobRecord> {
        let handler = self.handlers.get(name);
        let record = |(line, Job { row, hash, .. }): (&Line, &Job)| JobRecord {
            name: self.title(name),
            key: line.key.to_string(),
            schedule: row.schedule.clone(),
            next_at: row.next_at,
            shard: hash % self.shards.unwrap_or(1),
            is_paused: row.is_paused,
            is_handler_paused: self.is_paused(name),
            is_orphaned: handler.is_none_or(|handler| handler.live_until <= now && !handler.is_disabled),
            is_overridden: matches!(row.origin, Origin::Overridden(_)),
            is_disabled: handler.is_some_and(|handler| handler.is_disabled),
        };
        let wanted = self.jobs.iter().filter(|(line, _)| *line.name == *name && Some(&*line.key) > after);
        wanted.take(limit as usize).map(record).collect()
    }

    pub(crate) fn executions(&self, query: &ExecutionQuery) -> Vec<ExecutionRecord> {
        let wanted = |record: &&ExecutionRecord| {
            query.name.as_ref().is_none_or(|name| *name == record.name)
                && query.key.as_ref().is_none_or(|key| *key == record.key)
                && query.state.is_none_or(|state| state == record.state)
                && query.before.is_none_or(|id| record.id < id)
        };
        let mut records: Vec<_> =
            self.finished.values().chain(self.open.values().map(|open| &open.record)).filter(wanted).collect();
        records.sort_by_key(|record| std::cmp::Reverse(record.id));
        let named = |record: &ExecutionRecord| ExecutionRecord {
            name: self.title(&record.name),
            next_attempt_at: self
                .open
                .get(&record.id)
                .filter(|_| record.state != ExecutionState::Claimed)
                .map(|open| open.available_at),
            ..record.clone()
        };
        records.into_iter().take(query.limit as usize).map(named).collect()
    }

    pub(crate) fn sample(&self, now: Timestamp) -> Sample {
        let handlers = self.handlers.iter().map(|(name, handler)| self.sample_handler(name, handler, now)).collect();
        Sample { at: now, nodes: 0, shards: self.shards.unwrap_or(0), owned_shards: 0, handlers }
    }

    fn sample_handler(&self, name: &str, handler: &Handler, now: Timestamp) -> HandlerSample {
        let cursors = |is_paused| {
            let jobs =
                self.jobs.iter().filter(move |(line, job)| *line.name == *name && job.row.is_paused == is_paused);
            jobs.filter_map(|(line, job)| Some((&*line.key, job.row.next_at?)))
        };
        let ticks = cursors(false).map(|(_, tick)| tick);
        let lost = cursors(true).map(|(_, tick)| tick).filter(|tick| *tick <= now);
        let open = self.open.values().filter(|open| open.record.name == name);
        let finished = self.finished.values().filter(|record| record.name == name);

        let mut health = Health::new(handler.done_within, now);
        cursors(false).for_each(|(key, tick)| health.see_cursor(key, tick));
        let records = finished.clone().chain(open.clone().map(|open| &open.record));
        records.filter_map(|record| self.watched(record)).for_each(|watched| health.see(&watched));

        let (running, others): (Vec<_>, Vec<_>) = open.partition(|open| open.record.state == ExecutionState::Claimed);
        let waiting = others.iter().map(|open| open.available_at).filter(|at| *at <= now);
        let age = |since: Option<Timestamp>| since.map_or(Duration::ZERO, |since| until(since, now));
        health.report(HandlerSample {
            name: handler.title.clone(),
            is_orphaned: handler.live_until <= now,
            is_disabled: handler.is_disabled,
            is_paused: handler.is_paused,
            jobs: ticks.clone().count() as u64,
            next_at: ticks.min(),
            last_success_at: handler.last_success_at,
            running: running.len() as u64,
            running_for: age(running.iter().filter_map(|open| open.record.started_at).min()),
            waiting: waiting.clone().count() as u64,
            waiting_for: age(waiting.min()),
            dead: finished.filter(|record| record.state == ExecutionState::Dead).count() as u64,
            paused: lost.clone().count() as u64,
            paused_since: lost.min(),
            ..HandlerSample::default()
        })
    }
}
