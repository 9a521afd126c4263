//! Each kind of record as a row of a table.

use jiff::tz::TimeZone;
use leader::admin::{AuditRecord, LeaseRecord, ShardRecord, User};
use leader::history::Record;
use leader::scheduler::{ExecutionRecord, ExecutionState, Gap, JobRecord, NodeRecord, Progress, Skip};
use serde_json::Value;

use crate::table::{Row, excerpt, optional, time, took};

pub(crate) fn skipped(skip: Skip, zone: &TimeZone) -> String {
    format!("{}: {} tick(s) up to {}", skip.reason, ticks(skip.ticks), time(skip.last_tick, zone))
}

pub(crate) fn progress(Progress { done, total, .. }: Progress) -> String {
    format!("{done} of {total}")
}

fn ticks(count: Option<u64>) -> String {
    count.map_or_else(|| "over 1000".to_owned(), |count| count.to_string())
}

/// What most explains an execution's state. The error of one that is done is of an earlier attempt.
fn detail(record: &ExecutionRecord, zone: &TimeZone) -> String {
    if let Some(skip) = record.skip {
        return skipped(skip, zone);
    }
    let is_unfinished = record.finished_at.is_none();
    let parts = [
        record.progress.filter(|_| is_unfinished).map(progress),
        (is_unfinished && record.snoozes > 0).then(|| format!("snoozed {} time(s)", record.snoozes)),
        record.next_attempt_at.filter(|at| *at != record.scheduled_at).map(|at| format!("due {}", time(at, zone))),
        record.error.as_deref().filter(|_| record.state != ExecutionState::Done).map(|error| excerpt(Some(error))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// The words that hold, or else `usual`.
fn state<const N: usize>(usual: &str, words: [(&str, bool); N]) -> String {
    let words: Vec<_> = words.into_iter().filter_map(|(word, holds)| holds.then_some(word)).collect();
    if words.is_empty() { usual.to_owned() } else { words.join(",") }
}

pub(crate) fn job_state(job: &JobRecord) -> String {
    let words = [
        ("paused", job.is_paused),
        ("handler-paused", job.is_handler_paused),
        ("orphaned", job.is_orphaned),
        ("disabled", job.is_disabled),
    ];
    state("active", words)
}

/// The cursor of a job that doesn't fire is no tick to come.
pub(crate) fn next_tick(job: &JobRecord, zone: Option<&TimeZone>) -> String {
    let fires = !(job.is_paused || job.is_handler_paused || job.is_disabled);
    optional(zone.filter(|_| fires).map(|zone| time(job.next_at, zone)))
}

pub(crate) fn schedule(job: &JobRecord) -> String {
    format!("{}{}", job.schedule, if job.is_overridden { " (overridden)" } else { "" })
}

impl Row<7> for JobRecord {
    const HEADINGS: [&str; 7] = ["NAME", "KEY", "STATE", "NEXT TICK", "IN ITS ZONE", "SHARD", "SCHEDULE"];

    fn cells(&self, zone: &TimeZone) -> [String; 7] {
        [
            self.name.clone(),
            self.key.clone(),
            job_state(self),
            next_tick(self, Some(zone)),
            next_tick(self, self.zone().as_ref()),
            self.shard.to_string(),
            schedule(self),
        ]
    }
}

impl Row<3> for Gap {
    const HEADINGS: [&str; 3] = ["FIRST", "LAST", "TICKS"];

    fn cells(&self, zone: &TimeZone) -> [String; 3] {
        [time(self.first, zone), time(self.last, zone), ticks(self.ticks)]
    }
}

impl Row<9> for ExecutionRecord {
    const HEADINGS: [&str; 9] = ["ID", "NAME", "KEY", "SCHEDULED", "STATE", "FAILURES", "NODE", "TOOK", "DETAIL"];

    fn cells(&self, zone: &TimeZone) -> [String; 9] {
        [
            self.id.to_string(),
            self.name.clone(),
            self.key.clone(),
            time(self.scheduled_at, zone),
            self.state.to_string(),
            self.failures.to_string(),
            optional(self.node_id.as_ref()),
            took(self.started_at, self.finished_at),
            detail(self, zone),
        ]
    }
}

impl Row<8> for LeaseRecord {
    const HEADINGS: [&str; 8] = ["NAME", "KEY", "SLOT", "STATE", "NODE", "ACQUIRED", "EXPIRES", "TOKEN"];

    fn cells(&self, zone: &TimeZone) -> [String; 8] {
        [
            self.name.clone(),
            self.key.clone(),
            self.slot.to_string(),
            state("held", [("released", self.is_released), ("revoked", self.is_revoked)]),
            self.node_id.clone(),
            time(self.acquired_at, zone),
            time(self.expires_at, zone),
            self.token.to_string(),
        ]
    }
}

impl Row<5> for NodeRecord {
    const HEADINGS: [&str; 5] = ["NODE", "STATE", "ROLES", "SHARDS", "SINCE"];

    fn cells(&self, zone: &TimeZone) -> [String; 5] {
        [
            self.node_id.clone(),
            state("live", [("drained", self.is_drained)]),
            self.roles.iter().map(|role| role.as_str()).collect::<Vec<_>>().join(","),
            self.shards.len().to_string(),
            time(self.since, zone),
        ]
    }
}

impl Row<5> for ShardRecord {
    const HEADINGS: [&str; 5] = ["SHARD", "JOBS", "OWNER", "SINCE", "TOKEN"];

    fn cells(&self, zone: &TimeZone) -> [String; 5] {
        let owner = optional(self.node_id.as_ref());
        [self.shard.to_string(), self.jobs.to_string(), owner, time(self.since, zone), optional(self.token)]
    }
}

impl Row<8> for Record {
    const HEADINGS: [&str; 8] = ["STARTED", "NAME", "KEY", "SLOT", "STATE", "NODE", "TOOK", "ERROR"];

    fn cells(&self, zone: &TimeZone) -> [String; 8] {
        [
            time(self.started_at, zone),
            self.id.name().to_owned(),
            self.id.key().to_owned(),
            self.slot.to_string(),
            self.status.to_string(),
            self.node_id.to_string(),
            took(Some(self.started_at), self.finished_at),
            excerpt(self.error.as_deref()),
        ]
    }
}

impl Row<6> for AuditRecord {
    const HEADINGS: [&str; 6] = ["AT", "ACTOR", "ACTION", "TARGET", "BEFORE", "AFTER"];

    fn cells(&self, zone: &TimeZone) -> [String; 6] {
        let [actor, action, target] = [&self.actor, &self.action, &self.target].map(String::clone);
        [time(self.at, zone), actor, action, target, fields(&self.before), fields(&self.after)]
    }
}

/// A state from the audit log, as `name=value` pairs.
fn fields(state: &Value) -> String {
    let pair =
        |(name, value): (_, &Value)| format!("{name}={}", value.as_str().map_or(value.to_string(), str::to_owned));
    state.as_object().into_iter().flatten().map(pair).collect::<Vec<_>>().join(" ")
}

impl Row<4> for User {
    const HEADINGS: [&str; 4] = ["NAME", "ROLE", "STATE", "ADDED"];

    fn cells(&self, zone: &TimeZone) -> [String; 4] {
        let state = state("enabled", [("disabled", self.is_disabled), ("locked-out", self.locked_until.is_some())]);
        [self.name.clone(), self.role.to_string(), state, time(self.created_at, zone)]
    }
}
