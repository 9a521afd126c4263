//! Where jobs and executions are kept. Each method is one transaction, and safe to repeat.
//!
//! An execution is also its own outbox record: it is waiting while it has an `available_at`.

mod memory;
#[cfg_attr(not(any(feature = "postgres", feature = "mysql", feature = "sqlite")), allow(dead_code))]
pub(super) mod sql;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::execution::ExecutionId;
use super::job::{Definition, Policy};
use super::plan::Plan;
use super::records::{ExecutionQuery, ExecutionRecord, ExecutionState, JobRecord};
use super::schedule::Schedule;
use crate::election::ElectorFactory;
use crate::error::{Error, ErrorKind};
use crate::event::Sample;
use crate::hash::stable_hash;
use crate::keeper::Backend;
use crate::lease::HolderId;
use crate::store::sql::Sql;

/// The store of one namespace. Names in it are handlers' identities, unless a method says otherwise.
#[async_trait]
pub(super) trait JobStore: Send + Sync {
    /// Gives the namespace `shards` shards if it has none, and reads what a starting node needs.
    async fn enrol(&self, shards: u32) -> Result<Enrolment, Error>;

    /// Records handlers' names and policies, and takes the schedule from declared jobs that no longer have one.
    async fn declare(&self, handlers: &[Arc<Definition>]) -> Result<(), Error>;

