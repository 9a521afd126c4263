//! Putting times right after the clock has been set back.

use std::time::Duration;

use jiff::Timestamp;

use super::rows::Tables;
use crate::scheduler::model::{Closed, Edit, Schedule, Skip};
use crate::scheduler::store::work::Line;
use crate::store::records::CLOCK_SLACK;
use crate::time::{before, until};

/// How far the clock has gone back since it showed `time`, if it surely has.
fn setback(time: Option<Timestamp>, now: Timestamp) -> Option<Duration> {
    time.map(|time| until(now, time)).filter(|setback| *setback > CLOCK_SLACK)
}

impl Tables {
    /// Remembers the latest time, and tells whether the clock is behind that.
    pub(crate) fn see_clock(&mut self, now: Timestamp) -> bool {
        self.seen_at = self.seen_at.max(Some(now));
        setback(self.seen_at, now).is_some()
    }

    pub(crate) fn realign_handlers(&mut self, now: Timestamp) {
        let Some(setback) = setback(self.seen_at, now) else { return };
        self.seen_at = Some(now);
        for handler in self.handlers.values_mut() {
            handler.live_until = before(handler.live_until, setback);
            handler.enabled_at = handler.enabled_at.min(now);
            handler.resumed_at = handler.resumed_at.min(now);
        }
    }

    /// For the rows of one job, of which at least `kept` finished executions are remembered. Besides `is_behind`, the
    /// time of its last change shows whether the clock has gone back.
    pub(crate) fn realign_job(&mut self, line: &Line, is_behind: bool, kept: usize, now: Timestamp) {
        for open in self.open.values_mut() {
            if let Some(lead) = setback(open.record.started_at, now) {
                open.available_at = before(open.available_at, lead);
                open.record.started_at = Some(now);
            }
        }
        let is_behind = is_behind || setback(self.jobs.get(line).map(|job| job.updated_at), now).is_some();
        // Ticks that ran early and are forgotten would run again, so such a job waits for the clock.
        let may_repeat = self.finished.len() >= kept && self.finished.keys().all(|id| id.scheduled_at > now);
        let rewinds = is_behind && !may_repeat;
        self.edit(line, &Edit::Realign { rewinds }, now);
        if rewinds {
            self.jobs.values_mut().for_each(|job| job.updated_at = now);
            self.shorten_ranges(now);
        }
    }

    /// Ticks that were skipped while the clock was ahead are still to come, from where their cursors were taken back to.
    pub(crate) fn shorten_ranges(&mut self, now: Timestamp) {
        let Self { finished, jobs, .. } = self;
        finished.retain(|id, record| {
            let job = jobs
                .get(&Line::new(&record.name, &record.key))
                .map(|job| &job.row)
                .filter(|job| job.serial == id.serial);
            let parts = job.zip(record.skip).filter(|_| record.finished_at > Some(now)).and_then(|(job, skip)| {
                let schedule = Schedule::from_stored(&job.schedule).ok().filter(Schedule::recurs)?;
                let gap = Closed { id: *id, state: record.state, skip: Some(skip) }.gap()?;
                Some((skip, gap.split(Some(&schedule), Timestamp::MIN, now.max(job.starts_at))?))
            });
            match parts {
                Some((skip, [_, Some(past), Some(_)])) => {
                    record.skip = Some(Skip { last_tick: past.last, ticks: past.ticks, ..skip });
                    true
                }
                Some((_, [_, None, _])) => false,
                _ => true,
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scheduler::model::{ExecutionId, ExecutionState};
    use crate::scheduler::store::change::NewExecution;

    const MINUTE: Duration = Duration::from_secs(60);
    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn line() -> Line {
        Line::new("x", "")
    }

    /// A job that was made an hour ahead, has run `done` ticks there, and has one more waiting.
    fn ahead(done: u32) -> Tables {
        let (mut tables, made_at) = (Tables::default(), NOW + MINUTE * 60);
        let schedule = Schedule::every(MINUTE).unwrap();
        tables.edit(&line(), &Edit::Restore { schedule, last: None }, made_at);
        for tick in 0..=done {
            let id = ExecutionId { scheduled_at: made_at - MINUTE * (done - tick), serial: 1 };
            tables.add(NewExecution::new(id, "x", ""));
            if tick < done {
                tables.close(id, ExecutionState::Done, None, made_at);
            }
        }
        tables
    }

    #[test]
    fn a_cursor_goes_back_only_if_every_early_run_is_remembered() {
        for (done, cursor) in [(9, NOW + MINUTE), (10, NOW + MINUTE * 61)] {
            let mut tables = ahead(done);
            tables.realign_job(&line(), false, 10, NOW);
            assert_eq!(tables.jobs[&line()].row.next_at, Some(cursor));
            assert!(tables.open.iter().all(|(id, open)| open.available_at == id.scheduled_at), "a tick starts early");
        }
    }
}
