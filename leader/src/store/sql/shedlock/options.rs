//! Which names are shared with a JVM service, and how that keeps its table.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::error::{Error, OrInvalid};

/// The width of the name's column in ShedLock's own table.
const LONGEST_NAME: usize = 64;

/// The names whose runs also hold a row in a JVM service's [ShedLock](https://github.com/lukas-krecan/ShedLock) table,
/// for [`Builder::shedlock`](crate::Builder::shedlock).
///
/// ```no_run
/// # async fn example() -> Result<(), leader::Error> {
/// use leader::store::sql::ShedLock;
///
/// let shared = ShedLock::new().name("sync-prices").name_as("report", "ReportTask.run").zone("UTC");
/// let factory = leader::ElectorFactory::builder().shedlock(shared).connect("postgres://localhost/app").await?;
/// # Ok(()) }
/// ```
///
/// In a [`Config`](crate::Config), `names` is a list, `names_as` maps our names to the JVM's, and the other fields are
/// named after the methods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct ShedLock {
    names: Vec<String>,
    names_as: BTreeMap<String, String>,
    table: Option<String>,
    columns: Option<[String; 4]>,
    zone: Option<String>,
    session_zone: Option<String>,
}

impl ShedLock {
    /// ShedLock's usual table, with no names yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a name that is the same in both services.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Adds a name whose lock the JVM calls `theirs`.
    pub fn name_as(mut self, ours: impl Into<String>, theirs: impl Into<String>) -> Self {
        self.names_as.insert(ours.into(), theirs.into());
        self
    }

    /// The table, as the JVM's `withTableName` has it: with any schema and quotes. The default is `shedlock`.
    pub fn table(self, table: impl Into<String>) -> Self {
        Self { table: Some(table.into()), ..self }
    }

    /// The columns, as the JVM's `ColumnNames` has them.
    pub fn columns(self, name: &str, lock_until: &str, locked_at: &str, locked_by: &str) -> Self {
        Self { columns: Some([name, lock_until, locked_at, locked_by].map(str::to_owned)), ..self }
    }

    /// The zone of the times that the JVM writes: `UTC` with `usingDbTime()`, and otherwise its own, such as
    /// `Europe/Berlin` or `+02:00`. Names other than `UTC` need the `scheduler` feature.
    ///
    /// It is required, since the table doesn't tell, and under a wrong guess both sides would run.
    pub fn zone(self, zone: impl Into<String>) -> Self {
        Self { zone: Some(zone.into()), ..self }
    }

    /// The zone of the JVM's database sessions, by which MySQL's `TIMESTAMP` and PostgreSQL's `timestamptz` columns are
    /// converted. It means nothing to other columns.
    ///
    /// For `timestamptz` it is required. On MySQL the default is UTC, which is refused if the server's is not.
    pub fn session_zone(self, zone: impl Into<String>) -> Self {
        Self { session_zone: Some(zone.into()), ..self }
    }

    /// Our names, each with the JVM's.
    pub(super) fn locks(&self) -> Result<BTreeMap<&str, &str>, Error> {
        let same = self.names.iter().map(|name| (name, name));
        let locks: BTreeMap<_, _> = same.chain(&self.names_as).map(|(ours, theirs)| (&**ours, &**theirs)).collect();
        if locks.is_empty() {
            return Err(Error::invalid("it has no names; add each that the JVM also runs"));
        }
        for (ours, theirs) in &locks {
            leader_syntax::check_name("name", ours).or_invalid()?;
            if !(1..=LONGEST_NAME).contains(&theirs.chars().count()) || theirs.contains(char::is_control) {
                let rule = format!("must have 1 to {LONGEST_NAME} characters, and no control character");
                return Err(Error::invalid(format!("the JVM's name {theirs:?} {rule}")));
            }
        }
        Ok(locks)
    }

    pub(super) fn table_name(&self) -> &str {
        self.table.as_deref().unwrap_or("shedlock")
    }

    pub(super) fn column_names(&self) -> [&str; 4] {
        let usual = ["name", "lock_until", "locked_at", "locked_by"];
        self.columns.as_ref().map_or(usual, |columns| columns.each_ref().map(String::as_str))
    }

    /// The JVM's zone, and that of its sessions if it is given.
    pub(super) fn zones(&self) -> Result<(TimeZone, Option<TimeZone>), Error> {
        let unset = || Error::invalid("set `zone`: to `UTC` if the JVM has `usingDbTime()`, and otherwise to its own");
        let zone = parse_zone(self.zone.as_deref().ok_or_else(unset)?)?;
        Ok((zone, self.session_zone.as_deref().map(parse_zone).transpose()?))
    }
}

#[cfg(feature = "scheduler")]
fn parse_zone(zone: &str) -> Result<TimeZone, Error> {
    leader_syntax::parse_zone(zone).or_invalid()
}

#[cfg(not(feature = "scheduler"))]
fn parse_zone(zone: &str) -> Result<TimeZone, Error> {
    if zone.eq_ignore_ascii_case("UTC") {
        return Ok(TimeZone::UTC);
    }
    let unknown =
        |_| Error::invalid(format!("the zone {zone:?} is unknown; its name may need the `scheduler` feature"));
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(zone).map_err(unknown)
}
