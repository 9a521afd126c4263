//! One machine's way to the store: a decorator that loses, delays, repeats and reorders calls.

use std::future::{pending, ready};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::sync::oneshot;

use super::scenario::{Scenario, chance};
use super::trace::{self, Fact, Fault, Row, Slot, record};
use super::world::{self, Machine, Micros};
use crate::error::{Error, ErrorKind};
use crate::lease::{Holder, LeaseId};
use crate::store::{
    Acquire, Acquired, Candidate, LeaseStore, MemoryStore, Registration, Release, Released, Releases, Renew,
};

pub(super) struct Link(Arc<Wire>);

struct Wire {
    machine: Machine,
    store: MemoryStore,
    scenario: Arc<Scenario>,
    cut_until: AtomicU64,
    /// When the newest of the requests that have been served was sent.
    newest_served: AtomicU64,
}

/// One request of a batch, as the store serves it.
trait Request: Clone + Send + Sync + 'static {
    type Answer: Send;

    fn serve(&self, wire: &Wire, is_locked: bool) -> Self::Answer;
}

impl Request for Acquire {
    type Answer = Acquired;

    fn serve(&self, wire: &Wire, is_locked: bool) -> Acquired {
        if is_locked {
            return Acquired::Locked;
        }
        wire.write(&self.id, self.slot, wire.store.acquire(std::slice::from_ref(self)))
    }
}

impl Request for Renew {
    type Answer = Option<Duration>;

    fn serve(&self, wire: &Wire, is_locked: bool) -> Option<Duration> {
        let request = Self { lease: if is_locked { Duration::ZERO } else { self.lease }, ..self.clone() };
        wire.write(&self.id, self.slot, wire.store.renew(&[request]))
    }
}

impl Request for Release {
    type Answer = Released;

    fn serve(&self, wire: &Wire, is_locked: bool) -> Released {
        if is_locked {
            return Released::Locked;
        }
        wire.write(&self.id, self.slot, wire.store.release(std::slice::from_ref(self)))
    }
}

/// Asks for the holders.
impl Request for LeaseId {
    type Answer = Vec<Holder>;

    fn serve(&self, wire: &Wire, _is_locked: bool) -> Vec<Holder> {
        at_once(wire.store.holders(self))
    }
}

fn at_once<T>(call: impl Future<Output = Result<T, Error>>) -> T {
    call.now_or_never().unwrap().unwrap()
}

impl Wire {
    /// Makes a call of one request, and records the row that it leaves.
    fn write<T>(&self, id: &LeaseId, slot: u32, call: impl Future<Output = Result<Vec<T>, Error>>) -> T {
        let answer = at_once(call).remove(0);
        let micros = |time: Timestamp| time.as_microsecond().cast_unsigned();
        let row = at_once(self.store.holders(id)).iter().find(|holder| holder.slot() == slot).map(|holder| Row {
            token: holder.token(),
            acquired_at: micros(holder.acquired_at()),
            expires_at: micros(holder.expires_at()),
        });
        record(self.machine, Fact::Stored { slot: Slot::new(id, slot), row });
        answer
    }

    /// Decides what goes wrong with a call that is sent now, and until when.
    fn fate(&self) -> (Option<Fault>, Micros) {
        let scenario = &self.scenario;
        if world::now() < self.cut_until.load(Relaxed) {
            return (Some(Fault::Partition), 0);
        }
        if scenario.has_healed() || !chance(scenario.fault_percent) {
            return (None, 0);
        }
        let Some(&kind) = fastrand::choice(&scenario.call_faults) else { return (None, 0) };
        let until = scenario.fault_end();
        record(self.machine, Fact::Fault { kind, until });
        if kind == Fault::Partition {
            self.cut_until.store(until, Relaxed);
        }
        (Some(kind), until)
    }

    fn serve<R: Request>(&self, requests: &[R], sent: Micros, is_locked: bool) -> Vec<R::Answer> {
        if self.newest_served.fetch_max(sent, Relaxed) > sent + 2 * LATENCY {
            record(self.machine, Fact::Fault { kind: Fault::Reordered, until: world::now() });
        }
        requests.iter().map(|request| request.serve(self, is_locked)).collect()
    }

    /// Takes a call to the store and back. `None` is a call that never hears anything.
    async fn carry<R: Request>(self: Arc<Self>, requests: Vec<R>) -> Option<Result<Vec<R::Answer>, Error>> {
        let (sent, (fault, until)) = (world::now(), self.fate());
        let leg = |slow| travel(if fault == Some(slow) { until } else { 0 });
        let broken = || chance(50).then(|| Err(Error::unavailable("the connection was reset")));

        leg(Fault::SlowRequest).await;
        let answers = match fault {
            Some(Fault::LostRequest | Fault::Partition) => return broken(),
            Some(Fault::Refused) => return Some(Err(Error::new(ErrorKind::ReadOnly, "the store is read-only"))),
            Some(Fault::HalfDone) => self.serve(&requests[..requests.len().div_ceil(2)], sent, false),
            _ => self.serve(&requests, sent, fault == Some(Fault::Locked)),
        };
        if fault == Some(Fault::Repeated) {
            Machine::STORE.spawn(async move {
                travel(until).await;
                self.serve(&requests, sent, false);
            });
        }
        leg(Fault::SlowReply).await;
        if matches!(fault, Some(Fault::LostReply | Fault::HalfDone)) { broken() } else { Some(Ok(answers)) }
    }
}

/// The longest trip of a healthy message.
const LATENCY: Micros = 2_000;

fn travel(held_until: Micros) -> world::Sleep {
    Machine::STORE.delay(held_until.saturating_sub(world::now()) + fastrand::u64(1..=LATENCY))
}

impl Link {
    pub(super) fn new(machine: Machine, store: MemoryStore, scenario: Arc<Scenario>) -> Self {
        let (cut_until, newest_served) = Default::default();
        Self(Arc::new(Wire { machine, store, scenario, cut_until, newest_served }))
    }

    /// Once sent, a call goes on though its caller gives up, pauses or crashes.
    async fn call<R: Request>(&self, requests: &[R]) -> Result<Vec<R::Answer>, Error> {
        let (reply, answer) = oneshot::channel();
        let trip = Arc::clone(&self.0).carry(requests.to_vec());
        Machine::STORE.spawn(async move { drop(trip.await.map(|answers| reply.send(answers))) });
        match answer.await {
            Ok(answers) => answers,
            Err(_) => pending().await,
        }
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
            record(self.0.machine, Fact::ReleaseSent { holder: trace::holder(request.holder) });
        }
        self.call(requests).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        Ok(self.call(std::slice::from_ref(id)).await?.remove(0))
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.0.store.register(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.0.store.candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.0.store.prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.0.store.now().await
    }

    /// Progress must not depend on hints, so they are lost even after the faults have healed.
    async fn releases(&self) -> Result<Releases, Error> {
        Ok(Box::pin(self.0.store.releases().await?.filter(|_| ready(chance(70)))))
    }

    fn inner(&self) -> Option<&dyn LeaseStore> {
        Some(&self.0.store)
    }
}
