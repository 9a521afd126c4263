//! Cron expressions.

use std::fmt;
use std::sync::Arc;

use croner::CronError;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::invalid::{Invalid, Quoted, invalid};
use crate::zone;

/// Room to list every value of every field. It also bounds the text that croner's messages repeat.
const MAX_BYTES: usize = 1000;

const NICKNAMES: [&str; 7] = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];

/// Early in the year 4950. croner gives up at 5000, so a search from here covers the calendar's 28-year cycle under the
/// zone's latest rules, ends soon if nothing matches, and doesn't depend on when it runs.
const LAST_CYCLE: Timestamp = Timestamp::constant(94_040_000_000, 0);

/// A cron expression in a time zone: an endless series of ticks, each on a whole second.
///
/// Where the clocks change, a fixed time of day (`30 2 * * *`) ticks once: at the end of a gap, or on the first pass
/// of an overlap. An expression with `*` or a step in its time of day ticks whenever the wall clock matches.
///
/// ```
/// let cron = leader_syntax::Cron::parse("0 2 * * *", "Europe/Berlin")?;
/// let tick = cron.next_after("2026-07-01T12:00Z".parse()?);
/// assert_eq!(tick, Some("2026-07-02T00:00Z".parse()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Cron {
    // Shared, as it holds a table of 5,000 years.
    pattern: Arc<croner::Cron>,
    zone: TimeZone,
}

impl Cron {
    /// Reads five fields, six with seconds first, or a nickname such as `@daily`.
    ///
    /// # Errors
    ///
    /// If the expression is malformed or never fires, or the zone is unknown.
    pub fn parse(expr: &str, zone: &str) -> Result<Self, Invalid> {
        let pattern =
            parse_pattern(expr).map_err(|cause| invalid!("{} is not a cron expression: {cause}", Quoted(expr)))?;
        let cron = Self { pattern: Arc::new(pattern), zone: zone::find(zone)? };
        if cron.next_after(LAST_CYCLE).is_none() {
            return Err(invalid!(
                "the cron expression {} never fires; choose a day and time that exist (`L` is a month's last day)",
                Quoted(expr)
            ));
        }
        Ok(cron)
    }

    /// Returns the first tick strictly after `time`, or `None` from the year 5000 on.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let tick = self.pattern.find_next_occurrence(&self.whole_second(time)?, false).ok()?;
        Some(tick.timestamp())
    }

    /// Returns the latest tick that is not after `time`, or `None` outside the years 1 to 5000.
    pub fn last_at_or_before(&self, time: Timestamp) -> Option<Timestamp> {
        let tick = self.pattern.find_previous_occurrence(&self.whole_second(time)?, true).ok()?;
        Some(tick.timestamp())
    }

    /// Rounds down, which passes no tick, so that no fraction finds its way into an answer.
    fn whole_second(&self, time: Timestamp) -> Option<ZonedDateTime> {
        let second = time.as_second() - i64::from(time.subsec_nanosecond() < 0);
        Some(ZonedDateTime::new(Timestamp::from_second(second).ok()?, self.zone.clone()))
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cron").field(&self.pattern.as_str()).field(&self.zone.iana_name().unwrap_or_default()).finish()
    }
}

fn parse_pattern(expr: &str) -> Result<croner::Cron, String> {
    check_shape(expr)?;
    // Sloppy ranges admit `0/10`. Without `NoWildcard`, `30 1,13 * * *` would fire twice in an autumn night.
    let parser = CronParser::builder().sloppy_ranges(true).fixed_time_rule(FixedTimeRule::NoWildcard).build();
    parser.parse(expr).map_err(|error| {
        let cause = match error {
            CronError::InvalidPattern(cause)
            | CronError::IllegalCharacters(cause)
            | CronError::ComponentError(cause) => cause,
            other => other.to_string(),
        };
        format!(
            "{}; write [second 0-59] minute 0-59, hour 0-23, day 1-31, month 1-12 or JAN-DEC, weekday 0-7 or SUN-SAT",
            cause.trim_start_matches("CronPattern ").trim_end_matches('.')
        )
    })
}

/// Catches the mistakes for which croner's message would mislead, and its seventh field, the year.
fn check_shape(expr: &str) -> Result<(), String> {
    if expr.len() > MAX_BYTES {
        return Err(format!("it is over {MAX_BYTES} bytes long; use ranges and steps"));
    }
    if let Some(stray) = expr.chars().find(|c| !c.is_ascii_graphic() && !c.is_whitespace()) {
        return Err(format!("it contains {stray:?}; use ASCII digits, letters and punctuation"));
    }
    if expr.contains('@') {
        let known = NICKNAMES.iter().any(|nickname| nickname.eq_ignore_ascii_case(expr.trim()));
        return if known { Ok(()) } else { Err(format!("the nicknames are {}", NICKNAMES.join(", "))) };
    }
    match expr.split_whitespace().count() {
        5 | 6 => Ok(()),
        count => Err(format!(
            "it needs five fields (minute, hour, day, month, weekday), or six with seconds first, but has {count}"
        )),
    }
}

#[cfg(test)]
mod tests;
