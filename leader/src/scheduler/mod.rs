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

mod advice;
mod attempt;
mod builder;
mod client;
mod execution;
mod executor;
mod firing;
mod handler;
mod job;
mod node;
mod plan;
mod records;
#[cfg(feature = "http")]
mod remote;
mod schedule;
mod store;
mod task;
mod upkeep;

pub use self::builder::Builder;
pub use self::client::{Client, Within};
pub use self::execution::{Execution, ExecutionId};
pub use self::handler::{BlockingHandler, Context, Extract, Handler, JobResult, Payload, State, States};
pub use self::job::{Job, Misfire, Overlap};
pub use self::node::{Role, Scheduler};
pub use self::records::{ExecutionQuery, ExecutionRecord, ExecutionState, JobRecord, NodeRecord, Skip};
#[cfg(feature = "http")]
pub use self::remote::Endpoint;
pub use self::schedule::Schedule;
#[cfg(feature = "admin")]
pub(crate) use self::store::sql::tables;
pub use self::task::Task;
pub use crate::event::SkipReason;

/// The name of the group whose slots are the shards, and whose candidates are the nodes.
pub(crate) const SHARDS: &str = "leader.shards";

/// The names under which nodes hint to each other that a job has changed, and that an execution is waiting.
const JOBS: &str = "leader.jobs";
const OUTBOX: &str = "leader.outbox";
