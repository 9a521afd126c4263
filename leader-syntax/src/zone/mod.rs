//! Time zones.

mod system;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use crate::invalid::{Invalid, Quoted, invalid};

/// Reads a time zone: a name such as `"Europe/Berlin"`, in any case, or an offset east of UTC, such as `"+03:00"` or
/// `"GMT+04:30"`. A name gets the newest rules to hand.
///
/// # Errors
///
/// If it is not an offset, and the IANA database has no such zone.
pub fn parse_zone(zone: &str) -> Result<TimeZone, Invalid> {
    Zone::find(zone).map(|zone| zone.rules)
}

#[derive(Clone)]
pub(crate) struct Zone {
    /// As it is stored: one word, and an IANA name if there is one.
    pub(crate) name: String,
    pub(crate) rules: TimeZone,
}

impl Zone {
    pub(crate) fn find(text: &str) -> Result<Self, Invalid> {
        Self::find_in(&system::if_newest(), text)
    }

    fn find_in(system: &TimeZoneDatabase, text: &str) -> Result<Self, Invalid> {
        let words: Vec<_> = text.split_whitespace().collect();
        Self::named(system, words.join("_")).or_else(|| Self::offset(system, &words.concat())).ok_or_else(|| {
            invalid!(
                r#"the time zone {} is unknown; use an IANA name, such as "Europe/Berlin" or "UTC", or an offset, such as "+03:00""#,
                Quoted(text)
            )
        })
    }

    /// The bundled database says which names exist, so that a name that passed on the build machine passes in a slim
    /// container, and `localtime` passes nowhere.
    fn named(system: &TimeZoneDatabase, name: String) -> Option<Self> {
        let bundled = TimeZoneDatabase::bundled().get(&name).ok().filter(|rules| !rules.is_unknown())?;
        Some(Self { rules: system.get(&name).unwrap_or(bundled), name })
    }

    fn offset(system: &TimeZoneDatabase, text: &str) -> Option<Self> {
        let text = text.to_ascii_uppercase();
        let signed = ["GMT", "UTC"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(&text);
        let (sign, digits) = signed.split_at_checked(1).filter(|(sign, _)| matches!(*sign, "+" | "-"))?;
        let (hours, minutes) = match digits.split_once(':') {
            Some(parts) => parts,
            None if digits.len() == 4 => digits.split_at_checked(2)?,
            None => (digits, "00"),
        };
        let is_numeric = [hours, minutes].concat().bytes().all(|byte| byte.is_ascii_digit());
        if !is_numeric || hours.len() > 2 || minutes.len() != 2 {
            return None;
        }
        let hours: i32 = hours.parse().ok()?;
        let minutes: i32 = minutes.parse().ok().filter(|minutes| *minutes < 60 && hours * 60 + minutes <= 18 * 60)?;
        let direction = if sign == "+" { 1 } else { -1 };
        // Earlier releases know only names, and IANA's names for whole hours count west.
        let named = (minutes == 0).then(|| Self::named(system, format!("Etc/GMT{:+}", -direction * hours)));
        named.flatten().or_else(|| {
            let offset = Offset::from_seconds(direction * (hours * 60 + minutes) * 60).ok()?;
            Some(Self { name: format!("{sign}{hours:02}:{minutes:02}"), rules: TimeZone::fixed(offset) })
        })
    }

    /// Whether it is UTC or a fixed offset. Every place has changed its clocks at some time since 1800.
    pub(crate) fn is_offset(&self) -> bool {
        self.rules.following(Timestamp::constant(-5_364_662_400, 0)).next().is_none()
    }

    /// Whether its clocks change from 2026 on. The date is fixed so that stored text doesn't depend on the day.
    pub(crate) fn changes_clocks(&self) -> bool {
        self.rules.following(Timestamp::constant(1_767_225_600, 0)).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_found_in_any_case_with_or_without_a_system_database() {
        for system in [jiff::tz::db(), &TimeZoneDatabase::none()] {
            assert_eq!(Zone::find_in(system, "europe/BERLIN").unwrap().rules.iana_name(), Some("Europe/Berlin"));
            assert_eq!(Zone::find_in(system, "utc").unwrap().rules.iana_name(), Some("UTC"));
        }
    }

    #[test]
    fn a_zone_is_stored_as_one_word_with_the_same_offset() {
        for (text, name, minutes) in [
            (" asia/Tokyo\n", "asia/Tokyo", 540),
            ("America/New York", "America/New_York", -300),
            ("+03:00", "Etc/GMT-3", 180),
            ("GMT+4", "Etc/GMT-4", 240),
            ("Etc/GMT+4", "Etc/GMT+4", -240),
            ("utc -0800", "Etc/GMT+8", -480),
            ("-00:00", "Etc/GMT+0", 0),
            ("GMT+04:30", "+04:30", 270),
            ("-0:30", "-00:30", -30),
            ("-13", "-13:00", -780),
        ] {
            for zone in [text, name].map(|text| Zone::find(text).unwrap()) {
                assert_eq!((&*zone.name, zone.rules.to_offset(Timestamp::UNIX_EPOCH).seconds()), (name, minutes * 60));
            }
        }
    }

    #[test]
    fn nothing_else_is_a_zone() {
        let names = ["Europe/Berln", "", "localtime", "Etc/Unknown", "../UTC", "Etc/GMT+04:30"];
        for zone in names.into_iter().chain(["3", "+", "++3", "+3:5", "+03:60", "+18:01", "+330", "+é1", "+1é1", "é"])
        {
            let message = parse_zone(zone).unwrap_err().to_string();
            assert!(message.contains(&format!("{zone:?} is unknown")), "{message}");
        }
    }

    #[test]
    fn vancouver_keeps_its_summer_time_from_2026_whatever_the_system_has() {
        let winter = "2027-01-15T00:00Z".parse().unwrap();
        assert_eq!(parse_zone("America/Vancouver").unwrap().to_offset(winter).seconds(), -7 * 3600);
    }
}
