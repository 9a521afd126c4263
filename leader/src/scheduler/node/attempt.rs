//! One attempt at an execution: take it with its lease, run the handler, and record the end as the lease is released.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::conclusion;
use super::scan::Reading;
use super::screen::screen;
use super::shared::{Answer, Node};
use super::shedlock;
use super::slots::Slot;
use crate::election::{Guard, Lease};
use crate::error::{Error, ErrorKind};
use crate::event::{AttemptOutcome, Event, SkipReason};
use crate::keeper::{RetryPolicy, Tries};
use crate::lease::{Grant, LeaseId};
use crate::runtime::{Ticket, block_on, unless, working};
use crate::scheduler::api::{Context, Definition, Execution};
use crate::scheduler::model::{Misfire, Verdict};
use crate::scheduler::store::{End, Ended, Offer, Take, Taken};

/// The pause before an execution is offered again, if a lease of another of its names was held.
const BUSY: Duration = Duration::from_millis(250);

/// For how long an end is tried again if the store refuses it outright, as it does while it is read-only.
const MAX_REFUSAL: Duration = Duration::from_secs(600);

pub(super) struct Attempt {
    node: Arc<Node>,
    pub(super) take: Take,
    reading: Reading,
    /// Whether the answer to a request with its take was lost.
    is_unheard: bool,
    /// The leases that it needs besides its own.
    pub(super) guards: Vec<Guard>,
    slot: Slot,
    work: Vec<Ticket>,
}

impl Attempt {
    pub(super) fn new(node: &Arc<Node>, slot: Slot, offer: Offer, reading: Reading) -> Self {
        let take = Take::new(offer, node.handlers[slot.handler()].settings.lease);
        Self {
            node: Arc::clone(node),
            take,
            reading,
            is_unheard: false,
            guards: Vec::new(),
            slot,
            work: node.tickets(),
        }
    }

    /// Takes the executions together, and starts those that were won.
    pub(super) fn start_all(node: &Node, attempts: Vec<Self>) {
        let answers = node.takes.send_all(attempts.iter().map(|attempt| attempt.take.clone()).collect());
        attempts.into_iter().zip(answers).for_each(|(attempt, answer)| attempt.start(answer));
    }

    /// Goes on from a take that has been sent.
    pub(super) fn start(mut self, answer: impl Future<Output = Result<Answer, Error>> + Send + 'static) {
        self.node.host.clone().spawn(async move {
            let answer = answer.await;
            match &answer {
                Ok((None, _)) => return,
                Err(error) if matches!(error.kind(), ErrorKind::ReadOnly | ErrorKind::PermissionDenied) => {
                    return self.rest().await;
                }
                _ => {}
            }
            let Some((guard, taken)) = self.adopt(answer).await else { return self.give_back().await };
            if self.job().body.is_blocking() {
                // All of the attempt goes with it, so the lease is kept and the end recorded even if the runtime stops.
                self.node.host.clone().spawn_blocking(move || block_on(self.run(guard, taken)));
            } else {
                self.run(guard, taken).await;
            }
        });
    }

    /// Repeats the take until it has an answer, and has the keeper keep the lease.
    async fn adopt(&mut self, mut answer: Result<Answer, Error>) -> Option<(Guard, Taken)> {
        let keeper = Arc::clone(self.node.keeper());
        let id = self.lease_id(&self.take.offer.name);
        let mut extras = None;
        for tries in 1.. {
            match answer {
                Ok((Some(mut taken), sent)) => {
                    // They are read once, since their size may be why the answer came too late.
                    self.take.reads_extras = false;
                    taken.extras = extras.take().unwrap_or(taken.extras);
                    let grant = Grant { id: id.clone(), slot: 0, token: taken.token, acquired_at: taken.acquired_at };
                    if let Some(hold) = keeper.adopt(grant, self.take.holder, self.take.lease, sent, taken.remaining) {
                        return Some((self.node.client.factory.adopt(hold), taken));
                    }
                    extras = Some(taken.extras);
                }
                Err(error) if error.is_transient() => {
                    self.is_unheard = true;
                    if tries > 1 && self.node.is_stopping() {
                        break;
                    }
                }
                Ok((None, _)) => break,
                Err(_) => {
                    self.rest().await;
                    break;
                }
            }
            if unless(self.node.cut_off.cancelled(), keeper.runtime.sleep(pause(tries))).await.is_none() {
                break;
            }
            answer = self.node.takes.send(self.take.clone()).await;
        }
        None
    }

