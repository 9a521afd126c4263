//! The store in memory, which is also the plainest statement of what a store does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::{Acquire, Acquired, Candidate, LeaseStore, Registration, Release, Released, Releases, Renew};
use crate::error::Error;
use crate::lease::{Holder, HolderId, LeaseId, Node};
use crate::runtime::{Moment, Runtime};
use crate::time::{after, until};

/// A [`LeaseStore`] for tests and single processes. Clones share their leases, so each can serve one simulated replica.
///
/// It runs on the clock of the tokio runtime that made it, and so works under `tokio::time::pause`.
#[derive(Clone, Debug)]
pub struct MemoryStore {
    shared: Arc<Shared>,
    /// Cuts off this handle and its clones, for [`testing`](crate::testing).
    offline: Arc<AtomicBool>,
}

#[derive(Debug)]
struct Shared {
    clock: Runtime,
    origin: Timestamp,
    leases: Mutex<BTreeMap<(LeaseId, u32), Row>>,
    candidates: Mutex<BTreeMap<(LeaseId, String), (Candidate, Timestamp)>>,
    releases: broadcast::Sender<LeaseId>,
    /// The scheduler's tables, whose type this module doesn't know.
    #[cfg(feature = "scheduler")]
    attachment: std::sync::OnceLock<Arc<dyn std::any::Any + Send + Sync>>,
}

#[derive(Debug)]
struct Row {
    holder: Option<HolderId>,
    node: Node,
    token: u64,
    acquired_at: Timestamp,
    kept_until: Timestamp,
    expires_at: Timestamp,
}

impl Row {
    fn extend(&mut self, now: Timestamp, lease: Duration) -> Duration {
        self.expires_at = self.expires_at.max(after(now, lease));
        until(now, self.expires_at)
    }
}

fn acquire(leases: &mut BTreeMap<(LeaseId, u32), Row>, request: &Acquire, now: Timestamp) -> Acquired {
    let kept_until = after(now, request.min_lease);
    let taken = |last_token: u64| Row {
        holder: Some(request.holder),
        node: request.node.clone(),
        token: (last_token + 1).max(now.as_microsecond().try_into().unwrap_or(0)),
        acquired_at: now,
        kept_until,
        expires_at: kept_until,
    };
    let row = leases.entry((request.id.clone(), request.slot));
    let row = row
        .and_modify(|row| {
            if row.expires_at <= now {
                *row = taken(row.token);
            }
        })
        .or_insert_with(|| taken(0));
    if row.holder == Some(request.holder) {
        let remaining = row.extend(now, request.lease);
        Acquired::Granted { token: row.token, acquired_at: row.acquired_at, remaining }
    } else {
        Acquired::Held { remaining: until(now, row.expires_at) }
    }
}

impl MemoryStore {
    /// An empty store, whose clock starts at the current time.
    pub fn new() -> Self {
        Self::starting_at(Timestamp::now())
    }

    /// An empty store, whose clock starts at `origin`.
    pub(crate) fn starting_at(origin: Timestamp) -> Self {
        let (leases, candidates) = Default::default();
        let shared = Shared {
            clock: Runtime::borrowed(),
            origin,
            leases,
            candidates,
            releases: broadcast::Sender::new(256),
            #[cfg(feature = "scheduler")]
            attachment: std::sync::OnceLock::new(),
        };
        Self { shared: Arc::new(shared), offline: Arc::default() }
    }

    /// The same leases, through a link that can be cut by itself.
    pub(crate) fn link(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), offline: Arc::default() }
    }

    pub(crate) fn set_offline(&self, offline: bool) {
        self.offline.store(offline, Ordering::SeqCst);
    }

    pub(crate) fn reach(&self) -> Result<(), Error> {
        if self.offline.load(Ordering::SeqCst) {
            return Err(Error::unavailable("this replica was disconnected from the memory store"));
        }
        Ok(())
    }

    /// Whole microseconds, as in the databases.
    pub(crate) fn time(&self) -> Timestamp {
        let now = after(self.shared.origin, self.shared.clock.now().since(Moment::default()));
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }

    pub(crate) fn grant(&self, requests: &[Acquire]) -> Vec<Acquired> {
        let (mut leases, now) = (self.shared.leases.lock(), self.time());
        requests.iter().map(|request| acquire(&mut leases, request, now)).collect()
    }

    pub(crate) fn grant_one(&self, request: &Acquire) -> Acquired {
        let mut leases = self.shared.leases.lock();
        acquire(&mut leases, request, self.time())
    }

    pub(crate) fn free(&self, requests: &[Release]) {
        let (mut leases, now) = (self.shared.leases.lock(), self.time());
        for request in requests {
            let row = leases.get_mut(&(request.id.clone(), request.slot));
            if let Some(row) = row.filter(|row| row.holder == Some(request.holder)) {
                row.holder = None;
                row.expires_at = if request.keep_min_lease { now.max(row.kept_until) } else { now };
                if request.wake {
                    drop(self.shared.releases.send(request.id.clone()));
                }
            }
        }
    }

    /// Ends every lease of `name`. No successor can be elected between `tell_holders` and that, only to be ended too.
    pub(crate) fn expire(&self, name: &str, tell_holders: impl FnOnce()) {
        let mut leases = self.shared.leases.lock();
        tell_holders();
        let now = self.time();
        for ((id, _), row) in leases.iter_mut().filter(|((id, _), _)| id.name() == name) {
            row.expires_at = row.expires_at.min(now);
            drop(self.shared.releases.send(id.clone()));
        }
    }
}

