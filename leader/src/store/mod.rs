//! The [`LeaseStore`] trait, for writing a store or wrapping one.
//!
//! A store only keeps rows and tells the time. Batching, retries, deadlines, renewal, waiting and groups are built on
//! top of it, the same for every store.

#[cfg(feature = "conformance")]
pub mod conformance;
#[cfg(feature = "etcd")]
mod etcd;
#[cfg(feature = "kubernetes")]
mod kubernetes;
mod memory;
#[cfg_attr(not(all(feature = "redis", feature = "etcd", feature = "admin")), allow(dead_code, unused_imports))]
pub(crate) mod records;
#[cfg(feature = "redis")]
mod redis;
mod request;
#[cfg_attr(not(all(feature = "redis", feature = "etcd")), allow(dead_code))]
mod schemes;
#[cfg_attr(
    not(any(feature = "postgres", feature = "mysql", feature = "sqlite")),
    allow(dead_code, unused_imports, unreachable_pub)
)]
pub mod sql;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

/// The attribute that implementations of this crate's async traits need.
pub use async_trait::async_trait;
use futures_util::Stream;
use jiff::Timestamp;

pub use self::memory::MemoryStore;
pub use self::request::{Acquire, Acquired, Candidate, Registration, Release, Released, Renew};
pub(crate) use self::schemes::Target;
use crate::error::Error;
use crate::lease::{Holder, LeaseId};
pub use crate::lease::{HolderId, Node};

/// The most requests in one call.
pub(crate) const MAX_BATCH: usize = 1_000;

/// The leases that others have just given back: see [`LeaseStore::releases`].
pub type Releases = Pin<Box<dyn Stream<Item = LeaseId> + Send>>;

/// Keeps leases, one row for each slot of each [`LeaseId`].
///
/// # Contract
///
/// - A row is *live* until its expiry, by the store's own clock.
/// - The batch methods answer each request, in order. A batch has at most 1,000, sorted, and names no row twice.
///   Each request is atomic; the batch need not be. A row that is locked is passed over, not waited for.
/// - Any call may be repeated, delayed, or dropped half-way.
/// - Only errors of kind [`Unavailable`](crate::ErrorKind::Unavailable) are retried.
///
/// The `conformance` feature has a suite that checks all this.
///
/// # Decorators
///
/// A decorator forwards the required methods and returns the store that it wraps from [`inner`](Self::inner). The
/// provided methods, and any that later releases add, then reach that store by themselves.
#[async_trait]
pub trait LeaseStore: Send + Sync + 'static {
    /// Takes each row that isn't live, durably, with a token above all that the row has had.
    ///
    /// A row that is live for the same holder is extended, and granted again with the same token.
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error>;

    /// Extends each row that is live for its holder, and never shortens one.
    ///
    /// Answers with the time that the lease has left, whether or not a lock kept it from being extended, or with
    /// `None` if it has expired, been released or passed on.
    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error>;

    /// Ends each row's lease, if it is still its holder's.
    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error>;

    /// The live rows of `id`, in the order of their slots.
    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error>;

    /// Adds or updates a candidate.
    async fn register(&self, registration: &Registration) -> Result<(), Error>;

    /// The live candidates for `id`.
    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error>;

    /// Removes up to `limit` keyed leases, and as many candidates, that expired over `idle` ago. Tells how many.
    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error>;

    /// The time on the store's clock.
    async fn now(&self) -> Result<Timestamp, Error>;

    /// The store that this one wraps.
    fn inner(&self) -> Option<&dyn LeaseStore> {
        None
    }

    /// Subscribes to the releases that asked to [wake](Release::wake) waiters. They are only hints, which spare a
    /// waiter its next poll, so a store may lose them or have none.
    async fn releases(&self) -> Result<Releases, Error> {
        match self.inner() {
            Some(inner) => inner.releases().await,
            None => Ok(Box::pin(futures_util::stream::pending())),
        }
    }

    /// Whether the store lives in this process and never blocks. Such a store is called on its callers' runtime and
    /// runs on tokio's clock; any other gets a thread of its own.
    fn is_in_process(&self) -> bool {
        self.inner().is_some_and(LeaseStore::is_in_process)
    }

    /// The longest that a holder may go on without an answer, however long its lease. Renewals then come often enough,
    /// and ask for no more time if the lease is not to be extended.
    ///
    /// It is for a store that can lose leases. After a loss, that must grant none for as long.
    fn max_silence(&self) -> Option<Duration> {
        self.inner()?.max_silence()
    }

    /// How busy the store's connections are, if it has any.
    fn connections(&self) -> Option<Connections> {
        self.inner()?.connections()
    }

    /// Closes idle connections, at the end of a factory's shutdown.
    async fn close(&self) {
        if let Some(inner) = self.inner() {
            inner.close().await;
        }
    }
}

/// The load on a store's connections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Connections {
    /// How many are in use.
    pub busy: usize,
    /// How many there may be.
    pub limit: usize,
}

/// A shared store is a store.
#[async_trait]
impl LeaseStore for Arc<dyn LeaseStore> {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        (**self).acquire(requests).await
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        (**self).renew(requests).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        (**self).release(requests).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        (**self).holders(id).await
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        (**self).register(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        (**self).candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        (**self).prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        (**self).now().await
    }

    fn inner(&self) -> Option<&dyn LeaseStore> {
        Some(&**self)
    }
}