    /// Keeps the slot of a take that was refused, so that a node which can't write doesn't race through a backlog.
    async fn rest(&self) {
        self.node.keeper().runtime.timeout(Duration::from_secs(1), self.node.stopping.cancelled()).await;
    }

    /// Puts back the execution and its lease, in case they were taken or still will be, with no attempt spent.
    ///
    /// A repeat passes over the rows that an unheard take has locked, so its "no" doesn't settle the matter.
    async fn give_back(self) {
        let Self { node, take, is_unheard, guards, slot, work: _work, .. } = self;
        let verdict = take.offer.spent.requeued(Duration::ZERO);
        let end = End { claim: take.claim(), line: take.offer.line(), verdict, errors: None };
        let mut answer = node.ends.send(end.clone()).await;
        // Only now, so that the slots bound how many of these wait among the results.
        drop((guards, slot));
        let (keeper, mut tries, mut is_done) = (node.keeper(), Tries::default(), false);
        loop {
            is_done = answer.as_ref().map_or(is_done, |ended| *ended == Ended::Released);
            let pause = match answer {
                Ok(Ended::Released) if !is_unheard => None,
                Ok(_) => keeper.pause_for_unheard(&mut tries),
                Err(error) => keeper.pause_after("release", &mut tries.failures, error).ok(),
            };
            // A shutdown doesn't wait for a take that may never commit.
            let stop = if is_done { &node.stopping } else { &node.cut_off };
            let Some(pause) = pause.filter(|_| !stop.is_cancelled()) else { return };
            keeper.runtime.timeout(pause, stop.cancelled()).await;
            answer = node.ends.send(end.clone()).await;
        }
    }

    async fn run(mut self, guard: Guard, mut taken: Taken) {
        // First, so that a shutdown either finds the lease or is seen below.
        self.slot.hold(guard.lease());
        let errors = taken.extras.errors.take();
        let spent = self.take.offer.spent;
        let lateness = crate::time::until(self.take.offer.available_at, self.reading.at(self.node.now()));
        if let Some(verdict) = screen(&self.node, self.job(), &self.take.offer, lateness).await {
            let has_news = verdict.is_final();
            return self.finish(guard, verdict, errors, has_news).await;
        }
        let has_leases = self.acquire_other_names().await;
        if self.node.is_stopping() || !has_leases {
            let delay = if self.node.is_stopping() { Duration::ZERO } else { BUSY };
            return self.finish(guard, spent.requeued(delay), errors, false).await;
        }
        if let Some(verdict) = shedlock::join(&self.node, self.job(), &self.take.offer, &guard.lease().hold).await {
            let has_news = verdict.is_final();
            return self.finish(guard, verdict, errors, has_news).await;
        }
        let id = self.lease_id(&self.job().name);
        self.node.keeper().bus.emit(&Event::AttemptStarted { id, attempt: spent.attempt(), lateness });
        let verdict = self.call(&guard, taken).await;
        self.finish(guard, verdict, errors, true).await;
    }

    /// Direct calls of a job that was renamed go by its other names.
    async fn acquire_other_names(&mut self) -> bool {
        let job = &self.node.handlers[self.slot.handler()];
        for name in job.names.iter().filter(|name| **name != job.identity).collect::<BTreeSet<_>>() {
            let elector = self.node.client.factory.elector(name).key(&self.take.offer.key).alias();
            // Listeners and the log hear of a bid that fails.
            let Some(Ok(Some(guard))) = unless(self.node.stopping.cancelled(), elector.bid(&job.settings)).await else {
                return false;
            };
            self.guards.push(guard);
        }
        true
    }