#[cfg(feature = "scheduler")]
impl MemoryStore {
    /// The one value that all handles of this store share. Only one type may ever be asked for.
    pub(crate) fn attachment<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        Arc::clone(self.shared.attachment.get_or_init(|| Arc::<T>::default())).downcast().unwrap_or_default()
    }

    /// The token and expiry of a live lease.
    pub(crate) fn live(&self, id: &LeaseId, slot: u32) -> Option<(u64, Timestamp)> {
        let (leases, now) = (self.shared.leases.lock(), self.time());
        leases.get(&(id.clone(), slot)).filter(|row| row.expires_at > now).map(|row| (row.token, row.expires_at))
    }

    /// Wakes the waiters for `id`, on every replica.
    pub(crate) fn announce(&self, id: LeaseId) {
        drop(self.shared.releases.send(id));
    }
}

/// What the SQL stores do once their clock has been set back, which only a simulated one can be.
#[cfg(all(test, feature = "scheduler"))]
impl MemoryStore {
    /// Leaves no lease of `id`, or of any id, with over `most` left, and ends the candidates that have more.
    pub(crate) fn shorten(&self, id: Option<&LeaseId>, most: Duration) {
        let now = self.time();
        let is_meant = |other: &LeaseId| id.is_none_or(|id| id == other);
        for (_, row) in self.shared.leases.lock().iter_mut().filter(|((id, _), _)| is_meant(id)) {
            row.expires_at = row.expires_at.min(if row.holder.is_some() { after(now, most) } else { now });
            row.kept_until = row.kept_until.min(now);
        }
        self.shared.candidates.lock().retain(|_, (_, expires_at)| *expires_at <= after(now, most));
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl LeaseStore for MemoryStore {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        self.reach()?;
        Ok(self.grant(requests))
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.reach()?;
        let (mut leases, now) = (self.shared.leases.lock(), self.time());
        let renew = |request: &Renew| {
            let row = leases.get_mut(&(request.id.clone(), request.slot))?;
            (row.holder == Some(request.holder) && row.expires_at > now).then(|| row.extend(now, request.lease))
        };
        Ok(requests.iter().map(renew).collect())
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        self.reach()?;
        self.free(requests);
        Ok(vec![Released::Done; requests.len()])
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        self.reach()?;
        let (leases, now) = (self.shared.leases.lock(), self.time());
        let live = leases.range((id.clone(), 0)..=(id.clone(), u32::MAX)).filter(|(_, row)| row.expires_at > now);
        Ok(live
            .map(|((_, slot), row)| Holder::new(row.node.clone(), *slot, row.token, row.acquired_at, row.expires_at))
            .collect())
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.reach()?;
        let (mut candidates, now, node_id) = (self.shared.candidates.lock(), self.time(), registration.node.id());
        let (candidate, expires_at) = candidates
            .entry((registration.id.clone(), node_id.to_owned()))
            .or_insert_with(|| (Candidate::new(node_id, now), now));
        if *expires_at <= now {
            candidate.registered_at = now;
        }
        *expires_at = after(now, registration.ttl);
        candidate.metadata.clone_from(&registration.metadata);
        if let Some(succeeded) = registration.run {
            candidate.last_run_at = Some(now);
            candidate.last_success_at = succeeded.then_some(now).or(candidate.last_success_at);
            candidate.successes += u64::from(succeeded);
            candidate.failures += u64::from(!succeeded);
        }
        Ok(())
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.reach()?;
        let (candidates, now) = (self.shared.candidates.lock(), self.time());
        let standing = candidates.range((id.clone(), String::new())..).take_while(|((other, _), _)| other == id);
        Ok(standing
            .filter(|(_, (_, expires_at))| *expires_at > now)
            .map(|(_, (candidate, _))| candidate.clone())
            .collect())
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.reach()?;
        let now = self.time();
        let is_idle = |id: &LeaseId, expires_at| id.namespace() == namespace && after(expires_at, idle) < now;
        let (mut leases, mut candidates) = (self.shared.leases.lock(), self.shared.candidates.lock());
        let leases = leases.extract_if(.., |(id, _), row| {
            !id.key().is_empty() && is_idle(id, row.expires_at) && row.token.cast_signed() < now.as_microsecond()
        });
        let candidates = candidates.extract_if(.., |(id, _), (_, expires_at)| is_idle(id, *expires_at));
        Ok((leases.take(limit as usize).count() + candidates.take(limit as usize).count()) as u64)
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.reach()?;
        Ok(self.time())
    }

    async fn releases(&self) -> Result<Releases, Error> {
        let next = async |mut releases: broadcast::Receiver<LeaseId>| Some((releases.recv().await.ok()?, releases));
        Ok(Box::pin(futures_util::stream::unfold(self.shared.releases.subscribe(), next)))
    }

    fn is_in_process(&self) -> bool {
        true
    }
}
