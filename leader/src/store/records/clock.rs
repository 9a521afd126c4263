//! The clock of a server that tells the time only in its `Date` header, to the second.

use std::time::Duration;

use http::HeaderMap;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::contract::Reading;
use crate::error::{Error, ErrorKind};
use crate::time::{after, before};

const SECOND: Duration = Duration::from_secs(1);

/// A writer's idea of the time can be a second early, and the clocks of a cluster's members may differ by another.
const SLACK: Duration = Duration::from_secs(2);

/// This machine's clock, corrected by as little as makes it agree with each reply.
#[derive(Default)]
pub(crate) struct DateClock {
    correction: Mutex<SignedDuration>,
}

impl DateClock {
    /// Takes in the headers of a reply that has just come, `waited` after its request was sent.
    pub(crate) fn read(&self, headers: &HeaderMap, waited: Duration) -> Result<Reading, Error> {
        let date = headers.get(http::header::DATE).and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok());
        let date = date.and_then(|date| Timestamp::try_from(date).ok()).ok_or_else(|| {
            Error::new(
                ErrorKind::Backend,
                "the reply has no `Date` header, by which leases expire; does a proxy drop it?",
            )
        })?;
        Ok(self.reconcile(Timestamp::now(), date, waited))
    }

    fn reconcile(&self, local: Timestamp, date: Timestamp, waited: Duration) -> Reading {
        let mut correction = self.correction.lock();
        let now = local.checked_add(*correction).unwrap_or(date).clamp(date, after(date, SECOND + waited));
        *correction = now.duration_since(local);
        let now = Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now);
        Reading { now, surely_past: before(date, SLACK), doubt: Duration::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_right_clock_is_left_alone_and_a_wrong_one_closes_in_on_the_servers() {
        for skew in [0, 3_600_000, -3_600_000, 600] {
            let clock = DateClock::default();
            let at = |millis: i64| Timestamp::from_millisecond(1_800_000_000_000 + millis).unwrap();
            let read = |millis| {
                let reading = clock.reconcile(at(millis + skew), at(millis / 1_000 * 1_000), Duration::ZERO);
                (reading.now.as_millisecond() - at(millis).as_millisecond()).abs()
            };
            let errors: Vec<_> = (1..50).map(|n| read(n * 730)).collect();
            assert!(errors.is_sorted_by(|a, b| a >= b) && errors[0] <= skew.abs().min(1_000), "{errors:?}");
            assert!(errors[48] <= 50, "{errors:?}");
        }
    }
}
