//! The clock by which a node reports.

use leader::Timestamp;

/// Every time that a node prints is in microseconds since 1970.
pub(crate) fn now() -> i64 {
    Timestamp::now().as_microsecond()
}
