//! Who holds a lease.

use std::sync::Arc;

use jiff::Timestamp;

use super::LeaseId;

/// How a replica shows itself to the others. It is a label: no right to a lease comes from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    id: Arc<str>,
    address: Option<Arc<str>>,
}

impl Node {
    /// Puts a node together, as a store does when it reads one back.
    pub fn new(id: &str, address: Option<&str>) -> Self {
        Self { id: id.into(), address: address.map(Arc::from) }
    }

    /// The node id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The address that the node [advertises](crate::Builder::advertise).
    pub fn address(&self) -> Option<&str> {
        self.address.as_deref()
    }
}

/// One acquisition, as its events describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// What was acquired.
    pub id: LeaseId,
    /// The slot in the group, or 0.
    pub slot: u32,
    /// The fencing token.
    pub token: u64,
    /// When it was acquired, in database time.
    pub acquired_at: Timestamp,
}

/// A live lease, as the store saw it. It may have changed by the time you look.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    node: Node,
    slot: u32,
    token: u64,
    acquired_at: Timestamp,
    expires_at: Timestamp,
}

impl Holder {
    /// Describes a holder, for a custom store to return.
    pub fn new(node: Node, slot: u32, token: u64, acquired_at: Timestamp, expires_at: Timestamp) -> Self {
        Self { node, slot, token, acquired_at, expires_at }
    }

    /// The node that acquired the lease.
    pub fn node_id(&self) -> &str {
        self.node.id()
    }

    /// The address that the node [advertises](crate::Builder::advertise).
    pub fn address(&self) -> Option<&str> {
        self.node.address()
    }

    /// The slot in the group, or 0.
    pub fn slot(&self) -> u32 {
        self.slot
    }

    /// The fencing token.
    pub fn token(&self) -> u64 {
        self.token
    }

    /// When the lease was acquired, in database time.
    pub fn acquired_at(&self) -> Timestamp {
        self.acquired_at
    }

    /// When the lease ends unless it is renewed, in database time.
    pub fn expires_at(&self) -> Timestamp {
        self.expires_at
    }
}
