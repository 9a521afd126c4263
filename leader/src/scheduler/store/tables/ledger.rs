//! Missed ticks, and pruning that remembers them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::rows::{Tables, line_of};
use crate::scheduler::model::{
    Account, Closed, ExecutionId, ExecutionRecord, ExecutionState, Missing, Origin, Schedule, Watch, Watched,
    WatchedJob,
};
use crate::scheduler::store::work::Line;
use crate::time::before;

fn closed(record: &ExecutionRecord) -> Closed {
    Closed { id: record.id, state: record.state, skip: record.skip }
}

impl Tables {
    /// The execution as one to watch, unless it is done.
    pub(crate) fn watched(&self, record: &ExecutionRecord) -> Option<Watched> {
        if record.state == ExecutionState::Done {
            return None;
        }
        let line = line_of(record);
        let row = self.jobs.get(&line).map(|job| &job.row);
        let job = row.filter(|row| row.serial == record.id.serial && !row.schedule.is_empty()).map(|row| WatchedJob {
            schedule: row.schedule.clone(),
            delay: row.jitter.delay,
            is_paused: row.is_paused,
            done_at: self.ledgers.get(&line).and_then(|ledger| ledger.tick_done_at),
        });
        Some(Watched { id: record.id, key: record.key.clone(), state: record.state, skip: record.skip, job })
    }

    pub(crate) fn missing(&self, line: &Line) -> Option<Missing> {
        let job = self.jobs.get(line)?.row.clone();
        let ticks = self.finished.values().filter(|record| record.id.serial == job.serial).map(closed);
        let is_kept = |tick: &Closed| matches!(tick.state, ExecutionState::Done | ExecutionState::Skipped);
        let first_kept = ticks.clone().find(is_kept).map(|tick| tick.id.scheduled_at);
        let lapses =
            ticks.filter(|tick| matches!(tick.state, ExecutionState::Dead | ExecutionState::Skipped)).collect();
        let ledger = self.ledgers.get(line).cloned().unwrap_or_default();
        // Nothing backfills here, so no tick in a gap has run.
        Some(Account { job, ledger, lapses, first_kept }.missing(&[]))
    }

    pub(crate) fn prune(
        &mut self,
        retention: Duration,
        dead_retention: Duration,
        limit: usize,
        now: Timestamp,
    ) -> usize {
        let executions = self.prune_executions(retention, dead_retention, limit, now);
        let cutoff = before(now, retention);
        let spent = self.jobs.extract_if(.., |line, job| {
            job.row.origin == Origin::RunTime
                && job.row.next_at.is_none()
                && job.updated_at < cutoff
                && !self.lines.contains_key(line)
        });
        let spent: Vec<_> = spent.take(limit).collect();
        for (line, job) in &spent {
            let one_off = Schedule::from_stored(&job.row.schedule).ok().filter(|schedule| !schedule.recurs());
            self.ledgers.entry(line.clone()).or_default().spent_at = one_off.and_then(|schedule| schedule.first(now));
        }
        self.ledgers.retain(|line, ledger| {
            self.jobs.contains_key(line) || ledger.spent_at.is_some() || ledger.done_at >= Some(cutoff)
        });
        let uniques = std::mem::take(&mut self.uniques).into_iter();
        self.uniques = uniques.filter(|(_, (id, kept_until))| *kept_until >= now || self.has(*id)).collect();
        executions + spent.len()
    }

    fn prune_executions(
        &mut self,
        retention: Duration,
        dead_retention: Duration,
        limit: usize,
        now: Timestamp,
    ) -> usize {
        let last = ExecutionId { scheduled_at: before(now, retention.min(dead_retention)), serial: 0 };
        self.fold(last, limit, now, |record| {
            let retention = if record.state == ExecutionState::Dead { dead_retention } else { retention };
            record.scheduled_at < before(now, retention) && record.finished_at < Some(before(now, retention))
        })
    }

    /// Prunes all but the latest `count` finished executions, and those that are still needed.
    pub(crate) fn keep_latest(&mut self, count: usize, now: Timestamp) {
        // Those that ran while the clock was ahead are kept besides, so that they don't run again.
        let mut past = self.finished.keys().filter(|id| id.scheduled_at <= now);
        if let Some(oldest) = past.nth_back(count.saturating_sub(1)) {
            self.fold(*oldest, usize::MAX, now, |_| true);
        }
    }

    /// Moves old executions from before `last` into the ledgers, and tells how many.
    fn fold(
        &mut self,
        last: ExecutionId,
        limit: usize,
        now: Timestamp,
        is_old: impl Fn(&ExecutionRecord) -> bool,
    ) -> usize {
        let needed = self.needed(last);
        let old = self.finished.extract_if(..last, |id, record| is_old(record) && !needed.contains(id));
        let fold = |(_, record): (_, ExecutionRecord)| {
            let line = line_of(&record);
            if let Some(job) = self.jobs.get(&line) {
                let ledger = self.ledgers.entry(line).or_default();
                ledger.fold(&closed(&record), job.row.serial, Schedule::from_stored(&job.row.schedule).ok().as_ref());
                ledger.trim(now);
            }
        };
        old.take(limit).map(fold).count()
    }

    /// Of the executions before `last`, those that keep a job behind, or that its next run is counted from.
    fn needed(&self, last: ExecutionId) -> BTreeSet<ExecutionId> {
        let last_ticks = self
            .jobs
            .values()
            .filter_map(|job| Some(ExecutionId { scheduled_at: job.row.last_tick?, serial: job.row.serial }));
        let mut needed = BTreeSet::new();
        let mut by_handler = BTreeMap::<&str, Watch>::new();
        for (_, record) in self.finished.range(..last) {
            let Some(watched) = self.watched(record) else { continue };
            needed.insert(record.id);
            if let Some(settled) = by_handler.entry(&record.name).or_default().settle(&watched) {
                needed.remove(&settled);
            }
        }
        needed.extend(last_ticks);
        needed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scheduler::model::Edit;
    use crate::scheduler::store::change::NewExecution;

    #[test]
    fn the_run_that_the_next_is_counted_from_is_kept_though_it_was_cancelled() {
        let (mut tables, line, start) = (Tables::default(), Line::new("poll", ""), Timestamp::UNIX_EPOCH);
        tables.edit(&line, &Edit::Declare(Schedule::delay(Duration::from_secs(60)).ok()), start);
        let job = &mut tables.jobs.get_mut(&line).unwrap().row;
        job.last_tick = Some(start);
        let id = ExecutionId { scheduled_at: start, serial: job.serial };
        tables.add(NewExecution::new(id, "poll", ""));
        tables.close(id, ExecutionState::Cancelled, None, start);
        assert_eq!(tables.prune(Duration::ZERO, Duration::ZERO, 10, start + Duration::from_secs(1)), 0);
    }
}
