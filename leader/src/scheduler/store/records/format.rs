//! The records as they are stored. The names of their fields never change.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::scheduler::model::{ExecutionId, ExecutionRecord, ExecutionState, Ledger, Progress, Skip, Source};
use crate::scheduler::store::change::NewExecution;
use crate::scheduler::store::tables::{Handler, Job, Open, Tables, parse};
use crate::scheduler::store::work::Line;

/// What keeps a job's record within the 256 KiB that Kubernetes allows.
pub(super) const MAX_BACKLOG: u32 = 1_000;
pub(super) const MAX_CHECKPOINT: usize = 16 << 10;
pub(super) const KEPT_EXECUTIONS: usize = 10;
const KEPT_GAPS: usize = 50;
const KEPT_ERROR: usize = 500;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct StoredNamespace {
    shards: Option<u32>,
    seen_at: Option<Timestamp>,
    identities: BTreeMap<String, String>,
    handlers: BTreeMap<String, Handler>,
}

impl StoredNamespace {
    pub(super) fn unpack(self, tables: &mut Tables) {
        (tables.shards, tables.identities, tables.handlers) = (self.shards, self.identities, self.handlers);
        tables.seen_at = self.seen_at;
    }

    pub(super) fn pack(Tables { shards, seen_at, identities, handlers, .. }: Tables) -> Self {
        Self { shards, seen_at, identities, handlers }
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct StoredJob {
    job: Option<Job>,
    /// The unfinished ones, and the last few others.
    executions: BTreeMap<ExecutionId, Execution>,
    ledger: Ledger,
}

/// A tick that is only waiting its turn has none of these fields.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct Execution {
    #[serde(skip_serializing_if = "is_default")]
    state: Option<ExecutionState>,
    /// Whether a starting node enqueued it.
    #[serde(skip_serializing_if = "is_default")]
    is_task: bool,
    #[serde(skip_serializing_if = "is_default")]
    available_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    claim: i64,
    #[serde(skip_serializing_if = "is_default")]
    failures: u32,
    #[serde(skip_serializing_if = "is_default")]
    interruptions: u32,
    #[serde(skip_serializing_if = "is_default")]
    snoozes: u32,
    #[serde(skip_serializing_if = "is_default")]
    node: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    errors: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    skip: Option<Skip>,
    #[serde(skip_serializing_if = "is_default")]
    progress: Option<Progress>,
    #[serde(skip_serializing_if = "is_default")]
    checkpoint: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl StoredJob {
    pub(super) fn unpack(self, name: &str, tables: &mut Tables) {
        let line = Line::new(name, "");
        tables.jobs.extend(self.job.map(|job| (line.clone(), job)));
        for (id, execution) in self.executions {
            let open = execution.unpack(id, name);
            if open.record.finished_at.is_some() {
                tables.finished.insert(id, open.record);
            } else {
                // All but the head of the line.
                let is_parked = tables.lines.contains_key(&line);
                tables.lines.entry(line.clone()).or_default().insert(id);
                tables.open.insert(id, Open { is_parked, ..open });
            }
        }
        tables.ledgers.insert(line, self.ledger);
    }

    /// `tables` has the rows of one job.
    pub(super) fn pack(mut tables: Tables, now: Timestamp) -> Self {
        tables.keep_latest(KEPT_EXECUTIONS, now);
        let mut ledger = tables.ledgers.into_values().next().unwrap_or_default();
        ledger.keep_latest(KEPT_GAPS);
        let open = tables.open.into_iter().map(|(id, open)| (id, Execution::of_open(open)));
        let finished = tables.finished.into_iter().map(|(id, mut record)| {
            record.error.iter_mut().for_each(|error| error.truncate(error.floor_char_boundary(KEPT_ERROR)));
            (id, Execution::of(record))
        });
        Self { job: tables.jobs.into_values().next(), executions: open.chain(finished).collect(), ledger }
    }
}

impl Execution {
    fn of(record: ExecutionRecord) -> Self {
        Self {
            state: Some(record.state).filter(|state| *state != ExecutionState::Pending),
            failures: record.failures,
            interruptions: record.interruptions,
            snoozes: record.snoozes,
            node: record.node_id,
            started_at: record.started_at,
            finished_at: record.finished_at,
            error: record.error,
            skip: record.skip,
            progress: record.progress,
            ..Self::default()
        }
    }

    fn of_open(open: Open) -> Self {
        Self {
            is_task: open.source != Source::Tick,
            available_at: Some(open.available_at).filter(|time| *time != open.record.scheduled_at),
            claim: open.claim,
            errors: open.errors,
            checkpoint: open.checkpoint,
            ..Self::of(open.record)
        }
    }

    fn unpack(self, id: ExecutionId, name: &str) -> Open {
        let new = Open::from(NewExecution::new(id, name, ""));
        let record = ExecutionRecord {
            state: self.state.unwrap_or(ExecutionState::Pending),
            failures: self.failures,
            interruptions: self.interruptions,
            snoozes: self.snoozes,
            node_id: self.node,
            started_at: self.started_at,
            finished_at: self.finished_at,
            error: self.error,
            errors: parse(self.errors.as_deref()),
            skip: self.skip,
            progress: self.progress,
            ..new.record
        };
        Open {
            record,
            source: if self.is_task { Source::Task } else { Source::Tick },
            available_at: self.available_at.unwrap_or(id.scheduled_at),
            claim: self.claim,
            errors: self.errors,
            checkpoint: self.checkpoint,
            ..new
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn what_a_release_has_stored_reads_back_whole() {
        let pinned: Value = serde_json::from_str(include_str!("pinned.json")).unwrap();
        let (mut namespace, mut job) = (Tables::default(), Tables::default());
        StoredNamespace::deserialize(&pinned["namespace"]).unwrap().unpack(&mut namespace);
        StoredJob::deserialize(&pinned["job"]).unwrap().unpack("bill", &mut job);
        assert_eq!(job.open.values().map(|open| open.is_parked).collect::<Vec<_>>(), [false, true, true]);

        let now = "2030-01-01T00:10:00Z".parse().unwrap();
        assert_eq!(serde_json::to_value(StoredNamespace::pack(namespace)).unwrap(), pinned["namespace"]);
        assert_eq!(serde_json::to_value(StoredJob::pack(job, now)).unwrap(), pinned["job"]);
    }
}
