//! The ticks of a job that never ended done, whether their executions are on record or have been pruned.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edit::JobRow;
use super::id::ExecutionId;
use super::records::{ExecutionState, Skip};
use super::schedule::Schedule;
#[cfg(any(feature = "admin", test))]
use crate::event::SkipReason;
use crate::time::{after, before};

/// The most gaps that a ledger keeps, and for how long.
pub(crate) const MAX_GAPS: usize = 1_000;
const MAX_AGE: Duration = Duration::from_secs(400 * 86_400);

const MICROSECOND: Duration = Duration::from_micros(1);

/// Ticks in a row that are dead or were skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The first of them.
    pub first: Timestamp,
    /// The last.
    pub last: Timestamp,
    /// How many there are, unless that is over a thousand of a cron schedule.
    pub ticks: Option<u64>,
}

/// What a job has missed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Missing {
    /// From this time on, every tick that was missed is in a gap. Of earlier ones, only some may be.
    pub whole_from: Timestamp,
    /// Oldest first.
    pub gaps: Vec<Gap>,
}

impl Gap {
    fn between(schedule: &Schedule, first: Timestamp, last: Timestamp) -> Option<Self> {
        (first <= last).then(|| Self { first, last, ticks: schedule.count(first, last).map(|later| later + 1) })
    }

    /// Whether its ticks are those of this schedule, and not of one that the job had before.
    fn follows(self, schedule: &Schedule) -> bool {
        let has_count =
            || Self::between(schedule, self.first, self.last).is_some_and(|gap| gap.ticks.is_none() || gap == self);
        self.ends_on_ticks(schedule) && has_count()
    }

    fn ends_on_ticks(self, schedule: &Schedule) -> bool {
        [self.first, self.last].into_iter().all(|time| schedule.last_at_or_before(time) == Some(time))
    }

    /// Its parts before `from`, up to `to`, and after that. `None` if that takes a schedule that it doesn't follow.
    pub(crate) fn split(
        self,
        schedule: Option<&Schedule>,
        from: Timestamp,
        to: Timestamp,
    ) -> Option<[Option<Self>; 3]> {
        if self.last < from {
            return Some([Some(self), None, None]);
        } else if self.first > to {
            return Some([None, None, Some(self)]);
        } else if from <= self.first && self.last <= to {
            return Some([None, Some(self), None]);
        }
        let schedule = schedule.filter(|schedule| self.follows(schedule))?;
        let part = |from: Timestamp, to: Timestamp| {
            let first = schedule.next_after(before(from.max(self.first), Duration::from_nanos(1)))?;
            Self::between(schedule, first, schedule.last_at_or_before(to.min(self.last))?)
        };
        Some([part(self.first, before(from, MICROSECOND)), part(from, to), part(after(to, MICROSECOND), self.last)])
    }

    #[cfg(feature = "admin")]
    pub(crate) fn skipped(self, reason: SkipReason) -> Skip {
        Skip { reason, last_tick: self.last, ticks: self.ticks }
    }
}

/// Takes out a tick that has been run after all.
fn fill(gaps: &mut Vec<Gap>, schedule: Option<&Schedule>, tick: Timestamp) {
    let Some(index) = gaps.iter().position(|gap| (gap.first..=gap.last).contains(&tick)) else { return };
    if let Some([earlier, _, later]) = gaps[index].split(schedule, tick, tick) {
        gaps.splice(index..=index, earlier.into_iter().chain(later));
    }
}

/// Adds a gap in its place, and joins it to the one before if no tick is between them.
fn add(gaps: &mut Vec<Gap>, schedule: Option<&Schedule>, gap: Gap) {
    let index = gaps.partition_point(|other| other.first <= gap.first);
    match (gaps[..index].last_mut(), schedule) {
        (Some(earlier), _) if earlier.last >= gap.last => {}
        (Some(earlier), Some(schedule))
            if schedule.next_after(earlier.last) == Some(gap.first)
                && gap.ends_on_ticks(schedule)
                && earlier.ends_on_ticks(schedule) =>
        {
            *earlier =
                Gap { first: earlier.first, last: gap.last, ticks: earlier.ticks.zip(gap.ticks).map(|(a, b)| a + b) };
        }
        _ => gaps.insert(index, gap),
    }
}

