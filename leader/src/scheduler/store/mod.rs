//! Where jobs and executions are kept. Each method is one transaction, and safe to repeat.
//!
//! An execution is also its own outbox record: it is waiting while it has an `available_at`.

mod batcher;
mod change;
mod contract;
mod memory;
mod records;
#[cfg(test)]
mod simulated;
#[cfg_attr(not(any(feature = "postgres", feature = "mysql", feature = "sqlite")), allow(dead_code))]
pub(crate) mod sql;
#[cfg(test)]
mod suite;
mod tables;
mod work;

pub(crate) use self::batcher::{Batcher, Budget};
pub(crate) use self::change::{Beat, Enrolment, Found, HandlerRow, Lookup, NewExecution, Orders, Unique};
pub(crate) use self::contract::JobStore;
pub(crate) use self::memory::MemoryJobs;
pub(crate) use self::records::{RecordJobs, needs_sql};
#[cfg(test)]
pub(crate) use self::simulated::{Row, Server};
pub(crate) use self::sql::SqlJobs;
pub(crate) use self::work::{
    Claim, Due, End, Ended, Fired, Firing, Line, Offer, Owned, Page, Pages, Position, Range, Standing, Take, Taken,
};
