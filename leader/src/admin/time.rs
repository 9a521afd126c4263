//! Times as people type them.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use crate::error::Error;

/// Reads the start of a range: a time with `Z` or an offset, a time or date in `zone`, or a duration for that long ago.
///
/// # Errors
///
/// [`InvalidInput`](crate::ErrorKind::InvalidInput) if it is none of those.
pub fn parse_from(text: &str, zone: &TimeZone) -> Result<Timestamp, Error> {
    parse(text.trim(), zone, Time::MIN)
}

/// Reads the end of a range. It is like [`parse_from`], but a date stands for the end of that day.
///
/// ```
/// let zone = jiff::tz::TimeZone::get("Asia/Tokyo")?;
/// assert_eq!(leader::admin::internal::parse_to("2026-12-01", &zone)?.to_string(), "2026-12-01T14:59:59.999999Z");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// The same.
pub fn parse_to(text: &str, zone: &TimeZone) -> Result<Timestamp, Error> {
    parse(text.trim(), zone, Time::constant(23, 59, 59, 999_999_000))
}

fn parse(text: &str, zone: &TimeZone, time_of_day: Time) -> Result<Timestamp, Error> {
    let local = || {
        let local: DateTime = text.parse().ok()?;
        let has_time = text.contains(['T', 't', ' ']);
        zone.to_timestamp(if has_time { local } else { local.date().to_datetime(time_of_day) }).ok()
    };
    let ago = || Timestamp::now().checked_sub(leader_syntax::parse_duration(text).ok()?).ok();
    let advice = "give a time such as 2026-12-01, 2026-12-01T02:00 or 2026-12-01T02:00Z, or 2h for two hours ago";
    text.parse().ok().or_else(local).or_else(ago).ok_or_else(|| Error::invalid(advice))
}
