//! A node's place on a ballot: the registration, its heartbeat, and the choice.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::election::strategy::{Ballot, Strategy};
use crate::error::Error;
use crate::keeper::Keeper;
use crate::lease::{LeaseId, Settings};
use crate::runtime::{Ticket, unless};
use crate::store::{Candidate, LeaseStore, Registration};

pub(super) struct Standing {
    keeper: Arc<Keeper>,
    strategy: Box<dyn Strategy>,
    registration: Registration,
    withdrawn: CancellationToken,
}

impl Standing {
    /// Registers, and stays registered until this is dropped.
    pub(super) async fn start(
        keeper: &Arc<Keeper>,
        strategy: Box<dyn Strategy>,
        registration: Registration,
    ) -> Result<Self, Error> {
        let work = keeper.work.ticket();
        if keeper.closing.is_cancelled() {
            return Err(Error::shut_down());
        }
        keeper.ask("register", |store| register(store, registration.clone())).await?;
        let withdrawn = CancellationToken::new();
        keeper.runtime.spawn(heartbeat(Arc::clone(keeper), registration.clone(), withdrawn.clone(), work));
        Ok(Self { keeper: Arc::clone(keeper), strategy, registration, withdrawn })
    }

    pub(super) fn id(&self) -> &LeaseId {
        &self.registration.id
    }

    /// Whether this node is among the strategy's first `max_leaders` choices.
    pub(super) async fn is_chosen(&self, settings: &Settings) -> Result<bool, Error> {
        let read = || candidates(&self.keeper, self.id(), settings.lease);
        let mut candidates = read().await?;
        // An outage, or the withdrawal of an earlier candidacy under this node id, has taken it off the ballot.
        if candidates.iter().all(|candidate| candidate.node_id != self.keeper.node.id()) {
            let register = |store| register(store, self.registration.clone());
            self.keeper.ask_for_lease("register", self.registration.ttl, register).await?;
            candidates = read().await?;
        }
        for _ in 0..settings.max_leaders {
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
        let ttl = if self.keeper.closing.is_cancelled() { Duration::ZERO } else { self.registration.ttl };
        let registration = Registration { run: Some(succeeded), ttl, ..self.registration.clone() };
        announce(&self.keeper, registration).await;
    }
}

impl Drop for Standing {
    fn drop(&mut self) {
        self.withdrawn.cancel();
    }
}

/// The live candidates, in the order of their node ids.
pub(super) async fn candidates(keeper: &Keeper, id: &LeaseId, lease: Duration) -> Result<Vec<Candidate>, Error> {
    let read = |store: Arc<dyn LeaseStore>| {
        let id = id.clone();
        async move { store.candidates(&id).await }
    };
    let mut candidates = keeper.ask_for_lease("candidates", lease, read).await?;
    candidates.sort_by(|a, b| a.node_id.cmp(&b.node_id));
    Ok(candidates)
}

async fn heartbeat(keeper: Arc<Keeper>, registration: Registration, withdrawn: CancellationToken, _work: Ticket) {
    let stop = || unless(keeper.closing.cancelled(), withdrawn.cancelled());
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
