//! What a node's loops and attempts share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::limits::Limits;
use super::slots::Slots;
use super::tuning::Tuning;
use crate::cluster::{Share, poll_interval};
use crate::keeper::Keeper;
use crate::runtime::{Host, Moment, Ticket, Tracker};
use crate::scheduler::api::{Client, Definition, States};
use crate::scheduler::model::ExecutionId;
use crate::scheduler::store::{Batcher, End, Ended, Line, Standing, Take, Taken};

/// The answer to a take, and a moment before it was sent.
pub(super) type Answer = (Option<Taken>, Moment);

pub(super) struct Node {
    pub(super) client: Client,
    /// The jobs that its roles let it run, in the order of their identities. A handler's number is its place here.
    pub(super) handlers: Vec<Definition>,
    pub(super) states: Arc<States>,
    pub(super) tuning: Tuning,
    /// Where its loops and handlers run, so that a node whose handlers can't run takes no work.
    pub(super) host: Host,
    pub(super) slots: Arc<Slots>,
    pub(super) takes: Arc<Batcher<Take, Answer>>,
    pub(super) ends: Arc<Batcher<End, Ended>>,
    pub(super) standings: Arc<Batcher<(ExecutionId, Line), Standing>>,
    /// Whether the last heartbeat found that the store's clock has been set back.
    pub(super) is_clock_behind: AtomicBool,
    /// The number of shards, and whether this node is drained.
    pub(super) share: Arc<Mutex<Share>>,
    /// While it is drained, the only handlers that it takes work for: those that no other node has.
    pub(super) leftovers: Mutex<Option<Vec<String>>>,
    /// Cancelled when a shutdown begins.
    pub(super) stopping: CancellationToken,
    /// Cancelled at its deadline.
    pub(super) cut_off: CancellationToken,
    /// Counts the loops that start attempts, and the attempts.
    pub(super) work: Arc<Tracker>,
    /// Keeps the factory's shutdown waiting until the node has stopped.
    pub(super) running: Mutex<Option<Ticket>>,
    /// What the next heartbeat will report, by handler.
    pub(super) successes: Mutex<BTreeMap<usize, Timestamp>>,
}

impl Node {
    pub(super) fn new(
        client: Client,
        handlers: Vec<Definition>,
        states: States,
        tuning: Tuning,
        shards: u32,
        host: Host,
    ) -> Arc<Self> {
        let limits = Limits::new(tuning.concurrency, handlers.iter().map(|job| (job.priority, job.concurrency)));
        Arc::new(Self {
            slots: Slots::new(limits, handlers.len(), client.factory.0.keeper.runtime.clone()),
            takes: takes(&client),
            ends: ends(&client),
            standings: Batcher::on(
                &client.factory.0.keeper,
                &client.store,
                |_| 0,
                |store, executions| store.standings(executions),
            ),
            is_clock_behind: AtomicBool::new(false),
            running: Mutex::new(Some(client.factory.0.keeper.work.ticket())),
            client,
            handlers,
            states: Arc::new(states),
            tuning,
            host,
            share: Arc::new(Mutex::new(Share { out_of: shards, abstains: false })),
            leftovers: Mutex::default(),
            stopping: CancellationToken::new(),
            cut_off: CancellationToken::new(),
            work: Arc::default(),
            successes: Mutex::default(),
        })
    }

    pub(super) fn keeper(&self) -> &Arc<Keeper> {
        &self.client.factory.0.keeper
    }

    pub(super) fn now(&self) -> Moment {
        self.keeper().runtime.now()
    }

    pub(super) fn poll_interval(&self) -> Duration {
        poll_interval(self.keeper(), self.tuning.shard_lease)
    }

    /// Whether a shutdown has begun, its own or the factory's.
    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled() || self.keeper().draining.is_cancelled()
    }

    /// Keeps both kinds of shutdown waiting, unless it is called by the work that has these.
    pub(super) fn tickets(&self) -> Vec<Ticket> {
        [self.work.ticket(), self.keeper().work.ticket()].into_iter().chain(self.running.lock().clone()).collect()
    }

    pub(super) fn handler(&self, identity: &str) -> Option<usize> {
        self.handlers.binary_search_by(|job| (*job.identity).cmp(identity)).ok()
    }

    /// Whether it takes the handler's executions at present.
    pub(super) fn serves(&self, handler: usize) -> bool {
        let identity = &*self.handlers[handler].identity;
        self.leftovers.lock().as_ref().is_none_or(|leftovers| leftovers.iter().any(|leftover| leftover == identity))
    }
}

fn takes(client: &Client) -> Arc<Batcher<Take, Answer>> {
    let store = Arc::clone(&client.store);
    let keeper = Arc::clone(&client.factory.0.keeper);
    Batcher::new(&client.factory.0.keeper, Take::bytes, move |takes| {
        let store = Arc::clone(&store);
        let keeper = Arc::clone(&keeper);
        Box::pin(async move {
            let sent = keeper.runtime.now();
            let taken = store.take(takes, &keeper.node).await;
            let taken =
                taken.inspect_err(|error| tracing::warn!(target: "leader", ?error, "could not take executions"));
            Ok(taken?.into_iter().map(|taken| (taken, sent)).collect())
        })
    })
}

fn ends(client: &Client) -> Arc<Batcher<End, Ended>> {
    let bytes = |end: &End| end.verdict.error.as_deref().into_iter().chain(end.errors.as_deref()).map(str::len).sum();
    Batcher::on(&client.factory.0.keeper, &client.store, bytes, |store, ends| {
        Box::pin(async move {
            let ended = store.finish(ends).await;
            ended.inspect_err(
                |error| tracing::warn!(target: "leader", ?error, "could not record attempts, or give back executions"),
            )
        })
    })
}
