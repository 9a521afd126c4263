//! Cron expressions.
//!
//! What people write is rewritten once, in `written`, into the text that is stored. Only `pattern` gives that text a
//! meaning, which no release may change, so that all nodes of a mixed fleet agree on the ticks.

mod days;
mod field;
mod pattern;
mod weekdays;
mod written;

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, TimeZone};

use self::days::EITHER;
use self::pattern::Pattern;
use self::written::Refusal;
use crate::invalid::{Invalid, Quoted, invalid};
use crate::zone::Zone;

/// Early in the year 4950. croner gives up at 5000, so a search from here covers the calendar's 28-year cycle under the
/// zone's latest rules, ends soon if nothing matches, and doesn't depend on when it runs.
const LAST_CYCLE: Timestamp = Timestamp::constant(94_040_000_000, 0);

/// A cron expression in a time zone: an endless series of ticks, each on a whole second. It prints as both, zone first.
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
    expr: String,
    pattern: Arc<Pattern>,
    zone: Zone,
}

impl Cron {
    /// Reads five fields, six with seconds first, seven with `*` as the year, or a nickname such as `@daily`.
    ///
    /// # Errors
    ///
    /// If the expression is malformed, means different things to different crons or never fires, or the zone is unknown.
    pub fn parse(expr: &str, zone: &str) -> Result<Self, Invalid> {
        let zone = Zone::find(zone)?;
        let rewritten = written::rewrite(expr, zone.changes_clocks()).map_err(|refusal| match refusal {
            Refusal::Malformed(cause) => malformed(expr, &cause),
            Refusal::Ambiguous(choices) => invalid!("the cron expression {} is ambiguous: {choices}", Quoted(expr)),
        })?;
        let pattern = Pattern::parse(&rewritten.replace(EITHER, "")).map_err(|cause| malformed(expr, &cause))?;
        let cron = Self { expr: rewritten, pattern: Arc::new(pattern), zone };
        if cron.next_after(LAST_CYCLE).is_none() {
            return Err(invalid!(
                "the cron expression {} never fires; choose a day and time that exist (`L` is a month's last day)",
                Quoted(expr)
            ));
        }
        Ok(cron)
    }

    /// Reads the two parts of what any release has [stored](Self::to_stored), with the meaning that they had then.
    ///
    /// # Errors
    ///
    /// If the expression is malformed, or the zone is unknown.
    pub fn from_stored(expr: &str, zone: &str) -> Result<Self, Invalid> {
        let pattern = Pattern::parse(expr).map_err(|cause| malformed(expr, &cause))?;
        Ok(Self { expr: expr.to_owned(), pattern: Arc::new(pattern), zone: Zone::find(zone)? })
    }

    /// The zone, a space and the expression, in a form that earlier releases read with the same meaning, or not at all.
    pub fn to_stored(&self) -> String {
        self.to_string().replace(EITHER, "")
    }

    /// Replaces the zone's rules, to stand for a node that has others.
    #[must_use]
    pub fn with_rules(self, rules: TimeZone) -> Self {
        Self { zone: Zone { rules, ..self.zone }, ..self }
    }

    /// Returns the first tick strictly after `time`, or `None` from the year 5000 on.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        self.pattern.next_after(whole_second(time)?, &self.zone.rules)
    }

    /// Returns the latest tick that is not after `time`, or `None` outside the years 1 to 5000.
    pub fn last_at_or_before(&self, time: Timestamp) -> Option<Timestamp> {
        self.pattern.last_at_or_before(whole_second(time)?, &self.zone.rules)
    }

    /// Returns the wall-clock time that `tick` stands for, as if it were UTC. A tick at the end of a gap may stand for
    /// several, and gives the latest.
    ///
    /// It is `None` unless the times of day are fixed and the zone is a place, whose rules can change.
    pub fn local(&self, tick: Timestamp) -> Option<Timestamp> {
        if !self.pattern.has_fixed_times() || self.zone.is_offset() {
            return None;
        }
        let shown = TimeZone::UTC.to_timestamp(self.zone.rules.to_datetime(tick)).ok()?;
        let meant = self.pattern.last_at_or_before(whole_second(shown)?, &TimeZone::UTC);
        Some(meant.filter(|meant| self.instant(*meant) == Some(tick)).unwrap_or(shown))
    }

    /// Returns when the wall-clock time `local` fires: at the end of a gap, or on the first pass of an overlap.
    pub fn instant(&self, local: Timestamp) -> Option<Timestamp> {
        let candidates = self.zone.rules.to_ambiguous_timestamp(TimeZone::UTC.to_datetime(local));
        let is_skipped = matches!(candidates.offset(), AmbiguousOffset::Gap { .. });
        let earlier = candidates.earlier().ok()?;
        if is_skipped { Some(self.zone.rules.following(earlier).next()?.timestamp()) } else { Some(earlier) }
    }
}

impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.zone.name, self.expr)
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cron").field(&self.expr).field(&self.zone.name).finish()
    }
}

fn malformed(expr: &str, cause: &str) -> Invalid {
    invalid!("{} is not a cron expression: {cause}", Quoted(expr))
}

/// Rounds down, which passes no tick, so that no fraction finds its way into an answer.
fn whole_second(time: Timestamp) -> Option<Timestamp> {
    Timestamp::from_second(time.as_second() - i64::from(time.subsec_nanosecond() < 0)).ok()
}

#[cfg(test)]
mod tests;
