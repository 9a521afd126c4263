//! When a job's ticks are.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use leader_syntax::Cron;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::{Error, OrInvalid};

/// When a job's ticks are.
///
/// It prints, parses and serialises as `cron <zone> <expression>`, `every <duration>`, `delay <duration>` or
/// `at <time>`, and then any bounds: ` starting <time>` and ` until <time>`.
///
/// ```
/// use leader::scheduler::Schedule;
///
/// let evenings = Schedule::cron("0 18 * * *", "Europe/Dublin")?;
/// let next = evenings.next_after("2025-03-29T18:00Z".parse()?);
/// assert_eq!(next, Some("2025-03-30T17:00Z".parse()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Schedule {
    ticks: Ticks,
    starting: Option<Timestamp>,
    until: Option<Timestamp>,
    /// As it is stored.
    text: String,
}

#[derive(Clone)]
enum Ticks {
    Cron(Box<Cron>),
    /// In microseconds.
    Every(i64),
    Delay(Duration),
    At(Timestamp),
}

impl Ticks {
    fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Cron(cron) => cron.next_after(time),
            Self::Every(period) => {
                Timestamp::from_microsecond((time.as_microsecond().div_euclid(*period) + 1) * period).ok()
            }
            Self::Delay(pause) => time.checked_add(*pause).ok(),
            Self::At(at) => Some(*at).filter(|at| *at > time),
        }
    }

    fn last_at_or_before(&self, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Cron(cron) => cron.last_at_or_before(time),
            Self::Every(period) => Timestamp::from_microsecond(time.as_microsecond().div_euclid(*period) * period).ok(),
            Self::Delay(_) => None,
            Self::At(at) => Some(*at).filter(|at| *at <= time),
        }
    }
}

impl Schedule {
    /// A cron expression: five fields, six with seconds first, or a nickname such as `@daily`. The zone is an IANA
    /// name, or an offset such as `+03:00`.
    ///
    /// A time that daylight saving skips fires as the gap ends, and one that it repeats fires once.
    ///
    /// # Errors
    ///
    /// If the expression is malformed or never fires, or the zone is unknown. An expression on which crontab, Spring,
    /// Quartz and Kubernetes differ is refused too, with a spelling for each meaning.
    pub fn cron(expression: &str, zone: &str) -> Result<Self, Error> {
        Cron::parse(expression, zone).or_invalid().map(Self::from_cron)
    }

    /// Reads a job's row. Its text keeps the meaning that it was stored with, even if it would now be refused.
    pub(crate) fn from_stored(text: &str) -> Result<Self, Error> {
        Self::read(text, Cron::from_stored)
    }

    fn read(text: &str, cron: fn(&str, &str) -> Result<Cron, leader_syntax::Invalid>) -> Result<Self, Error> {
        let (text, until) = bound(text, "until")?;
        let (text, starting) = bound(text, "starting")?;
        let (kind, rest) = word(text);
        let duration = || leader_syntax::parse_duration(rest).or_invalid();
        let unbounded = match kind.to_ascii_lowercase().as_str() {
            "cron" => Self::from_cron(cron(word(rest).1, word(rest).0).or_invalid()?),
            "every" => Self::every(duration()?)?,
            "delay" => Self::delay(duration()?)?,
            "at" => Self::at(parse_time(rest)?),
            _ => {
                return Err(Error::invalid(
                    "a schedule is `cron <zone> <expression>`, `every <duration>`, `delay <duration>` or `at <time>`",
                ));
            }
        };
        Ok(Self::new(unbounded.ticks, starting, until))
    }

    fn from_cron(cron: Cron) -> Self {
        Self::new(Ticks::Cron(Box::new(cron)), None, None)
    }

    fn new(ticks: Ticks, starting: Option<Timestamp>, until: Option<Timestamp>) -> Self {
        let schedule = Self { ticks, starting, until, text: String::new() };
        Self { text: schedule.write(Cron::to_stored), ..schedule }
    }

    fn write(&self, cron: fn(&Cron) -> String) -> String {
        let ticks = match &self.ticks {
            Ticks::Cron(expression) => format!("cron {}", cron(expression)),
            Ticks::Every(period) => format!("every {}", in_one_unit(Duration::from_micros(period.unsigned_abs()))),
            Ticks::Delay(pause) => format!("delay {}", in_one_unit(*pause)),
            Ticks::At(time) => format!("at {time}"),
        };
        let starting = self.starting.map(|time| format!(" starting {time}"));
        let until = self.until.map(|time| format!(" until {time}"));
        [Some(ticks), starting, until].into_iter().flatten().collect()
    }

