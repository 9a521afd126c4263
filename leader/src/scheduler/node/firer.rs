//! Turns the due ticks of this node's shards into executions, and starts those that it has room for.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::attempt::Attempt;
use super::planner::Planner;
use super::scan::{Reading, Scan};
use super::shared::Node;
use crate::cluster::Shards;
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::runtime::{Moment, Ticket, unless};
use crate::scheduler::model::{JOBS, OUTBOX};
use crate::scheduler::store::{Budget, Due, Fired, Firing, Owned, Pages, Range, Take};

/// The most jobs in one round, and about the most executions.
const BATCH: u32 = 1_000;

/// With more jobs than this, a round sends two requests side by side, since the server works on each with one core.
const ONE_REQUEST: usize = 100;

/// The most jobs of each handler, when many have some due.
const LEAST_SHARE: u32 = 8;

/// The longest that one batch is planned for. After a long outage each cron job takes a thousand steps, and a node
/// that spent a whole lease on a batch would lose its shards before it could fire any.
const PLANNING: Duration = Duration::from_millis(50);

pub(super) struct Firer {
    node: Arc<Node>,
    shards: Shards,
    /// Those that some live node has, by identity.
    handlers: BTreeMap<Arc<str>, Handler>,
    /// When every handler is next asked about.
    polls_at: Moment,
    /// How much of the executions that it fires a request may also take.
    budget: Budget,
    /// Whether the store has refused it in a way that another node might not be, and nothing has been fired since.
    is_unfit: bool,
    _work: Vec<Ticket>,
}

#[derive(Default)]
struct Handler {
    scan: Scan,
    /// After a failure its jobs are fired apart from others', and at most this many at a time.
    probation: Option<u32>,
}

impl Firer {
    pub(super) fn new(node: &Arc<Node>, shards: Shards) -> Self {
        Self {
            node: Arc::clone(node),
            shards,
            handlers: BTreeMap::new(),
            polls_at: Moment::default(),
            budget: Budget::FULL,
            is_unfit: false,
            _work: node.tickets(),
        }
    }

    /// A firing is never dropped half-way, which would leave what it has taken to expire.
    pub(super) async fn run(mut self) {
        let node = Arc::clone(&self.node);
        let runtime = &node.keeper().runtime;
        let waiter = node.keeper().hints.waiter(&node.client.topic(JOBS));
        while !node.is_stopping() {
            waiter.subscribe();
            let hinted = waiter.released();
            let pause = match self.round().await {
                Ok(()) => {
                    // Without this the shards go to others, whether the loop is stuck or keeps failing.
                    if !self.is_unfit {
                        self.shards.pulse();
                    }
                    let wakes_at = self.handlers.values().filter_map(|handler| handler.scan.wakes_at());
                    wakes_at.fold(self.polls_at, Moment::min).since(node.now())
                }
                Err(error) => {
                    tracing::warn!(target: "leader", ?error, "could not fire due ticks");
                    self.polls_at = Moment::default();
                    node.poll_interval() / 4
                }
            };
            let changed = unless(node.stopping.cancelled(), unless(hinted, self.shards.changed()));
            let wait =
                async { if pause.is_zero() { tokio::task::yield_now().await } else { runtime.sleep(pause).await } };
            if unless(wait, changed).await.is_some() {
                self.polls_at = Moment::default();
            }
        }
    }

    async fn round(&mut self) -> Result<(), Error> {
        let shards: BTreeMap<_, _> = self.shards.owned().into_iter().map(|lease| (lease.slot(), lease)).collect();
        if shards.is_empty() {
            self.handlers.clear();
            self.is_unfit = false;
            self.polls_at = self.node.now() + self.node.poll_interval();
            return Ok(());
        }
        let owned = Owned {
            shards: shards.keys().copied().collect(),
            out_of: self.node.share.lock().out_of,
            grace: self.node.tuning.grace(),
        };
        let ranges = self.ranges();
        let read = self.node.client.store.due(&owned, &ranges, self.node.poll_interval() * 2);
        let Some((Pages { pages, now }, live)) = unless(self.node.stopping.cancelled(), read).await.transpose()? else {
            return Ok(());
        };
        let reading = Reading { store: now, local: self.node.now() };
        self.adopt(live);

        let mut planner = Planner::new(&self.node, shards, owned.out_of, reading);
        let reads = ranges.iter().filter(|range| range.limit > 0).count().try_into().unwrap_or(u32::MAX);
        let mut batches = vec![Vec::new()];
        for (range, mut page) in ranges.iter().zip(pages) {
            let Some(handler) = self.handlers.get_mut(&range.name) else { continue };
            let end = page.rows.last().filter(|_| page.rows.len() == range.limit as usize).map(Due::position);
            let mut jobs = std::mem::take(&mut page.rows).into_iter();
            let (firings, unreadable) = planner.plan(&mut jobs, range.limit, PLANNING / reads.max(1));
            let used_to = if jobs.len() == 0 { end } else { firings.last().map(|firing| firing.job.position()) };
            handler.scan.read(range, &page, used_to, reading);
            if unreadable {
                handler.scan.missed(reading.local);
            }
            match handler.probation {
                Some(_) => batches.push(firings),
                None => batches[0].extend(firings),
            }
        }
        for name in planner.avoid_records(&mut batches).await {
            self.handlers.entry(name).and_modify(|handler| handler.scan.missed(reading.local));
        }
        for firings in batches.iter().filter(|firings| !firings.is_empty()) {
            let halves = firings.chunks(firings.len().div_ceil(2).max(ONE_REQUEST));
            let results = join_all(halves.clone().map(|firings| self.fire(firings, reading))).await;
            let mut results: Vec<_> = halves.zip(results).collect();
            // Failures last, so that one half's success doesn't end the probation that the other has earned.
            results.sort_by_key(|(_, result)| result.is_err());
            for (firings, result) in results {
                match result {
                    Ok(moved) => self.note_success(firings, &moved, reading),
                    Err((error, budget)) => self.note_failure(firings, &error, budget),
                }
            }
        }
        Ok(())
    }

