//! Sends acquisitions and releases: at once when idle, and all that have queued up meanwhile when busy.

use std::collections::BTreeSet;
use std::mem::{replace, take};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::oneshot;

use super::bid::Bid;
use super::hold::Hold;
use super::{Backend, Keeper, next_batch};
use crate::error::Error;
use crate::lease::LeaseId;
use crate::runtime::{Moment, Ticket, abandoned};
use crate::store::sql::SharedRow;
use crate::store::{Acquired, Release, Released};

/// How long one call may hold up the next. After that it goes on by itself.
const HEAD_START: Duration = Duration::from_millis(100);

/// The bid, when it was sent, and what the store said.
type Answer = (Bid, Moment, Result<Acquired, Error>);

/// Bids go one way and releases the other, and each way has one call under way at a time.
#[derive(Default)]
pub(super) struct Lane {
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

/// The bids that wait for releases of their own leases, so that a guard that was dropped doesn't stand in their way.
#[derive(Default)]
struct Tailback {
    ids: BTreeSet<LeaseId>,
    arrivals: Vec<Arrival>,
}

impl Lane {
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
        let id = &departure.request.id;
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

struct Departure {
    request: Release,
    /// To unlock first, so that the next holder finds it free.
    row: Option<Arc<SharedRow>>,
    patience: Duration,
    /// Who wants to know how it went.
    hold: Option<Arc<Hold>>,
    queued: Moment,
    failures: u32,
    _work: Ticket,
}

/// Lets a loop be started again if its runtime stops under it.
struct Running(Option<Arc<Keeper>>, Way);

impl Running {
    fn stop(&mut self, lane: &mut Lane) {
        (lane.running[self.1 as usize], self.0) = (false, None);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(keeper) = &self.0 {
            keeper.lane.lock().running[self.1 as usize] = false;
        }
    }
}

impl Keeper {
    pub(super) async fn submit(self: &Arc<Self>, bid: Bid) -> Result<Answer, Error> {
        let (reply, answer) = oneshot::channel();
        self.enqueue(|lane| lane.arrive(Arrival { bid, reply }));
        answer.await.map_err(|_| abandoned())
    }

    pub(super) fn depart(
        self: &Arc<Self>,
        request: Release,
        row: Option<Arc<SharedRow>>,
        lease: Duration,
        hold: Option<Arc<Hold>>,
    ) {
        let (patience, queued) = (self.patience(lease), self.runtime.now());
        let departure = Departure { request, row, patience, hold, queued, failures: 0, _work: self.work.ticket() };
        self.enqueue(|lane| lane.depart(departure));
    }

    fn enqueue(self: &Arc<Self>, push: impl FnOnce(&mut Lane) -> Way) {
        let mut lane = self.lane.lock();
        let way = push(&mut lane);
        if replace(&mut lane.running[way as usize], true) {
            return;
        }
        drop(lane);
        let (keeper, running) = (Arc::clone(self), Running(Some(Arc::clone(self)), way));
        match way {
            Way::In => self.start(keeper.serve_arrivals(running)),
            Way::Out => self.start(keeper.serve_departures(running)),
        }
    }

    /// Another store might block its caller, or answer at once and so keep it in the loop.
    fn start(&self, serve: impl Future<Output = ()> + Send + 'static) {
        if matches!(self.backend, Backend::Sql(_)) {
            self.runtime.spawn_eagerly(serve)
        } else {
            self.runtime.spawn(serve)
        }
    }

    async fn serve_arrivals(self: Arc<Self>, mut running: Running) {
        loop {
            let mut arrivals = {
                let mut lane = self.lane.lock();
                if lane.arrivals.is_empty() {
                    return running.stop(&mut lane);
                }
                take(&mut lane.arrivals)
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
                let lane = &mut *self.lane.lock();
                if lane.departures.is_empty() {
                    running.stop(lane);
                }
                (take(&mut lane.departures), replace(&mut lane.sending, take(&mut lane.queued)).arrivals)
            };
            if !cleared.is_empty() {
                self.enqueue(|lane| {
                    lane.arrivals.extend(cleared);
                    Way::In
                });
            }
            while !departures.is_empty() {
                let batch = next_batch(&mut departures, |departure| (&departure.request.id, departure.request.slot));
                self.briefly(Arc::clone(&self).send_releases(batch)).await;
            }
        }
    }

    async fn briefly(&self, call: impl Future<Output = ()> + Send + 'static) {
        let mut call = Box::pin(call);
        if self.runtime.timeout(HEAD_START, &mut call).await.is_none() {
            self.runtime.spawn(call);
        }
    }

    async fn send_bids(self: Arc<Self>, mut batch: Vec<Arrival>, rivals: Vec<Arrival>) {
        let requests: Vec<_> = batch.iter().map(|arrival| arrival.bid.request.clone()).collect();
        let limit = self.patience(requests.iter().map(|request| request.lease).min().unwrap_or_default());
        let sent = self.runtime.now();
        let answers = self.send(limit, requests.len(), self.store.acquire(&requests)).await;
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
            bid.exposed = match &answer {
                Ok(Acquired::Granted { .. }) => true,
                Ok(Acquired::Held { .. }) => false,
                Ok(Acquired::Locked) => bid.exposed,
                Err(error) => bid.exposed || error.is_transient(),
            };
            drop(reply.send((bid, sent, answer)));
        }
    }

    async fn send_releases(self: Arc<Self>, batch: Vec<Departure>) {
        let requests: Vec<_> = batch.iter().map(|departure| departure.request.clone()).collect();
        let limit = batch.iter().map(|departure| departure.patience).min().unwrap_or_default();
        let rows = batch.iter().filter_map(|departure| Some((departure.row.as_ref()?, departure.request.holder)));
        let unlocks: Vec<_> = rows.map(|(row, holder)| self.unlock_row(row, holder, limit)).collect();
        join_all(unlocks).await;
        let answers = self.send(limit, requests.len(), self.store.release(&requests)).await;
        for (index, mut departure) in batch.into_iter().enumerate() {
            let pause = match answers.as_ref().map(|answers| answers[index]) {
                Ok(Released::Done) => Ok(None),
                Ok(Released::Locked) => self.pause_for_lock(self.runtime.now().since(departure.queued)).map(Some),
                Err(error) => self.pause_after("release", &mut departure.failures, error.clone()).map(Some),
            };
            match (pause, &departure.hold) {
                (Ok(Some(pause)), _) => self.depart_later(departure, pause),
                (outcome, Some(hold)) => hold.settle(outcome.map(drop)),
                (_, None) => {}
            }
        }
    }

    fn depart_later(self: &Arc<Self>, departure: Departure, pause: Duration) {
        let keeper = Arc::clone(self);
        self.runtime.spawn(async move {
            keeper.runtime.sleep(pause).await;
            keeper.enqueue(|lane| lane.depart(departure));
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
