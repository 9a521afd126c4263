//! A decorator that sends a machine's calls over its faulty wire, and records the rows that they leave.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;

use super::trace::{Fact, Row, Slot, record};
use crate::error::Error;
use crate::lease::{Holder, LeaseId};
use crate::simulator::faults::Faults;
use crate::simulator::random::chance;
use crate::simulator::wire::{Service, Wire};
use crate::simulator::world::Machine;
use crate::store::{
    Acquire, Acquired, Candidate, LeaseStore, MemoryStore, Registration, Release, Released, Releases, Renew,
};

#[derive(Clone)]
pub(super) struct Link {
    wire: Arc<Wire>,
    store: MemoryStore,
}

/// One request of a batch, as the store serves it.
trait Request: Clone + Send + Sync + 'static {
    type Answer: Send;

    fn serve(&self, link: &Link, is_locked: bool) -> Self::Answer;
}

impl Request for Acquire {
    type Answer = Acquired;

    fn serve(&self, link: &Link, is_locked: bool) -> Acquired {
        if is_locked {
            return Acquired::Locked;
        }
        link.write(&self.id, self.slot, link.store.acquire(std::slice::from_ref(self)))
    }
}

impl Request for Renew {
    type Answer = Option<Duration>;

    fn serve(&self, link: &Link, is_locked: bool) -> Option<Duration> {
        let request = Self { lease: if is_locked { Duration::ZERO } else { self.lease }, ..self.clone() };
        link.write(&self.id, self.slot, link.store.renew(&[request]))
    }
}

impl Request for Release {
    type Answer = Released;

    fn serve(&self, link: &Link, is_locked: bool) -> Released {
        if is_locked {
            return Released::Locked;
        }
        link.write(&self.id, self.slot, link.store.release(std::slice::from_ref(self)))
    }
}

/// Asks for the holders.
impl Request for LeaseId {
    type Answer = Vec<Holder>;

    fn serve(&self, link: &Link, _is_locked: bool) -> Vec<Holder> {
        at_once(link.store.holders(self))
    }
}

fn at_once<T>(call: impl Future<Output = Result<T, Error>>) -> T {
    call.now_or_never().unwrap().unwrap()
}

impl Link {
    pub(super) fn new(machine: Machine, store: MemoryStore, faults: Faults) -> Self {
        Self {
            wire: Wire::new(machine, faults, |machine, kind, until| record(machine, Fact::Fault { kind, until })),
            store,
        }
    }

    async fn call<R: Request>(&self, requests: &[R]) -> Result<Vec<R::Answer>, Error> {
        let (link, requests) = (self.clone(), requests.to_vec());
        let serve = move |service| {
            let served = if service == Service::Half { requests.len().div_ceil(2) } else { requests.len() };
            requests[..served].iter().map(|request| request.serve(&link, service == Service::Locked)).collect()
        };
        self.wire.call(serve).await
    }

    /// Makes a call of one request, and records the row that it leaves.
    fn write<T>(&self, id: &LeaseId, slot: u32, call: impl Future<Output = Result<Vec<T>, Error>>) -> T {
        let answer = at_once(call).remove(0);
        let micros = |time: Timestamp| time.as_microsecond().cast_unsigned();
        let row = at_once(self.store.holders(id)).iter().find(|holder| holder.slot() == slot).map(|holder| Row {
            token: holder.token(),
            acquired_at: micros(holder.acquired_at()),
            expires_at: micros(holder.expires_at()),
        });
        record(self.wire.machine, Fact::Stored { slot: Slot::new(id, slot), row });
        answer
    }
}

#[async_trait]
impl LeaseStore for Link {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        self.call(requests).await
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.call(requests).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        for request in requests {
            record(self.wire.machine, Fact::ReleaseSent { holder: request.holder });
        }
        self.call(requests).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        Ok(self.call(std::slice::from_ref(id)).await?.remove(0))
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.store.register(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.store.candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.store.prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.store.now().await
    }

    /// Progress must not depend on hints, so they are lost even after the faults have healed.
    async fn releases(&self) -> Result<Releases, Error> {
        Ok(Box::pin(self.store.releases().await?.filter(|_| ready(chance(70)))))
    }

    fn inner(&self) -> Option<&dyn LeaseStore> {
        Some(&self.store)
    }
}
