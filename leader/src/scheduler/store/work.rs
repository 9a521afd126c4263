//! Finding, firing, taking and finishing: what a job store is asked, and what it answers.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::hash::stable_hash;
use crate::lease::{HolderId, LeaseId, Node};
use crate::scheduler::model::{ExecutionId, Load, Plan, Policy, Source, Spent, Verdict};
use crate::store::{Acquire, Release};
use crate::time::after;

/// A place among a handler's due jobs or executions, which are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) due_at: Timestamp,
    pub(crate) serial: i64,
}

impl Position {
    pub(crate) const START: Self = Self { due_at: Timestamp::MIN, serial: 0 };
}

/// Which of one handler's due rows to read.
#[derive(Clone, Debug)]
pub(crate) struct Range {
    pub(crate) name: Arc<str>,
    pub(crate) after: Position,
    /// With zero, the page only tells whether any are due.
    pub(crate) limit: u32,
}

/// The answer to one [`Range`].
#[derive(Debug)]
pub(crate) struct Page<T> {
    pub(crate) rows: Vec<T>,
    /// Whether any row may be due, in the range or outside it.
    pub(crate) is_due: bool,
    /// When the next row falls due, if that is within the horizon.
    pub(crate) next_at: Option<Timestamp>,
}

impl<T> Page<T> {
    pub(crate) fn empty() -> Self {
        Self { rows: Vec::new(), is_due: false, next_at: None }
    }
}

/// A page for each range, and the time by which they had been read.
#[derive(Debug)]
pub(crate) struct Pages<T> {
    pub(crate) pages: Vec<Page<T>>,
    pub(crate) now: Timestamp,
}

/// The shards that a node owns, and how it fires them.
#[derive(Clone)]
pub(crate) struct Owned {
    pub(crate) shards: Vec<u32>,
    pub(crate) out_of: u32,
    pub(crate) grace: Duration,
}

/// A job whose cursor has passed.
#[derive(Clone, Debug)]
pub(crate) struct Due {
    pub(crate) name: Arc<str>,
    pub(crate) key: String,
    /// The handler's name in the most recent deploy.
    pub(crate) title: String,
    pub(crate) hash: u32,
    pub(crate) serial: i64,
    pub(crate) revision: i64,
    pub(crate) schedule: String,
    pub(crate) starts_at: Timestamp,
    pub(crate) next_at: Timestamp,
    pub(crate) delay: Duration,
    pub(crate) payload_bytes: usize,
    pub(crate) policy: Policy,
    pub(crate) load: Load,
    /// The wall-clock time that the cursor stands for, if that is known.
    pub(crate) local_at: Option<i64>,
    pub(crate) resumed_at: Timestamp,
    /// When its handler was last switched on.
    pub(crate) enabled_at: Timestamp,
    /// If it waits between its runs: the latest, and when that ended. While it goes on, that is a time to come.
    pub(crate) last: Option<(Timestamp, Timestamp)>,
}

impl Due {
    pub(crate) fn position(&self) -> Position {
        Position { due_at: self.next_at, serial: self.serial }
    }
}

#[derive(Clone)]
pub(crate) struct Firing {
    pub(crate) job: Due,
    pub(crate) plan: Plan,
    pub(crate) shard: u32,
    pub(crate) token: u64,
}

impl Firing {
    /// The execution that it puts at the head of its job's line, if it does.
    pub(crate) fn first_offer(&self) -> Option<Offer> {
        let job = &self.job;
        let scheduled_at = *self.plan.runs.first().filter(|_| !job.load.has_any)?;
        Some(Offer {
            id: ExecutionId { scheduled_at, serial: job.serial },
            name: Arc::clone(&job.name),
            key: job.key.as_str().into(),
            available_at: after(scheduled_at, job.delay),
            claim: 0,
            is_abandoned: false,
            spent: Spent::default(),
            source: Source::Tick,
            payload_bytes: job.payload_bytes,
            other_bytes: 0,
            behind: None,
        })
    }
}

/// The answers to the firings and to the takes that followed them.
pub(crate) struct Fired {
    pub(crate) moved: Vec<bool>,
    pub(crate) taken: Vec<Option<Taken>>,
}

/// An execution that is available, as it was read.
#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub(crate) id: ExecutionId,
    pub(crate) name: Arc<str>,
    pub(crate) key: Arc<str>,
    pub(crate) available_at: Timestamp,
    /// The number of its last claim.
    pub(crate) claim: i64,
    /// Whether that claim was never ended.
    pub(crate) is_abandoned: bool,
    /// It counts such a claim as an interruption.
    pub(crate) spent: Spent,
    pub(crate) source: Source,
    pub(crate) payload_bytes: usize,
    /// The size of its other [`Extras`].
    pub(crate) other_bytes: usize,
    /// An unfinished execution that is ahead of it in its line.
    pub(crate) behind: Option<ExecutionId>,
}

