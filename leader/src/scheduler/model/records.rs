//! Jobs, executions and nodes, as a [`Client`](crate::scheduler::Client) reads them.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::id::ExecutionId;
use super::role::Role;
use crate::error::Error;
use crate::event::SkipReason;
use crate::lease::Holder;
use crate::store::Candidate;

/// Where an execution stands.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum ExecutionState {
    /// It is waiting for its first attempt.
    Pending,
    /// A node is attempting it, or was when it died.
    Claimed,
    /// It is waiting for another attempt.
    Retry,
    /// It succeeded.
    Done,
    /// It has used up its attempts.
    Dead,
    /// An operator or its handler ended it.
    Cancelled,
    /// It stands for ticks that were not run.
    Skipped,
}

impl ExecutionState {
    /// Every value that this release has.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A range of ticks that were not run. It starts at its record's scheduled time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Skip {
    /// Why.
    pub reason: SkipReason,
    /// The last tick of the range.
    pub last_tick: Timestamp,
    /// How many ticks it has, unless that is over a thousand of a cron schedule.
    pub ticks: Option<u64>,
}

/// An execution, or a range of skipped ticks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExecutionRecord {
    /// Its identity.
    pub id: ExecutionId,
    /// The name of its handler.
    pub name: String,
    /// The key, which is empty if there is none.
    pub key: String,
    /// The time of the tick.
    pub scheduled_at: Timestamp,
    /// Where it stands.
    pub state: ExecutionState,
    /// How many attempts have failed.
    pub failures: u32,
    /// How many attempts were cut short by a crash or a lost lease.
    pub interruptions: u32,
    /// The node that claimed it last.
    pub node_id: Option<String>,
    /// When that was.
    pub started_at: Option<Timestamp>,
    /// When its next attempt is due, while it is pending or waiting for a retry.
    pub next_attempt_at: Option<Timestamp>,
    /// When it became done, dead, cancelled or skipped.
    pub finished_at: Option<Timestamp>,
    /// The text of the latest error, or the reason why it was cancelled, cut to 2,000 bytes.
    pub error: Option<String>,
    /// The range, if it was skipped.
    pub skip: Option<Skip>,
    /// The errors of its last five attempts that had one, oldest first.
    pub errors: Vec<AttemptError>,
    /// How often its handler has [snoozed](crate::scheduler::Execution::snooze) it.
    pub snoozes: u32,
    /// What its handler last [reported](crate::scheduler::Execution::progress).
    pub progress: Option<Progress>,
    /// Its [headers](crate::scheduler::Task::header).
    pub headers: BTreeMap<String, String>,
}

/// What one attempt ended in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct AttemptError {
    /// The number of the attempt, from 1.
    pub attempt: u32,
    /// When it ended.
    pub at: Timestamp,
    /// The node that made it.
    pub node_id: String,
    /// The text of the error, cut to 2,000 bytes.
    pub error: String,
}

/// How far an execution has come, in its handler's own units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done.
    pub done: u64,
    /// How much there is in all.
    pub total: u64,
}

/// Which executions to read, latest first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ExecutionQuery {
    pub(crate) name: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) state: Option<ExecutionState>,
    pub(crate) before: Option<ExecutionId>,
    pub(crate) limit: u32,
}

impl ExecutionQuery {
    /// The latest 100.
    pub fn new() -> Self {
        Self { name: None, key: None, state: None, before: None, limit: 100 }
    }

    /// Only those of this handler.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only those with this key.
    pub fn key(self, key: impl fmt::Display) -> Self {
        Self { key: Some(key.to_string()), ..self }
    }

    /// Only those in this state.
    pub fn state(self, state: ExecutionState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// The next page: pass the last record of the previous one.
    pub fn after(self, last: &ExecutionRecord) -> Self {
        Self { before: Some(last.id), ..self }
    }

    /// The size of the page, from 1 to 1,000.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

impl Default for ExecutionQuery {
    fn default() -> Self {
        Self::new()
    }
}

/// Which of a handler's jobs to read, in the order of their keys.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct JobQuery {
    pub(crate) name: String,
    pub(crate) after: Option<String>,
    pub(crate) limit: u32,
}

impl JobQuery {
    /// The first 100 of this handler.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), after: None, limit: 100 }
    }

    /// The next page: pass the last record of the previous one.
    pub fn after(self, last: &JobRecord) -> Self {
        Self { after: Some(last.key.clone()), ..self }
    }

    /// The size of the page, from 1 to 1,000.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

/// A job, declared or created at run time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "each holds apart from the others")]
pub struct JobRecord {
    /// The name of its handler.
    pub name: String,
    /// The key, which is empty if there is none.
    pub key: String,
    /// The text of its [`Schedule`](crate::scheduler::Schedule), which is empty if a deploy has taken that away.
    pub schedule: String,
    /// Its cursor: the next tick to fire.
    pub next_at: Option<Timestamp>,
    /// Its shard.
    pub shard: u32,
    /// Whether it is paused.
    pub is_paused: bool,
    /// Whether its handler is [paused as a whole](crate::scheduler::Client::pause_all).
    pub is_handler_paused: bool,
    /// Whether no live node can run it. Its cursor stands still until one can.
    pub is_orphaned: bool,
    /// Whether its schedule was set at run time, in place of the one that the code declares.
    pub is_overridden: bool,
    /// Whether the configuration has switched its handler off.
    pub is_disabled: bool,
}

impl JobRecord {
    /// The time zone of its schedule, if that is a cron expression.
    pub fn zone(&self) -> Option<TimeZone> {
        leader_syntax::parse_zone(self.schedule.strip_prefix("cron ")?.split(' ').next()?).ok()
    }
}

/// A live node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NodeRecord {
    /// The node id of its factory.
    pub node_id: String,
    /// What it does.
    pub roles: Vec<Role>,
    /// Since when it has been live without a break.
    pub since: Timestamp,
    /// Whether an operator has drained it.
    pub is_drained: bool,
    /// The shards that it owns.
    pub shards: Vec<u32>,
}

impl NodeRecord {
    /// The nodes, oldest first. They are the candidates for the shards, with their ids and roles as metadata.
    pub(crate) fn list(mut members: Vec<Candidate>, drained: &[String], owners: &[Holder]) -> Vec<Self> {
        members.sort_by(|a, b| (a.registered_at, &a.node_id).cmp(&(b.registered_at, &b.node_id)));
        let mut nodes: Vec<Self> = Vec::new();
        for mut member in members {
            let node_id = member.metadata.remove("node").unwrap_or(member.node_id);
            let names = member.metadata.remove("roles").unwrap_or_default();
            // After a crash, a node is here twice until its earlier life has expired. One process may also have several.
            let earlier = nodes.iter().position(|node| node.node_id == node_id).map(|place| nodes.remove(place).roles);
            let earlier = earlier.unwrap_or_default();
            let has = |role: &Role| earlier.contains(role) || names.split(' ').any(|name| name == role.as_str());
            nodes.push(Self {
                roles: Role::ALL.iter().copied().filter(has).collect(),
                since: member.registered_at,
                is_drained: drained.contains(&node_id),
                shards: owners.iter().filter(|owner| owner.node_id() == node_id).map(Holder::slot).collect(),
                node_id,
            });
        }
        nodes
    }
}