    /// A fixed rate, aligned to the Unix epoch so that all replicas agree.
    ///
    /// # Errors
    ///
    /// Unless `period` is whole milliseconds, from 10 ms to 366 days.
    pub fn every(period: Duration) -> Result<Self, Error> {
        leader_syntax::check_every(period).or_invalid()?;
        Ok(Self::new(Ticks::Every(period.as_micros().try_into().unwrap_or(i64::MAX)), None, None))
    }

    /// A tick at once, and each later one `pause` after the last has ended, however it ended.
    ///
    /// # Errors
    ///
    /// Unless `pause` is whole milliseconds, from 10 ms to 366 days.
    pub fn delay(pause: Duration) -> Result<Self, Error> {
        leader_syntax::check_delay(pause).or_invalid()?;
        Ok(Self::new(Ticks::Delay(pause), None, None))
    }

    /// One tick, at `time` to the microsecond. If that has passed, the job's `misfire` option decides.
    pub fn at(time: Timestamp) -> Self {
        Self::new(Ticks::At(whole_micros(time)), None, None)
    }

    /// Leaves out the ticks before `time`.
    #[must_use]
    pub fn starting(self, time: Timestamp) -> Self {
        Self::new(self.ticks, Some(whole_micros(time)), self.until)
    }

    /// Leaves out the ticks after `time`. A job refuses a schedule that ends before it starts.
    #[must_use]
    pub fn until(self, time: Timestamp) -> Self {
        Self::new(self.ticks, self.starting, Some(whole_micros(time)))
    }

    /// Refuses bounds that are in the wrong order.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.starting.zip(self.until) {
            Some((starting, until)) if starting > until => {
                Err(Error::invalid(format!("the schedule ends at {until}, before it starts at {starting}")))
            }
            _ => Ok(()),
        }
    }

    /// The pause of a [`delay`](Self::delay).
    pub(crate) fn pause(&self) -> Option<Duration> {
        if let Ticks::Delay(pause) = self.ticks { Some(pause) } else { None }
    }

    /// The first tick that is later than `time`. For a [`delay`](Self::delay), `time` is when the last one ended.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let tick = match self.pause() {
            Some(_) => self.put_off(self.ticks.next_after(time)?),
            None => self.ticks.next_after(self.skip_to_start(time))?,
        };
        self.within_bounds(tick)
    }

    pub(crate) fn last_at_or_before(&self, time: Timestamp) -> Option<Timestamp> {
        self.within_bounds(self.ticks.last_at_or_before(self.stop_at_end(time))?)
    }

    fn within_bounds(&self, tick: Timestamp) -> Option<Timestamp> {
        (self.put_off(tick) == tick && self.stop_at_end(tick) == tick).then_some(tick)
    }

    fn put_off(&self, tick: Timestamp) -> Timestamp {
        self.starting.map_or(tick, |starting| tick.max(starting))
    }

    /// Moves an earlier time to just before the start, so that a tick on the start is later than it.
    fn skip_to_start(&self, time: Timestamp) -> Timestamp {
        let before = self.starting.and_then(|starting| starting.checked_sub(Duration::from_micros(1)).ok());
        before.map_or(time, |before| time.max(before))
    }

    fn stop_at_end(&self, time: Timestamp) -> Timestamp {
        self.until.map_or(time, |until| time.min(until))
    }

    /// The wall-clock time that `tick` stands for, in microseconds as if it were UTC. Only a cron schedule with fixed
    /// times of day has one, and only in a zone whose rules can change.
    pub(crate) fn local(&self, tick: Timestamp) -> Option<i64> {
        let Ticks::Cron(cron) = &self.ticks else { return None };
        cron.local(tick).map(Timestamp::as_microsecond)
    }

    /// When the wall-clock time [`local`](Self::local) fires, by this node's rules for the zone.
    pub(crate) fn instant(&self, local: i64) -> Option<Timestamp> {
        let Ticks::Cron(cron) = &self.ticks else { return None };
        cron.instant(Timestamp::from_microsecond(local).ok()?)
    }

    /// The same schedule on a node whose rules for its zone are these, as a POSIX `TZ` string.
    #[cfg(test)]
    pub(crate) fn with_rules(self, rules: &str) -> Self {
        let Ticks::Cron(cron) = self.ticks else { return self };
        let cron = cron.with_rules(jiff::tz::TimeZone::posix(rules).unwrap());
        Self::new(Ticks::Cron(Box::new(cron)), self.starting, self.until)
    }

    /// The cursor of a job that is given this schedule at `now`. A recurring one never reaches back.
    pub(crate) fn first(&self, now: Timestamp) -> Option<Timestamp> {
        match self.ticks {
            Ticks::At(at) => self.within_bounds(at),
            Ticks::Delay(_) => self.within_bounds(self.put_off(now)),
            Ticks::Cron(_) | Ticks::Every(_) => self.next_after(now),
        }
    }

    /// Whether its ticks are set times, and so the same for every timer that follows it.
    pub(crate) fn has_set_times(&self) -> bool {
        matches!(self.ticks, Ticks::Cron(_) | Ticks::At(_))
    }

    pub(crate) fn recurs(&self) -> bool {
        !matches!(self.ticks, Ticks::At(_))
    }

    /// How many ticks are later than `from` and no later than `to`. Cron ticks are counted only up to 1,000.
    pub(crate) fn count(&self, from: Timestamp, to: Timestamp) -> Option<u64> {
        if let Ticks::Every(period) = self.ticks {
            let index = |time: Timestamp| time.as_microsecond().div_euclid(period);
            return Some((index(self.stop_at_end(to)) - index(self.skip_to_start(from))).try_into().unwrap_or(0));
        }
        let ticks = std::iter::successors(self.next_after(from), |tick| self.next_after(*tick));
        Some(ticks.take_while(|tick| *tick <= to).take(1_001).count() as u64).filter(|count| *count <= 1_000)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }
}

