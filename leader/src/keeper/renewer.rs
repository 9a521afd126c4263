//! Renews every held lease in time, and notices the ones that run out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::caller::{Backend, Caller, next_batch};
use super::hold::Hold;
use crate::error::Error;
use crate::lease::{HolderId, Step};
use crate::runtime::{Moment, spare};

/// Timers don't count the time that a machine is suspended, so the clock is read at least this often.
const LONGEST_NAP: Duration = Duration::from_millis(250);

pub(crate) struct Renewer {
    caller: Arc<Caller>,
    timers: Mutex<Timers>,
    earlier: Notify,
}

#[derive(Default)]
struct Timers {
    /// Each hold, with its entry in `queue` unless its renewal is under way.
    holds: BTreeMap<HolderId, (Arc<Hold>, Moment)>,
    queue: BTreeSet<(Moment, HolderId)>,
    wake_at: Moment,
    /// Whether a loop runs at each [`Place`].
    running: [bool; 2],
}

/// A blocking caller may be stalling the runtime that an in-process store's loop is on, so it gets a second loop.
#[derive(Clone, Copy)]
enum Place {
    Usual,
    Spare,
}

/// Hands the work on if a borrowed runtime stops under its loop.
struct Running(Option<Arc<Renewer>>, Place);

impl Drop for Running {
    fn drop(&mut self) {
        let Some(renewer) = self.0.take() else { return };
        let mut timers = renewer.timers.lock();
        timers.running[self.1 as usize] = false;
        let is_needed = !timers.holds.is_empty() && matches!(self.1, Place::Usual);
        drop(timers);
        if is_needed {
            renewer.start_renewing(Place::Spare);
        }
    }
}

impl Renewer {
    pub(super) fn new(caller: &Arc<Caller>) -> Arc<Self> {
        Arc::new(Self { caller: Arc::clone(caller), timers: Mutex::default(), earlier: Notify::new() })
    }

    pub(super) fn keep(self: &Arc<Self>, hold: &Arc<Hold>) {
        self.timers.lock().holds.insert(hold.holder, (Arc::clone(hold), Moment::default()));
        self.arm(hold);
        self.start_renewing(if self.caller.runtime.is_blocked() { Place::Spare } else { Place::Usual });
    }

    pub(super) fn forget(&self, hold: &Hold) {
        let mut timers = self.timers.lock();
        if let Some((_, due)) = timers.holds.remove(&hold.holder) {
            timers.queue.remove(&(due, hold.holder));
        }
    }

    pub(crate) fn holds(&self) -> Vec<Arc<Hold>> {
        self.timers.lock().holds.values().map(|(hold, _)| Arc::clone(hold)).collect()
    }

    /// Extends one lease now, for its holder.
    pub(crate) async fn extend(&self, hold: &Hold, lease: Duration) -> Result<(), Error> {
        let limit = self.caller.patience(lease);
        let once = || async {
            let caller = Arc::clone(&self.caller);
            let requests = [hold.renewal(Some(lease))];
            let sent = self.caller.runtime.now();
            let answers =
                self.caller.runtime.call(async move { caller.send(limit, 1, caller.store.renew(&requests)).await });
            let answer = answers.await.map(|answers| answers[0]);
            hold.renewed(sent, lease, self.caller.extend_row(hold, lease, limit, answer).await)
        };
        self.caller.retrying("renew", once).await
    }

    fn arm(&self, hold: &Hold) {
        let (due, timers) = (hold.due(), &mut *self.timers.lock());
        let Some((_, entry)) = timers.holds.get_mut(&hold.holder) else { return };
        *entry = due;
        timers.queue.insert((due, hold.holder));
        if due < timers.wake_at {
            self.earlier.notify_waiters();
        }
    }

    pub(crate) fn renew_on_spare_thread(self: &Arc<Self>) {
        if self.caller.runtime.is_blocked() {
            self.start_renewing(Place::Spare);
        }
    }

    fn start_renewing(self: &Arc<Self>, place: Place) {
        if std::mem::replace(&mut self.timers.lock().running[place as usize], true) {
            return;
        }
        let renew = Arc::clone(self).renew(Running(Some(Arc::clone(self)), place));
        match place {
            Place::Usual => self.caller.runtime.spawn(renew),
            Place::Spare => drop(spare().map(|thread| thread.spawn(renew))),
        }
    }

    async fn renew(self: Arc<Self>, mut running: Running) {
        let _reservation =
            if let Backend::Sql(database) = &self.caller.backend { Some(database.reserve()) } else { None };
        loop {
            let earlier = self.earlier.notified();
            let now = self.caller.runtime.now();
            let (mut due, wake_at) = {
                let mut timers = self.timers.lock();
                if timers.holds.is_empty() {
                    (timers.running[running.1 as usize], running.0) = (false, None);
                    return;
                }
                let due = timers.take_due(now);
                let (next, nap) = (timers.queue.first().map(|(due, _)| *due), now + LONGEST_NAP);
                timers.wake_at =
                    next.map_or(nap, |next| if self.caller.runtime.is_dedicated() { next.min(nap) } else { next });
                (due, timers.wake_at)
            };
            // Each batch has a task of its own, so one that hangs holds up no other.
            while !due.is_empty() {
                let batch = next_batch(&mut due, |(hold, _)| (&hold.grant.id, hold.grant.slot));
                self.caller.runtime.spawn(Arc::clone(&self).send_renewals(batch));
            }
            self.caller.runtime.timeout(wake_at.since(now), earlier).await;
        }
    }

    async fn send_renewals(self: Arc<Self>, batch: Vec<(Arc<Hold>, Duration)>) {
        let requests: Vec<_> = batch.iter().map(|(hold, _)| hold.renewal(None)).collect();
        let limit = batch.iter().map(|(_, limit)| *limit).fold(self.caller.statement_timeout, Duration::min);
        let sent = self.caller.runtime.now();
        let answers = self.caller.send(limit, requests.len(), self.caller.store.renew(&requests)).await;
        for (index, (hold, _)) in batch.into_iter().enumerate() {
            let answer = answers.as_ref().map(|answers| answers[index]).map_err(Error::clone);
            let lease = requests[index].lease;
            if hold.row.get().is_none() {
                self.conclude_renewal(&hold, sent, lease, answer);
                continue;
            }
            // Apart, so that a row which is slow to extend costs no other lease.
            let renewer = Arc::clone(&self);
            self.caller.runtime.spawn(async move {
                let answer = renewer.caller.extend_row(&hold, lease, limit, answer).await;
                renewer.conclude_renewal(&hold, sent, lease, answer);
            });
        }
    }

    fn conclude_renewal(&self, hold: &Hold, sent: Moment, lease: Duration, answer: Result<Option<Duration>, Error>) {
        // The hold has taken in any failure, and says when to try again.
        drop(hold.renewed(sent, lease, answer));
        self.arm(hold);
    }
}

impl Timers {
    /// The holds to renew now, each with the time that its call may take.
    fn take_due(&mut self, now: Moment) -> Vec<(Arc<Hold>, Duration)> {
        let mut due = Vec::new();
        while let Some((at, holder)) = self.queue.pop_first() {
            let Some((hold, entry)) = self.holds.get_mut(&holder) else { continue };
            match hold.step(now) {
                Step::Renew(limit) => due.push((Arc::clone(hold), limit)),
                Step::Stop => drop(self.holds.remove(&holder)),
                // An explicit extension may have moved it.
                Step::Wait(until) => {
                    *entry = until;
                    self.queue.insert((until, holder));
                    if until == at {
                        break;
                    }
                }
            }
        }
        due
    }
}
