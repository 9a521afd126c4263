//! What a store is asked, and what it answers.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::lease::{HolderId, LeaseId, Node};

/// A request to [acquire](super::LeaseStore::acquire) one slot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Acquire {
    /// The lease.
    pub id: LeaseId,
    /// The slot in its group.
    pub slot: u32,
    /// Who asks.
    pub holder: HolderId,
    /// The label to show for the holder.
    pub node: Node,
    /// How long from now the lease should last.
    pub lease: Duration,
    /// How long from its acquisition the row stays live, even if it is released or never renewed.
    pub min_lease: Duration,
}

/// The answer to an [`Acquire`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Acquired {
    /// The slot is the caller's.
    Granted {
        /// The greater of the row's last token plus one, and the store's time in microseconds.
        token: u64,
        /// When the slot became the caller's.
        acquired_at: Timestamp,
        /// The time that the lease has left.
        remaining: Duration,
    },
    /// The slot is another's.
    Held {
        /// The time that their lease has left.
        remaining: Duration,
    },
    /// The row is not live, but another session has it locked. The request will be repeated.
    Locked,
}

/// A request to [renew](super::LeaseStore::renew) one slot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Renew {
    /// The lease.
    pub id: LeaseId,
    /// The slot in its group.
    pub slot: u32,
    /// Who asks.
    pub holder: HolderId,
    /// How long from now the lease should last.
    pub lease: Duration,
}

/// A request to [release](super::LeaseStore::release) one slot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Release {
    /// The lease.
    pub id: LeaseId,
    /// The slot in its group.
    pub slot: u32,
    /// Who asks.
    pub holder: HolderId,
    /// Whether the minimum lease stands. It doesn't for a lease that its caller never got to use.
    pub keep_min_lease: bool,
    /// Whether others may be waiting, and should [hear of it](super::LeaseStore::releases).
    pub wake: bool,
}

/// The answer to a [`Release`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Released {
    /// The slot is no longer the caller's, if it ever was.
    Done,
    /// Another session has the row locked. The request will be repeated.
    Locked,
}

/// A request to [register](super::LeaseStore::register) a candidate, keep it alive, or count one of its runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Registration {
    /// The lease that it stands for.
    pub id: LeaseId,
    /// The candidate, which is known by its node id.
    pub node: Node,
    /// How long from now it counts as live. Zero withdraws it.
    pub ttl: Duration,
    /// Replaces its metadata.
    pub metadata: BTreeMap<String, String>,
    /// A run to count, and whether that succeeded.
    pub run: Option<bool>,
}

/// A node that stands for a [strategic election](crate::strategy).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Candidate {
    /// The node.
    pub node_id: String,
    /// What the node says about itself, such as its region.
    pub metadata: BTreeMap<String, String>,
    /// Since when it has been live without a break.
    pub registered_at: Timestamp,
    /// How many of its runs succeeded.
    pub successes: u64,
    /// How many of its runs failed.
    pub failures: u64,
    /// When its last run ended.
    pub last_run_at: Option<Timestamp>,
    /// When its last successful run ended.
    pub last_success_at: Option<Timestamp>,
}

impl Candidate {
    /// A candidate that has never run, for a custom store or a test to fill in.
    pub fn new(node_id: impl Into<String>, registered_at: Timestamp) -> Self {
        Self {
            node_id: node_id.into(),
            metadata: BTreeMap::new(),
            registered_at,
            successes: 0,
            failures: 0,
            last_run_at: None,
            last_success_at: None,
        }
    }
}