    async fn call(&self, guard: &Guard, taken: Taken) -> Verdict {
        let job = self.job();
        let client = &self.node.client;
        guard.lease().hold.tie(self.guards.iter().map(|other| Arc::clone(&other.lease().hold)));
        if job.body.is_blocking() {
            guard.lease().hold.outlast_shutdown();
        }
        let execution = Execution::new(&job.name, &self.take, &taken, guard.lease(), client);
        let body = |lease: Lease| {
            let span =
                tracing::info_span!(target: "leader", "execution", id = %execution.id(), attempt = execution.attempt());
            let context = Context {
                states: Arc::clone(&self.node.states),
                client: client.clone(),
                execution: execution.clone(),
                lease,
                payload: taken.extras.payload,
                checkpoint: taken.extras.checkpoint,
            };
            job.body.call(context).instrument(span)
        };
        let run = client.factory.scope(guard.run(job.settings.timeout, body, String::clone));
        let (status, error) = working(self.work.clone(), run).await.summary(String::clone);
        let verdict = self.take.offer.spent.judge(execution.report(status, error), job.retry);
        execution.flush().await;
        verdict
    }

    async fn finish(mut self, guard: Guard, verdict: Verdict, errors: Option<String>, has_news: bool) {
        let hold = &guard.lease().hold;
        hold.leave();
        let offer = &self.take.offer;
        let now = || self.reading.at(self.node.now());
        let errors = conclusion::errors(errors.as_deref(), offer, &verdict, self.node.client.factory.node_id(), now());
        let end = End { claim: self.take.claim(), line: offer.line(), verdict, errors };
        if self.record(&end).await == Some(Ended::Released) {
            self.node.keeper().released(hold);
        }
        // After the lease, which is renewed only while it has the row.
        if let Some(row) = shedlock::row(&self.node, self.job()) {
            let keeper = self.node.keeper();
            keeper.unlock_row(row, hold.holder, keeper.statement_timeout).await;
        }
        if end.verdict.outcome == AttemptOutcome::Done {
            self.node.successes.lock().insert(self.slot.handler(), now());
        }
        if has_news {
            self.announce(&end.verdict);
        }
        for guard in std::mem::take(&mut self.guards).into_iter().chain([guard]) {
            drop(guard.release().await);
        }
    }

    fn announce(&self, verdict: &Verdict) {
        let job = self.job();
        let id = self.lease_id(&job.name);
        let event = if let Some(reason) = verdict.skip {
            let is_superseded = reason == SkipReason::Missed && job.policy.misfire != Misfire::Skip;
            Event::TicksSkipped { id, reason, count: 1, is_superseded }
        } else {
            conclusion::log(&job.name, &self.take.offer, verdict);
            Event::AttemptEnded { id, outcome: verdict.outcome }
        };
        self.node.keeper().bus.emit(&event);
    }

    /// Goes on trying through a lock or an outage, since a result that isn't recorded means that the handler runs again.
    async fn record(&self, end: &End) -> Option<Ended> {
        let keeper = self.node.keeper();
        let started = keeper.runtime.now();
        for tries in 1.. {
            let is_refused = match self.node.ends.send(end.clone()).await {
                Ok(Ended::Locked) => false,
                Ok(ended) => return Some(ended),
                Err(error) => !error.is_transient(),
            };
            let waited = keeper.runtime.now().since(started);
            if (is_refused && waited > MAX_REFUSAL)
                || (self.node.cut_off.is_cancelled() && waited > keeper.statement_timeout)
            {
                break;
            }
            keeper.runtime.sleep(pause(tries)).await;
        }
        let Offer { id, key, spent, .. } = &self.take.offer;
        tracing::warn!(
            target: "leader",
            job = &*self.job().name,
            key = &**key,
            execution = %id,
            attempt = spent.attempt(),
            next = "run again",
            "could not record an attempt",
        );
        None
    }

    fn job(&self) -> &Definition {
        &self.node.handlers[self.slot.handler()]
    }

    fn lease_id(&self, name: &str) -> LeaseId {
        LeaseId::new(self.node.client.factory.namespace(), name, &self.take.offer.key)
    }
}

/// The pause after a request has been made this many times.
fn pause(tries: u32) -> Duration {
    let policy = RetryPolicy::exponential(Duration::from_millis(4), Duration::from_millis(500));
    policy.attempts(u32::MAX).pause(tries).unwrap_or_default()
}