impl Offer {
    pub(crate) fn position(&self) -> Position {
        Position { due_at: self.available_at, serial: self.id.serial }
    }

    pub(crate) fn line(&self) -> Line {
        Line { name: Arc::clone(&self.name), key: Arc::clone(&self.key) }
    }

    pub(crate) fn was_claimed(&self) -> bool {
        self.claim != 0
    }
}

/// A request for an execution and its lease, both or neither.
#[derive(Clone, Debug)]
pub(crate) struct Take {
    pub(crate) offer: Offer,
    /// It holds the lease, and is the number of the claim. So a repeat finds what was taken unheard.
    pub(crate) holder: HolderId,
    pub(crate) lease: Duration,
    pub(crate) reads_extras: bool,
}

impl Take {
    pub(crate) fn new(offer: Offer, lease: Duration) -> Self {
        // An earlier attempt may have saved a checkpoint since the offer was read.
        Self {
            reads_extras: offer.payload_bytes + offer.other_bytes > 0 || offer.was_claimed(),
            offer,
            holder: HolderId::fresh(),
            lease,
        }
    }

    /// For how long the claim keeps the execution from being looked at. From then on its lease keeps others away, so
    /// the row is not written again, and a handler's transaction finds it as its snapshot has it.
    pub(crate) fn window(&self) -> Duration {
        self.lease.min(Duration::from_secs(10))
    }

    /// The size of what comes back.
    pub(crate) fn bytes(&self) -> usize {
        if self.reads_extras { self.offer.payload_bytes + self.offer.other_bytes } else { 0 }
    }

    /// Its request for the lease `id`.
    pub(crate) fn bid(&self, id: LeaseId, node: &Node) -> Acquire {
        Acquire { id, slot: 0, holder: self.holder, node: node.clone(), lease: self.lease, min_lease: Duration::ZERO }
    }

    pub(crate) fn claim(&self) -> Claim {
        Claim { id: self.offer.id, holder: self.holder }
    }
}

/// The lease of an execution that was taken.
#[derive(Clone, Debug)]
pub(crate) struct Taken {
    pub(crate) token: u64,
    pub(crate) acquired_at: Timestamp,
    pub(crate) remaining: Duration,
    /// The latest scheduled time in its line that has ended done.
    pub(crate) done_at: Option<Timestamp>,
    pub(crate) extras: Extras,
}

/// The parts of an execution that may be large, each as JSON.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    pub(crate) payload: Option<String>,
    pub(crate) headers: Option<String>,
    pub(crate) checkpoint: Option<String>,
    pub(crate) errors: Option<String>,
}

/// What has become of the job that an execution may be a tick of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    /// Whether a job has its serial.
    pub(crate) has_job: bool,
    /// Whether a later tick of that job is due and unfinished.
    pub(crate) has_successor: bool,
    /// Whether the most recent deploy has switched its handler off.
    pub(crate) is_disabled: bool,
    /// The last tick that the execution stands for, if it is on record.
    pub(crate) last_tick: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub(crate) id: ExecutionId,
    pub(crate) holder: HolderId,
}

impl Claim {
    /// The request that gives back its lease `id`.
    pub(crate) fn release(self, id: LeaseId) -> Release {
        Release { id, slot: 0, holder: self.holder, keep_min_lease: false, wake: false }
    }
}

/// The executions of one handler and key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Line {
    pub(crate) name: Arc<str>,
    pub(crate) key: Arc<str>,
}

impl Line {
    pub(crate) fn new(name: &str, key: &str) -> Self {
        Self { name: name.into(), key: key.into() }
    }

    /// The shard of its job is this modulo the number of shards.
    pub(crate) fn hash(&self) -> u32 {
        (stable_hash(&[&self.name, &self.key]) >> 33) as u32
    }
}

/// A request to end a claim, and to release its lease.
#[derive(Clone, Debug)]
pub(crate) struct End {
    pub(crate) claim: Claim,
    pub(crate) line: Line,
    pub(crate) verdict: Verdict,
    /// The errors of its last attempts as JSON, if there is a new one.
    pub(crate) errors: Option<String>,
}

/// The answer to an [`End`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ended {
    /// The claim and the lease are no longer the holder's, if they still were.
    Released,
    /// The claim has ended, but another session has the lease's row locked.
    Recorded,
    /// Another session has the execution's row locked, and nothing has changed.
    Locked,
}
