//! The record of a lease, and how long it has left.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::contract::Reading;
use super::path::Path;
use crate::lease::{Holder, Node};
use crate::runtime::Moment;
use crate::time::{after, until};

/// By this long after a lease's end, the server's clock alone shows that it is over.
const MEMORY: Duration = Duration::from_secs(10);

/// One slot. Its field names are the stored format.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Row {
    /// Zero once it is released.
    pub(super) holder: i64,
    pub(super) node: String,
    pub(super) address: Option<String>,
    pub(super) token: u64,
    pub(super) acquired_at: Timestamp,
    pub(super) kept_until: Timestamp,
    pub(super) written_at: Timestamp,
    pub(super) expires_at: Timestamp,
    /// How often it has been written under this token.
    pub(super) writes: u64,
}

impl Row {
    /// The same, written at `now` to last for `span`.
    pub(super) fn lasting(self, now: Timestamp, span: Duration) -> Self {
        Self { written_at: now, expires_at: after(now, span), writes: self.writes.wrapping_add(1), ..self }
    }

    pub(super) fn span(&self) -> Duration {
        until(self.written_at, self.expires_at)
    }

    pub(super) fn holder(&self, slot: u32) -> Holder {
        let node = Node::new(&self.node, self.address.as_deref());
        Holder::new(node, slot, self.token, self.acquired_at, self.expires_at)
    }
}

/// When this process first saw each lease as it is now.
///
/// A lease that has been seen unchanged for its whole span is over, whatever any clock says. That frees it on time
/// where the server's clock alone would do so some seconds late.
#[derive(Default)]
pub(super) struct Sightings(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    rows: HashMap<Path, Sighting>,
    sweep_at: usize,
}

struct Sighting {
    /// The token and the count of writes.
    version: (u64, u64),
    over_at: Moment,
    /// Whether it was seen to change while it was live. No clock is then needed, so none is trusted.
    is_watched: bool,
}

impl Sightings {
    /// The time that `row` has left, which is never less than its holder counts on. It was read before `local`.
    pub(super) fn time_left(&self, path: &Path, row: &Row, reading: Reading, local: Moment) -> Duration {
        // Nobody acts under a minimum lease, so the best guess of the time will do.
        let by_clock = until(if row.holder == 0 { reading.now } else { reading.surely_past }, row.expires_at);
        let is_exact = reading.surely_past == reading.now && row.written_at <= reading.now;
        if is_exact || row.span().is_zero() {
            return by_clock.min(row.span());
        }
        let seen = &mut *self.0.lock();
        if seen.rows.len() >= seen.sweep_at {
            seen.rows.retain(|_, sighting| local.since(sighting.over_at) < MEMORY);
            seen.sweep_at = seen.rows.len() * 2 + 64;
        }
        let version = (row.token, row.writes);
        let new = |is_watched| Sighting { version, over_at: local + row.span(), is_watched };
        let sighting = seen.rows.entry(path.clone()).or_insert_with(|| new(false));
        if sighting.version != version {
            *sighting = new(sighting.version.0 == row.token && row.holder != 0 && local < sighting.over_at);
        }
        let by_sight = sighting.over_at.since(local);
        if sighting.is_watched { by_sight } else { by_sight.min(by_clock) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lease::LeaseId;
    use crate::time::before;

    const SECOND: Duration = Duration::from_secs(1);

    /// A lease of ten seconds, as a release writes it.
    fn row() -> Row {
        let at = r#""2030-01-01T00:00:00Z""#;
        let times = format!(r#""acquired_at":{at},"kept_until":{at},"written_at":{at}"#);
        let text = format!(
            r#"{{"holder":7,"node":"a","address":null,"token":9,{times},"expires_at":"2030-01-01T00:00:10Z","writes":1}}"#
        );
        let row: Row = serde_json::from_str(&text).unwrap();
        assert_eq!(serde_json::to_string(&row).unwrap(), text);
        row
    }

    /// The seconds left by the server's clock and the local one, each in seconds since the write.
    fn left(sightings: &Sightings, row: &Row, server: u32, local: u32) -> u64 {
        let now = after(row.acquired_at, SECOND * server);
        let reading = Reading { now, surely_past: before(now, SECOND * 2), doubt: Duration::ZERO };
        let path = Path::slot(&LeaseId::new("n", "job", ""), 0);
        sightings.time_left(&path, row, reading, Moment::default() + SECOND * local).as_secs()
    }

    #[test]
    fn a_lease_is_over_once_it_was_seen_unchanged_for_its_span() {
        let (sightings, row) = (Sightings::default(), row());
        assert_eq!([0, 4, 10].map(|local| left(&sightings, &row, 0, local)), [10, 6, 0]);
        let renewed = row.clone().lasting(row.written_at, SECOND * 10);
        assert_eq!(left(&sightings, &renewed, 0, 10), 10);
    }

    #[test]
    fn at_first_sight_a_lease_is_over_only_when_the_clock_leaves_no_doubt() {
        assert_eq!([10, 11, 12].map(|server| left(&Sightings::default(), &row(), server, 0)), [2, 1, 0]);
    }

    #[test]
    fn a_lease_that_is_seen_to_be_renewed_is_not_ended_by_a_member_whose_clock_is_ahead() {
        let (sightings, row) = (Sightings::default(), row());
        let renewed = row.clone().lasting(after(row.written_at, SECOND * 3), SECOND * 10);
        assert_eq!([left(&sightings, &row, 0, 0), left(&sightings, &renewed, 600, 3)], [10, 10]);
    }

    #[test]
    fn a_lease_that_was_written_before_an_exact_clock_was_set_back_lasts_only_its_span() {
        let (sightings, row, path) = (Sightings::default(), row(), Path::stored(String::new()));
        let now = before(row.written_at, SECOND * 3_600);
        let reading = Reading { now, surely_past: now, doubt: Duration::ZERO };
        let left = |local| sightings.time_left(&path, &row, reading, Moment::default() + SECOND * local).as_secs();
        assert_eq!([0, 10].map(left), [10, 0]);
    }
}
