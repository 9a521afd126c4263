//! What a change does to a job, and to the ticks that it has not fired yet. Time is an argument.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::plan::Cursor;
use super::records::Skip;
use super::schedule::Schedule;
use crate::event::SkipReason;
use crate::lease::HolderId;

/// A job, less its payload.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct JobRow {
    /// A random number, which all its ticks have in their ids.
    pub(crate) serial: i64,
    /// Empty if a deploy has taken it away.
    pub(crate) schedule: String,
    pub(crate) starts_at: Timestamp,
    pub(crate) next_at: Option<Timestamp>,
    /// The wall-clock time that the cursor stands for, where that is known and zone rules matter.
    pub(crate) local_at: Option<i64>,
    /// For a job that waits between its runs, the latest.
    pub(crate) last_tick: Option<Timestamp>,
    pub(crate) jitter: Jitter,
    pub(crate) origin: Origin,
    pub(crate) is_paused: bool,
    /// Ticks before this get no grace.
    pub(crate) resumed_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Jitter {
    /// What was asked for.
    pub(crate) most: Duration,
    /// The part of that by which this job's ticks are put off.
    pub(crate) delay: Duration,
}

/// Who set a job's schedule.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    RunTime,
    Declared,
    /// A client did, in place of this declared one.
    Overridden(String),
}

