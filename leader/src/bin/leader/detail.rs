//! The commands that show one thing whole.

use jiff::tz::TimeZone;
use leader::admin::Admin;
use leader::admin::internal::JobStatus;
use leader::scheduler::{AttemptError, ExecutionId, ExecutionState};
use serde_json::{Value, json};

use crate::args::Target;
use crate::output::{Failure, Report};
use crate::rows::{job_state, next_tick, progress, schedule, skipped};
use crate::table::{align, optional, table, time};

pub(crate) async fn job(admin: &Admin, target: &Target, zone: &TimeZone) -> Result<Report, Failure> {
    let JobStatus { job, payload, behind, .. } = admin.job(&target.name, &target.key).await?;
    let fields = [
        ("Name", job.name.clone()),
        ("Key", job.key.clone()),
        ("State", job_state(&job)),
        (
            "Behind",
            optional(behind.as_ref().map(|behind| format!("since {} ({})", time(behind.since, zone), behind.lapse))),
        ),
        ("Schedule", schedule(&job)),
        ("Next tick", next_tick(&job, Some(zone))),
        ("In its zone", next_tick(&job, job.zone().as_ref())),
        ("Payload", optional(payload.as_ref())),
    ];
    let mut data = json!(job);
    data["behind"] = json!(behind);
    data["payload"] = as_json(payload);
    Ok(Report::new(align(fields.map(|(label, value)| [label.to_owned(), value])), &data))
}

pub(crate) async fn missing(admin: &Admin, job: &Target, zone: &TimeZone) -> Result<Report, Failure> {
    let missing = admin.missing(&job.name, &job.key).await?;
    let mut report = Report::new(table(&missing.gaps, zone), &missing);
    let none = if missing.gaps.is_empty() { "There are none. " } else { "" };
    report.footnote = Some(format!("{none}The record is whole from {}.", time(missing.whole_from, zone)));
    Ok(report)
}

pub(crate) async fn execution(admin: &Admin, id: ExecutionId, zone: &TimeZone) -> Result<Report, Failure> {
    let (record, payload) = admin.execution(id).await?;
    let fields = [
        ("Id", id.to_string()),
        ("Name", record.name.clone()),
        ("Key", record.key.clone()),
        ("State", record.state.to_string()),
        ("Scheduled", time(record.scheduled_at, zone)),
        ("Started", time(record.started_at, zone)),
        ("Next attempt", time(record.next_attempt_at, zone)),
        ("Finished", time(record.finished_at, zone)),
        ("Node", optional(record.node_id.as_ref())),
        ("Failures", record.failures.to_string()),
        ("Interruptions", record.interruptions.to_string()),
        ("Snoozes", record.snoozes.to_string()),
        ("Progress", optional(record.progress.map(progress))),
        ("Skipped", optional(record.skip.map(|skip| skipped(skip, zone)))),
        ("Payload", optional(payload.as_ref())),
    ];
    let headers = record.headers.iter().map(|(name, value)| ("Header", format!("{name}: {value}")));
    let mut lines = align(fields.into_iter().chain(headers).map(|(label, value)| [label.to_owned(), value]));
    for AttemptError { attempt, at, node_id, error, .. } in &record.errors {
        lines.extend(quoted(format!("Attempt {attempt}, on {node_id} at {}", time(*at, zone)), error));
    }
    // A reason for cancelling is no attempt's error, and earlier releases keep only the latest.
    if let Some(text) =
        record.error.as_ref().filter(|text| record.errors.last().is_none_or(|last| last.error != **text))
    {
        lines.extend(quoted(
            if record.state == ExecutionState::Cancelled { "Reason" } else { "Error" }.to_owned(),
            text,
        ));
    }
    let mut data = json!(record);
    data["payload"] = as_json(payload);
    Ok(Report::new(lines, &data))
}

fn quoted(heading: String, text: &str) -> impl Iterator<Item = String> {
    [heading].into_iter().chain(text.lines().map(|line| format!("  | {line}")))
}

fn as_json(payload: Option<String>) -> Value {
    payload.map_or(Value::Null, |text| exact(&text).unwrap_or(Value::String(text)))
}

/// Parses `json`, unless that would round an integer of more than 64 bits.
fn exact(json: &str) -> Option<Value> {
    fn is_rounded(value: &Value, json: &str) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| is_rounded(item, json)),
            Value::Object(entries) => entries.values().any(|item| is_rounded(item, json)),
            _ => value.as_f64().is_some_and(|number| number.abs() > 9e18) && !json.contains(&value.to_string()),
        }
    }
    serde_json::from_str(json).ok().filter(|value| !is_rounded(value, json))
}
