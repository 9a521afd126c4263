//! What to do with a job's due ticks. Time is an argument, so this is all arithmetic.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::Timestamp;

use super::policy::{Misfire, Overlap, Policy};
use super::records::Skip;
use super::schedule::Schedule;
use crate::event::SkipReason;
use crate::time::after;

const MICROSECOND: Duration = Duration::from_micros(1);

/// A job's place in its schedule.
pub(crate) struct Cursor<'a> {
    pub(crate) schedule: &'a Schedule,
    /// The earliest tick not yet accounted for. It may be left over from an earlier schedule.
    pub(crate) next_at: Timestamp,
    /// When the schedule was set. Its own ticks count only after this.
    pub(crate) starts_at: Timestamp,
}

/// Accounts for every tick up to the present, once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Plan {
    /// Oldest first.
    pub(crate) runs: Vec<Timestamp>,
    /// Ranges, each with its first tick.
    pub(crate) skips: Vec<(Timestamp, Skip)>,
    pub(crate) next_at: Option<Timestamp>,
    /// The wall-clock time that this stands for, if zone rules matter.
    pub(crate) local_at: Option<i64>,
    /// For a job that waits between its runs, the latest.
    pub(crate) last_tick: Option<Timestamp>,
}

/// A job's executions that are due and unfinished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    pub(crate) has_any: bool,
    /// How many stand in a new tick's way, counted up to the largest backlog. Repairs don't, nor do ticks that will
    /// [give way](Policy::gives_way).
    pub(crate) unfinished: u32,
}

/// The most that a change of zone rules is taken to move a tick, where it is not known which time the tick stood for.
const MAX_SHIFT: Duration = Duration::from_secs(2 * 3_600);