/// What a store knows of one name and key.
#[derive(Clone, Debug, Default)]
pub(crate) struct Known {
    pub(crate) job: Option<JobRow>,
    pub(crate) has_handler: bool,
    pub(crate) is_handler_paused: bool,
    /// The time of a one-off job that has fired and been pruned.
    pub(crate) spent_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    Put {
        schedule: Schedule,
        payload: Option<String>,
        jitter: Jitter,
    },
    /// Keeps all but the schedule.
    Reschedule(Schedule),
    Pause(bool),
    /// Records a paused job's ticks up to this time as missed, so that they are a gap like any other.
    #[cfg(feature = "admin")]
    Pass(Timestamp),
    Remove,
    /// What a starting node's code says.
    Declare(Option<Schedule>),
    /// Brings back a declared job that is missing, as far as possible as it was `last` seen.
    Restore {
        schedule: Schedule,
        last: Option<JobRow>,
    },
    /// Moves the cursor to where this node's zone rules put it. If the clock is known to have gone back, it also
    /// takes back a cursor that ran ahead.
    Realign {
        rewinds: bool,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Edited {
    /// `None` removes all that is known.
    pub(crate) job: Option<JobRow>,
    pub(crate) payload: NewPayload,
    /// The ticks that will now never fire, from the first.
    pub(crate) skip: Option<(Timestamp, Skip)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum NewPayload {
    Unchanged,
    Set(Option<String>),
}

impl Edit {
    /// Gives `None` if nothing changes.
    pub(crate) fn apply(&self, known: &Known, now: Timestamp) -> Option<Edited> {
        let Some(job) = &known.job else { return self.create(known, now) };
        match (self, &job.origin) {
            (Self::Put { schedule, payload, jitter }, _) => {
                let edited = JobRow { jitter: *jitter, ..job.clone() }.overrule(schedule, now);
                Some(Edited { payload: NewPayload::Set(payload.clone()), ..edited })
            }
            (Self::Reschedule(schedule), _) => Some(job.overrule(schedule, now)),
            (Self::Pause(is_paused), _) if *is_paused == job.is_paused => None,
            (Self::Pause(is_paused), _) => {
                Some(JobRow { is_paused: *is_paused, resumed_at: now, ..job.clone() }.into())
            }
            #[cfg(feature = "admin")]
            (Self::Pass(time), _) => known.pass(now.min(*time)),
            (Self::Remove, Origin::Overridden(declared)) if let Ok(declared) = Schedule::from_stored(declared) => {
                Some(job.declare(Some(&declared), now))
            }
            (Self::Remove, _) => Some(Edited { job: None, payload: NewPayload::Unchanged, skip: job.unfired(now) }),
            (Self::Declare(None), Origin::RunTime) | (Self::Restore { .. }, _) => None,
            (Self::Declare(schedule), Origin::Declared) if text(schedule.as_ref()) == job.schedule => {
                job.realign(false, now)
            }
            (Self::Declare(schedule), Origin::Overridden(declared)) if text(schedule.as_ref()) == declared => None,
            (Self::Declare(schedule), _) => Some(job.declare(schedule.as_ref(), now)),
            (Self::Realign { rewinds }, _) => job.realign(*rewinds, now),
        }
    }

    fn create(&self, known: &Known, now: Timestamp) -> Option<Edited> {
        let spent_at = known.spent_at;
        let declared = |schedule| JobRow::new(schedule, Origin::Declared, now);
        let (job, payload) = match self {
            Self::Put { schedule, .. } | Self::Declare(Some(schedule)) | Self::Restore { schedule, .. }
                if !schedule.recurs() && spent_at.is_some() && schedule.first(now) == spent_at =>
            {
                return None;
            }
            Self::Put { schedule, payload, jitter } => {
                (Some(JobRow { jitter: *jitter, ..JobRow::new(schedule, Origin::RunTime, now) }), payload.clone())
            }
            Self::Remove if spent_at.is_some() => (None, None),
            #[cfg(feature = "admin")]
            Self::Pass(_) => return None,
            Self::Remove | Self::Declare(None) | Self::Realign { .. } | Self::Reschedule(_) | Self::Pause(_) => {
                return None;
            }
            Self::Declare(Some(schedule)) | Self::Restore { schedule, last: None } => (Some(declared(schedule)), None),
            // With its serial, the ticks that it has fired since it was last seen can't be written again.
            Self::Restore { schedule, last: Some(last) } if last.schedule == schedule.as_str() => {
                let job = JobRow { origin: Origin::Declared, jitter: Jitter::default(), ..last.clone() };
                // Its removal may have recorded the ticks that a pause had let pass, and they must not come again.
                let restored = job.pass(now, known.is_handler_paused).unwrap_or_else(|| job.into());
                return Some(Edited { payload: NewPayload::Set(None), ..restored });
            }
            Self::Restore { schedule, last: Some(last) } => {
                (Some(JobRow { serial: last.serial, is_paused: last.is_paused, ..declared(schedule) }), None)
            }
        };
        Some(Edited { job, payload: NewPayload::Set(payload), skip: None })
    }
}

impl Known {
    /// What its own pause or its handler's has cost the job up to `time`, if anything.
    pub(crate) fn pass(&self, time: Timestamp) -> Option<Edited> {
        self.job.as_ref()?.pass(time, self.is_handler_paused)
    }
}

impl From<JobRow> for Edited {
    fn from(job: JobRow) -> Self {
        Self { job: Some(job), payload: NewPayload::Unchanged, skip: None }
    }
}

fn text(schedule: Option<&Schedule>) -> &str {
    schedule.map_or("", Schedule::as_str)
}

impl JobRow {
    fn new(schedule: &Schedule, origin: Origin, now: Timestamp) -> Self {
        let next_at = schedule.first(now);
        Self {
            serial: HolderId::fresh().get(),
            schedule: schedule.as_str().to_owned(),
            starts_at: now,
            next_at,
            local_at: next_at.and_then(|tick| schedule.local(tick)),
            last_tick: None,
            jitter: Jitter::default(),
            origin,
            is_paused: false,
            resumed_at: Timestamp::UNIX_EPOCH,
        }
    }

    /// The ticks that are due, as the range that its removal skips.
    pub(crate) fn unfired(&self, now: Timestamp) -> Option<(Timestamp, Skip)> {
        let next_at = self.next_at.filter(|tick| *tick <= now)?;
        let Ok(schedule) = Schedule::from_stored(&self.schedule) else {
            return Some((next_at, Skip { reason: SkipReason::Removed, last_tick: next_at, ticks: None }));
        };
        let cursor = Cursor { schedule: &schedule, next_at, starts_at: self.starts_at };
        cursor.range(Some(next_at), cursor.at_or_before(now), SkipReason::Removed)
    }

    /// What a pause has cost it up to `time`, if anything. A job that waits between its runs has no tick to lose.
    fn pass(&self, time: Timestamp, is_handler_paused: bool) -> Option<Edited> {
        let next_at = self.next_at.filter(|tick| (self.is_paused || is_handler_paused) && *tick <= time)?;
        let schedule = Schedule::from_stored(&self.schedule).ok().filter(|schedule| schedule.pause().is_none())?;
        let mut plan =
            Cursor { schedule: &schedule, next_at, starts_at: self.starts_at }.pass(time, SkipReason::Missed);
        Some(Edited {
            skip: plan.skips.pop(),
            ..Self { next_at: plan.next_at, local_at: plan.local_at, ..self.clone() }.into()
        })
    }

    fn declare(&self, schedule: Option<&Schedule>, now: Timestamp) -> Edited {
        let edited = Self { jitter: Jitter::default(), ..self.clone() }.replace(schedule, Origin::Declared, now);
        Edited { payload: NewPayload::Set(None), ..edited }
    }

    /// Gives it a schedule of a client's.
    fn overrule(&self, schedule: &Schedule, now: Timestamp) -> Edited {
        let origin = match &self.origin {
            Origin::Declared if self.schedule.is_empty() => Origin::RunTime,
            Origin::Declared => Origin::Overridden(self.schedule.clone()),
            origin => origin.clone(),
        };
        self.replace(Some(schedule), origin, now)
    }

    fn replace(&self, schedule: Option<&Schedule>, origin: Origin, now: Timestamp) -> Edited {
        let mut job = Self { origin, ..self.clone() };
        let mut skip = None;
        if text(schedule) != self.schedule {
            let first = schedule.and_then(|schedule| schedule.first(now));
            let left_over;
            (skip, left_over) =
                self.close_schedule(schedule.is_some_and(|new| new.recurs() && new.pause().is_none()), first, now);
            text(schedule).clone_into(&mut job.schedule);
            job.starts_at = now;
            job.next_at = left_over.or(first);
            job.local_at = schedule.zip(first).filter(|_| left_over.is_none()).and_then(|(new, tick)| new.local(tick));
        }
        Edited { skip, ..job.into() }
    }

    /// Accounts for the due ticks of a schedule that gives way to one whose cursor starts at `first`.
    ///
    /// The latest may be about to fire. So it is left as the cursor where possible, and runs if it is still on time.
    fn close_schedule(
        &self,
        new_has_ticks: bool,
        first: Option<Timestamp>,
        now: Timestamp,
    ) -> (Option<(Timestamp, Skip)>, Option<Timestamp>) {
        let reason = SkipReason::Rescheduled;
        let Some(next_at) = self.next_at.filter(|tick| *tick <= now) else { return (None, None) };
        let Ok(schedule) = Schedule::from_stored(&self.schedule) else {
            return (Some((next_at, Skip { reason, last_tick: next_at, ticks: None })), None);
        };
        if schedule.pause().is_some() {
            return (None, None);
        }
        let cursor = Cursor { schedule: &schedule, next_at, starts_at: self.starts_at };
        let latest = cursor.at_or_before(now);
        if new_has_ticks && !self.is_paused {
            return (cursor.range(Some(next_at), latest.and_then(|tick| cursor.before(tick)), reason), latest);
        }
        // A range has the id of its first tick, which a one-off at that very time needs for itself.
        let from = if first == Some(next_at) { cursor.after(next_at) } else { Some(next_at) };
        (cursor.range(from, latest, reason), None)
    }

    fn realign(&self, rewinds: bool, now: Timestamp) -> Option<Edited> {
        let schedule = Schedule::from_stored(&self.schedule).ok().filter(Schedule::recurs)?;
        let cursor = self.next_at.map(|next_at| Cursor { schedule: &schedule, next_at, starts_at: self.starts_at });
        let mut job = Self { next_at: cursor.map(|cursor| cursor.anchor(self.local_at)), ..self.clone() };
        if rewinds {
            job.starts_at = job.starts_at.min(now);
            job.resumed_at = job.resumed_at.min(now);
            // Without a cursor, it has run past its end.
            if let Some(next) = schedule.next_after(now).filter(|next| job.next_at.is_none_or(|cursor| *next < cursor))
            {
                job = Self { starts_at: now, next_at: Some(next), last_tick: None, ..job };
            }
        }
        if job == *self {
            return None;
        }
        let local_at = job.next_at.and_then(|tick| schedule.local(tick));
        Some(Self { local_at, ..job }.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::constant(second, 0)
    }

    fn every(seconds: u64) -> Schedule {
        Schedule::every(Duration::from_secs(seconds)).unwrap()
    }

    fn put(schedule: Schedule) -> Edit {
        Edit::Put { schedule, payload: None, jitter: Jitter::default() }
    }

    fn known(job: JobRow) -> Known {
        Known { job: Some(job), ..Known::default() }
    }

    /// It ticks every 100 s, and its cursor is at 100.
    fn job(origin: Origin) -> JobRow {
        JobRow::new(&every(100), origin, at(0))
    }

    /// The new cursor, and the first and last ticks that are skipped.
    fn summary(edit: &Edit, job: JobRow, now: i64) -> (Option<i64>, Option<(i64, i64)>) {
        let edited = edit.apply(&known(job), at(now)).unwrap();
        let skip = edited.skip.map(|(first, skip)| (first.as_second(), skip.last_tick.as_second()));
        (edited.job.and_then(|job| job.next_at).map(Timestamp::as_second), skip)
    }

    #[test]
    fn the_due_ticks_of_a_schedule_that_ends_are_all_accounted_for() {
        let paused = JobRow { is_paused: true, ..job(Origin::RunTime) };
        assert_eq!(summary(&put(every(1_000)), job(Origin::RunTime), 50), (Some(1_000), None));
        assert_eq!(summary(&put(every(1_000)), job(Origin::RunTime), 350), (Some(300), Some((100, 200))));
        assert_eq!(summary(&put(every(1_000)), paused.clone(), 350), (Some(1_000), Some((100, 300))));
        assert_eq!(summary(&put(Schedule::at(at(100))), paused, 350), (Some(100), Some((200, 300))));
        assert_eq!(summary(&Edit::Remove, job(Origin::RunTime), 350), (None, Some((100, 300))));
        assert_eq!(summary(&Edit::Declare(None), job(Origin::Declared), 350), (None, Some((100, 300))));
    }

    #[test]
    fn an_override_stands_until_the_declaration_changes_or_it_is_removed() {
        let overridden = known(put(every(7)).apply(&known(job(Origin::Declared)), at(0)).unwrap().job.unwrap());
        let after = |edit: Edit| edit.apply(&overridden, at(0)).map(|edited| edited.job.unwrap());
        assert_eq!(after(Edit::Declare(Some(every(100)))), None);
        assert_eq!(after(put(every(8))).unwrap().origin, Origin::Overridden("every 100s".into()));
        for (edit, schedule) in [(Edit::Declare(Some(every(9))), "every 9s"), (Edit::Remove, "every 100s")] {
            assert_eq!(after(edit).map(|job| (job.origin, job.schedule)), Some((Origin::Declared, schedule.into())));
        }
    }

    #[test]
    fn a_cursor_is_taken_back_only_if_the_clock_has_gone_back() {
        let ahead = JobRow { next_at: Some(at(5_000)), ..job(Origin::RunTime) };
        assert_eq!(Edit::Realign { rewinds: false }.apply(&known(ahead.clone()), at(250)), None);
        let rewind = Edit::Realign { rewinds: true };
        assert_eq!(summary(&rewind, ahead, 250), (Some(300), None));
        assert_eq!(rewind.apply(&known(job(Origin::RunTime)), at(50)), None);
        let paused_while_ahead = JobRow { resumed_at: at(5_000), ..job(Origin::RunTime) };
        assert_eq!(summary(&rewind, paused_while_ahead, 250), (Some(100), None));
        let bounded = JobRow::new(&every(100).until(at(1_000)), Origin::RunTime, at(0));
        assert_eq!(summary(&rewind, JobRow { next_at: None, ..bounded }, 250), (Some(300), None));
    }

    #[test]
    fn a_paused_job_is_restored_past_the_ticks_that_its_removal_recorded() {
        let last = Some(JobRow { is_paused: true, ..job(Origin::Declared) });
        let restored = Edit::Restore { schedule: every(100), last }.apply(&Known::default(), at(350)).unwrap();
        assert_eq!(restored.job.unwrap().next_at, Some(at(400)));
        assert_eq!(restored.skip.map(|(first, skip)| (first, skip.last_tick)), Some((at(100), at(300))));
    }
}
