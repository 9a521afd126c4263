//! Standing in a strategic election: the registration, its heartbeat, and the choice.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::elector::Elector;
use super::strategy::{Ballot, Strategy};
use crate::error::{Error, OrInvalid};
use crate::keeper::Keeper;
use crate::lease::LeaseId;
use crate::runtime::{Signal, Ticket, unless};
use crate::store::{Candidate, LeaseStore, Registration};

const MAX_METADATA: usize = 4_096;

/// The terms on which a node [stands](Elector::stand).
#[must_use]
pub struct Candidacy {
    strategy: Box<dyn Strategy>,
    ttl: Option<Duration>,
    metadata: BTreeMap<String, String>,
}

impl Candidacy {
    /// Stands under `strategy`, which every node should share.
    pub fn new(strategy: impl Strategy) -> Self {
        Self { strategy: Box::new(strategy), ttl: None, metadata: BTreeMap::new() }
    }

    /// How long a silent node still counts as a candidate. The default is the elector's lease.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl: Some(ttl), ..self }
    }

    /// Adds something for strategies to read, such as a region. In all, up to 4 KiB.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }
}

impl fmt::Debug for Candidacy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Candidacy").field("ttl", &self.ttl).field("metadata", &self.metadata).finish_non_exhaustive()
    }
}

impl Elector {
    /// Registers this node as a candidate, and gives an elector that bids only when the [strategy](crate::strategy)
    /// chooses it. The node is withdrawn when that elector's last clone is dropped, or the factory shuts down.
    ///
    /// # Errors
    ///
    /// If an option is not valid, or the store fails.
    pub async fn stand(&self, Candidacy { strategy, ttl, metadata }: Candidacy) -> Result<Self, Error> {
        let (keeper, ttl) = (self.keeper(), ttl.unwrap_or(self.settings()?.lease));
        leader_syntax::check_lease(ttl)
            .or_invalid()
            .map_err(|error| error.context("a candidate's `ttl` has the limits of a lease"))?;
        if metadata.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_METADATA {
            return Err(Error::invalid("a candidate's metadata can be at most 4 KiB"));
        }
        let work = keeper.work.ticket();
        if keeper.closing.is_raised() {
            return Err(Error::shut_down());
        }
        let registration = Registration { id: self.id.clone(), node: keeper.node.clone(), ttl, metadata, run: None };
        keeper.ask("register", |store| register(store, registration.clone())).await?;
        let withdrawn = Arc::<Signal>::default();
        keeper.runtime.spawn(heartbeat(Arc::clone(keeper), registration.clone(), Arc::clone(&withdrawn), work));
        let standing = Standing { keeper: Arc::clone(keeper), strategy, registration, withdrawn };
        Ok(Self { standing: Some(Arc::new(standing)), ..self.clone() })
    }

    /// The live candidates, in the order of their node ids.
    ///
    /// # Errors
    ///
    /// If the name or key is not valid, or the store fails.
    pub async fn candidates(&self) -> Result<Vec<Candidate>, Error> {
        let lease = self.settings()?.lease;
        let candidates = |store: Arc<dyn LeaseStore>| {
            let id = self.id.clone();
            async move { store.candidates(&id).await }
        };
        let mut candidates = self.keeper().ask_for_lease("candidates", lease, candidates).await?;
        candidates.sort_by(|a, b| a.node_id.cmp(&b.node_id));
        Ok(candidates)
    }
}

pub(super) struct Standing {
    keeper: Arc<Keeper>,
    strategy: Box<dyn Strategy>,
    registration: Registration,
    withdrawn: Arc<Signal>,
}

impl Standing {
    pub(super) fn id(&self) -> &LeaseId {
        &self.registration.id
    }

    /// Whether this node is among the strategy's first `seats` choices.
    pub(super) async fn is_chosen(&self, elector: &Elector, seats: u32) -> Result<bool, Error> {
        let mut candidates = elector.candidates().await?;
        // An outage, or the withdrawal of an earlier candidacy under this node id, has taken it off the ballot.
        if candidates.iter().all(|candidate| candidate.node_id != self.keeper.node.id()) {
            let register = |store| register(store, self.registration.clone());
            self.keeper.ask_for_lease("register", self.registration.ttl, register).await?;
            candidates = elector.candidates().await?;
        }
        for _ in 0..seats {
            let Some(choice) = self.strategy.choose(&Ballot::new(self.id(), &candidates)) else { break };
            let choice = choice.node_id.clone();
            if choice == self.keeper.node.id() {
                return Ok(true);
            }
            candidates.retain(|candidate| candidate.node_id != choice);
        }
        Ok(false)
    }

    /// Counts a run. It is not retried, since a lost reply would count it twice.
    pub(super) async fn count(&self, succeeded: bool) {
        let ttl = if self.keeper.closing.is_raised() { Duration::ZERO } else { self.registration.ttl };
        let registration = Registration { run: Some(succeeded), ttl, ..self.registration.clone() };
        announce(&self.keeper, registration).await;
    }
}

impl Drop for Standing {
    fn drop(&mut self) {
        self.withdrawn.raise();
    }
}

async fn heartbeat(keeper: Arc<Keeper>, registration: Registration, withdrawn: Arc<Signal>, _work: Ticket) {
    let stop = || unless(keeper.closing.raised(), withdrawn.raised());
    while keeper.runtime.timeout(registration.ttl / 3, stop()).await.is_none() {
        announce(&keeper, registration.clone()).await;
    }
    announce(&keeper, Registration { ttl: Duration::ZERO, ..registration }).await;
}

async fn announce(keeper: &Keeper, registration: Registration) {
    let id = registration.id.clone();
    if let Err(error) = keeper.ask_once(|store| register(store, registration)).await {
        tracing::warn!(target: "leader", lease = %id, ?error, "could not update this node's candidacy");
    }
}

async fn register(store: Arc<dyn LeaseStore>, registration: Registration) -> Result<(), Error> {
    store.register(&registration).await
}
