//! A node's way through one handler's due rows: where it has got to, and when to read again.
//!
//! It reads page after page, so rows that it can't use hide nothing behind them. Time is an argument.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::runtime::Moment;
use crate::scheduler::store::{Page, Position, Range};
use crate::time::{after, until};

/// For how long a scan that is getting work done goes on, before it starts again for older rows that have come free.
const LAP: Duration = Duration::from_millis(100);

/// A lap is longer by this for each row that had to be read past, so that reading them again stays a small share of it.
const LAP_PER_ROW: Duration = Duration::from_micros(500);

/// The pause after rows were missed, which doubles for as long as nothing else comes of a scan.
const SHORTEST_REST: Duration = Duration::from_millis(10);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// One instant, on the store's clock and on ours.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub(super) store: Timestamp,
    pub(super) local: Moment,
}

impl Reading {
    /// About the store's time at `moment`.
    pub(super) fn at(self, moment: Moment) -> Timestamp {
        after(self.store, moment.since(self.local))
    }

    fn moment_of(self, time: Timestamp) -> Moment {
        self.local + until(self.store, time)
    }
}

#[derive(Debug, Default)]
pub(super) struct Scan {
    /// Where the next page starts, if a scan is under way.
    after: Option<Position>,
    /// Whether it was given up while that page was being read.
    is_given_up: bool,
    /// When that scan is to start again.
    lap_ends: Option<Moment>,
    /// How many rows it has read that were already in this node's hands.
    passed: u32,
    /// Whether rows were due at the last look. They may all be in others' hands, so this alone wakes nobody.
    is_due: bool,
    /// Whether there is a reason to read, once any rest is over.
    is_wanted: bool,
    next_at: Option<Moment>,
    rest: Duration,
    rests_until: Moment,
}

impl Scan {
    /// When the next page should be read.
    pub(super) fn wakes_at(&self) -> Option<Moment> {
        let under_way = self.after.map(|_| Moment::default());
        [under_way, self.next_at, self.is_wanted.then_some(self.rests_until)].into_iter().flatten().min()
    }

    /// Whether a request that is made now should read a page.
    pub(super) fn is_ready(&self, now: Moment) -> bool {
        self.wakes_at().is_some_and(|moment| moment <= now) || (self.is_due && self.rests_until <= now)
    }

    /// The range of the next page.
    pub(super) fn range(&mut self, name: &Arc<str>, limit: u32, now: Moment) -> Range {
        if self.lap_ends.is_some_and(|moment| moment + LAP_PER_ROW * self.passed <= now) {
            self.rewind();
        }
        self.is_given_up = false;
        if limit > 0 && self.after.is_none() {
            self.is_wanted = false;
            self.lap_ends = None;
            self.passed = 0;
        }
        Range { name: Arc::clone(name), after: self.after.unwrap_or(Position::START), limit }
    }

    /// Takes in the answer to `range`. With `used_to`, there may be rows to use past that position.
    pub(super) fn read<T>(&mut self, range: &Range, page: &Page<T>, used_to: Option<Position>, reading: Reading) {
        let was_due = std::mem::replace(&mut self.is_due, page.is_due);
        self.next_at = page.next_at.map(|time| reading.moment_of(time));
        if range.limit == 0 {
            self.is_wanted |= page.is_due;
            if page.is_due && !was_due {
                self.rests_until = Moment::default();
            }
            return;
        }
        self.after = used_to.filter(|_| !self.is_given_up);
        self.is_wanted |= self.is_given_up;
        // Rows may have appeared before the place where this page began.
        if used_to.is_none() && range.after != Position::START {
            // If nothing came of the scan, the next would find the same rows, and so on without a pause.
            if self.lap_ends.is_some() { self.want() } else { self.missed(reading.local) }
        }
    }

    /// Some row was put to use, or one that was in use has ended.
    pub(super) fn progressed(&mut self, now: Moment) {
        self.rest = Duration::ZERO;
        self.rests_until = Moment::default();
        self.lap_ends.get_or_insert(now + LAP);
    }

    /// A row was read that is already in this node's hands.
    pub(super) fn passed(&mut self) {
        self.passed = self.passed.saturating_add(1);
    }

