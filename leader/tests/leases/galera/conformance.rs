//! The conformance suite, with each call going to the next member.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use leader::store::{Acquire, Acquired, Candidate, LeaseStore, Registration, Release, Released, Renew, async_trait};
use leader::{ElectorFactory, Error, Holder, LeaseId, Timestamp};

use super::site::Site;

struct InTurn {
    stores: Vec<Arc<dyn LeaseStore>>,
    calls: AtomicUsize,
}

impl InTurn {
    fn next(&self) -> &dyn LeaseStore {
        &*self.stores[self.calls.fetch_add(1, Ordering::Relaxed) % self.stores.len()]
    }
}

#[async_trait]
impl LeaseStore for InTurn {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        self.next().acquire(requests).await
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.next().renew(requests).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        self.next().release(requests).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        self.next().holders(id).await
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.next().register(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.next().candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.next().prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.next().now().await
    }
}

pub(super) async fn passes_with_calls_spread_over_the_members(site: &Site) {
    let stores: Vec<_> = site.factories.iter().map(ElectorFactory::store).collect();
    let run = move || {
        let open = async || Some((InTurn { stores: stores.clone(), calls: AtomicUsize::new(0) }, ()));
        leader::store_conformance!(@tier core calls open);
        leader::store_conformance!(@tier clock calls open);
        leader::store_conformance!(@tier candidates calls open);
    };
    tokio::task::spawn_blocking(run).await.unwrap();
}