/// An execution that is finished.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Closed {
    pub(crate) id: ExecutionId,
    pub(crate) state: ExecutionState,
    pub(crate) skip: Option<Skip>,
}

impl Closed {
    /// Earlier releases give a backfilled tick the negative of its job's serial.
    pub(crate) fn is_tick_of(&self, serial: i64) -> bool {
        self.id.serial.unsigned_abs() == serial.unsigned_abs()
    }

    /// The ticks that it leaves missing, if it is a tick.
    pub(crate) fn gap(&self) -> Option<Gap> {
        let first = self.id.scheduled_at;
        match (self.state, self.skip) {
            (ExecutionState::Dead, _) => Some(Gap { first, last: first, ticks: Some(1) }),
            (ExecutionState::Skipped, Some(skip)) if !skip.reason.is_excused() => {
                Some(Gap { first, last: skip.last_tick, ticks: skip.ticks })
            }
            _ => None,
        }
    }
}

/// What remains of the executions of one name and key that have been pruned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Ledger {
    /// The latest scheduled time of any that ended done.
    pub(crate) done_at: Option<Timestamp>,
    /// The same among the ticks.
    pub(crate) tick_done_at: Option<Timestamp>,
    pub(crate) whole_from: Option<Timestamp>,
    /// Oldest first.
    pub(crate) gaps: Vec<Gap>,
    /// The time of a one-off job that has fired and been pruned.
    pub(crate) spent_at: Option<Timestamp>,
}

impl Ledger {
    /// Takes in an execution of the job with this serial and schedule.
    pub(crate) fn fold(&mut self, closed: &Closed, serial: i64, schedule: Option<&Schedule>) {
        let tick = closed.id.scheduled_at;
        let done_at = Some(tick).filter(|_| closed.state == ExecutionState::Done);
        self.done_at = self.done_at.max(done_at);
        if !closed.is_tick_of(serial) {
            return;
        }
        self.tick_done_at = self.tick_done_at.max(done_at);
        // A dead one may have outlasted neighbours that an earlier release pruned.
        if closed.state != ExecutionState::Dead {
            self.whole_from.get_or_insert(tick);
        }
        match closed.gap() {
            Some(gap) => add(&mut self.gaps, schedule, gap),
            None if closed.skip.is_none() => self.fill(schedule, tick),
            None => {}
        }
    }

    /// Takes out a tick that has been run after all.
    pub(crate) fn fill(&mut self, schedule: Option<&Schedule>, tick: Timestamp) {
        fill(&mut self.gaps, schedule, tick);
    }

    /// Drops the gaps that are too old or too many. The record is whole only from after them.
    pub(crate) fn trim(&mut self, now: Timestamp) {
        let old = self.gaps.partition_point(|gap| gap.last < before(now, MAX_AGE));
        self.keep_latest((self.gaps.len() - old).min(MAX_GAPS));
    }

    pub(crate) fn keep_latest(&mut self, gaps: usize) {
        let dropped = self.gaps.drain(..self.gaps.len().saturating_sub(gaps));
        self.whole_from = self.whole_from.max(dropped.map(|gap| after(gap.last, MICROSECOND)).max());
    }
}

/// All that tells which ticks of a job are missing.
pub(crate) struct Account {
    pub(crate) job: JobRow,
    pub(crate) ledger: Ledger,
    /// Its dead and skipped ticks that are on record, up to one more than [`MAX_GAPS`] of each kind, latest first.
    pub(crate) lapses: Vec<Closed>,
    /// Its earliest tick on record that is done or skipped.
    pub(crate) first_kept: Option<Timestamp>,
}

impl Account {
    fn schedule(&self) -> Option<Schedule> {
        Schedule::from_stored(&self.job.schedule).ok()
    }

