//! A node's slots, and the executions that are in them.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::limits::Limits;
use super::scan::Scan;
use crate::election::Lease;
use crate::runtime::{Moment, Runtime};
use crate::scheduler::model::ExecutionId;
use crate::scheduler::store::Offer;

pub(super) struct Slots {
    state: Mutex<State>,
    /// Tells the executor that a slot has come free.
    pub(super) freed: Notify,
    runtime: Runtime,
}

pub(super) struct State {
    pub(super) limits: Limits,
    /// For each handler's executions.
    pub(super) scans: Vec<Scan>,
    /// From before its take until its end is recorded, so that this node never takes one that it has a result for.
    executions: HashMap<ExecutionId, Option<Lease>>,
    /// The latest execution to start that may be what kills processes, and until when no other such may join it.
    suspect: Option<(ExecutionId, Moment)>,
}

impl State {
    pub(super) fn has(&self, offer: &Offer) -> bool {
        self.executions.contains_key(&offer.id)
    }

    /// Whether the execution must be passed over for now, whatever room its handler has.
    pub(super) fn bars(&self, offer: &Offer, now: Moment) -> bool {
        let has_suspect = self.suspect.is_some_and(|(_, until)| now < until);
        self.has(offer) || (has_suspect && offer.spent.isolation().is_some())
    }
}

impl Slots {
    pub(super) fn new(limits: Limits, handlers: usize, runtime: Runtime) -> Arc<Self> {
        let scans = std::iter::repeat_with(Scan::default).take(handlers).collect();
        let state = Mutex::new(State { limits, scans, executions: HashMap::new(), suspect: None });
        Arc::new(Self { state, freed: Notify::new(), runtime })
    }

    /// No [`Slot`] may be dropped under this lock.
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Gives a slot to an execution that isn't [barred](State::bars), and whose handler has room.
    pub(super) fn fill(self: &Arc<Self>, state: &mut State, handler: usize, offer: &Offer, now: Moment) -> Slot {
        state.executions.insert(offer.id, None);
        if let Some(isolation) = offer.spent.isolation() {
            state.suspect = Some((offer.id, now + isolation));
        }
        state.limits.start(handler);
        Slot { slots: Arc::clone(self), handler, id: offer.id }
    }

    /// The leases of the executions that have been taken.
    pub(super) fn leases(&self) -> Vec<Lease> {
        self.lock().executions.values().flatten().cloned().collect()
    }
}

/// One slot, until it is dropped.
pub(super) struct Slot {
    slots: Arc<Slots>,
    handler: usize,
    id: ExecutionId,
}

impl Slot {
    pub(super) fn handler(&self) -> usize {
        self.handler
    }

    /// Notes that the execution has been taken.
    pub(super) fn hold(&self, lease: &Lease) {
        let now = self.slots.runtime.now();
        let mut state = self.slots.lock();
        state.executions.insert(self.id, Some(lease.clone()));
        state.scans[self.handler].progressed(now);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let now = self.slots.runtime.now();
        let mut state = self.slots.lock();
        let lease = state.executions.remove(&self.id).flatten();
        state.limits.end(self.handler);
        state.suspect.take_if(|(id, _)| *id == self.id);
        let scan = &mut state.scans[self.handler];
        if lease.is_some() {
            // The next in its line may be waiting, or it may be due again itself.
            scan.progressed(now);
            scan.want();
        } else {
            scan.missed(now);
        }
        drop(state);
        self.slots.freed.notify_one();
    }
}
