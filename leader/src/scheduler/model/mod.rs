//! What jobs and executions are, and the rules that they follow. Nothing here does I/O.

mod edit;
mod health;
mod id;
mod ledger;
mod names;
mod plan;
mod policy;
mod records;
mod role;
mod schedule;
mod source;
mod verdict;

pub(crate) use self::edit::{Edit, Edited, Jitter, JobRow, Known, NewPayload, Origin};
pub(crate) use self::health::{Health, Watch, Watched, WatchedJob};
pub use self::id::ExecutionId;
#[cfg(feature = "admin")]
pub(crate) use self::ledger::Cut;
pub(crate) use self::ledger::{Account, Closed, Ledger, MAX_GAPS};
pub use self::ledger::{Gap, Missing};
pub(crate) use self::names::{JOBS, OUTBOX, RESERVED, RUNNING, SHARDS};
pub(crate) use self::plan::{Cursor, Load, Plan};
pub(crate) use self::policy::{MAX_BACKLOG, Policy};
pub use self::policy::{Misfire, Overlap};
pub use self::records::{
    AttemptError, ExecutionQuery, ExecutionRecord, ExecutionState, JobQuery, JobRecord, NodeRecord, Progress, Skip,
};
pub use self::role::Role;
pub use self::schedule::Schedule;
pub(crate) use self::source::Source;
pub use self::verdict::Advice;
pub(crate) use self::verdict::{Completion, Report, Spent, Verdict};
