//! Calls to the store: in the background, with deadlines and retries.

use std::panic::AssertUnwindSafe;
use std::ptr::addr_eq;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::retry::{RetryPolicy, Tries, jitter};
use crate::error::{Error, ErrorKind};
use crate::event::{Bus, Event};
use crate::lease::{LeaseId, Node};
use crate::runtime::{Runtime, Tracker, abandoned};
use crate::store::records::RecordStore;
use crate::store::sql::Database;
use crate::store::{LeaseStore, MAX_BATCH, MemoryStore};

/// The store beneath any decorators, for what the [`LeaseStore`] trait doesn't cover.
#[derive(Clone)]
pub(crate) enum Backend {
    Sql(Arc<Database>),
    Memory(Arc<MemoryStore>),
    Records(Arc<RecordStore>),
    Custom,
}

/// One node's way to its store, which every part of the keeper shares.
pub(crate) struct Caller {
    pub(crate) store: Arc<dyn LeaseStore>,
    pub(crate) backend: Backend,
    pub(crate) runtime: Runtime,
    pub(crate) bus: Bus,
    pub(crate) node: Node,
    pub(crate) retry: RetryPolicy,
    pub(crate) statement_timeout: Duration,
    /// The runs, campaigns and store calls that a shutdown waits for.
    pub(crate) work: Arc<Tracker>,
}

impl Caller {
    /// The backend, unless a decorator is in front of it.
    pub(super) fn bare(&self) -> &Backend {
        let is_bare = match &self.backend {
            Backend::Sql(database) => addr_eq(Arc::as_ptr(database), Arc::as_ptr(&self.store)),
            Backend::Memory(memory) => addr_eq(Arc::as_ptr(memory), Arc::as_ptr(&self.store)),
            Backend::Records(records) => addr_eq(Arc::as_ptr(records), Arc::as_ptr(&self.store)),
            Backend::Custom => false,
        };
        if is_bare { &self.backend } else { &Backend::Custom }
    }

    /// The store, if it answers at once and so needs no batch, task or deadline.
    pub(super) fn instant(&self) -> Option<&MemoryStore> {
        match self.bare() {
            Backend::Memory(memory) if memory.reach().is_ok() => Some(memory),
            _ => None,
        }
    }

    /// Makes one call to the store in the background, with a deadline.
    pub(crate) async fn ask_once<T, F>(&self, call: impl FnOnce(Arc<dyn LeaseStore>) -> F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.call_within(self.statement_timeout, call(Arc::clone(&self.store))).await
    }

    pub(super) async fn call_within<T: Send + 'static>(
        &self,
        limit: Duration,
        call: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        let runtime = self.runtime.clone();
        self.runtime.call(async move { runtime.deadline(limit, call).await }).await
    }

    /// Like [`ask_once`](Self::ask_once), with retries.
    pub(crate) async fn ask<T, F>(
        &self,
        operation: &'static str,
        call: impl Fn(Arc<dyn LeaseStore>) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.ask_for_lease(operation, Duration::MAX, call).await
    }

    /// Like [`ask`](Self::ask), for a call that an election waits on: one that hangs must not outlast a failover.
    pub(crate) async fn ask_for_lease<T, F>(
        &self,
        operation: &'static str,
        lease: Duration,
        call: impl Fn(Arc<dyn LeaseStore>) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.retrying(operation, move || self.call_within(self.patience(lease), call(Arc::clone(&self.store)))).await
    }

    /// Repeats `call` while the store is unavailable, as the [`RetryPolicy`] allows. It must be safe to make twice.
    pub(crate) async fn retrying<T, F>(&self, operation: &'static str, mut call: impl FnMut() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut failures = 0;
        loop {
            let pause = match call().await {
                Ok(answer) => return Ok(answer),
                Err(error) => self.pause_after(operation, &mut failures, error)?,
            };
            self.runtime.sleep(pause).await;
        }
    }

    /// Counts a failure, and gives the pause before the next try, or the error to give up with.
    pub(crate) fn pause_after(
        &self,
        operation: &'static str,
        failures: &mut u32,
        error: Error,
    ) -> Result<Duration, Error> {
        *failures += 1;
        match self.retry.pause(*failures) {
            _ if !error.is_transient() => Err(error),
            None => Err(error.context(format_args!("gave up after {failures} attempt(s)"))),
            Some(pause) => {
                self.bus.emit(&Event::Retried { operation, error });
                Ok(pause)
            }
        }
    }

    /// The pause before asking again for a row that has been locked for `waited`.
    pub(super) fn pause_for_lock(&self, waited: Duration) -> Result<Duration, Error> {
        if waited > self.statement_timeout {
            return Err(Error::unavailable(format!("another session has had the lease's row locked for {waited:.0?}")));
        }
        Ok(jitter((waited / 2).clamp(Duration::from_millis(2), Duration::from_millis(100))))
    }

    /// The pause, after a try that succeeded, before a request whose answer was lost is undone once more.
    ///
    /// The store may still be carrying that request out, and until it commits there is nothing to undo.
    pub(crate) fn pause_for_unheard(&self, tries: &mut Tries) -> Option<Duration> {
        let so_far = tries.repeated_for;
        let pause = so_far.clamp(Duration::from_millis(10), Duration::from_millis(500));
        *tries = Tries { failures: 0, repeated_for: so_far + pause };
        (so_far < self.statement_timeout).then_some(pause)
    }

    /// How long to give a call about a lease. The floor leaves time to open a connection.
    pub(super) fn patience(&self, lease: Duration) -> Duration {
        (lease / 3).max(Duration::from_millis(500)).min(self.statement_timeout)
    }

    /// Gives a batch call its deadline, and keeps a faulty store from taking the keeper down.
    pub(super) async fn send<T>(
        &self,
        limit: Duration,
        count: usize,
        call: BoxFuture<'_, Result<Vec<T>, Error>>,
    ) -> Result<Vec<T>, Error> {
        let call = async { AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|_| Err(abandoned())) };
        let answers = self.runtime.deadline(limit, call).await?;
        if answers.len() != count {
            let message = format!("the store gave {} answers to {count} requests", answers.len());
            return Err(Error::new(ErrorKind::Backend, message));
        }
        Ok(answers)
    }
}

/// Takes the next batch from `items`: sorted, so that overlapping batches can't deadlock, and with no row twice.
pub(super) fn next_batch<T>(items: &mut Vec<T>, row: impl Fn(&T) -> (&LeaseId, u32)) -> Vec<T> {
    if items.len() == 1 {
        return std::mem::take(items);
    }
    items.sort_by(|a, b| row(a).cmp(&row(b)));
    let mut batch: Vec<T> = Vec::new();
    for item in std::mem::take(items) {
        let fits = batch.len() < MAX_BATCH && batch.last().is_none_or(|last| row(last) != row(&item));
        if fits { &mut batch } else { &mut *items }.push(item);
    }
    batch
}
