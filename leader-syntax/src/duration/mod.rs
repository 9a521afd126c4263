//! Durations as people write them.
//!
//! jiff's parser refuses days, and humantime's reads `5M` as five months, so neither would do.

use std::fmt;
use std::time::Duration;

use crate::invalid::{Invalid, Quoted, invalid};

const MICROSECOND: u128 = 1000;
const MILLISECOND: u128 = 1000 * MICROSECOND;
const SECOND: u128 = 1000 * MILLISECOND;
const MINUTE: u128 = 60 * SECOND;
const HOUR: u128 = 60 * MINUTE;
const DAY: u128 = 24 * HOUR;
const WEEK: u128 = 7 * DAY;

/// Reads a duration such as `"30s"`, `"1h 30m"`, `"1.5s"`, `"30 seconds"` or `"PT30S"`. A day is 24 hours.
///
/// ```
/// # use std::time::Duration;
/// assert_eq!(leader_syntax::parse_duration("1m 30s")?, Duration::from_secs(90));
/// # Ok::<(), leader_syntax::Invalid>(())
/// ```
///
/// # Errors
///
/// If the text is malformed or negative, or leaves its length in doubt: a bare number, months, years, or `M`.
pub fn parse_duration(text: &str) -> Result<Duration, Invalid> {
    parse(text.trim()).map_err(|cause| invalid!("{} is not a duration: {cause}", Quoted(text)))
}

fn parse(text: &str) -> Result<Duration, Cause<'_>> {
    if text.starts_with('-') {
        return Err(Cause::Negative);
    }
    let mut sum = Sum::default();
    if let Some(iso) = text.strip_prefix(['P', 'p']) {
        let (date, time) = iso.split_once(['T', 't']).unwrap_or((iso, ""));
        sum.add_terms(date, iso_date_unit)?;
        sum.add_terms(time, |word| unit(&word.to_lowercase()).map_err(|_| Cause::Malformed))?;
    } else {
        sum.add_terms(text, unit)?;
    }
    sum.finish()
}

/// The terms read so far.
#[derive(Default)]
struct Sum {
    nanos: u128,
    units: Vec<u128>,
}

impl Sum {
    /// Adds each `<number><unit>` of `text`.
    fn add_terms<'a>(
        &mut self,
        mut text: &'a str,
        unit: impl Fn(&'a str) -> Result<u128, Cause<'a>>,
    ) -> Result<(), Cause<'a>> {
        while !text.is_empty() {
            let (number, rest) = split_while(text, |c| c.is_ascii_digit() || c == '.');
            let (word, rest) = split_while(rest.trim_start(), char::is_alphabetic);
            if number.is_empty() {
                return Err(Cause::Malformed);
            }
            if word.is_empty() {
                return Err(if rest.is_empty() { Cause::NoUnit } else { Cause::Malformed });
            }
            let unit = unit(word)?;
            // "1m 30m" is more likely a slip than a sum.
            if self.units.contains(&unit) {
                return Err(Cause::RepeatedUnit(word));
            }
            self.units.push(unit);
            self.nanos = self.nanos.saturating_add(scale(number, unit)?);
            text = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        }
        Ok(())
    }

    fn finish(self) -> Result<Duration, Cause<'static>> {
        if self.units.is_empty() {
            return Err(Cause::Malformed);
        }
        if self.nanos > Duration::MAX.as_nanos() {
            return Err(Cause::TooLong);
        }
        Ok(Duration::from_nanos_u128(self.nanos))
    }
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

/// Multiplies a decimal number by a unit, in integers so that `"0.1s"` is exact. Saturates, and drops what is finer
/// than a nanosecond.
fn scale(number: &str, unit: u128) -> Result<u128, Cause<'static>> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if number == "." || fraction.contains('.') {
        return Err(Cause::Malformed);
    }
    let value = |digit: u8| u128::from(digit - b'0');
    let whole = whole.bytes().fold(0, |sum: u128, digit| sum.saturating_mul(10).saturating_add(value(digit)));
    let fraction = fraction.bytes().rfold(0, |sum, digit| (sum + value(digit) * unit) / 10);
    Ok(whole.saturating_mul(unit).saturating_add(fraction))
}

fn unit(word: &str) -> Result<u128, Cause<'_>> {
    if word == "M" {
        return Err(Cause::CapitalM);
    }
    match word.to_lowercase().as_str() {
        "ns" | "nsec" | "nanos" | "nanosecond" | "nanoseconds" => Ok(1),
        "us" | "\u{b5}s" | "\u{3bc}s" | "usec" | "micros" | "microsecond" | "microseconds" => Ok(MICROSECOND),
        "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" => Ok(MILLISECOND),
        "s" | "sec" | "secs" | "second" | "seconds" => Ok(SECOND),
        "m" | "min" | "mins" | "minute" | "minutes" => Ok(MINUTE),
        "h" | "hr" | "hrs" | "hour" | "hours" => Ok(HOUR),
        "d" | "day" | "days" => Ok(DAY),
        "w" | "wk" | "wks" | "week" | "weeks" => Ok(WEEK),
        "mo" | "mos" | "month" | "months" | "y" | "yr" | "yrs" | "year" | "years" => Err(Cause::Calendar),
        _ => Err(Cause::UnknownUnit(word)),
    }
}

/// Before the `T` of ISO 8601, `M` means months.
fn iso_date_unit(word: &str) -> Result<u128, Cause<'_>> {
    match word {
        "D" | "d" => Ok(DAY),
        "W" | "w" => Ok(WEEK),
        "M" | "m" | "Y" | "y" => Err(Cause::Calendar),
        _ => Err(Cause::Malformed),
    }
}

enum Cause<'a> {
    Malformed,
    Negative,
    NoUnit,
    UnknownUnit(&'a str),
    RepeatedUnit(&'a str),
    CapitalM,
    Calendar,
    TooLong,
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed => f.write_str(r#"write numbers with units, as in "30s", "1h 30m" or "PT30S""#),
            Self::Negative => f.write_str("it is negative; remove the minus sign"),
            Self::NoUnit => f.write_str("a number has no unit; add ms, s, m, h or d"),
            Self::UnknownUnit(word) => write!(f, "the unit {} is unknown; use ms, s, m, h or d", Quoted(word)),
            Self::RepeatedUnit(word) => write!(f, "the unit {} appears twice; use each unit once", Quoted(word)),
            Self::CapitalM => f.write_str(r#""M" could mean minutes or months; write "m" for minutes, or count days"#),
            Self::Calendar => f.write_str(r#"months and years vary in length; count days, as in "30d""#),
            Self::TooLong => f.write_str("it is too long to represent; use a smaller number"),
        }
    }
}

/// Shows a duration in a form that [`parse_duration`] reads back.
pub(crate) struct Readable(pub(crate) Duration);

impl fmt::Display for Readable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(u128, &str); 7] = [
            (DAY, "d"),
            (HOUR, "h"),
            (MINUTE, "m"),
            (SECOND, "s"),
            (MILLISECOND, "ms"),
            (MICROSECOND, "us"),
            (1, "ns"),
        ];

        if self.0.is_zero() {
            return f.write_str("0s");
        }
        let mut left = self.0.as_nanos();
        for (unit, symbol) in UNITS {
            let count = left / unit;
            left %= unit;
            if count > 0 {
                write!(f, "{count}{symbol}{}", if left > 0 { " " } else { "" })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
