//! Sends acquisitions and releases: at once when idle, and all that have queued up meanwhile when busy.

use std::collections::BTreeSet;
use std::mem::{replace, take};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::caller::{Backend, Caller, next_batch};
use super::hold::Hold;
use super::retry::Tries;
use crate::error::Error;
use crate::lease::LeaseId;
use crate::runtime::{Moment, Ticket, abandoned};
use crate::store::sql::SharedRow;
use crate::store::{Acquire, Acquired, Release, Released};

/// How long one call may hold up the next. After that it goes on by itself.
const HEAD_START: Duration = Duration::from_millis(100);

/// A request for a slot. It travels to the store and back, and wherever it is dropped, it frees what it may have won.
pub(super) struct Bid {
    lane: Arc<Lane>,
    pub(super) request: Acquire,
    pub(super) wake: bool,
    /// The row that it may have locked.
    pub(super) row: Option<Arc<SharedRow>>,
    /// Whether the store may have granted it.
    pub(super) exposed: bool,
    /// Whether the answer to one of its tries was lost.
    pub(super) is_unheard: bool,
    _work: Ticket,
}

impl Bid {
    pub(super) fn new(lane: &Arc<Lane>, request: Acquire, wake: bool) -> Self {
        let work = lane.caller.work.ticket();
        Self { lane: Arc::clone(lane), request, wake, row: None, exposed: false, is_unheard: false, _work: work }
    }

    fn hear(&mut self, answer: &Result<Acquired, Error>) {
        match answer {
            Ok(Acquired::Granted { .. }) => self.exposed = true,
            Ok(Acquired::Held { .. }) => self.exposed = self.is_unheard,
            Ok(Acquired::Locked) => {}
            Err(error) => self.hear_of(error),
        }
    }

    pub(super) fn hear_of(&mut self, error: &Error) {
        if error.is_transient() {
            (self.exposed, self.is_unheard) = (true, true);
        }
    }
}

impl Drop for Bid {
    fn drop(&mut self) {
        if self.exposed {
            let Acquire { ref id, slot, holder, lease, .. } = self.request;
            let request = Release { id: id.clone(), slot, holder, keep_min_lease: false, wake: self.wake };
            let exit = Exit { request, row: self.row.take(), lease, is_unheard: self.is_unheard };
            self.lane.depart(exit, None, Start::Later);
        }
    }
}

/// The bid, when it was sent, and what the store said.
type Answer = (Bid, Moment, Result<Acquired, Error>);

/// Bids go one way and releases the other, and each way has one call under way at a time.
pub(super) struct Lane {
    caller: Arc<Caller>,
    draining: CancellationToken,
    queues: Mutex<Queues>,
}

#[derive(Default)]
struct Queues {
    arrivals: Vec<Arrival>,
    departures: Vec<Departure>,
    /// For the `departures`.
    queued: Tailback,
    /// For the releases that are under way.
    sending: Tailback,
    /// Whether a loop serves each [`Way`].
    running: [bool; 2],
}

#[derive(Clone, Copy)]
enum Way {
    In,
    Out,
}

/// Who sends a request that finds no other under way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// The caller, so that the server works while our thread wakes up. Never a destructor, which may not be able to
    /// enter a runtime.
    Now,
    Later,
}

/// The bids that wait for releases of their own leases, so that a guard that was dropped doesn't stand in their way.
#[derive(Default)]
struct Tailback {
    ids: BTreeSet<LeaseId>,
    arrivals: Vec<Arrival>,
}

impl Queues {
    /// Queues a bid, and tells which way has to move for it.
    fn arrive(&mut self, arrival: Arrival) -> Way {
        let tailbacks = [&mut self.queued, &mut self.sending];
        let (queue, way) = match tailbacks.into_iter().find(|tailback| tailback.ids.contains(&arrival.bid.request.id)) {
            Some(tailback) => (&mut tailback.arrivals, Way::Out),
            None => (&mut self.arrivals, Way::In),
        };
        queue.push(arrival);
        way
    }

    fn depart(&mut self, departure: Departure) -> Way {
        let id = &departure.exit.request.id;
        // A caller that gave up on its bid may have made the next one before this release came to be.
        if departure.hold.is_none() {
            self.queued.arrivals.extend(self.arrivals.extract_if(.., |arrival| arrival.bid.request.id == *id));
        }
        self.queued.ids.insert(id.clone());
        self.departures.push(departure);
        Way::Out
    }
}

struct Arrival {
    bid: Bid,
    reply: oneshot::Sender<Answer>,
}

