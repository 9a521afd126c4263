//! What a row shows about the zone that the JVM really writes in. Time is an argument.

use std::time::Duration;

use jiff::Timestamp;

use super::clock::SKEW;
use crate::error::Error;
use crate::time::{after, before, until};

const HOUR: Duration = Duration::from_secs(3_600);

/// Follows the times at which the JVM has locked one row.
#[derive(Default)]
pub(super) struct Witness {
    latest: Option<Sighting>,
    /// It stands for good, since a wrong time soon looks like a right one.
    refusal: Option<Error>,
}

#[derive(Clone, Copy)]
struct Sighting {
    jvm_at: Timestamp,
    first_seen: Timestamp,
    last_seen: Timestamp,
}

impl Witness {
    /// A new lock was taken between the last reading and this one, so its time must be too.
    pub(super) fn see(&mut self, jvm_at: Timestamp, now: Timestamp) {
        let earliest = match &mut self.latest {
            // Readings may arrive out of order.
            Some(latest) if jvm_at <= latest.jvm_at => return latest.last_seen = latest.last_seen.max(now),
            Some(latest) => latest.last_seen,
            None => Timestamp::MIN,
        };
        self.latest = Some(Sighting { jvm_at, first_seen: now, last_seen: now });
        self.refusal = self.refusal.take().or(check_between(earliest, jvm_at, now).err());
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// How much later than it seems the JVM's lock may end, if its zone is unknown.
    ///
    /// A live lock from a zone behind ours looks like an old one. But it was taken before it was first seen, so this
    /// costs at most the lock's own length.
    pub(super) fn doubt(&self) -> Duration {
        let Some(Sighting { jvm_at, first_seen, .. }) = self.latest else { return Duration::ZERO };
        let age = until(jvm_at, after(first_seen, HOUR / 60)).min(HOUR * 14);
        // Zones differ by quarters of an hour.
        if age < HOUR { Duration::ZERO } else { Duration::from_secs(age.as_secs() / 900 * 900) }
    }
}

pub(super) fn check_between(earliest: Timestamp, locked_at: Timestamp, now: Timestamp) -> Result<(), Error> {
    if (before(earliest, SKEW)..=after(now, SKEW)).contains(&locked_at) {
        return Ok(());
    }
    let minutes = now.duration_until(locked_at).as_secs().saturating_abs().saturating_add(30) / 60;
    let side = if locked_at > now { "ahead of" } else { "behind" };
    Err(Error::invalid(format!(
        "the JVM has written a time that is {minutes} minutes {side} the database's clock, so it keeps another time zone; \
         set `zone` and `session_zone` to its own"
    )))
}
