//! Wakes waiters when the store says that their lease was released, to spare them a poll.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use crate::lease::LeaseId;
use crate::runtime::unless;

/// How long a subscription outlasts its last waiter, at most.
const LINGER: Duration = Duration::from_secs(30);

pub(crate) struct Hints {
    caller: Arc<Caller>,
    closing: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiters: HashMap<LeaseId, Arc<Notify>>,
    subscribed: bool,
}

/// One caller's interest in the releases of a lease.
pub(crate) struct Waiter {
    hints: Arc<Hints>,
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
        // While closing, a relay would wake the waiters and end at once, so one who subscribes in a loop would spin.
        if !self.hints.closing.is_cancelled() && !std::mem::replace(&mut self.hints.state.lock().subscribed, true) {
            self.hints.caller.runtime.spawn(relay(Subscription(Arc::clone(&self.hints))));
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut state = self.hints.state.lock();
        self.released = None;
        if state.waiters.get(&self.id).is_some_and(|released| Arc::strong_count(released) == 1) {
            state.waiters.remove(&self.id);
        }
    }
}

impl Hints {
    pub(super) fn new(caller: &Arc<Caller>, closing: &CancellationToken) -> Arc<Self> {
        Arc::new(Self { caller: Arc::clone(caller), closing: closing.clone(), state: Mutex::default() })
    }

    /// Wakes this factory's waiters for `id`.
    pub(crate) fn wake(&self, id: &LeaseId) {
        if let Some(released) = self.state.lock().waiters.get(id) {
            released.notify_waiters();
        }
    }

    pub(crate) fn waiter(self: &Arc<Self>, id: &LeaseId) -> Waiter {
        let released = Some(Arc::clone(self.state.lock().waiters.entry(id.clone()).or_default()));
        Waiter { hints: Arc::clone(self), id: id.clone(), released }
    }
}

/// Once this is dropped, the next waiter to poll subscribes anew.
struct Subscription(Arc<Hints>);

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.state.lock().subscribed = false;
    }
}

async fn relay(subscription: Subscription) {
    let hints = &subscription.0;
    let unwanted = async {
        while hints.caller.runtime.timeout(LINGER, hints.closing.cancelled()).await.is_none() {
            if hints.state.lock().waiters.is_empty() {
                break;
            }
        }
    };
    let relay = async {
        if let Ok(mut releases) =
            hints.caller.runtime.deadline(hints.caller.statement_timeout, hints.caller.store.releases()).await
        {
            // They may have missed one while we were subscribing.
            hints.state.lock().waiters.values().for_each(|released| released.notify_waiters());
            while let Some(id) = releases.next().await {
                hints.wake(&id);
            }
        }
        // Keeps a store that can't give hints from being asked at every poll.
        hints.caller.runtime.sleep(Duration::from_secs(1)).await;
    };
    unless(unwanted, relay).await;
}