    /// The handlers to ask about, and what to read of each.
    fn ranges(&mut self) -> Vec<Range> {
        let now = self.node.now();
        let is_poll = self.polls_at <= now;
        if is_poll {
            self.polls_at = now + self.node.poll_interval();
        }
        let ready = self.handlers.values().filter(|handler| handler.scan.is_ready(now)).count();
        let share = (BATCH / u32::try_from(ready.max(1)).unwrap_or(BATCH)).max(LEAST_SHARE);
        let range = |(name, handler): (&Arc<str>, &mut Handler)| {
            let limit = if handler.scan.is_ready(now) { share.min(handler.probation.unwrap_or(BATCH)) } else { 0 };
            (limit > 0 || is_poll).then(|| handler.scan.range(name, limit, now))
        };
        self.handlers.iter_mut().filter_map(range).collect()
    }

    /// Forgets the handlers that have become orphans, and has new ones read at once.
    fn adopt(&mut self, live: Vec<Arc<str>>) {
        let mut known = std::mem::take(&mut self.handlers);
        let new = || {
            let mut handler = Handler::default();
            handler.scan.want();
            handler
        };
        self.handlers =
            live.into_iter().map(|name| (Arc::clone(&name), known.remove(&name).unwrap_or_else(new))).collect();
    }

    /// Tells which cursors moved. With an error comes the budget for the next request.
    async fn fire(&self, firings: &[Firing], reading: Reading) -> Result<Vec<bool>, (Error, Budget)> {
        let attempts = self.reserve(firings, reading);
        let takes: Vec<_> = attempts.iter().map(|attempt| attempt.take.clone()).collect();
        let has_more = firings.iter().map(|firing| firing.plan.runs.len()).sum::<usize>() > takes.len();
        let sent = self.node.now();
        let fired = self.node.client.store.fire(firings, &takes, &self.node.keeper().node, has_more).await;
        if has_more || fired.is_err() {
            self.node.client.wake(OUTBOX);
        }
        match fired {
            Ok(Fired { moved, taken }) => {
                attempts.into_iter().zip(taken).for_each(|(attempt, taken)| attempt.start(ready(Ok((taken, sent)))));
                Ok(moved)
            }
            Err(error) => {
                // Each asks again: only the reply may have been lost, or another job's row may have been refused.
                if error.is_transient() {
                    for attempt in attempts {
                        attempt.start(ready(Err(error.clone())));
                    }
                } else {
                    Attempt::start_all(&self.node, attempts);
                }
                Err((error, Budget::after_failure(takes.iter().map(Take::bytes))))
            }
        }
    }

    /// Finds slots for the ticks that this node can start at once.
    fn reserve(&self, firings: &[Firing], reading: Reading) -> Vec<Attempt> {
        let node = &self.node;
        let mut budget = self.budget;
        let mut state = node.slots.lock();
        let reserve = |firing: &Firing| {
            let offer =
                firing.first_offer().filter(|offer| offer.available_at <= reading.store && !node.is_stopping())?;
            let handler = node.handler(&offer.name).filter(|handler| node.handlers[*handler].max_running.is_none())?;
            let may_start =
                node.serves(handler) && state.limits.may_start_now(handler) && !state.bars(&offer, reading.local);
            (may_start && budget.spend(offer.payload_bytes)).then(|| {
                Attempt::new(node, node.slots.fill(&mut state, handler, &offer, reading.local), offer, reading)
            })
        };
        firings.iter().filter_map(reserve).collect()
    }

    fn note_success(&mut self, firings: &[Firing], moved: &[bool], reading: Reading) {
        self.budget = self.budget.doubled();
        self.is_unfit = false;
        let now = self.node.now();
        for (Firing { job, plan, .. }, moved) in firings.iter().zip(moved) {
            let Some(handler) = self.handlers.get_mut(&job.name) else { continue };
            handler.probation = handler.probation.map(|limit| limit + 3).filter(|limit| *limit < LEAST_SHARE * 4);
            if !moved {
                handler.scan.missed(now);
                continue;
            }
            handler.scan.progressed(now);
            handler.scan.expect(plan.next_at, reading);
            for (_, skip) in &plan.skips {
                let id = self.node.client.topic(&job.title).with_key(&job.key);
                // A cron range that was too long to count has more than a thousand.
                let count = skip.ticks.unwrap_or(1_001);
                self.node.keeper().bus.emit(&Event::TicksSkipped {
                    id,
                    reason: skip.reason,
                    count,
                    is_superseded: !plan.runs.is_empty(),
                });
            }
        }
    }

    /// Smaller and smaller requests find the job that is at fault, if one is, and then the scan goes on past it.
    fn note_failure(&mut self, firings: &[Firing], error: &Error, budget: Budget) {
        tracing::warn!(target: "leader", ?error, "could not fire due ticks");
        // These two can come of one job's row or lock, which would follow the shard to its next owner.
        self.is_unfit |= !matches!(error.kind(), ErrorKind::Backend | ErrorKind::Unavailable);
        self.budget = budget;
        let now = self.node.now();
        for firings in firings.chunk_by(|a, b| a.job.name == b.job.name) {
            let Some(handler) = self.handlers.get_mut(&firings[0].job.name) else { continue };
            handler.probation = Some(u32::try_from(firings.len() / 4).unwrap_or(BATCH).max(1));
            if firings.len() > 1 {
                handler.scan.rewind();
            }
            handler.scan.missed(now);
        }
    }
}
