//! Which jobs are behind. Time is an argument.
//!
//! A store watches each execution that may be a tick and isn't done. Once it is known not to keep its job behind, it is
//! watched no more. So finding who is behind reads nothing of a healthy job's history.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;

use super::id::ExecutionId;
use super::records::{ExecutionState, Skip};
use super::schedule::Schedule;
use crate::event::{Behind, HandlerSample, Lapse, Sample};
use crate::time::{after, before};

/// How long a tick may stay unfired, and the least time that it has to end in, unless its job says otherwise.
const PATIENCE: Duration = Duration::from_secs(300);

/// How many keys a sample names for each handler.
const NAMED_KEYS: usize = 100;

/// An execution that is not done, and may be a tick.
#[derive(Clone, Debug)]
pub(crate) struct Watched {
    pub(crate) id: ExecutionId,
    pub(crate) key: String,
    pub(crate) state: ExecutionState,
    pub(crate) skip: Option<Skip>,
    /// The job that it is a tick of, if that still has a schedule.
    pub(crate) job: Option<WatchedJob>,
}

#[derive(Clone, Debug)]
pub(crate) struct WatchedJob {
    pub(crate) schedule: String,
    pub(crate) delay: Duration,
    pub(crate) is_paused: bool,
    /// Its latest tick that has ended done.
    pub(crate) done_at: Option<Timestamp>,
}

impl Watched {
    /// Its job, unless it can never keep that behind.
    fn open_job(&self) -> Option<&WatchedJob> {
        let last_tick = self.skip.map_or(self.id.scheduled_at, |skip| skip.last_tick);
        let is_excused =
            self.state == ExecutionState::Cancelled || self.skip.is_some_and(|skip| skip.reason.is_excused());
        self.job.as_ref().filter(|job| !is_excused && job.done_at < Some(last_tick))
    }

    fn lapse(&self) -> Option<Lapse> {
        match self.state {
            ExecutionState::Dead => Some(Lapse::Dead),
            ExecutionState::Skipped => Some(Lapse::Skipped),
            _ => None,
        }
    }
}

/// Finds the executions of one handler that need be watched no more.
///
/// Of a job's dead and skipped ticks it keeps two: the first tells since when it is behind, and the last whether.
#[derive(Default)]
pub(crate) struct Watch {
    /// For each key that has a first, the last so far.
    last: HashMap<String, Option<ExecutionId>>,
}

impl Watch {
    /// Takes in executions, oldest first. It may give this one or an earlier one.
    pub(crate) fn settle(&mut self, watched: &Watched) -> Option<ExecutionId> {
        if watched.open_job().is_none() {
            return Some(watched.id);
        }
        watched.lapse()?;
        if let Some(last) = self.last.get_mut(&watched.key) {
            return last.replace(watched.id);
        }
        self.last.insert(watched.key.clone(), None);
        None
    }
}

/// Gathers the jobs of one handler that are behind.
pub(crate) struct Health {
    done_within: Option<Duration>,
    now: Timestamp,
    schedules: HashMap<String, Option<Schedule>>,
    behind: BTreeMap<String, (Timestamp, Lapse)>,
}

impl Health {
    pub(crate) fn new(done_within: Option<Duration>, now: Timestamp) -> Self {
        Self { done_within, now, schedules: HashMap::new(), behind: BTreeMap::new() }
    }

    /// A tick before this that is unfired is a lapse. No later one is, unless it is dead or skipped.
    pub(crate) fn horizon(&self) -> Timestamp {
        before(self.now, self.done_within.map_or(PATIENCE, |within| within.min(PATIENCE)))
    }

    /// Takes in the cursor of a job that isn't paused.
    pub(crate) fn see_cursor(&mut self, key: &str, next_at: Timestamp) {
        if next_at < self.horizon() {
            self.note(key, next_at, Lapse::Unfired);
        }
    }

    pub(crate) fn see(&mut self, watched: &Watched) {
        let Some(job) = watched.open_job().filter(|job| !job.is_paused) else { return };
        let tick = watched.id.scheduled_at;
        if let Some(lapse) = watched.lapse() {
            self.note(&watched.key, tick, lapse);
        } else if after(self.deadline(job, tick), job.delay) < self.now {
            self.note(&watched.key, tick, Lapse::Overdue);
        }
    }