/// What to release.
pub(super) struct Exit {
    pub(super) request: Release,
    /// To unlock first, so that the next holder finds it free.
    pub(super) row: Option<Arc<SharedRow>>,
    pub(super) lease: Duration,
    /// Whether the answer to a bid for it was lost. That bid may be granted after the release, which is then repeated.
    pub(super) is_unheard: bool,
}

struct Departure {
    exit: Exit,
    /// Who wants to know how it went.
    hold: Option<Arc<Hold>>,
    locked_since: Option<Moment>,
    /// Whether the last answer was that the lease is not ours.
    is_done: bool,
    tries: Tries,
    _work: Ticket,
}

/// Lets a loop be started again if its runtime stops under it.
struct Running(Option<Arc<Lane>>, Way);

impl Running {
    fn stop(&mut self, queues: &mut Queues) {
        (queues.running[self.1 as usize], self.0) = (false, None);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(lane) = &self.0 {
            lane.queues.lock().running[self.1 as usize] = false;
        }
    }
}

impl Lane {
    pub(super) fn new(caller: &Arc<Caller>, draining: &CancellationToken) -> Arc<Self> {
        Arc::new(Self { caller: Arc::clone(caller), draining: draining.clone(), queues: Mutex::default() })
    }

    pub(super) async fn submit(self: &Arc<Self>, mut bid: Bid) -> Result<Answer, Error> {
        // A caller in a loop must give way to other tasks, even if it never has to wait.
        tokio::task::consume_budget().await;
        if let Some(memory) = self.caller.instant() {
            let sent = self.caller.runtime.now();
            let answer = Ok(memory.grant_one(&bid.request));
            bid.hear(&answer);
            return Ok((bid, sent, answer));
        }
        let (reply, answer) = oneshot::channel();
        self.enqueue(Start::Now, |queues| queues.arrive(Arrival { bid, reply }));
        answer.await.map_err(|_| abandoned())
    }

    pub(super) fn depart(self: &Arc<Self>, exit: Exit, hold: Option<Arc<Hold>>, start: Start) {
        if let Some(memory) = self.caller.instant() {
            memory.free(&[exit.request]);
            return hold.map_or((), |hold| hold.settle(Ok(())));
        }
        let work = self.caller.work.ticket();
        let departure =
            Departure { exit, hold, locked_since: None, is_done: false, tries: Tries::default(), _work: work };
        self.enqueue(start, |queues| queues.depart(departure));
    }

    fn enqueue(self: &Arc<Self>, start: Start, push: impl FnOnce(&mut Queues) -> Way) {
        let mut queues = self.queues.lock();
        let way = push(&mut queues);
        if replace(&mut queues.running[way as usize], true) {
            return;
        }
        // The other way's answers bring more requests, which our thread will find queued once it has handed them out.
        let start = if queues.running == [true; 2] { Start::Later } else { start };
        drop(queues);
        let (lane, running) = (Arc::clone(self), Running(Some(Arc::clone(self)), way));
        match way {
            Way::In => self.start(start, lane.serve_arrivals(running)),
            Way::Out => self.start(start, lane.serve_departures(running)),
        }
    }

    /// A decorator or another store might block its caller, or answer at once and so keep it in the loop.
    fn start(&self, start: Start, serve: impl Future<Output = ()> + Send + 'static) {
        if start == Start::Now && matches!(self.caller.bare(), Backend::Sql(_)) {
            self.caller.runtime.spawn_eagerly(serve);
        } else {
            self.caller.runtime.spawn(serve);
        }
    }

    async fn serve_arrivals(self: Arc<Self>, mut running: Running) {
        loop {
            let mut arrivals = {
                let mut queues = self.queues.lock();
                if queues.arrivals.is_empty() {
                    return running.stop(&mut queues);
                }
                take(&mut queues.arrivals)
            };
            arrivals.retain(|arrival| !arrival.reply.is_closed());
            while !arrivals.is_empty() {
                let batch = next_batch(&mut arrivals, Arrival::row);
                // Others after the same rows can only lose, unless an earlier try of theirs has already won.
                let is_rival = |other: &mut Arrival| !other.bid.exposed && position(&batch, other).is_some();
                let rivals = arrivals.extract_if(.., is_rival).collect();
                self.briefly(Arc::clone(&self).send_bids(batch, rivals)).await;
            }
        }
    }

    async fn serve_departures(self: Arc<Self>, mut running: Running) {
        while running.0.is_some() {
            let (mut departures, cleared) = {
                let queues = &mut *self.queues.lock();
                if queues.departures.is_empty() {
                    running.stop(queues);
                }
                (take(&mut queues.departures), replace(&mut queues.sending, take(&mut queues.queued)).arrivals)
            };
            if !cleared.is_empty() {
                self.enqueue(Start::Later, |queues| {
                    queues.arrivals.extend(cleared);
                    Way::In
                });
            }
            while !departures.is_empty() {
                let batch = next_batch(&mut departures, |Departure { exit, .. }| (&exit.request.id, exit.request.slot));
                self.briefly(Arc::clone(&self).send_releases(batch)).await;
            }
        }
    }