    /// A row that this node has written falls due at `time`.
    pub(super) fn expect(&mut self, time: Option<Timestamp>, reading: Reading) {
        self.next_at = self.next_at.into_iter().chain(time.map(|time| reading.moment_of(time))).min();
    }

    /// There may be new rows, at any position.
    pub(super) fn want(&mut self) {
        self.is_wanted = true;
    }

    /// Some row could not be used, as when it is locked, and is to be tried again.
    pub(super) fn missed(&mut self, now: Moment) {
        self.is_wanted = true;
        if self.rests_until <= now {
            self.rest = (self.rest * 2).clamp(SHORTEST_REST, LONGEST_REST);
            self.rests_until = now + self.rest;
        }
    }

    /// Gives up the scan that is under way.
    pub(super) fn rewind(&mut self) {
        self.is_given_up = true;
        self.is_wanted |= self.after.take().is_some();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIDDLE: Position = Position { due_at: Timestamp::UNIX_EPOCH, serial: 7 };

    fn at(millis: u64) -> Moment {
        Moment::default() + Duration::from_millis(millis)
    }

    /// Reads a page of a handler that has rows due, and tells where it began.
    fn read(scan: &mut Scan, limit: u32, used_to: Option<Position>, millis: u64) -> Position {
        let range = scan.range(&"mail".into(), limit, at(millis));
        let page = Page::<()> { rows: Vec::new(), is_due: true, next_at: None };
        scan.read(&range, &page, used_to, Reading { store: Timestamp::UNIX_EPOCH, local: at(millis) });
        range.after
    }

    #[test]
    fn rows_that_stay_due_are_read_once_and_then_wake_nobody() {
        let mut scan = Scan::default();
        read(&mut scan, 0, None, 0);
        assert_eq!(scan.wakes_at(), Some(at(0)));
        read(&mut scan, 10, None, 0);
        assert_eq!((scan.wakes_at(), scan.is_ready(at(1))), (None, true));
    }

    #[test]
    fn a_scan_goes_on_past_missed_rows_however_long_that_takes() {
        let mut scan = Scan::default();
        read(&mut scan, 10, Some(MIDDLE), 0);
        scan.missed(at(0));
        assert_eq!(read(&mut scan, 10, Some(MIDDLE), 5_000), MIDDLE);
        scan.progressed(at(5_000));
        assert_eq!(read(&mut scan, 10, Some(MIDDLE), 5_099), MIDDLE);
        assert_eq!(read(&mut scan, 10, None, 5_100), Position::START);
    }

    #[test]
    fn a_scan_of_several_pages_starts_again_at_once_only_if_something_came_of_it() {
        let mut scan = Scan::default();
        read(&mut scan, 1, Some(MIDDLE), 0);
        read(&mut scan, 3, None, 0);
        assert_eq!(scan.wakes_at(), Some(at(10)));
        read(&mut scan, 1, Some(MIDDLE), 10);
        scan.progressed(at(10));
        read(&mut scan, 3, None, 10);
        assert_eq!(scan.wakes_at(), Some(at(0)));
    }

    #[test]
    fn a_page_that_was_being_read_does_not_revive_a_scan_that_is_given_up() {
        let mut scan = Scan::default();
        let range = scan.range(&"mail".into(), 10, at(0));
        scan.rewind();
        scan.missed(at(0));
        let page = Page::<()> { rows: Vec::new(), is_due: true, next_at: None };
        scan.read(&range, &page, Some(MIDDLE), Reading { store: Timestamp::UNIX_EPOCH, local: at(0) });
        assert_eq!(scan.wakes_at(), Some(at(10)));
    }

    #[test]
    fn the_rest_after_missed_rows_doubles_until_something_comes_of_a_scan() {
        let mut scan = Scan::default();
        let mut now = at(0);
        let mut rest = |scan: &mut Scan| {
            scan.missed(now);
            let earlier = std::mem::replace(&mut now, scan.wakes_at().unwrap());
            now.since(earlier).as_millis()
        };
        assert_eq!([(); 9].map(|()| rest(&mut scan)), [10, 20, 40, 80, 160, 320, 640, 1_000, 1_000]);
        scan.progressed(at(0));
        assert_eq!(rest(&mut scan), 10);
    }
}
