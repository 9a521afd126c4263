//! Handlers and tasks, as they go into a job store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::scheduler::model::{ExecutionId, Policy, Source};

/// A handler, as a starting node declares it.
#[derive(Clone)]
pub(crate) struct HandlerRow {
    pub(crate) identity: Arc<str>,
    pub(crate) name: Arc<str>,
    /// Its name, and any earlier one that this deploy knows.
    pub(crate) names: Vec<Arc<str>>,
    pub(crate) policy: Policy,
    pub(crate) done_within: Option<Duration>,
    pub(crate) is_enabled: bool,
}

pub(crate) struct Enrolment {
    pub(crate) shards: u32,
    /// The identity behind each known name.
    pub(crate) identities: BTreeMap<String, String>,
}

/// A handler, and its latest success.
pub(crate) type Beat<'a> = (&'a str, Option<Timestamp>);

pub(crate) struct Orders {
    pub(crate) shards: u32,
    /// If the node is drained, the handlers that no other node can run.
    pub(crate) drained: Option<Vec<String>>,
    /// Whether the clock is earlier than a heartbeat has seen it.
    pub(crate) is_clock_behind: bool,
}

/// A handler, by any name that it has had, and the key of a job whose payload is wanted.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    pub(crate) name: String,
    pub(crate) key: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Found {
    pub(crate) identity: String,
    /// Of the job with the key, if there is one.
    pub(crate) payload: Option<String>,
    pub(crate) now: Timestamp,
}

#[derive(Clone)]
pub(crate) struct NewExecution {
    pub(crate) id: ExecutionId,
    pub(crate) name: String,
    pub(crate) key: String,
    pub(crate) source: Source,
    pub(crate) payload: Option<String>,
    /// As JSON.
    pub(crate) headers: Option<String>,
    pub(crate) available_at: Timestamp,
    /// The reading of the clock that this was counted from, unless it was given as a time.
    pub(crate) counted_from: Option<Timestamp>,
    /// Whether it is behind another that is stored together with it.
    pub(crate) is_parked: bool,
    pub(crate) unique: Option<Unique>,
}

/// An id that only one execution of a handler may have.
#[derive(Clone)]
pub(crate) struct Unique {
    pub(crate) id: String,
    /// Until then it is remembered even without its execution.
    pub(crate) kept_until: Timestamp,
}

impl NewExecution {
    /// A task with nothing but a time.
    pub(crate) fn new(id: ExecutionId, name: &str, key: &str) -> Self {
        Self {
            id,
            name: name.to_owned(),
            key: key.to_owned(),
            source: Source::Task,
            payload: None,
            headers: None,
            available_at: id.scheduled_at,
            counted_from: None,
            is_parked: false,
            unique: None,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.payload.iter().chain(&self.headers).map(String::len).sum()
    }
}
