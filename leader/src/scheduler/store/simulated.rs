//! What only the SQL stores do, done to the memory store's rows for the simulator: fenced commits, operators' orders,
//! and putting times right after the clock has been set back.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;

use super::change::{Beat, NewExecution, Orders};
use super::contract::JobStore;
use super::memory::MemoryJobs;
use super::tables::Tables;
use super::work::{Claim, End, Line};
use crate::lease::LeaseId;
use crate::scheduler::model::{Edit, ExecutionId, ExecutionRecord, ExecutionState, JobRow, Source};
use crate::store::MemoryStore;
use crate::time::{after, before, until};

const NAMESPACE: &str = "default";

/// More than two readings of a steady clock can be out of order by.
const SLACK: Duration = Duration::from_secs(1);

pub(crate) enum Row<'a> {
    Handler {
        name: &'a str,
        is_paused: bool,
        is_disabled: bool,
    },
    Job(&'a Line, &'a JobRow),
    /// With its source, while it is unfinished.
    Execution(&'a ExecutionRecord, Option<Source>),
}

pub(crate) struct Server {
    pub(crate) jobs: MemoryJobs,
    pub(crate) leases: MemoryStore,
    /// The node that an operator has drained.
    pub(crate) drained: Option<String>,
    longest_lease: Duration,
    /// For each handler, the latest time that a heartbeat has seen.
    seen_at: BTreeMap<String, Timestamp>,
    /// The readings of the clock that waiting executions' times were counted from.
    counted_from: BTreeMap<ExecutionId, Timestamp>,
}

impl Server {
    pub(crate) fn new(leases: MemoryStore, longest_lease: Duration) -> Self {
        let jobs = MemoryJobs::new(leases.clone(), NAMESPACE.into());
        Self { jobs, leases, drained: None, longest_lease, seen_at: BTreeMap::new(), counted_from: BTreeMap::new() }
    }

    fn tables<T>(&self, change: impl FnOnce(&mut Tables, Timestamp) -> T) -> T {
        self.jobs.locked(|work| change(work.tables, work.now))
    }

