//! Where background work runs, and how it tells the time.

mod blocking;
mod borrowed;
mod clock;
mod dedicated;
mod driver;
#[cfg(feature = "scheduler")]
mod host;
#[cfg(test)]
pub(crate) mod simulated;
mod thread;
mod tracker;
mod unless;

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::oneshot;

pub use self::blocking::block_on;
use self::borrowed::Borrowed;
pub(crate) use self::borrowed::spare;
pub(crate) use self::clock::Moment;
use self::dedicated::Dedicated;
use self::driver::Driver;
#[cfg(feature = "scheduler")]
pub(crate) use self::host::Host;
pub(crate) use self::tracker::{Ticket, Tracker, working};
pub(crate) use self::unless::unless;
use crate::error::{Error, ErrorKind};

/// Runs a factory's background tasks and timers.
#[derive(Clone, Debug)]
pub(crate) struct Runtime(Arc<dyn Driver>);

impl Runtime {
    /// A thread of its own, which nothing that the application does can stall.
    pub(crate) fn dedicated() -> Result<Self, Error> {
        Ok(Self(Arc::new(Dedicated::start()?)))
    }

    /// The caller's runtime and its clock, so that paused time works.
    pub(crate) fn borrowed() -> Self {
        #[cfg(test)]
        if let Some(machine) = simulated::current() {
            return Self(machine);
        }
        Self(Arc::new(Borrowed::new()))
    }

    /// Whether it has a thread of its own.
    pub(crate) fn is_dedicated(&self) -> bool {
        self.0.is_dedicated()
    }

    /// Whether background work goes on while the calling thread blocks.
    pub(crate) fn is_elsewhere(&self) -> bool {
        self.0.is_elsewhere()
    }

    /// Whether the caller is blocking, and so may be stalling the tasks that were started before.
    pub(crate) fn is_blocked(&self) -> bool {
        self.0.is_blocked()
    }

    pub(crate) fn now(&self) -> Moment {
        Moment::at(self.0.clock())
    }

    /// Starts a task. It may take its first step before this returns, so hold no lock that it needs.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(Box::pin(task));
    }

    /// Like [`spawn`](Self::spawn), but the first step is always the caller's, so that a request is on its way while
    /// our thread wakes up.
    pub(crate) fn spawn_eagerly(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn_eagerly(Box::pin(task));
    }

    /// Runs `task` in the background, to its end even if the returned future is dropped.
    pub(crate) fn call<T, F>(&self, task: F) -> impl Future<Output = Result<T, Error>> + Send + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        self.spawn(async move { drop(reply.send(task.await)) });
        async move { answer.await.unwrap_or_else(|_| Err(abandoned())) }
    }

    pub(crate) async fn sleep(&self, duration: Duration) {
        self.0.sleep(duration).await;
    }

    /// Gives `None` if `limit` passes first. Work that is ready at once costs no timer.
    pub(crate) fn timeout<F: Future>(&self, limit: Duration, work: F) -> impl Future<Output = Option<F::Output>> {
        unless(self.sleep(limit), work)
    }

    /// Like [`timeout`](Self::timeout), for a call to the store.
    pub(crate) fn deadline<T>(
        &self,
        limit: Duration,
        call: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        let late = move || {
            Err(Error::unavailable(format!(
                "no answer within {limit:.0?}; the store is unreachable, overloaded or locked"
            )))
        };
        self.timeout(limit, call).map(move |answer| answer.unwrap_or_else(late))
    }
}

/// The error for a background task that ended without an answer.
pub(crate) fn abandoned() -> Error {
    Error::new(ErrorKind::Backend, "the store panicked, or the runtime that was calling it has stopped")
}
