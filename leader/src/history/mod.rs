//! A record of who ran what, and how it ended.
//!
//! History is off until the builder turns it on, with [`history`](crate::Builder::history) or
//! [`history_sink`](crate::Builder::history_sink). It is written in batches, off the path of elections, so it is a
//! best effort: up to 10,000 records wait in a queue, and what doesn't fit or can't be written is dropped and counted.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
//! use leader::history::{Query, RunStatus};
//!
//! let factory = leader::ElectorFactory::builder().history().in_memory()?;
//! factory.elector("report").run_infallible(|_| async {}).await?;
//!
//! let runs = factory.history(Query::new().name("report")).await?;
//! assert_eq!(runs[0].status, RunStatus::Succeeded);
//! # Ok(()) }
//! ```

mod memory;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

pub use self::memory::MemorySink;
use crate::error::Error;
pub use crate::event::RunStatus;
use crate::lease::LeaseId;

/// One acquisition and its outcome.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Record {
    /// Tells apart the records that started at one instant.
    #[serde(skip)]
    pub serial: i64,
    /// What was acquired.
    #[serde(flatten)]
    pub id: LeaseId,
    /// The slot in the group, or 0.
    pub slot: u32,
    /// The fencing token.
    pub token: u64,
    /// The node that held the lease.
    pub node_id: Arc<str>,
    /// When the lease was acquired, in database time.
    pub started_at: Timestamp,
    /// When the run ended, if that is known.
    pub finished_at: Option<Timestamp>,
    /// How it ended.
    pub status: RunStatus,
    /// The text of the body's error or panic, cut to 2,000 bytes.
    pub error: Option<Arc<str>>,
}

impl Record {
    /// A record of a running body, for a custom sink to fill in when it reads one back.
    pub fn new(serial: i64, id: LeaseId, slot: u32, token: u64, node_id: &str, started_at: Timestamp) -> Self {
        let node_id = node_id.into();
        Self {
            serial,
            id,
            slot,
            token,
            node_id,
            started_at,
            finished_at: None,
            status: RunStatus::Running,
            error: None,
        }
    }

    /// What identifies a record in its namespace, and orders it in time.
    pub fn position(&self) -> (Timestamp, i64) {
        (self.started_at, self.serial)
    }
}

/// Which records to read, newest first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Query {
    /// Only this name.
    pub name: Option<String>,
    /// Only this key.
    pub key: Option<String>,
    /// Only records whose [position](Record::position) is lower.
    pub before: Option<(Timestamp, i64)>,
    /// The size of the page.
    pub limit: u32,
}

impl Query {
    /// The latest 100 records.
    pub fn new() -> Self {
        Self { name: None, key: None, before: None, limit: 100 }
    }

    /// Only this name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only this key.
    pub fn key(self, key: impl std::fmt::Display) -> Self {
        Self { key: Some(key.to_string()), ..self }
    }

    /// The next page: pass the last record of the previous one.
    pub fn after(self, last: &Record) -> Self {
        Self { before: Some(last.position()), ..self }
    }

    /// The size of the page, from 1 to 1,000.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

impl Default for Query {
    fn default() -> Self {
        Self::new()
    }
}

/// Where history is kept. Implement it with [`async_trait`](crate::store::async_trait).
///
/// It is called on the thread that renews leases. It may wait for as long as the
/// [statement timeout](crate::Builder::statement_timeout), but must hand blocking work to `spawn_blocking`.
#[async_trait]
pub trait Sink: Send + Sync + 'static {
    /// Stores records, each at most once in the batch.
    ///
    /// A record replaces the one at the same [position](Record::position), if that one is still
    /// [running](RunStatus::Running).
    async fn write(&self, records: &[Record]) -> Result<(), Error>;

    /// Reads one page, newest first.
    async fn query(&self, namespace: &str, query: &Query) -> Result<Vec<Record>, Error>;

    /// Removes up to `limit` records that started before `cutoff`, and tells how many.
    async fn prune(&self, namespace: &str, cutoff: Timestamp, limit: u32) -> Result<u64, Error>;
}
