//! Finds waiting executions, and shares out the node's slots among them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::attempt::Attempt;
use super::quota;
use super::scan::Reading;
use super::shared::Node;
use super::slots::{Slot, State};
use crate::error::Error;
use crate::runtime::{Moment, Ticket, unless};
use crate::scheduler::model::OUTBOX;
use crate::scheduler::store::{Offer, Page, Pages, Position, Range};

/// The most executions in a page.
const PAGE: u32 = 500;

/// How many more than it used last time a handler is offered, so that many backlogs aren't all read for the same slots.
const HEADROOM: u32 = 32;

/// After an outage, the time that other nodes get to record the results that they were left with.
const RESPITE: Duration = Duration::from_secs(2);

pub(super) struct Executor {
    node: Arc<Node>,
    /// For each handler, what became of its last page.
    uses: Vec<Use>,
    /// When every handler is next asked about.
    polls_at: Moment,
    /// Until then, executions that others have claimed are left to them.
    takes_over_at: Moment,
    _work: Vec<Ticket>,
}

#[derive(Clone, Copy, Default)]
struct Use {
    started: u32,
    passed: u32,
}

/// One handler's page, as it is used up.
struct Candidates {
    handler: usize,
    range: Range,
    page: Page<Offer>,
    /// The last position of a full page.
    end: Option<Position>,
    offers: VecDeque<Offer>,
    used_to: Position,
    attempts: Vec<(Slot, Offer)>,
    behind: Vec<Offer>,
}

impl Executor {
    pub(super) fn new(node: &Arc<Node>) -> Self {
        Self {
            node: Arc::clone(node),
            uses: vec![Use::default(); node.handlers.len()],
            polls_at: Moment::default(),
            takes_over_at: Moment::default(),
            _work: node.tickets(),
        }
    }

    pub(super) async fn run(mut self) {
        let node = Arc::clone(&self.node);
        let waiter = node.keeper().hints.waiter(&node.client.topic(OUTBOX));
        let rounds = async {
            while !node.is_stopping() {
                waiter.subscribe();
                let hinted = waiter.released();
                let result = self.round().await;
                let woken = unless(self.pause(result), hinted);
                if woken.await.is_some() {
                    self.polls_at = Moment::default();
                }
                tokio::task::yield_now().await;
            }
        };
        unless(node.stopping.cancelled(), rounds).await;
    }

    /// Waits until there may be something to start.
    async fn pause(&mut self, result: Result<(), Error>) {
        let runtime = &self.node.keeper().runtime;
        if let Err(error) = result {
            tracing::warn!(target: "leader", ?error, "could not look for executions");
            self.polls_at = Moment::default();
            return runtime.sleep(self.poll_interval() / 4).await;
        }
        let wakes_at = {
            let state = self.node.slots.lock();
            let wakes_at = |handler: usize| state.scans[handler].wakes_at().filter(|_| state.limits.room(handler) > 0);
            self.handlers().filter_map(wakes_at).fold(self.polls_at, Moment::min)
        };
        let pause = wakes_at.since(runtime.now());
        if !pause.is_zero() {
            runtime.timeout(pause, self.node.slots.freed.notified()).await;
        }
    }

    /// Ticks are known ahead, but a task may be enqueued at any time, so the outbox is polled more often than the jobs.
    fn poll_interval(&self) -> Duration {
        let poll = self.node.poll_interval();
        if self.node.keeper().runtime.is_dedicated() { poll.min(Duration::from_secs(1)) } else { poll }
    }

    fn handlers(&self) -> impl Iterator<Item = usize> {
        (0..self.node.handlers.len()).filter(|handler| self.node.serves(*handler))
    }

    async fn round(&mut self) -> Result<(), Error> {
        let (handlers, ranges) = self.ranges();
        if ranges.is_empty() {
            return Ok(());
        }
        let pages = self.node.client.store.offers(&ranges, self.poll_interval() * 2).await;
        let local = self.node.now();
        let Pages { pages, now } = pages.inspect_err(|_| self.takes_over_at = local + RESPITE)?;
        let reading = Reading { store: now, local };

        let pages = handlers.into_iter().zip(ranges).zip(pages);
        let mut all: Vec<_> = pages.map(|((handler, range), page)| Candidates::new(handler, range, page)).collect();
        // Before any take, since a row can be parked only while the one ahead of it is left alone.
        self.park(&mut all).await;
        self.share_out(&mut all, reading);
        self.start(all, reading);
        Ok(())
    }

