//! Putting times right after the clock has been set back.

use std::time::Duration;

use jiff::Timestamp;

use super::rows::Tables;
use crate::scheduler::model::{Closed, Edit, Schedule, Skip};
use crate::scheduler::store::work::Line;
use crate::time::{before, until};

/// More than two nodes can disagree by about the time of a server that tells it only to the second.
const SLACK: Duration = Duration::from_secs(10);

/// How far the clock has gone back since it showed `time`, if it surely has.
fn setback(time: Option<Timestamp>, now: Timestamp) -> Option<Duration> {
    time.map(|time| until(now, time)).filter(|setback| *setback > SLACK)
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

    /// For the rows of one job, which tell by themselves when they were last written.
    pub(crate) fn realign_job(&mut self, line: &Line, now: Timestamp) {
        let starts = self.open.values().filter_map(|open| open.record.started_at);
        let setback = setback(self.jobs.values().map(|job| job.updated_at).chain(starts).max(), now);
        self.edit(line, &Edit::Realign { rewinds: setback.is_some() }, now);
        let Some(setback) = setback else { return };
        self.jobs.values_mut().for_each(|job| job.updated_at = now);
        for open in self.open.values_mut().filter(|open| open.available_at > now) {
            open.available_at = before(open.available_at, setback).max(now);
            open.record.started_at = open.record.started_at.min(Some(now));
        }
        self.shorten_ranges(now);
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