impl Cursor<'_> {
    /// Where this node's zone rules put the cursor, which was set to mean the wall-clock time `local_at`.
    pub(crate) fn anchor(&self, local_at: Option<i64>) -> Timestamp {
        if self.is_left_over() || self.schedule.local(self.next_at).is_none() {
            return self.next_at;
        }
        let distance = |tick: &Timestamp| tick.duration_since(self.next_at).unsigned_abs();
        let nearest = || {
            let around = [self.schedule.last_at_or_before(self.next_at), self.schedule.next_after(self.next_at)];
            around.into_iter().flatten().filter(|tick| distance(tick) <= MAX_SHIFT).min_by_key(distance)
        };
        match local_at.map_or_else(nearest, |local| self.schedule.instant(local)) {
            Some(tick) if tick <= self.starts_at => self.after(tick).unwrap_or(self.next_at),
            tick => tick.unwrap_or(self.next_at),
        }
    }

    /// Plans for a cursor that is due at `now`. Ticks before `on_time` are misfires.
    pub(crate) fn plan(&self, policy: Policy, load: Load, now: Timestamp, on_time: Timestamp) -> Plan {
        let next_at = self.after(self.next_at);
        // Nearly always only one tick is due, and then the schedule need not be searched backwards.
        let (latest, next_at) = match next_at {
            Some(second) if second <= now => (self.at_or_before(now).unwrap_or(second), self.after(now)),
            _ => (self.next_at, next_at),
        };
        let oldest_wanted = match policy.misfire {
            Misfire::Skip => on_time,
            Misfire::Once => on_time.min(latest),
            Misfire::CatchUp => self.next_at,
        };
        // Whatever the policy, a late tick of a schedule that has been replaced is no longer wanted.
        let is_outdated = self.is_left_over() && self.next_at < on_time;
        let oldest_wanted =
            if is_outdated { oldest_wanted.max(after(self.next_at, MICROSECOND)) } else { oldest_wanted };
        let is_catching_up = policy.misfire == Misfire::CatchUp && self.next_at < on_time;
        let (room, no_room) = match policy.overlap {
            // No later tick could make up for a one-off's, so it waits its turn.
            _ if !self.schedule.recurs() => (1, SkipReason::Backlog),
            Overlap::Skip if load.unfinished > 0 && !is_catching_up => (0, SkipReason::Overlap),
            _ => (policy.backlog.saturating_sub(load.unfinished), SkipReason::Backlog),
        };

        let newest_first = std::iter::successors(Some(latest), |tick| self.before(*tick));
        let mut runs: Vec<_> = newest_first.take_while(|tick| *tick >= oldest_wanted).take(room as usize).collect();
        runs.reverse();

        let last_missed = self.before(oldest_wanted.min(after(latest, MICROSECOND)));
        let first_wanted = last_missed.map_or(Some(self.next_at), |missed| self.after(missed));
        let last_left_out = runs.first().map_or(Some(latest), |first| self.before(*first));
        let skips = [
            self.range(Some(self.next_at), last_missed, SkipReason::Missed),
            self.range(first_wanted, last_left_out, no_room),
        ];
        Plan { runs, skips: skips.into_iter().flatten().collect(), ..self.move_to(next_at) }
    }

    /// Plans for a job that waits `pause` between its runs. With `last` come the latest tick and its end.
    ///
    /// While a run goes on, the cursor is only the earliest that the next could be.
    pub(crate) fn pace(
        &self,
        pause: Duration,
        last: Option<(Timestamp, Timestamp)>,
        now: Timestamp,
        on_time: Timestamp,
    ) -> Plan {
        let due = last.map_or(self.next_at, |(_, ended_at)| self.next_at.max(after(ended_at.min(now), pause)));
        let due = self.schedule.first(due);
        let Some(due) = due.filter(|due| *due <= now) else {
            return Plan { last_tick: last.map(|(tick, _)| tick), ..self.move_to(due) };
        };
        // No tick is missed by waiting longer.
        let tick = if due < on_time { self.schedule.first(now) } else { Some(due) };
        Plan { runs: Vec::from_iter(tick), last_tick: tick, ..self.move_to(self.schedule.next_after(now)) }
    }

    /// Skips every tick up to `time`.
    pub(crate) fn pass(&self, time: Timestamp, reason: SkipReason) -> Plan {
        let skips = Vec::from_iter(self.range(Some(self.next_at), self.at_or_before(time), reason));
        Plan { skips, ..self.move_to(self.after(time)) }
    }

    /// Ends a plan just after `recorded`, the ticks of a record that has the id of one of its ranges.
    pub(crate) fn stop_after(&self, plan: &Plan, recorded: RangeInclusive<Timestamp>) -> Plan {
        let skips = plan.skips.iter().filter(|(first, _)| first < recorded.start()).copied().collect();
        Plan { skips, ..self.move_to(self.after(*recorded.end())) }
    }

    pub(crate) fn move_to(&self, next_at: Option<Timestamp>) -> Plan {
        Plan { next_at, local_at: next_at.and_then(|tick| self.schedule.local(tick)), ..Plan::default() }
    }

    fn is_left_over(&self) -> bool {
        self.schedule.recurs() && self.next_at <= self.starts_at
    }

    pub(super) fn range(
        &self,
        first: Option<Timestamp>,
        last: Option<Timestamp>,
        reason: SkipReason,
    ) -> Option<(Timestamp, Skip)> {
        let (first, last) = first.zip(last).filter(|(first, last)| first <= last)?;
        let later = if first == last { Some(0) } else { self.schedule.count(first.max(self.starts_at), last) };
        Some((first, Skip { reason, last_tick: last, ticks: later.map(|later| later + 1) }))
    }

    pub(super) fn after(&self, time: Timestamp) -> Option<Timestamp> {
        // What follows a run that waits for the last isn't known ahead.
        self.schedule.next_after(time.max(self.starts_at)).filter(|_| self.schedule.pause().is_none())
    }

    pub(super) fn at_or_before(&self, time: Timestamp) -> Option<Timestamp> {
        if time <= self.next_at {
            return Some(time).filter(|time| *time == self.next_at);
        }
        let tick = self.schedule.last_at_or_before(time);
        Some(tick.filter(|tick| *tick > self.next_at.max(self.starts_at)).unwrap_or(self.next_at))
    }

    pub(super) fn before(&self, time: Timestamp) -> Option<Timestamp> {
        self.at_or_before(time.checked_sub(MICROSECOND).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    const GRACE: Duration = Duration::from_secs(30);

    fn at(second: i64) -> Timestamp {
        Timestamp::constant(second, 0)
    }

    type Summary = (Vec<i64>, Vec<(i64, i64, SkipReason)>);

    /// Plans a job that ticks every 100 s, with its cursor at 100.
    fn plan(misfire: Misfire, overlap: Overlap, unfinished: u32, now: i64) -> Summary {
        let schedule = Schedule::every(Duration::from_secs(100)).unwrap();
        let cursor = Cursor { schedule: &schedule, next_at: at(100), starts_at: at(0) };
        let plan = cursor.plan(
            Policy { misfire, overlap, backlog: 5 },
            Load { unfinished, ..Load::default() },
            at(now),
            at(now) - GRACE,
        );
        assert_eq!(plan.next_at, Some(at(now / 100 * 100 + 100)));
        let skips = plan.skips.iter().map(|(first, skip)| (first.as_second(), skip.last_tick.as_second(), skip.reason));
        (plan.runs.iter().map(|tick| tick.as_second()).collect(), skips.collect())
    }

    #[test]
    fn five_missed_ticks_run_never_once_or_all() {
        let missed = |last| vec![(100, last, SkipReason::Missed)];
        assert_eq!(plan(Misfire::Skip, Overlap::Skip, 0, 550), (vec![], missed(500)));
        assert_eq!(plan(Misfire::Once, Overlap::Skip, 0, 550), (vec![500], missed(400)));
        assert_eq!(plan(Misfire::CatchUp, Overlap::Skip, 0, 550), (vec![100, 200, 300, 400, 500], vec![]));
    }

    #[test]
    fn a_tick_within_the_grace_period_is_no_misfire() {
        assert_eq!(plan(Misfire::Skip, Overlap::Skip, 0, 130), (vec![100], vec![]));
        assert_eq!(plan(Misfire::Once, Overlap::Skip, 0, 210), (vec![200], vec![(100, 100, SkipReason::Missed)]));
    }

    #[test]
    fn an_unfinished_execution_skips_or_queues_the_next() {
        assert_eq!(plan(Misfire::Once, Overlap::Skip, 1, 100), (vec![], vec![(100, 100, SkipReason::Overlap)]));
        assert_eq!(plan(Misfire::Once, Overlap::Queue, 4, 100), (vec![100], vec![]));
        assert_eq!(plan(Misfire::Once, Overlap::Queue, 5, 100), (vec![], vec![(100, 100, SkipReason::Backlog)]));
    }

    #[test]
    fn catching_up_keeps_the_newest_ticks_that_fit() {
        let expected = (vec![99_800, 99_900, 100_000], vec![(100, 99_700, SkipReason::Backlog)]);
        assert_eq!(plan(Misfire::CatchUp, Overlap::Skip, 2, 100_050), expected);
    }

    #[test]
    fn a_tick_that_is_left_over_from_another_schedule_runs_only_on_time() {
        let schedule = Schedule::every(Duration::from_secs(1_000)).unwrap();
        let cursor = Cursor { schedule: &schedule, next_at: at(100), starts_at: at(110) };
        for &misfire in Misfire::VARIANTS {
            let policy = Policy { misfire, overlap: Overlap::Skip, backlog: 5 };
            let runs = |now| cursor.plan(policy, Load::default(), at(now), at(now) - GRACE).runs;
            assert_eq!([runs(120), runs(140)], [vec![at(100)], vec![]]);
        }
    }

    #[test]
    fn a_cursor_set_under_other_zone_rules_keeps_its_local_time() {
        let hour = Duration::from_secs(3_600);
        let schedule = Schedule::cron("0 2,3 * * *", "Asia/Tokyo").unwrap();
        let two = schedule.next_after(at(1_800_000_000)).unwrap();
        let anchor = |next_at, local_at| Cursor { schedule: &schedule, next_at, starts_at: at(0) }.anchor(local_at);
        for next_at in [two - hour, two, two + hour] {
            assert_eq!(anchor(next_at, schedule.local(two)), two);
        }
        assert_eq!([anchor(two - hour, None), anchor(two + 2 * hour, None)], [two, two + hour]);
    }

    #[test]
    fn every_due_tick_is_accounted_for_exactly_once() {
        let mut random = fastrand::Rng::with_seed(4);
        let schedules = ["every 7s", "every 1m", "cron America/New_York */20 * * * * *", "at 1970-01-01T00:05:00Z"];
        let schedules = schedules.map(|text| text.parse::<Schedule>().unwrap());
        for _ in 0..2_000 {
            let schedule = random.choice(&schedules).unwrap();
            let (next_at, starts_at) = (at(random.i64(0..200)), at(random.i64(0..200)));
            let now = at(random.i64(next_at.as_second()..600));
            let (misfire, overlap) =
                (*random.choice(Misfire::VARIANTS).unwrap(), *random.choice(Overlap::VARIANTS).unwrap());
            let policy = Policy { misfire, overlap, backlog: random.u32(1..8) };
            let plan = Cursor { schedule, next_at, starts_at }.plan(
                policy,
                Load { has_any: true, unfinished: random.u32(0..3) },
                now,
                now - GRACE,
            );

            let mut ticks = std::iter::successors(Some(next_at), |tick| schedule.next_after(starts_at.max(*tick)));
            for (first, skip) in &plan.skips {
                let range: Vec<_> = ticks.by_ref().take(usize::try_from(skip.ticks.unwrap()).unwrap()).collect();
                assert_eq!((range.first(), range.last()), (Some(first), Some(&skip.last_tick)), "{plan:?}");
                assert!(skip.last_tick <= now);
            }
            assert_eq!(ticks.by_ref().take(plan.runs.len()).collect::<Vec<_>>(), plan.runs);
            assert_eq!(ticks.next(), plan.next_at);
            assert!(plan.runs.iter().all(|tick| *tick <= now) && plan.next_at.is_none_or(|next| next > now));
        }
    }
}
