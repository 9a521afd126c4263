//! Shards: work that the live nodes split evenly among themselves, with no coordinator.
//!
//! Members are candidates in the store's registry, and shards are the slots of one group. So this works on any store,
//! and a member that miscounts can only unbalance the split, never share a shard.

mod quota;
mod splitter;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::pin::pin;
use std::sync::{Arc, Weak};

use futures_util::StreamExt;
use futures_util::future::{Either, select};
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::watch;

#[cfg(feature = "scheduler")]
pub(crate) use self::splitter::poll_interval;
use self::terms::Control;
pub(crate) use self::terms::{Share, Terms};
use crate::election::{Elector, Ending, Guard, Lease, RunError, describe};
use crate::error::{Error, ErrorKind, OrInvalid};
use crate::lease::Settings;

/// Resigns when dropped.
struct Membership(Arc<Control>);

impl Drop for Membership {
    fn drop(&mut self) {
        self.0.resigned.cancel();
    }
}

/// This node's part of some partitioned work. Made by [`Elector::shards`]; clones share it.
///
/// The live nodes' counts settle to differ by at most one, and a node that joins or leaves moves only its own share.
/// Each shard is an ordinary [`Lease`], whose [slot](Lease::slot) is its number.
///
/// ```
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() -> Result<(), leader::Error> {
/// let cluster = leader::testing::Cluster::new();
/// let a = cluster.replica("a")?.elector("mailboxes").shards(8).await?;
/// let b = cluster.replica("b")?.elector("mailboxes").shards(8).await?;
///
/// tokio::time::sleep(std::time::Duration::from_secs(60)).await;
/// assert_eq!((a.owned().len(), b.owned().len()), (4, 4));
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "the shards are handed over when this is dropped"]
pub struct Shards {
    elector: Elector,
    settings: Settings,
    /// Bodies share the guards, so that a shard isn't released until its body has stopped.
    owned: watch::Receiver<Vec<(Lease, Weak<Guard>)>>,
    membership: Arc<Membership>,
}

impl Elector {
    /// Joins the nodes that split `count` shards, from 1 to 1,024, under this name and key. A silent node is
    /// replaced after the [lease](Self::lease).
    ///
    /// # Errors
    ///
    /// If `count` or an option is not valid, or the store fails.
    pub async fn shards(&self, count: u32) -> Result<Shards, Error> {
        leader_syntax::check_max_leaders(count)
            .or_invalid()
            .map_err(|error| error.context("in the number of shards"))?;
        let share = Arc::new(Mutex::new(Share { out_of: count, abstains: false }));
        self.join(Terms { settings: self.settings()?.plain(), share, tier: Some(0), metadata: BTreeMap::new() }).await
    }

    pub(crate) async fn join(&self, terms: Terms) -> Result<Shards, Error> {
        let (control, settings) = (Arc::<Control>::default(), terms.settings);
        let membership = Arc::new(Membership(Arc::clone(&control)));
        let owned = splitter::start(self.clone(), terms, control).await?;
        Ok(Shards { elector: self.clone(), settings, owned, membership })
    }
}

impl Shards {
    /// The leases of the shards that this node holds at this instant, in the order of their numbers.
    pub fn owned(&self) -> Vec<Lease> {
        self.owned.borrow().iter().map(|(lease, _)| lease).filter(|lease| lease.is_held()).cloned().collect()
    }

    /// Starts `body` for each shard that this node gains, and cancels it before the shard moves on. A body that
    /// succeeds isn't started again while the shard stays.
    ///
    /// It goes on until the node resigns or shuts down, and resigns if a body fails or this future is dropped.
    ///
    /// # Errors
    ///
    /// The first error or timeout of a body.
    pub async fn run<E, F>(&self, body: impl Fn(Lease) -> F) -> Result<(), RunError<E>>
    where
        E: Display,
        F: Future<Output = Result<(), E>>,
    {
        let _membership = Membership(Arc::clone(&self.membership.0));
        let (mut owned, mut started, mut bodies) = (self.owned.clone(), BTreeSet::new(), FuturesUnordered::new());
        let (body, timeout) = (&body, self.settings.timeout);
        loop {
            let guards: Vec<_> = owned.borrow_and_update().iter().filter_map(|(_, guard)| guard.upgrade()).collect();
            let earlier =
                std::mem::replace(&mut started, guards.iter().map(|guard| guard.lease().hold.holder).collect());
            for guard in guards.into_iter().filter(|guard| !earlier.contains(&guard.lease().hold.holder)) {
                bodies.push(async move { guard.run(timeout, body, describe).await });
            }
            let has_bodies = !bodies.is_empty();
            let ended = async { if has_bodies { bodies.next().await } else { std::future::pending().await } };
            match select(pin!(ended), pin!(owned.changed())).await {
                Either::Left((Some(Ending::Stopped(error)), _)) if error.kind() != ErrorKind::TimedOut => {}
                Either::Left((Some(ending), _)) => ending.into_result()?.map_err(RunError::ActionFailed)?,
                Either::Left((None, _)) | Either::Right((Ok(()), _)) => {}
                Either::Right((Err(_), _)) => return Ok(()),
            }
        }
    }

    /// Leaves, stops any bodies, and waits until the shards have been released for the others to take.
    pub async fn resign(&self) {
        self.membership.0.resigned.cancel();
        // A body can't wait for the release that follows it.
        if Lease::current().is_some_and(|lease| lease.hold.grant.id == *self.elector.id()) {
            return;
        }
        let mut owned = self.owned.clone();
        while owned.changed().await.is_ok() {}
    }

    /// Says that the work is going on. From the first call, a node that falls silent for a lease loses its shards.
    #[cfg(feature = "scheduler")]
    pub(crate) fn pulse(&self) {
        *self.membership.0.pulse.lock() = Some(self.elector.keeper().runtime.now());
    }

    /// Waits until the shards have changed since this handle last waited.
    #[cfg(feature = "scheduler")]
    pub(crate) async fn changed(&mut self) {
        if self.owned.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

impl fmt::Debug for Shards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owned: Vec<_> = self.owned().iter().map(Lease::slot).collect();
        f.debug_struct("Shards").field("id", self.elector.id()).field("owned", &owned).finish_non_exhaustive()
    }
}