    fn deadline(&mut self, job: &WatchedJob, tick: Timestamp) -> Timestamp {
        if let Some(within) = self.done_within {
            return after(tick, within);
        }
        let schedule =
            self.schedules.entry(job.schedule.clone()).or_insert_with(|| Schedule::from_stored(&job.schedule).ok());
        schedule.as_ref().and_then(|schedule| schedule.next_after(tick)).unwrap_or(tick).max(after(tick, PATIENCE))
    }

    fn note(&mut self, key: &str, tick: Timestamp, lapse: Lapse) {
        let earliest = self.behind.entry(key.to_owned()).or_insert((tick, lapse));
        if tick < earliest.0 {
            *earliest = (tick, lapse);
        }
    }

    /// Furthest behind first.
    pub(crate) fn into_keys(self) -> Vec<Behind> {
        let mut keys: Vec<_> =
            self.behind.into_iter().map(|(key, (since, lapse))| Behind { key, since, lapse }).collect();
        keys.sort_by_key(|behind| behind.since);
        keys
    }

    /// Completes a handler's sample.
    pub(crate) fn report(self, sample: HandlerSample) -> HandlerSample {
        if sample.is_disabled {
            return HandlerSample {
                is_orphaned: false,
                jobs: 0,
                next_at: None,
                paused: 0,
                paused_since: None,
                ..sample
            };
        }
        if sample.is_paused {
            return held(sample, self.now);
        }
        let mut keys = self.into_keys();
        let behind = (keys.len() as u64).min(Sample::MAX_COUNT.into());
        keys.truncate(NAMED_KEYS);
        HandlerSample { behind, behind_since: keys.first().map(|behind| behind.since), behind_keys: keys, ..sample }
    }
}

/// What waits for a paused handler is the cost of the pause, and no backlog.
fn held(sample: HandlerSample, now: Timestamp) -> HandlerSample {
    let first_lost = sample.next_at.filter(|tick| *tick <= now);
    let first_held = (sample.waiting > 0).then(|| before(now, sample.waiting_for));
    HandlerSample {
        jobs: 0,
        next_at: None,
        waiting: 0,
        waiting_for: Duration::ZERO,
        held: sample.waiting,
        paused: sample.paused + first_lost.map_or(0, |_| sample.jobs),
        paused_since: [sample.paused_since, first_lost, first_held].into_iter().flatten().min(),
        ..sample
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::constant(second, 0)
    }

    fn tick(second: i64, state: ExecutionState, schedule: &str, done_at: Option<i64>) -> Watched {
        let job =
            WatchedJob { schedule: schedule.into(), delay: Duration::ZERO, is_paused: false, done_at: done_at.map(at) };
        Watched {
            id: ExecutionId { scheduled_at: at(second), serial: 1 },
            key: String::new(),
            state,
            skip: None,
            job: Some(job),
        }
    }

    #[test]
    fn the_deadline_is_the_next_tick_but_at_least_five_minutes() {
        for (schedule, done_within, deadline) in
            [("every 1h", None, 3_600), ("every 1s", None, 300), ("every 1h", Some(7), 7)]
        {
            let behind = |now| {
                let mut health = Health::new(done_within.map(Duration::from_secs), at(now));
                health.see(&tick(0, ExecutionState::Claimed, schedule, None));
                health.report(HandlerSample::default()).behind
            };
            assert_eq!([behind(deadline), behind(deadline + 1)], [0, 1], "{schedule}");
        }
    }

    #[test]
    fn only_the_first_and_last_lapses_since_a_tick_was_done_stay_watched() {
        let mut watch = Watch::default();
        let settled =
            [1, 3, 4, 5, 6].map(|second| watch.settle(&tick(second, ExecutionState::Dead, "every 1s", Some(2))));
        assert_eq!(settled.map(|id| id.map(|id| id.scheduled_at.as_second())), [Some(1), None, None, Some(4), Some(5)]);
    }
}