    /// Marks handlers live for `ttl`, each with its latest success. Gives what operators have decided for the node, or
    /// `None` where they can decide nothing.
    async fn heartbeat(&self, node_id: &str, handlers: &[Beat<'_>], ttl: Duration) -> Result<Option<Orders>, Error>;

    /// Looks up a handler by any name that it has had.
    async fn find(&self, name: &str, key: &str) -> Result<Option<Found>, Error>;

    /// Tells whether the job that it removes or pauses existed.
    async fn apply(&self, change: &Change) -> Result<bool, Error>;

    /// The oldest due jobs in `owned`, out of `shards`, that aren't paused or orphaned.
    async fn due(&self, owned: &[u32], shards: u32, limit: u32, horizon: Duration) -> Result<Outlook<Due>, Error>;

    /// Moves each cursor that is unchanged and whose shard still has its token, writes its executions, and tells
    /// which it moved. With `notify`, it hints to other nodes.
    async fn fire(&self, firings: &[Firing], notify: bool) -> Result<Vec<bool>, Error>;

    /// The oldest available executions that are first in their jobs' lines, and whose jobs' leases are free.
    async fn offers(&self, names: &[&str], limit: usize, horizon: Duration) -> Result<Outlook<Offer>, Error>;

    /// Claims the offers that are unchanged, and gives those with their payloads.
    async fn claim(&self, offers: Vec<Offer>, number: i64, node: &str) -> Result<Vec<(Offer, Option<String>)>, Error>;

    /// Ends each claim that still stands.
    async fn settle(&self, settlements: &[Settlement]) -> Result<(), Error>;

    /// The statement that marks a claimed execution done, for a fenced commit.
    fn completion(&self, _claim: Claim) -> Option<Sql> {
        None
    }

    /// Hears of a commit that had no such statement.
    fn completed(&self, _claim: Claim) {}

    /// Removes up to `limit` each of old executions, old dead ones and spent jobs, and tells how many.
    async fn prune(&self, retention: Duration, dead_retention: Duration, limit: u32) -> Result<u64, Error>;

    async fn jobs(&self, name: &str, after: Option<&str>, limit: u32) -> Result<Vec<JobRecord>, Error>;

    async fn executions(&self, query: &ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error>;

    /// All but the counts of nodes and owned shards.
    async fn sample(&self) -> Result<Sample, Error>;

    fn as_sql(&self) -> Option<&sql::SqlJobs> {
        None
    }
}

pub(super) fn open(factory: &ElectorFactory) -> Result<Arc<dyn JobStore>, Error> {
    let (keeper, namespace) = (&factory.0.keeper, Arc::clone(&factory.0.namespace));
    match &keeper.backend {
        Backend::Sql(database) => {
            Ok(Arc::new(sql::SqlJobs::new(Arc::clone(database), keeper.runtime.clone(), namespace)))
        }
        Backend::Memory(store) => Ok(Arc::new(memory::MemoryJobs::new(store.clone(), namespace))),
        Backend::Custom => {
            Err(Error::new(ErrorKind::Unsupported, "the scheduler needs a SQL store or the memory store"))
        }
    }
}

pub(super) struct Enrolment {
    pub(super) shards: u32,
    /// The identity behind each known name.
    pub(super) identities: BTreeMap<String, String>,
    pub(super) now: Timestamp,
}

/// A handler, and its latest success.
pub(super) type Beat<'a> = (&'a str, Option<Timestamp>);

pub(super) struct Orders {
    pub(super) shards: u32,
    /// If the node is drained, the handlers that no other node can run.
    pub(super) drained: Option<Vec<String>>,
}

pub(super) struct Found {
    pub(super) identity: String,
    /// Of the job with the key, if there is one.
    pub(super) payload: Option<String>,
    pub(super) now: Timestamp,
}

pub(super) enum Change {
    /// A job whose schedule is new gets its new cursor, except that a tick that is already due still fires first.
    Put(Vec<JobRow>),
    Remove {
        name: String,
        key: String,
    },
    Pause {
        name: String,
        key: String,
        paused: bool,
    },
    Enqueue(NewExecution),
}

#[derive(Clone)]
pub(super) struct JobRow {
    pub(super) name: String,
    pub(super) key: String,
    /// The shard is this modulo the number of shards.
    pub(super) hash: u32,
    /// A random number: the serial of a new job's ticks, and the revision of any.
    pub(super) nonce: i64,
    pub(super) schedule: String,
    pub(super) recurs: bool,
    pub(super) starts_at: Timestamp,
    pub(super) next_at: Option<Timestamp>,
    pub(super) payload: Option<String>,
    pub(super) delay: Duration,
    pub(super) declared: bool,
}

impl JobRow {
    pub(super) fn new(name: &str, key: &str, schedule: &Schedule, now: Timestamp) -> Self {
        Self {
            name: name.to_owned(),
            key: key.to_owned(),
            hash: (stable_hash(&[name, key]) >> 33) as u32,
            nonce: HolderId::fresh().get(),
            schedule: schedule.as_str().to_owned(),
            recurs: schedule.recurs(),
            starts_at: now,
            next_at: schedule.first(now),
            payload: None,
            delay: Duration::ZERO,
            declared: false,
        }
    }
}

pub(super) struct NewExecution {
    pub(super) id: ExecutionId,
    pub(super) name: String,
    pub(super) key: String,
    pub(super) payload: Option<String>,
    pub(super) available_at: Timestamp,
}

/// What is due, and when the next thing within the horizon will be.
pub(super) struct Outlook<T> {
    pub(super) due: Vec<T>,
    pub(super) upcoming: Option<Timestamp>,
    pub(super) now: Timestamp,
}

pub(super) struct Due {
    pub(super) name: String,
    pub(super) key: String,
    /// The handler's name in the most recent deploy.
    pub(super) title: String,
    pub(super) hash: u32,
    pub(super) serial: i64,
    pub(super) revision: i64,
    pub(super) schedule: String,
    pub(super) starts_at: Timestamp,
    pub(super) next_at: Timestamp,
    pub(super) delay: Duration,
    pub(super) policy: Policy,
    pub(super) unfinished: u32,
}

pub(super) struct Firing {
    pub(super) job: Due,
    pub(super) plan: Plan,
    pub(super) shard: u32,
    pub(super) token: u64,
}

pub(super) struct Offer {
    pub(super) id: ExecutionId,
    pub(super) name: String,
    pub(super) key: String,
    pub(super) available_at: Timestamp,
    /// The number of its last claim.
    pub(super) claim: i64,
    pub(super) failures: u32,
    /// Includes a last claim that was never ended.
    pub(super) interruptions: u32,
    pub(super) has_payload: bool,
    /// For how long a claim keeps it from being offered again. The executor sets this.
    pub(super) window: Duration,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub(super) id: ExecutionId,
    pub(super) number: i64,
}

#[derive(Clone)]
pub(super) struct Settlement {
    pub(super) claim: Claim,
    pub(super) state: ExecutionState,
    /// Until it is available again, if it isn't finished.
    pub(super) delay: Duration,
    pub(super) failures: u32,
    pub(super) interruptions: u32,
    /// `None` keeps the earlier one.
    pub(super) error: Option<Arc<str>>,
}

impl Settlement {
    fn is_final(&self) -> bool {
        matches!(self.state, ExecutionState::Done | ExecutionState::Dead)
    }
}
