//! What a row shows about the zone that the JVM really writes in. Time is an argument.

use jiff::Timestamp;

use super::clock::SKEW;
use crate::error::Error;
use crate::time::{after, before};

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
        self.latest = Some(Sighting { jvm_at, last_seen: now });
        self.refusal = self.refusal.take().or(check_between(earliest, jvm_at, now).err());
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.refusal.clone().map_or(Ok(()), Err)
    }
}

fn check_between(earliest: Timestamp, locked_at: Timestamp, now: Timestamp) -> Result<(), Error> {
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
