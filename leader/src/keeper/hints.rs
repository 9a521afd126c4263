//! Wakes waiters when the store says that their lease was released, to spare them a poll.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::sync::Notify;

use super::Keeper;
use crate::lease::LeaseId;
use crate::runtime::unless;

/// How long a subscription outlasts its last waiter, at most.
const LINGER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Hints {
    waiters: HashMap<LeaseId, Arc<Notify>>,
    subscribed: bool,
}

/// One caller's interest in the releases of a lease.
pub(crate) struct Waiter {
    keeper: Arc<Keeper>,
    id: LeaseId,
    released: Option<Arc<Notify>>,
}

impl Waiter {
    /// Hears of releases from this call on, and not only from the first poll.
    pub(crate) fn released(&self) -> impl Future<Output = ()> + Send + '_ {
        let notified = self.released.as_deref().map(Notify::notified);
        async {
            if let Some(notified) = notified {
                notified.await;
            }
        }
    }

    /// Makes sure that hints are coming. It is put off until a try has failed, since it may cost a connection.
    pub(crate) fn subscribe(&self) {
        if !std::mem::replace(&mut self.keeper.hints.lock().subscribed, true) {
            self.keeper.runtime.spawn(relay(Subscription(Arc::clone(&self.keeper))));
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut hints = self.keeper.hints.lock();
        self.released = None;
        if hints.waiters.get(&self.id).is_some_and(|released| Arc::strong_count(released) == 1) {
            hints.waiters.remove(&self.id);
        }
    }
}

impl Keeper {
    /// Wakes this factory's waiters for `id`.
    pub(crate) fn wake(&self, id: &LeaseId) {
        if let Some(released) = self.hints.lock().waiters.get(id) {
            released.notify_waiters();
        }
    }

    pub(crate) fn waiter(self: &Arc<Self>, id: &LeaseId) -> Waiter {
        let released = Some(Arc::clone(self.hints.lock().waiters.entry(id.clone()).or_default()));
        Waiter { keeper: Arc::clone(self), id: id.clone(), released }
    }
}

/// Once this is dropped, the next waiter to poll subscribes anew.
struct Subscription(Arc<Keeper>);

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.hints.lock().subscribed = false;
    }
}

async fn relay(subscription: Subscription) {
    let keeper = &subscription.0;
    let unwanted = async {
        while keeper.runtime.timeout(LINGER, keeper.closing.raised()).await.is_none() {
            if keeper.hints.lock().waiters.is_empty() {
                break;
            }
        }
    };
    let relay = async {
        if let Ok(mut releases) = keeper.runtime.deadline(keeper.statement_timeout, keeper.store.releases()).await {
            // They may have missed one while we were subscribing.
            keeper.hints.lock().waiters.values().for_each(|released| released.notify_waiters());
            while let Some(id) = releases.next().await {
                keeper.wake(&id);
            }
        }
        // Keeps a store that can't give hints from being asked at every poll.
        keeper.runtime.sleep(Duration::from_secs(1)).await;
    };
    unless(unwanted, relay).await;
}