    async fn briefly(&self, call: impl Future<Output = ()> + Send + 'static) {
        let mut call = Box::pin(call);
        if self.caller.runtime.timeout(HEAD_START, &mut call).await.is_none() {
            self.caller.runtime.spawn(call);
        }
    }

    async fn send_bids(self: Arc<Self>, mut batch: Vec<Arrival>, rivals: Vec<Arrival>) {
        let requests: Vec<_> = batch.iter().map(|arrival| arrival.bid.request.clone()).collect();
        let limit = self.caller.patience(requests.iter().map(|request| request.lease).min().unwrap_or_default());
        let sent = self.caller.runtime.now();
        let answers = self.caller.send(limit, requests.len(), self.caller.store.acquire(&requests)).await;
        let answer = |index: usize| answers.as_ref().map(|answers| answers[index]).map_err(Error::clone);

        for rival in rivals {
            let answer = position(&batch, &rival).map_or(Ok(Acquired::Locked), answer).map(|answer| match answer {
                Acquired::Granted { remaining, .. } => Acquired::Held { remaining },
                other => other,
            });
            drop(rival.reply.send((rival.bid, sent, answer)));
        }
        for (index, Arrival { mut bid, reply }) in batch.drain(..).enumerate() {
            let answer = answer(index);
            bid.hear(&answer);
            drop(reply.send((bid, sent, answer)));
        }
    }

    async fn send_releases(self: Arc<Self>, batch: Vec<Departure>) {
        let exits = batch.iter().map(|departure| &departure.exit);
        let requests: Vec<_> = exits.clone().map(|exit| exit.request.clone()).collect();
        let limit = self.caller.patience(exits.clone().map(|exit| exit.lease).min().unwrap_or_default());
        let rows = exits.filter_map(|exit| Some((exit.row.as_ref()?, exit.request.holder)));
        let unlocks: Vec<_> = rows.map(|(row, holder)| self.caller.unlock_row(row, holder, limit)).collect();
        join_all(unlocks).await;
        let answers = self.caller.send(limit, requests.len(), self.caller.store.release(&requests)).await;
        for (index, mut departure) in batch.into_iter().enumerate() {
            let pause = match answers.as_ref().map(|answers| answers[index]) {
                Ok(Released::Done) => {
                    if let Some(hold) = departure.hold.take() {
                        hold.settle(Ok(()));
                    }
                    Ok(self.pause_for_repeat(&mut departure))
                }
                Ok(Released::Locked) => {
                    departure.is_done = false;
                    let now = self.caller.runtime.now();
                    self.caller.pause_for_lock(now.since(*departure.locked_since.get_or_insert(now))).map(Some)
                }
                Err(error) => {
                    self.caller.pause_after("release", &mut departure.tries.failures, error.clone()).map(Some)
                }
            };
            match (pause, &departure.hold) {
                (Ok(Some(pause)), _) => self.depart_later(departure, pause),
                (Err(error), Some(hold)) => hold.settle(Err(error)),
                _ => {}
            }
        }
    }

    /// The pause before a release that has succeeded is sent again, if a bid may yet be granted after it.
    fn pause_for_repeat(&self, departure: &mut Departure) -> Option<Duration> {
        if !departure.exit.is_unheard {
            return None;
        }
        (departure.locked_since, departure.is_done) = (None, true);
        // Few repeats free anything, and each would wake every waiter.
        departure.exit.request.wake = false;
        self.caller.pause_for_unheard(&mut departure.tries)
    }

    fn depart_later(self: &Arc<Self>, departure: Departure, pause: Duration) {
        let lane = Arc::clone(self);
        self.caller.runtime.spawn(async move {
            if !departure.is_done {
                lane.caller.runtime.sleep(pause).await;
            } else if lane.caller.runtime.timeout(pause, lane.draining.cancelled()).await.is_some() {
                // A shutdown doesn't wait for a grant that may never come.
                return;
            }
            lane.enqueue(Start::Later, |queues| queues.depart(departure));
        });
    }
}

impl Arrival {
    fn row(&self) -> (&LeaseId, u32) {
        (&self.bid.request.id, self.bid.request.slot)
    }
}

/// Where in a sorted batch the bid for the same row is.
fn position(batch: &[Arrival], other: &Arrival) -> Option<usize> {
    batch.binary_search_by(|arrival| arrival.row().cmp(&other.row())).ok()
}
