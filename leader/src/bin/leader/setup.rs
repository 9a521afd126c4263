//! The commands that work before there are tables: `migrate`, `schema` and `doctor`.

use leader::admin::internal::{SchemaPlan, Verdict};
use leader::store::sql::Dialect;
use serde_json::json;

use crate::args::{DialectName, Globals};
use crate::output::{Failure, Report};
use crate::terminal::note;

pub(crate) async fn migrate(globals: &Globals) -> Result<Report, Failure> {
    let SchemaPlan { from_version, to_version, .. } = globals.inspector()?.plan().await?;
    let is_behind = from_version < to_version;
    if is_behind && !globals.json {
        note(&format!("Migrating from version {from_version} to {to_version}, under the migration lock..."));
    }
    // Even with nothing pending, since this is what finds a schema too new.
    globals.builder().migrate(true).connect(globals.url()?).await?.shutdown().await;
    let version = from_version.max(to_version);
    let line = format!("The schema is {} at version {version}.", if is_behind { "now" } else { "already" });
    Ok(Report::new(vec![line], &json!({ "from_version": from_version, "to_version": version })))
}

/// The text is valid SQL, whose header ends at the first empty line.
pub(crate) async fn schema(name: Option<DialectName>, from: Option<u32>, globals: &Globals) -> Result<Report, Failure> {
    let offline = |dialect| SchemaPlan::new(&globals.schema(), dialect, from.unwrap_or(0));
    let plan = match name {
        Some(DialectName::Postgres) => offline(Dialect::Postgres)?,
        Some(DialectName::Mysql) => offline(Dialect::MySql)?,
        Some(DialectName::Sqlite) => offline(Dialect::Sqlite)?,
        None if globals.url().is_err() => return Err(Failure::input("pass --dialect, or name a database with --url")),
        None => globals.inspector()?.plan().await?,
    };
    let SchemaPlan { dialect, from_version, to_version, script, checksum, grants, .. } = &plan;
    let mut lines = if script.is_empty() {
        vec![format!("-- leader's schema for {dialect} is at version {from_version}. Nothing is pending.")]
    } else {
        vec![
            format!("-- leader's schema for {dialect}, from version {from_version} to {to_version}."),
            format!("-- SHA-256 of all that follows the first empty line: {checksum}"),
        ]
    };
    lines.push(match dialect {
        Dialect::Sqlite => "-- The application needs to write the file and its directory.".to_owned(),
        _ => "-- The application's role, here `app`, needs:".to_owned(),
    });
    lines.extend(grants.iter().map(|grant| format!("--   {grant}")));
    lines.push(String::new());
    lines.extend(script.lines().map(str::to_owned));
    Ok(Report::new(lines, &plan))
}

pub(crate) async fn doctor(globals: &Globals) -> Result<Report, Failure> {
    let (checks, mut lines) = (globals.inspector()?.doctor().await, Vec::new());
    for check in &checks {
        let verdict =
            if check.verdict == Verdict::Passed { "ok".to_owned() } else { check.verdict.to_string().to_uppercase() };
        lines.push(format!("{verdict:9}{:12}{}", check.name, check.finding));
        lines.extend(check.remedy.iter().chain(&check.statements).map(|advice| format!("{:21}{advice}", "")));
    }
    let mut report = Report::new(lines, &json!({ "checks": checks }));
    report.has_failed = checks.iter().any(|check| check.verdict == Verdict::Failed);
    Ok(report)
}