    pub(crate) fn each_row(&self, mut see: impl FnMut(Row<'_>)) {
        self.tables(|tables, _| {
            for (name, handler) in &tables.handlers {
                see(Row::Handler { name, is_paused: handler.is_paused, is_disabled: handler.is_disabled });
            }
            tables.finished.values().for_each(|record| see(Row::Execution(record, None)));
            tables.open.values().for_each(|open| see(Row::Execution(&open.record, Some(open.source))));
            tables.jobs.iter().for_each(|(line, job)| see(Row::Job(line, &job.row)));
        });
    }

    pub(crate) fn heartbeat(&mut self, node_id: &str, beats: &[Beat<'_>], ttl: Duration) -> Option<Orders> {
        self.jobs.heartbeat(node_id, beats, ttl).now_or_never();
        let now = self.leases.time();
        for (name, _) in beats {
            self.seen_at.entry((*name).to_owned()).and_modify(|seen| *seen = now.max(*seen)).or_insert(now);
        }
        self.tables(|tables, now| {
            let orphans = tables.handlers.iter().filter(|(_, handler)| handler.live_until <= now);
            let is_drained = self.drained.as_deref() == Some(node_id);
            let drained = is_drained.then(|| orphans.map(|(name, _)| name.clone()).collect());
            Some(Orders { shards: tables.shards?, drained, is_clock_behind: self.is_clock_behind(now) })
        })
    }

    pub(crate) fn enqueue(&mut self, executions: &[NewExecution]) -> Vec<ExecutionId> {
        for execution in executions {
            if let Some(reading) = execution.counted_from {
                self.counted_from.entry(execution.id).or_insert(reading);
            }
        }
        self.jobs.enqueue(executions).now_or_never().unwrap().unwrap()
    }

    pub(crate) fn finish(&mut self, end: &End) {
        if self.tables(|tables, _| tables.claimed(end.claim).is_some()) {
            self.counted_from.insert(end.claim.id, self.leases.time());
        }
        self.jobs.finish(std::slice::from_ref(end)).now_or_never();
    }

    /// Marks an execution done, and tells whether it could: the claim must stand, and the lease not have passed on.
    pub(crate) fn complete(&self, claim: Claim, lease: &LeaseId, token: u64) -> bool {
        let has_passed_on = self.leases.live(lease, 0).is_some_and(|(live, _)| live != token);
        let may = !has_passed_on && self.tables(|tables, _| tables.claimed(claim).is_some());
        if may {
            self.jobs.completed(claim);
        }
        may
    }

    pub(crate) fn set_shards(&self, shards: u32) {
        self.tables(|tables, _| tables.shards = tables.shards.and(Some(shards)));
    }

    pub(crate) fn cancel(&self, id: ExecutionId) {
        self.tables(|tables, now| tables.close(id, ExecutionState::Cancelled, None, now));
    }

    /// Gives a dead execution new attempts.
    pub(crate) fn requeue(&mut self, id: ExecutionId) {
        let now = self.leases.time();
        self.counted_from.insert(id, now);
        self.tables(|tables, _| {
            let Some(record) = tables.finished.remove(&id) else { return };
            let again = NewExecution::new(id, &record.name, &record.key);
            tables.add(NewExecution { source: Source::Repair, available_at: now, ..again });
            // Any number but zero says that it has been claimed before.
            tables.open.entry(id).and_modify(|open| open.claim = 1);
        });
    }

    pub(crate) fn shorten_leases(&self, id: Option<&LeaseId>) {
        self.leases.shorten(id, self.longest_lease + SLACK);
    }

    /// Takes the steps of the SQL stores, in their order, and tells whether the clock had gone back.
    pub(crate) fn realign(&mut self, token: u64) -> bool {
        let now = self.leases.time();
        let has_early_token = token > after(now, SLACK).as_microsecond().unsigned_abs();
        if !(self.advance_executions() || has_early_token || self.is_clock_behind(now)) {
            return false;
        }
        self.shorten_leases(None);
        let seen_at = &mut self.seen_at;
        self.jobs.locked(|work| {
            let tables = work.tables;
            for line in tables.jobs.keys().cloned().collect::<Vec<_>>() {
                tables.edit(&line, &Edit::Realign { rewinds: true }, now);
            }
            tables.shorten_ranges(now);
            for (name, handler) in &mut tables.handlers {
                let Some(seen) = seen_at.get_mut(name).filter(|seen| **seen > now) else { continue };
                handler.live_until = before(handler.live_until, until(now, std::mem::replace(seen, now)));
                handler.enabled_at = handler.enabled_at.min(now);
                handler.resumed_at = handler.resumed_at.min(now);
            }
        });
        true
    }

    pub(crate) fn has_seen_clock(&self) -> bool {
        self.seen_at.values().any(|seen| after(*seen, SLACK) > self.leases.time())
    }

    fn is_clock_behind(&self, now: Timestamp) -> bool {
        self.seen_at.values().any(|seen| *seen > after(now, SLACK))
    }

    /// Brings forward the executions whose time was counted from a later one than it is, and tells whether any was.
    fn advance_executions(&mut self) -> bool {
        let counted_from = &mut self.counted_from;
        self.jobs.locked(|work| {
            let (now, mut has_any) = (work.now, false);
            for (id, open) in work.tables.open.iter_mut().filter(|(_, open)| open.available_at > now) {
                let is_claimed = open.record.state == ExecutionState::Claimed;
                let reading = if is_claimed { open.record.started_at.as_mut() } else { counted_from.get_mut(id) };
                if let Some(reading) = reading.filter(|reading| until(now, **reading) > SLACK) {
                    open.available_at = before(open.available_at, until(now, std::mem::replace(reading, now)));
                    has_any = true;
                }
            }
            has_any
        })
    }
}