    fn in_state(&self, state: ExecutionState) -> impl Iterator<Item = &Closed> {
        self.lapses.iter().filter(move |closed| closed.state == state)
    }

    /// Until something is pruned, the record is whole from its earliest tick. Dead ones outlast the others.
    pub(crate) fn whole_from(&self) -> Timestamp {
        let earliest = || self.first_kept.into_iter().chain(self.job.next_at).min();
        self.ledger.whole_from.or_else(earliest).unwrap_or(self.job.starts_at)
    }

    /// The gaps in which a tick may have been run without their knowing, as by an earlier release's backfill.
    pub(crate) fn doubtful(&self) -> Vec<Gap> {
        self.in_state(ExecutionState::Skipped).filter_map(Closed::gap).chain(self.ledger.gaps.iter().copied()).collect()
    }

    /// `runs` are the ticks in the [doubtful](Self::doubtful) gaps that are done or under way.
    pub(crate) fn missing(&self, runs: &[Timestamp]) -> Missing {
        let schedule = self.schedule();
        let mut all = self.doubtful();
        all.extend(self.in_state(ExecutionState::Dead).filter_map(Closed::gap));
        all.sort_by_key(|gap| (gap.first, std::cmp::Reverse(gap.last)));
        let mut gaps = Vec::new();
        for gap in all {
            add(&mut gaps, schedule.as_ref(), gap);
        }
        for tick in runs {
            fill(&mut gaps, schedule.as_ref(), *tick);
        }
        Missing { whole_from: self.read_from().map_or(self.whole_from(), |time| time.max(self.whole_from())), gaps }
    }

    /// If there are more lapses than were read, the time from which all are known.
    pub(crate) fn read_from(&self) -> Option<Timestamp> {
        let cut_short = |state| {
            let ticks = || self.in_state(state).map(|closed| closed.id.scheduled_at);
            ticks().min().filter(|_| ticks().count() > MAX_GAPS)
        };
        cut_short(ExecutionState::Dead).max(cut_short(ExecutionState::Skipped))
    }
}

/// What it takes to close a job's gaps in a stretch of time.
#[cfg(feature = "admin")]
#[derive(Default)]
pub(crate) struct Cut {
    pub(crate) dead: Vec<ExecutionId>,
    /// The other gaps that are closed, each with its reason if it is on record.
    pub(crate) closed: Vec<(Gap, Option<SkipReason>)>,
    /// The skipped ranges that go, and what is left of them.
    pub(crate) removed: Vec<ExecutionId>,
    pub(crate) left: Vec<(Gap, SkipReason)>,
    pub(crate) ledger: Ledger,
    /// How many gaps stay, since they are of an earlier schedule whose ticks aren't known.
    pub(crate) unknown: usize,
}

#[cfg(feature = "admin")]
impl Account {
    /// With `needs_ticks`, only gaps whose [ticks](Self::ticks) are known are closed.
    pub(crate) fn cut(&self, from: Timestamp, to: Timestamp, needs_ticks: bool) -> Cut {
        let schedule = self.schedule();
        let has_ticks =
            |gap: &Gap| gap.first == gap.last || schedule.as_ref().is_some_and(|schedule| gap.follows(schedule));
        let mut cut = Cut { ledger: Ledger { gaps: Vec::new(), ..self.ledger.clone() }, ..Cut::default() };
        let dead = self.in_state(ExecutionState::Dead).map(|closed| closed.id);
        cut.dead = dead.filter(|id| (from..=to).contains(&id.scheduled_at)).collect();

        let on_record = self
            .in_state(ExecutionState::Skipped)
            .filter_map(|closed| Some((closed.gap()?, Some((closed.id, closed.skip?.reason)))));
        for (gap, record) in on_record.chain(self.ledger.gaps.iter().map(|gap| (*gap, None))) {
            let parts = gap.split(schedule.as_ref(), from, to);
            let parts = parts.filter(|[_, within, _]| !needs_ticks || within.as_ref().is_none_or(has_ticks));
            cut.unknown += usize::from(parts.is_none());
            let Some([earlier, Some(within), later]) = parts else {
                cut.ledger.gaps.extend(record.is_none().then_some(gap));
                continue;
            };
            cut.closed.push((within, record.map(|(_, reason)| reason)));
            let rest = earlier.into_iter().chain(later);
            match record {
                Some((id, reason)) => {
                    cut.removed.push(id);
                    cut.left.extend(rest.map(|gap| (gap, reason)));
                }
                None => cut.ledger.gaps.extend(rest),
            }
        }
        cut
    }

