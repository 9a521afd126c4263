//! Converts between instants and the times in the table, which are read and written as if they were UTC.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::time::{after, before};

/// The most by which the JVM's clock may differ from the database's before that counts as another zone.
pub(super) const SKEW: Duration = Duration::from_secs(600);

const DAY: Duration = Duration::from_secs(86_400);

/// The JVM writes the wall time of one zone, and the server may take that for the wall time of another.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    pub(super) written_in: TimeZone,
    pub(super) taken_as: TimeZone,
}

impl Clock {
    /// For a table that holds instants.
    pub(super) const EXACT: Self = Self { written_in: TimeZone::UTC, taken_as: TimeZone::UTC };

    /// What the table holds if the JVM writes `time`.
    pub(super) fn stored(&self, time: Timestamp) -> Timestamp {
        shifted(time, self.shift(time))
    }

    /// What to store so that the JVM finds a lock live from `now` to `end`, even if its clocks change in between.
    pub(super) fn lasting(&self, now: Timestamp, end: Timestamp) -> Timestamp {
        shifted(end, self.shift(now).max(self.shift(end)))
    }

    /// When the JVM wrote `stored`. In an hour that is repeated, it is the later time unless that is yet to come.
    pub(super) fn instant(&self, stored: Timestamp, now: Timestamp) -> Timestamp {
        let [earlier, later] = [before(stored, DAY), after(stored, DAY)].map(|time| shifted(stored, -self.shift(time)));
        let fits = |time| self.stored(time) == stored;
        if fits(later) && (later <= after(now, SKEW) || !fits(earlier)) { later } else { earlier }
    }

    fn shift(&self, time: Timestamp) -> SignedDuration {
        self.written_in.to_offset(time).duration_since(self.taken_as.to_offset(time))
    }
}

fn shifted(time: Timestamp, shift: SignedDuration) -> Timestamp {
    time.checked_add(shift).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn berlin() -> Clock {
        Clock { written_in: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), ..Clock::EXACT }
    }

    fn at(text: &str) -> Timestamp {
        format!("2030-{text}Z").parse().unwrap()
    }

    #[test]
    fn a_lock_stays_live_while_the_clocks_change() {
        for day in ["03-31", "10-27"] {
            let [now, end] = ["00:59:50", "01:00:20"].map(|time| at(&format!("{day}T{time}")));
            assert_eq!(berlin().lasting(now, end), at(&format!("{day}T03:00:20")));
        }
    }

    #[test]
    fn a_time_from_before_the_clocks_changed_is_read_by_the_old_offset() {
        for (written, read) in [
            ("03-31T00:59", "03-31T01:01"),
            ("03-31T01:00", "03-31T01:01"),
            ("10-27T00:59", "10-27T01:01"),
            ("10-27T01:00", "10-27T01:01"),
        ] {
            assert_eq!(berlin().instant(berlin().stored(at(written)), at(read)), at(written));
        }
    }
}