/// The databases keep nothing finer.
pub(crate) fn whole_micros(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}

/// Whole milliseconds, in the largest unit that divides them.
fn in_one_unit(duration: Duration) -> String {
    let millis = duration.as_millis();
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1_000, "s")];
    let (size, unit) = units.into_iter().find(|(size, _)| millis.is_multiple_of(*size)).unwrap_or((1, "ms"));
    format!("{}{unit}", millis / size)
}

fn parse_time(text: &str) -> Result<Timestamp, Error> {
    text.parse().map_err(|e| Error::invalid("a time looks like 2030-01-31T09:00:00Z").caused_by(e))
}

/// Splits off ` <keyword> <time>` from the end.
fn bound<'a>(text: &'a str, keyword: &str) -> Result<(&'a str, Option<Timestamp>), Error> {
    let Some(start) = text.to_ascii_lowercase().find(&format!(" {keyword}")) else { return Ok((text, None)) };
    let (before, bound) = text.split_at(start);
    let (found, time) = word(bound);
    if !found.eq_ignore_ascii_case(keyword) || time.to_ascii_lowercase().contains("starting") {
        return Err(Error::invalid("a schedule's bounds are `starting <time>`, then `until <time>`"));
    }
    Ok((before.trim_end(), Some(whole_micros(parse_time(time)?))))
}

/// Splits off the first word.
fn word(text: &str) -> (&str, &str) {
    text.trim().split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let schedule = Self::read(text, Cron::parse)?;
        schedule.check()?;
        Ok(schedule)
    }
}

