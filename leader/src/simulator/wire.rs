//! One machine's way to the store, which loses, delays, repeats and reorders calls.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::oneshot;

use super::faults::{Fault, Faults};
use super::random::chance;
use super::world::{self, Machine, Micros};
use crate::error::{Error, ErrorKind};

/// The longest trip of a healthy message.
const LATENCY: Micros = 2_000;

/// How the store deals with a call that reaches it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Service {
    Whole,
    /// The connection breaks half-way through a batch.
    Half,
    /// Another session has the rows locked.
    Locked,
}

/// Writes down that a fault has struck a machine's call, and until when.
type Report = fn(Machine, Fault, Micros);

pub(super) struct Wire {
    pub(super) machine: Machine,
    faults: Faults,
    report: Report,
    cut_until: AtomicU64,
    /// When the newest of the calls that have been served was sent.
    newest_served: AtomicU64,
}

impl Wire {
    pub(super) fn new(machine: Machine, faults: Faults, report: Report) -> Arc<Self> {
        let (cut_until, newest_served) = Default::default();
        Arc::new(Self { machine, faults, report, cut_until, newest_served })
    }

    /// Has the store run `serve`. Once sent, a call goes on though its caller gives up, pauses or crashes.
    pub(super) async fn call<T: 'static>(self: &Arc<Self>, serve: impl Fn(Service) -> T + 'static) -> Result<T, Error> {
        let (reply, answer) = oneshot::channel();
        let wire = Arc::clone(self);
        Machine::STORE.spawn(async move { drop(wire.carry(serve).await.map(|answer| reply.send(answer))) });
        match answer.await {
            Ok(answer) => answer,
            Err(_) => pending().await,
        }
    }

    /// Takes a call to the store and back. `None` is a call that never hears anything.
    async fn carry<T>(self: Arc<Self>, serve: impl Fn(Service) -> T + 'static) -> Option<Result<T, Error>> {
        let (sent, (fault, until)) = (world::now(), self.fate());
        let leg = |slow| travel(if fault == Some(slow) { until } else { 0 });
        let broken = || chance(50).then(|| Err(Error::unavailable("the connection was reset")));

        leg(Fault::SlowRequest).await;
        let service = match fault {
            Some(Fault::LostRequest | Fault::Partition) => return broken(),
            Some(Fault::Refused) => return Some(Err(Error::new(ErrorKind::ReadOnly, "the store is read-only"))),
            Some(Fault::HalfDone) => Service::Half,
            Some(Fault::Locked) => Service::Locked,
            _ => Service::Whole,
        };
        self.arrive(sent);
        let answer = serve(service);
        if fault == Some(Fault::Repeated) {
            Machine::STORE.spawn(async move {
                travel(until).await;
                self.arrive(sent);
                serve(Service::Whole);
            });
        }
        leg(Fault::SlowReply).await;
        if matches!(fault, Some(Fault::LostReply | Fault::HalfDone)) { broken() } else { Some(Ok(answer)) }
    }

    /// Decides what goes wrong with a call that is sent now, and until when.
    fn fate(&self) -> (Option<Fault>, Micros) {
        let faults = &self.faults;
        if world::now() < self.cut_until.load(Relaxed) {
            return (Some(Fault::Partition), 0);
        }
        if faults.have_healed() || !chance(faults.percent) {
            return (None, 0);
        }
        let Some(&kind) = fastrand::choice(&faults.of_calls) else { return (None, 0) };
        let until = faults.end();
        (self.report)(self.machine, kind, until);
        if kind == Fault::Partition {
            self.cut_until.store(until, Relaxed);
        }
        (Some(kind), until)
    }

    fn arrive(&self, sent: Micros) {
        if self.newest_served.fetch_max(sent, Relaxed) > sent + 2 * LATENCY {
            (self.report)(self.machine, Fault::Reordered, world::now());
        }
    }
}

fn travel(held_until: Micros) -> world::Sleep {
    Machine::STORE.delay(held_until.saturating_sub(world::now()) + fastrand::u64(1..=LATENCY))
}