    /// The handlers to ask about, and what to read of each.
    fn ranges(&mut self) -> (Vec<usize>, Vec<Range>) {
        let now = self.node.now();
        let is_poll = self.polls_at <= now;
        if is_poll {
            self.polls_at = now + self.poll_interval();
        }
        let State { limits, scans, .. } = &mut *self.node.slots.lock();
        let range = |handler: usize| {
            let scan = &mut scans[handler];
            let Use { started, passed } = self.uses[handler];
            let room = limits.room(handler);
            let limit = (room.min(started * 2 + HEADROOM) + passed * 2).min(PAGE);
            let limit = if room > 0 && scan.is_ready(now) { limit } else { 0 };
            if room == 0 {
                limits.set_waiting(handler, scan.is_ready(now));
            }
            (limit > 0 || is_poll).then(|| (handler, scan.range(&self.node.handlers[handler].identity, limit, now)))
        };
        self.handlers().filter_map(range).unzip()
    }

    async fn park(&self, all: &mut [Candidates]) {
        for candidates in all.iter().filter(|candidates| !candidates.behind.is_empty()) {
            let warn = |error: &Error| tracing::warn!(target: "leader", ?error, "could not park executions");
            if !self.node.client.store.park(&candidates.behind).await.inspect_err(warn).unwrap_or(false) {
                self.node.slots.lock().scans[candidates.handler].missed(self.node.now());
            }
        }
    }

    fn share_out(&mut self, all: &mut [Candidates], reading: Reading) {
        let slots = &self.node.slots;
        let now = self.node.now();
        let mut state = slots.lock();
        let mut wanting: Vec<_> = all.iter_mut().filter(|candidates| candidates.wants_slots()).collect();
        let mut short_of_offers = Vec::new();
        while let Some(handler) = state.limits.next(wanting.iter().map(|candidates| candidates.handler)) {
            let Some(index) = wanting.iter().position(|candidates| candidates.handler == handler) else { break };
            let candidates = &mut *wanting[index];
            let yields = short_of_offers.iter().any(|other| state.limits.yields(handler, *other));
            let Some(offer) = candidates.offers.pop_front_if(|_| !yields) else {
                short_of_offers.extend(candidates.end.filter(|_| !yields).map(|_| handler));
                wanting.remove(index);
                continue;
            };
            candidates.used_to = offer.position();
            if offer.is_abandoned && now < self.takes_over_at {
                state.scans[handler].missed(now);
            } else if state.has(&offer) {
                state.scans[handler].passed();
            } else if !state.bars(&offer, now) {
                candidates.attempts.push((slots.fill(&mut state, handler, &offer, now), offer));
            }
        }
        for candidates in all {
            let Candidates { handler, range, page, end, offers, used_to, attempts, .. } = candidates;
            let used_to = if offers.is_empty() { *end } else { Some(*used_to) };
            state.scans[*handler].read(range, page, used_to, reading);
            if range.limit > 0 {
                let count = |rows: usize| u32::try_from(rows).unwrap_or(PAGE);
                let passed = count(page.rows.len() - offers.len() - attempts.len());
                self.uses[*handler] = Use { started: count(attempts.len()), passed };
                state.limits.set_waiting(*handler, used_to.is_some());
            }
        }
    }

    fn start(&self, all: Vec<Candidates>, reading: Reading) {
        let mut unlimited = Vec::new();
        for Candidates { handler, attempts, .. } in all.into_iter().filter(|candidates| !candidates.attempts.is_empty())
        {
            let attempts = attempts.into_iter().map(|(slot, offer)| Attempt::new(&self.node, slot, offer, reading));
            match self.node.handlers[handler].max_running {
                Some(most) => {
                    self.node.host.spawn(start_within(Arc::clone(&self.node), handler, most, attempts.collect()));
                }
                None => unlimited.extend(attempts),
            }
        }
        Attempt::start_all(&self.node, unlimited);
    }
}

impl Candidates {
    fn new(handler: usize, range: Range, page: Page<Offer>) -> Self {
        let end = page.rows.last().filter(|_| page.rows.len() == range.limit as usize).map(Offer::position);
        let (behind, offers): (Vec<_>, Vec<_>) = page.rows.iter().cloned().partition(|offer| offer.behind.is_some());
        Self { handler, used_to: range.after, range, page, end, offers: offers.into(), attempts: Vec::new(), behind }
    }

    fn wants_slots(&self) -> bool {
        !self.offers.is_empty() || self.end.is_some()
    }
}

/// Starts as many of a handler's attempts as its limit in the fleet has room for.
async fn start_within(node: Arc<Node>, handler: usize, max_running: u32, mut attempts: Vec<Attempt>) {
    let guards = quota::win(&node.client.factory, &node.handlers[handler], max_running, attempts.len()).await;
    if guards.len() < attempts.len() {
        // Later executions would fare no better.
        node.slots.lock().scans[handler].rewind();
        attempts.truncate(guards.len());
    }
    attempts.iter_mut().zip(guards).for_each(|(attempt, guard)| attempt.guards.push(guard));
    Attempt::start_all(&node, attempts);
}