impl PartialEq for Schedule {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Schedule {}

impl Serialize for Schedule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Schedule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.write(Cron::to_string))
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schedule").field(&self.text).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_reads_back_from_its_stored_text() {
        let schedules = [
            (Schedule::cron(" 30  2\t* * MON", "Europe/Berlin").unwrap(), "cron Europe/Berlin 30 2 * * MON"),
            (Schedule::every(Duration::from_secs(7_200)).unwrap(), "every 2h"),
            (Schedule::every(Duration::from_millis(1_500)).unwrap(), "every 1500ms"),
            (Schedule::at(Timestamp::constant(2_000_000_000, 1_999)), "at 2033-05-18T03:33:20.000001Z"),
        ];
        for (schedule, text) in schedules {
            assert_eq!(schedule.to_string(), text);
            let (read, now) = (text.parse::<Schedule>().unwrap(), Timestamp::constant(1_800_000_001, 0));
            assert_eq!((read.as_str(), read.next_after(now)), (text, schedule.next_after(now)));
        }
    }

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn bounds_are_inclusive_and_survive_every_form() {
        let at = |second| Timestamp::constant(second, 0);
        for ticks in ["every 10s", "cron UTC */10 * * * * *"] {
            let schedule = ticks.parse::<Schedule>().unwrap().until(at(40)).starting(at(20));
            let text = format!("{ticks} starting 1970-01-01T00:00:20Z until 1970-01-01T00:00:40Z");
            assert_eq!(serde_json::to_value(&schedule).unwrap(), text);
            assert_eq!(Schedule::from_stored(&text).unwrap(), schedule);
            assert_eq!(serde_json::from_value::<Schedule>(text.into()).unwrap(), schedule);
            assert_eq!([0, 39, 40].map(|now| schedule.first(at(now))), [Some(at(20)), Some(at(40)), None]);
            assert_eq!([19, 20, 99].map(|now| schedule.last_at_or_before(at(now))), [None, Some(at(20)), Some(at(40))]);
            assert_eq!([(0, 99), (50, 99)].map(|(from, to)| schedule.count(at(from), at(to))), [Some(3), Some(0)]);
        }
        assert_eq!(Schedule::at(at(5)).starting(at(6)).first(at(0)), None);
    }

    #[test]
    fn a_delay_begins_at_once_and_counts_from_the_last_end() {
        let at = |second| Timestamp::constant(second, 0);
        let schedule = "delay 7s".parse::<Schedule>().unwrap().starting(at(20)).until(at(40));
        assert_eq!([0, 25, 41].map(|now| schedule.first(at(now))), [Some(at(20)), Some(at(25)), None]);
        assert_eq!([0, 33, 34].map(|end| schedule.next_after(at(end))), [Some(at(20)), Some(at(40)), None]);
        assert_eq!(schedule.last_at_or_before(at(30)), None);
    }

    #[test]
    fn bad_bounds_are_refused_with_the_cause() {
        for (text, cause) in [
            ("every 1s starting 2031-01-01T00:00Z until 2030-01-01T00:00Z", "before it starts"),
            ("every 1s until 2031-01-01T00:00Z starting 2030-01-01T00:00Z", "then `until <time>`"),
            ("cron UTC @daily until", "then `until <time>`"),
            ("cron UTC @daily until soon", "a time looks like"),
        ] {
            let error = text.parse::<Schedule>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn stored_text_keeps_the_meaning_that_it_had() {
        let monday = time("2027-03-01T00:00Z");
        for text in ["cron UTC 0 7 */1 * WED", "cron UTC 0 0 7 1-7 * TUE", "cron UTC 0 0 7 ? * 1"] {
            assert_eq!(Schedule::from_stored(text).unwrap().next_after(monday), Some(time("2027-03-01T07:00Z")));
            assert_ne!(
                text.parse::<Schedule>().ok().and_then(|new| new.next_after(monday)),
                Some(time("2027-03-01T07:00Z"))
            );
        }
    }

    #[test]
    fn either_day_prints_with_its_mark_and_is_stored_without() {
        let schedule = Schedule::cron("30 0 7 1 * |TUE", "UTC").unwrap();
        assert_eq!(schedule.to_string().parse::<Schedule>().unwrap().as_str(), "cron UTC 30 0 7 1 * TUE");
    }

    #[test]
    fn a_local_time_is_the_same_under_any_rules() {
        let schedule = |rules| Schedule::cron("30 2 * * *", "Europe/Paris").unwrap().with_rules(rules);
        let usual = schedule("AAA-1BBB,M3.5.0,M10.5.0/3");
        let shorter = schedule("AAA-1BBB,M5.1.0,M9.1.0/3");
        // A day on which the rules agree, one on which they differ, a gap and an overlap.
        for (day, by_usual, by_shorter) in [
            ("2027-07-01", "00:30", "00:30"),
            ("2027-04-10", "00:30", "01:30"),
            ("2027-03-28", "01:00", "01:30"),
            ("2027-10-31", "00:30", "01:30"),
        ] {
            let on_day = |clock| time(&format!("{day}T{clock}Z"));
            let local = on_day("02:30").as_microsecond();
            for (schedule, tick) in [(&usual, on_day(by_usual)), (&shorter, on_day(by_shorter))] {
                assert_eq!(schedule.next_after(on_day("00:00")), Some(tick));
                assert_eq!((schedule.local(tick), schedule.instant(local)), (Some(local), Some(tick)));
            }
        }
    }

    #[test]
    fn only_fixed_times_in_a_place_have_a_local_time() {
        let local = |text: &str| text.parse::<Schedule>().unwrap().local(time("2027-07-01T00:00Z"));
        for text in
            ["cron Europe/Paris @hourly", "cron UTC @daily", "cron +03:00 @daily", "cron +04:30 @daily", "every 1d"]
        {
            assert_eq!(local(text), None, "{text}");
        }
        assert_eq!(local("cron Asia/Tokyo 0 9 * * *"), Some(time("2027-07-01T09:00Z").as_microsecond()));
    }

    #[test]
    fn a_fixed_rate_is_aligned_to_the_epoch() {
        let schedule = Schedule::every(Duration::from_secs(7)).unwrap();
        let at = |second| Timestamp::constant(second, 0);
        assert_eq!([13, 14].map(|second| schedule.next_after(at(second))), [Some(at(14)), Some(at(21))]);
        assert_eq!([13, 14].map(|second| schedule.last_at_or_before(at(second))), [Some(at(7)), Some(at(14))]);
        assert_eq!(schedule.count(at(7), at(21)), Some(2));
    }
}
