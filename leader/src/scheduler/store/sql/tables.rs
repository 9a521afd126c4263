//! How jobs and executions are read as records.

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::scheduler::model::{
    Closed, ExecutionId, ExecutionRecord, ExecutionState, Jitter, JobRecord, JobRow, Origin, Progress, Skip,
};
use crate::scheduler::store::work::Line;
use crate::store::sql::{Row, Table, unexpected};

pub(super) const EXECUTIONS: Table =
    Table { name: "{executions}", primary_key: &["namespace", "scheduled_at", "serial"] };
pub(super) const CHECKPOINTS: Table = Table { name: "{checkpoints}", ..EXECUTIONS };
pub(super) const PROGRESS: Table = Table { name: "{progress}", ..EXECUTIONS };

/// The name in the most recent deploy, for a job or execution `l`. A handler that was removed has none.
macro_rules! title {
    () => {
        "coalesce((SELECT h.title FROM {handlers} h WHERE h.namespace = l.namespace AND h.name = l.name), l.name) AS title"
    };
}

macro_rules! progress {
    ($column:literal) => {
        concat!(
            "(SELECT p.",
            $column,
            " FROM {progress} p WHERE p.namespace = l.namespace AND p.scheduled_at = l.scheduled_at AND p.serial = l.serial) AS ",
            $column
        )
    };
}

/// Until when a node has the handler of the job `l`.
pub(super) const LIVE_UNTIL: &str =
    "coalesce((SELECT h.live_until FROM {handlers} h WHERE h.namespace = l.namespace AND h.name = l.name), 0)";

/// What [`job`] reads, from the jobs as `l`.
pub(super) const JOB_COLUMNS: &str = concat!(
    title!(),
    ", l.`key`, l.schedule, l.next_at, l.paused, CASE WHEN {live_until} > {instant} THEN 0 ELSE 1 END AS orphaned, \
     CASE WHEN l.declared = 0 AND l.declaration IS NOT NULL THEN 1 ELSE 0 END AS overridden, \
     coalesce((SELECT h.disabled FROM {handlers} h WHERE h.namespace = l.namespace AND h.name = l.name), 0) AS disabled, \
     coalesce((SELECT h.paused_all FROM {handlers} h WHERE h.namespace = l.namespace AND h.name = l.name), 0) AS paused_all, \
     l.hash % coalesce((SELECT c.shards FROM {shard_counts} c WHERE c.namespace = l.namespace), 1) AS shard"
);

/// What [`execution`] reads, from the executions as `l`.
pub(super) const EXECUTION_COLUMNS: &str = concat!(
    title!(),
    ", l.scheduled_at, l.serial, l.`key`, l.state, l.failures, l.interruptions, l.node, l.started_at, l.finished_at, \
     l.error, l.reason, l.last_tick, l.ticks, l.snoozes, l.headers, l.errors, \
     CASE WHEN l.state <> 'claimed' THEN l.available_at END AS next_attempt_at, ",
    progress!("done"),
    ", ",
    progress!("total")
);

/// What [`job_row`] reads, from the jobs as `l`.
pub(super) const ROW_COLUMNS: &str = "l.serial, l.schedule, l.starts_at, l.next_at, l.last_tick, l.delay, l.jitter, \
    l.declared, l.declaration, l.paused, l.resumed_at, CASE WHEN l.local_for = l.next_at THEN l.local_at END AS local_at";

/// The serial of a row that only holds the place of a job while that is being made.
pub(super) const PLACEHOLDER: i64 = 0;

pub(crate) fn job(row: &Row) -> Result<JobRecord, Error> {
    let is_disabled: bool = row.get("disabled")?;
    Ok(JobRecord {
        name: row.get("title")?,
        key: row.get("key")?,
        schedule: row.get("schedule")?,
        next_at: row.get("next_at")?,
        shard: row.get("shard")?,
        is_paused: row.get("paused")?,
        is_handler_paused: row.get("paused_all")?,
        is_orphaned: row.get("orphaned")? && !is_disabled,
        is_overridden: row.get("overridden")?,
        is_disabled,
    })
}

pub(super) fn job_row(row: &Row) -> Result<Option<JobRow>, Error> {
    let Some(serial) = row.get::<Option<i64>>("serial")?.filter(|serial| *serial != PLACEHOLDER) else {
        return Ok(None);
    };
    let origin = match row.get("declaration")? {
        _ if row.get("declared")? => Origin::Declared,
        Some(declaration) => Origin::Overridden(declaration),
        None => Origin::RunTime,
    };
    Ok(Some(JobRow {
        serial,
        schedule: row.get("schedule")?,
        starts_at: row.get("starts_at")?,
        next_at: row.get("next_at")?,
        local_at: row.get("local_at")?,
        last_tick: row.get("last_tick")?,
        jitter: Jitter { most: row.get("jitter")?, delay: row.get("delay")? },
        origin,
        is_paused: row.get("paused")?,
        resumed_at: row.get("resumed_at")?,
    }))
}

pub(crate) fn id(row: &Row) -> Result<ExecutionId, Error> {
    Ok(ExecutionId { scheduled_at: row.get("scheduled_at")?, serial: row.get("serial")? })
}

pub(super) fn line(row: &Row) -> Result<Line, Error> {
    Ok(Line { name: row.get::<String>("name")?.into(), key: row.get::<String>("key")?.into() })
}

pub(super) fn closed(row: &Row) -> Result<Closed, Error> {
    Ok(Closed { id: id(row)?, state: state(row)?, skip: skip(row)? })
}

/// Reads a column of JSON that may be null.
pub(super) fn json<T: DeserializeOwned + Default>(row: &Row, column: &str) -> Result<T, Error> {
    row.get::<Option<String>>(column)?
        .map_or_else(|| Ok(T::default()), |text| serde_json::from_str(&text).map_err(|_| unexpected()))
}

pub(crate) fn execution(row: &Row) -> Result<ExecutionRecord, Error> {
    let id = id(row)?;
    let progress = row.get::<Option<u64>>("done")?.zip(row.get("total")?);
    Ok(ExecutionRecord {
        id,
        scheduled_at: id.scheduled_at,
        name: row.get("title")?,
        key: row.get("key")?,
        state: state(row)?,
        failures: row.get("failures")?,
        interruptions: row.get("interruptions")?,
        node_id: row.get("node")?,
        next_attempt_at: row.get("next_attempt_at")?,
        started_at: row.get("started_at")?,
        finished_at: row.get("finished_at")?,
        error: row.get("error")?,
        skip: skip(row)?,
        errors: json(row, "errors")?,
        snoozes: row.get("snoozes")?,
        progress: progress.map(|(done, total)| Progress { done, total }),
        headers: json(row, "headers")?,
    })
}

pub(super) fn state(row: &Row) -> Result<ExecutionState, Error> {
    row.get::<String>("state")?.parse().map_err(|_| unexpected())
}

pub(super) fn skip(row: &Row) -> Result<Option<Skip>, Error> {
    let reason = row.get::<Option<String>>("reason")?.and_then(|name| name.parse().ok());
    let last_tick: Option<Timestamp> = row.get("last_tick")?;
    let ticks = row.get("ticks")?;
    Ok(reason.zip(last_tick).map(|(reason, last_tick)| Skip { reason, last_tick, ticks }))
}
