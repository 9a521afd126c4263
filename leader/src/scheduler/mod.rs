//! Scheduled jobs: one execution per tick, across all replicas.
//!
//! ```
//! use leader::scheduler::{Execution, Scheduler, State};
//! use leader::{ElectorFactory, jobs, leader};
//!
//! #[leader("invoice-close", cron = "0 2 * * *", tz = "Europe/Berlin", retries = 3)]
//! async fn close_invoices(State(currency): State<&'static str>, execution: Execution) -> anyhow::Result<()> {
//!     println!("closing the {currency} invoices up to {}", execution.scheduled_at());
//!     Ok(())
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> anyhow::Result<()> {
//! # let factory = ElectorFactory::in_memory();
//! let scheduler = Scheduler::builder(&factory).state("EUR").jobs(jobs![close_invoices]).start().await?;
//! // Serve until it is time to stop, and then:
//! scheduler.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! # Guarantees
//!
//! - Each tick becomes one execution, or is recorded as skipped with its reason. While the database can't be reached
//!   nothing fires.
//! - An execution may be attempted more than once. What it writes through [`Execution::complete`] is committed exactly
//!   once if it ends done, and otherwise not at all.
//! - Executions of one job and key run one at a time, oldest first, and never beside a direct call of the function.
//!
//! # How it works
//!
//! A job is a row with a cursor, its next tick. Nodes split the jobs by shard. A shard's owner moves each due cursor
//! and writes its execution in one transaction. Any node that has the handler then claims the execution, and runs it
//! under the job's lease.

mod api;
pub(crate) mod model;
mod node;
#[cfg(feature = "http")]
mod remote;
pub(crate) mod store;

pub use self::api::{
    BlockingHandler, Checkpoint, Client, Context, Execution, Extract, Failure, Handler, Job, JobDetails, JobResult,
    Next, Payload, State, States, Task, Within,
};
pub use self::model::{
    Advice, AttemptError, ExecutionId, ExecutionQuery, ExecutionRecord, ExecutionState, Gap, JobQuery, JobRecord,
    Misfire, Missing, NodeRecord, Overlap, Progress, Role, Schedule, Skip,
};
#[cfg(feature = "admin")]
pub(crate) use self::model::{Cut, SHARDS};
pub use self::node::{Builder, Scheduler};
#[cfg(feature = "http")]
pub use self::remote::Endpoint;
pub(crate) use self::store::MemoryJobs;
#[cfg(feature = "admin")]
pub(crate) use self::store::sql::{ExecutionSearch, Gaps, JobSearch, JobState, Operator, Scope, SqlJobs, tables};
pub use crate::event::SkipReason;