    /// The ticks of a gap that follows the job's schedule.
    pub(crate) fn ticks(&self, gap: Gap) -> impl Iterator<Item = Timestamp> + use<> {
        let schedule = self.schedule();
        std::iter::successors(Some(gap.first), move |tick| schedule.as_ref()?.next_after(*tick))
            .take_while(move |tick| *tick <= gap.last)
    }

    /// The ticks of the present schedule in a stretch of time that are from before the record.
    pub(crate) fn unrecorded(&self, from: Timestamp, to: Timestamp) -> impl Iterator<Item = Timestamp> + use<> {
        let last = to.min(before(self.whole_from(), MICROSECOND));
        let schedule = self.schedule().filter(|schedule| schedule.pause().is_none());
        let first = schedule.and_then(|schedule| schedule.next_after(before(from, Duration::from_nanos(1))));
        first.map(|first| self.ticks(Gap { first, last, ticks: None })).into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::constant(second, 0)
    }

    fn closed(first: i64, last: i64, state: ExecutionState) -> Closed {
        let skip =
            Skip { reason: SkipReason::Missed, last_tick: at(last), ticks: Some((last - first).cast_unsigned() + 1) };
        Closed {
            id: ExecutionId { scheduled_at: at(first), serial: 7 },
            state,
            skip: (state == ExecutionState::Skipped).then_some(skip),
        }
    }

    #[test]
    fn the_gaps_are_the_ticks_that_never_ended_done_in_whatever_order_they_are_folded() {
        let schedule: Schedule = "every 1s".parse().unwrap();
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..200 {
            let mut rows = Vec::new();
            let mut missing = BTreeSet::new();
            let mut next = 10;
            while next < 50 {
                let state =
                    random.choice([ExecutionState::Done, ExecutionState::Dead, ExecutionState::Skipped]).unwrap();
                let last = next + if state == ExecutionState::Skipped { random.i64(0..5) } else { 0 };
                rows.push(closed(next, last, state));
                missing.extend((next..=last).filter(|_| state != ExecutionState::Done));
                next = last + 1;
            }
            random.shuffle(&mut rows);
            let repaired = random.choose_multiple(missing.iter().copied(), 5);
            rows.extend(repaired.iter().map(|tick| closed(*tick, *tick, ExecutionState::Done)));
            let mut ledger = Ledger::default();
            for row in &rows {
                ledger.fold(row, 7, Some(&schedule));
            }

            missing.retain(|tick| !repaired.contains(tick));
            let in_gaps = ledger.gaps.iter().flat_map(|gap| gap.first.as_second()..=gap.last.as_second());
            assert!(in_gaps.eq(missing.iter().copied()), "{ledger:?}");
            assert_eq!(ledger.gaps.iter().filter_map(|gap| gap.ticks).sum::<u64>(), missing.len() as u64);
        }
    }

    #[test]
    fn dropping_a_gap_moves_the_start_of_the_record() {
        let mut ledger = Ledger::default();
        (0..1_002).for_each(|n| ledger.fold(&closed(n * 2, n * 2, ExecutionState::Dead), 7, None));
        ledger.trim(at(3_000));
        assert_eq!((ledger.gaps.len(), ledger.whole_from), (1_000, Some(at(2) + MICROSECOND)));
        ledger.trim(at(2_001) + MAX_AGE);
        assert_eq!((ledger.gaps.len(), ledger.whole_from), (1, Some(at(2_000) + MICROSECOND)));
    }
}
