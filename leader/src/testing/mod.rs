//! Simulated replicas and schedules, for testing your own code with no database and no waiting.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() -> Result<(), leader::Error> {
//! let cluster = leader::testing::Cluster::new();
//! let (a, b) = (cluster.replica("a")?, cluster.replica("b")?);
//!
//! let first = a.elector("controller").campaign()?;
//! let term = first.elected().await?;
//! let second = b.elector("controller").campaign()?;
//!
//! // Under paused time, the 30 s until the lease expires pass at once.
//! a.disconnect();
//! second.elected().await?;
//! assert!(!term.is_held());
//! # Ok(()) }
//! ```

#[cfg(feature = "scheduler")]
mod outbox;
#[cfg(feature = "scheduler")]
mod simulation;

use std::ops::Deref;
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use parking_lot::Mutex;

#[cfg(feature = "scheduler")]
pub use self::outbox::{Enqueued, Outbox};
#[cfg(feature = "scheduler")]
pub use self::simulation::Simulation;
use crate::election::{Builder, ElectorFactory};
use crate::error::Error;
use crate::keeper::Keeper;
use crate::store::MemoryStore;

/// Replicas that share one [`MemoryStore`]. Make it inside the test's runtime, whose clock it follows.
#[derive(Debug, Default)]
pub struct Cluster {
    store: MemoryStore,
    replicas: Mutex<Vec<Weak<Keeper>>>,
}

impl Cluster {
    /// A cluster with no replicas, whose clock starts at the current time.
    pub fn new() -> Self {
        Self::default()
    }

    /// A cluster whose clock starts at `time`.
    pub fn starting_at(time: Timestamp) -> Self {
        Self { store: MemoryStore::starting_at(time), replicas: Mutex::default() }
    }

    /// The time on the cluster's clock.
    pub fn now(&self) -> Timestamp {
        self.store.time()
    }

    /// Adds a replica with the default settings.
    ///
    /// # Errors
    ///
    /// If the node id is not valid.
    pub fn replica(&self, node_id: &str) -> Result<Replica, Error> {
        self.replica_from(ElectorFactory::builder().node_id(node_id))
    }

    /// Adds a replica with your settings.
    ///
    /// # Errors
    ///
    /// If one is not valid.
    pub fn replica_from(&self, builder: Builder) -> Result<Replica, Error> {
        let link = self.store.link();
        let factory = builder.store(link.clone())?;
        self.replicas.lock().push(Arc::downgrade(&factory.0.keeper));
        Ok(Replica { factory, link })
    }

    /// Makes every holder of `name` lose its lease at once, whatever its key.
    pub fn lose(&self, name: &str) {
        let keepers: Vec<_> = self.replicas.lock().iter().filter_map(Weak::upgrade).collect();
        let holds = keepers.iter().flat_map(|keeper| keeper.renewer.holds());
        self.store.expire(name, || holds.filter(|hold| hold.grant.id.name() == name).for_each(|hold| hold.lose()));
    }
}

/// One replica of a [`Cluster`]. It dereferences to its factory.
#[derive(Clone, Debug)]
pub struct Replica {
    factory: ElectorFactory,
    link: MemoryStore,
}

impl Replica {
    /// Makes every call to the store fail as [`Unavailable`](crate::ErrorKind::Unavailable), so that leases run out.
    pub fn disconnect(&self) {
        self.link.set_offline(true);
    }

    /// Undoes [`disconnect`](Self::disconnect).
    pub fn reconnect(&self) {
        self.link.set_offline(false);
    }
}

impl Deref for Replica {
    type Target = ElectorFactory;

    fn deref(&self) -> &ElectorFactory {
        &self.factory
    }
}
