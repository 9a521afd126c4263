//! Time zones.

use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::invalid::{Invalid, Quoted, invalid};

/// Checks the name of a time zone, such as `"Europe/Berlin"`. Case doesn't matter.
///
/// # Errors
///
/// If the IANA database has no such zone.
pub fn check_zone(zone: &str) -> Result<(), Invalid> {
    find(zone).map(drop)
}

/// The bundled database says which names exist, so that a name that passed on the build machine passes in a slim
/// container, and `localtime` passes nowhere. The system's database gives the rules if it can, as it is updated
/// without a rebuild.
pub(crate) fn find(name: &str) -> Result<TimeZone, Invalid> {
    find_in(jiff::tz::db(), name)
}

fn find_in(system: &TimeZoneDatabase, name: &str) -> Result<TimeZone, Invalid> {
    match TimeZoneDatabase::bundled().get(name) {
        Ok(bundled) if !bundled.is_unknown() => Ok(system.get(name).unwrap_or(bundled)),
        _ => Err(invalid!(
            r#"the time zone {} is unknown; use an IANA name, such as "Europe/Berlin" or "UTC""#,
            Quoted(name)
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_found_in_any_case_with_or_without_a_system_database() {
        for system in [jiff::tz::db(), &TimeZoneDatabase::none()] {
            assert_eq!(find_in(system, "europe/BERLIN").unwrap().iana_name(), Some("Europe/Berlin"));
            assert_eq!(find_in(system, "utc").unwrap().iana_name(), Some("UTC"));
        }
    }

    #[test]
    fn only_iana_names_are_zones() {
        for zone in ["Europe/Berln", "", "localtime", "Etc/Unknown", "+02:00", "../UTC"] {
            let message = check_zone(zone).unwrap_err().to_string();
            assert!(message.contains(&format!("{zone:?} is unknown")), "{message}");
        }
    }
}
