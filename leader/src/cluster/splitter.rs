//! The task that keeps a member alive, and its shards at its quota.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;

use super::quota::{TIER, quota};
use super::terms::{Control, Share, Terms};
use crate::election::{Elector, Guard, Lease, free_slots};
use crate::error::Error;
use crate::keeper::Keeper;
use crate::lease::{HolderId, Node, Settings};
use crate::runtime::{Moment, Ticket, unless};
use crate::store::{LeaseStore, Registration};

type Owned = Vec<(Lease, Weak<Guard>)>;

/// How often a node looks for what no hint has told it. An in-process store loses no hints.
pub(crate) fn poll_interval(keeper: &Keeper, lease: Duration) -> Duration {
    if keeper.runtime.is_dedicated() { (lease / 4).min(Duration::from_millis(2_500)) } else { lease / 4 }
}

struct Splitter {
    elector: Elector,
    terms: Terms,
    control: Arc<Control>,
    /// Node ids need not be unique, so each membership has an id of its own.
    member: Node,
    /// When we last registered, and in which tier.
    registered: (Moment, Option<u8>),
    guards: Vec<Arc<Guard>>,
    owned: watch::Sender<Owned>,
    work: Ticket,
}

/// Registers, and goes on in the background. The channel closes once the last shard has been released.
pub(super) async fn start(
    elector: Elector,
    terms: Terms,
    control: Arc<Control>,
) -> Result<watch::Receiver<Owned>, Error> {
    let keeper = Arc::clone(elector.keeper());
    let (work, (owned, receiver)) = (keeper.work.ticket(), watch::channel(Vec::new()));
    if keeper.closing.is_cancelled() {
        return Err(Error::shut_down());
    }
    let (member, registered) =
        (Node::new(&format!("{:016x}", HolderId::fresh().get()), None), (keeper.runtime.now(), terms.tier));
    let splitter = Splitter { elector, terms, control, member, registered, guards: Vec::new(), owned, work };
    keeper
        .ask("register", |store| splitter.register(store, splitter.terms.tier, splitter.terms.settings.lease))
        .await?;
    keeper.runtime.spawn(splitter.run());
    Ok(receiver)
}

impl Splitter {
    async fn run(mut self) {
        let (keeper, control) = (Arc::clone(self.elector.keeper()), Arc::clone(&self.control));
        let (waiter, poll) =
            (keeper.hints.waiter(self.elector.id()), poll_interval(&keeper, self.terms.settings.lease));
        let rounds = async {
            loop {
                // A stalled member's round has nothing to wait for, and a runtime that is stopping must get its thread back.
                tokio::task::consume_budget().await;
                let released = waiter.released();
                let pause = match self.round().await {
                    Ok(true) => poll,
                    Ok(false) => poll / 10,
                    Err(error) => {
                        tracing::warn!(target: "leader", lease = %self.elector.id(), ?error, "could not balance shards");
                        poll / 2
                    }
                };
                if self.terms.tier.is_some() {
                    waiter.subscribe();
                }
                keeper.runtime.timeout(pause, released).await;
            }
        };
        unless(unless(keeper.closing.cancelled(), control.resigned.cancelled()), rounds).await;

        // Withdrawn first, so that the releases wake members whose quotas have already risen.
        drop(keeper.ask_once(|store| self.register(store, None, Duration::ZERO)).await);
        let leases: Vec<_> = self.guards.iter().map(|guard| guard.lease().clone()).collect();
        self.shed(0);
        join_all(leases.iter().map(|lease| lease.hold.released())).await;
    }

    /// Tells whether this member has its quota.
    async fn round(&mut self) -> Result<bool, Error> {
        let (keeper, lease) = (Arc::clone(self.elector.keeper()), self.terms.settings.lease);
        let Share { out_of: shards, abstains } = *self.terms.share.lock();
        let now = keeper.runtime.now();
        let is_stuck = self.control.pulse.lock().is_some_and(|pulse| now.since(pulse) > lease);
        let tier = self.terms.tier.filter(|_| !is_stuck && !abstains);
        self.guards
            .iter()
            .filter(|guard| guard.lease().slot() >= shards)
            .for_each(|guard| guard.lease().hold.dismiss());
        self.shed(if tier.is_some() { usize::MAX } else { 0 });
        if tier != self.registered.1 || now.since(self.registered.0) >= lease / 4 {
            keeper.ask_once(|store| self.register(store, tier, lease)).await?;
            self.registered = (now, tier);
        }
        if tier.is_none() {
            return Ok(true);
        }
        let quota = quota(shards, &self.elector.candidates().await?, self.member.id());
        self.shed(quota);
        if self.guards.len() < quota {
            let mut free = free_slots(shards, &self.elector.holders().await?);
            // At random, so that members who all want more seldom collide.
            fastrand::shuffle(&mut free);
            free.truncate(quota - self.guards.len());
            let bid = async |slot| {
                self.elector.bid(&Settings { slot: Some(slot), max_leaders: shards, ..self.terms.settings }).await
            };
            // Listeners and the log hear of a bid that fails.
            let won: Vec<_> = join_all(free.into_iter().map(bid)).await.into_iter().flatten().flatten().collect();
            self.guards.extend(won.into_iter().map(|guard| Arc::new(guard.part_of(&self.work))));
            self.guards.sort_by_key(|guard| guard.lease().slot());
            self.publish();
        }
        Ok(self.guards.len() == quota)
    }

    /// Lets go of the shards that were lost, and of any beyond `keep`.
    fn shed(&mut self, keep: usize) {
        self.guards.retain(|guard| guard.lease().is_held());
        for guard in self.guards.drain(keep.min(self.guards.len())..) {
            guard.lease().hold.dismiss();
        }
        self.publish();
    }

    fn publish(&self) {
        self.owned.send_if_modified(|owned| {
            let before = owned.iter().map(|(lease, _)| lease.hold.holder);
            let has_changed = before.ne(self.guards.iter().map(|guard| guard.lease().hold.holder));
            if has_changed {
                *owned = self.guards.iter().map(|guard| (guard.lease().clone(), Arc::downgrade(guard))).collect();
            }
            has_changed
        });
    }

    fn register(
        &self,
        store: Arc<dyn LeaseStore>,
        tier: Option<u8>,
        ttl: Duration,
    ) -> impl Future<Output = Result<(), Error>> + use<> {
        let mut metadata = self.terms.metadata.clone();
        metadata.extend(tier.map(|tier| (TIER.to_owned(), tier.to_string())));
        let registration =
            Registration { id: self.elector.id().clone(), node: self.member.clone(), ttl, metadata, run: None };
        async move { store.register(&registration).await }
    }
}
