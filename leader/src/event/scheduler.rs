//! What the scheduler's events carry.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::error::Error;

/// Why a tick was not run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum SkipReason {
    /// It was later than the grace period, and the job's `misfire` option passes over such ticks.
    Missed,
    /// An earlier execution was unfinished, and the job's `overlap` option is to skip.
    Overlap,
    /// The job already had as many ticks waiting as it may.
    Backlog,
    /// The job was removed before the tick started.
    Removed,
    /// The job was given another schedule, or none, before the tick was fired.
    Rescheduled,
    /// The job was switched off in the configuration.
    Disabled,
    /// A JVM service ran it, as its [ShedLock](crate::Builder::shedlock) row shows.
    #[serde(rename = "shedlock")]
    #[strum(serialize = "shedlock")]
    ShedLock,
}

impl SkipReason {
    /// Every value that this release has.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl SkipReason {
    /// Whether such a tick is no missed run.
    pub(crate) fn is_excused(self) -> bool {
        matches!(self, Self::Disabled | Self::ShedLock)
    }
}

/// What became of an execution after one attempt.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum AttemptOutcome {
    /// It is done.
    Done,
    /// The attempt failed, and there will be another.
    Retry,
    /// The attempt failed or was cut short, and was the last.
    Dead,
    /// The lease was lost, and there will be another attempt.
    Interrupted,
    /// A shutdown cancelled it, and it is waiting again with no attempt spent.
    Requeued,
    /// The handler asked to run again later, with no attempt spent.
    Snoozed,
    /// The handler called it off, or the job is disabled.
    Cancelled,
}

impl AttemptOutcome {
    /// Every value that this release has.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What is wrong with a tick that keeps its job behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Lapse {
    /// It has used up its attempts.
    Dead,
    /// It was not run.
    Skipped,
    /// No node has fired it.
    Unfired,
    /// It is unfinished past its deadline.
    Overdue,
}

impl Lapse {
    /// The name in `snake_case`, as it is printed.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A job that has missed a tick, and has had no later one done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Behind {
    /// The job's key, which is empty if there is none.
    pub key: String,
    /// The earliest such tick.
    pub since: Timestamp,
    /// What became of that.
    pub lapse: Lapse,
}

/// The state of a namespace's scheduler, as the store has it. Every replica reads the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sample {
    /// When it was read, in database time.
    pub at: Timestamp,
    /// The live nodes, whatever their roles.
    pub nodes: usize,
    /// The number of shards.
    pub shards: u32,
    /// How many of them have an owner.
    pub owned_shards: u32,
    /// Each handler that a node has ever registered, in the order of their names.
    pub handlers: Vec<HandlerSample>,
}

impl Sample {
    /// Where a SQL store stops counting a handler's jobs or executions. Times and ages stay exact past it.
    pub const MAX_COUNT: u32 = 10_000;
}

/// The jobs and executions of one handler, over all their keys. Each count may stop at [`Sample::MAX_COUNT`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HandlerSample {
    /// The name in the most recent deploy.
    pub name: String,
    /// Whether no live node can run it.
    pub is_orphaned: bool,
    /// Whether the configuration has switched it off. Then it is no orphan, and none of its jobs has a tick to come.
    pub is_disabled: bool,
    /// Whether it is paused as a whole. Then all its jobs count as paused, and
    /// its due executions as held.
    pub is_paused: bool,
    /// How many jobs have a tick to come and aren't paused.
    pub jobs: u64,
    /// The earliest of those ticks. It is in the past if it is overdue.
    pub next_at: Option<Timestamp>,
    /// When an execution last ended done. Nodes report this with their heartbeats.
    pub last_success_at: Option<Timestamp>,
    /// How many executions are claimed.
    pub running: u64,
    /// For how long the oldest of them has been.
    #[serde(rename = "running_for_seconds", serialize_with = "seconds")]
    pub running_for: Duration,
    /// How many executions are due and unclaimed.
    pub waiting: u64,
    /// For how long the oldest of them has been due.
    #[serde(rename = "waiting_for_seconds", serialize_with = "seconds")]
    pub waiting_for: Duration,
    /// How many executions are due, but kept from running by a pause of the whole handler.
    pub held: u64,
    /// How many executions are dead.
    pub dead: u64,
    /// How many jobs are behind. Paused ones don't count.
    pub behind: u64,
    /// The earliest tick that one of them is behind by.
    pub behind_since: Option<Timestamp>,
    /// The first hundred of them, furthest behind first.
    pub behind_keys: Vec<Behind>,
    /// How many jobs are paused, and have let a tick pass.
    pub paused: u64,
    /// The earliest of those ticks, or of the times at which the held executions were due.
    pub paused_since: Option<Timestamp>,
}

fn seconds<S: serde::Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}
