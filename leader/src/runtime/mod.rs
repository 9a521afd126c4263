//! Where background work runs, and how it tells the time.

mod blocking;
mod clock;
#[cfg(feature = "scheduler")]
mod host;
mod signal;
mod thread;
mod tracker;
mod unless;

use std::sync::{Arc, LazyLock};
use std::task::{Context, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

pub use self::blocking::block_on;
pub(crate) use self::clock::{Clock, Moment};
#[cfg(feature = "scheduler")]
pub(crate) use self::host::Host;
pub(crate) use self::signal::Signal;
use self::thread::Thread;
pub(crate) use self::tracker::{Ticket, Tracker, working};
pub(crate) use self::unless::unless;
use crate::error::{Error, ErrorKind};

/// Serves in-process stores whose callers block, or have no runtime.
pub(crate) fn spare() -> Option<&'static Handle> {
    static SPARE: LazyLock<Result<Thread, Error>> = LazyLock::new(Thread::start);
    SPARE.as_ref().ok().map(Thread::handle)
}

/// Runs a factory's background tasks and timers.
#[derive(Clone, Debug)]
pub(crate) struct Runtime {
    clock: Clock,
    /// Without a thread, work is done in the caller's task, or failing that on the caller's runtime.
    thread: Option<Arc<Thread>>,
}

impl Runtime {
    /// A thread of its own, which nothing that the application does can stall.
    pub(crate) fn dedicated() -> Result<Self, Error> {
        Ok(Self { clock: Clock::System, thread: Some(Arc::new(Thread::start()?)) })
    }

    /// The caller's runtime and its clock, so that paused time works.
    pub(crate) fn borrowed() -> Self {
        Self { clock: Clock::tokio(), thread: None }
    }

    /// The thread to use instead of the caller's runtime, if the caller is blocking that.
    pub(crate) fn spare_thread(&self) -> Option<&'static Handle> {
        (self.thread.is_none() && blocking::is_blocking()).then(spare).flatten()
    }

    pub(crate) fn is_dedicated(&self) -> bool {
        #[cfg(test)]
        if let Clock::Simulated(machine) = self.clock {
            return machine.has_keeper_thread();
        }
        self.thread.is_some()
    }

    /// Whether background work goes on while the calling thread blocks.
    pub(crate) fn is_elsewhere(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_current())
    }

    pub(crate) fn now(&self) -> Moment {
        self.clock.now()
    }

    fn handle(&self) -> Option<Handle> {
        match &self.thread {
            Some(thread) => Some(thread.handle().clone()),
            None => self.spare_thread().cloned().or_else(|| Handle::try_current().ok()).or_else(|| spare().cloned()),
        }
    }

    /// Starts a task. It may take its first step before this returns, so hold no lock that it needs.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut task = Box::pin(task);
        if !self.is_dedicated() && task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
            return;
        }
        #[cfg(test)]
        if let Clock::Simulated(machine) = self.clock {
            return machine.spawn_keeper(task);
        }
        if let Some(handle) = self.handle() {
            handle.spawn(task);
        }
    }

    /// Like [`spawn`](Self::spawn), but the first step is always the caller's, so that a request is on its way while
    /// our thread wakes up.
    pub(crate) fn spawn_eagerly(&self, task: impl Future<Output = ()> + Send + 'static) {
        // A thread that is ending can't enter a runtime.
        let is_ending = || Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
        let Some(thread) = self.thread.as_ref().filter(|_| !is_ending()) else { return self.spawn(task) };
        let mut task = Box::pin(task);
        let _context = thread.handle().enter();
        if task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            thread.handle().spawn(task);
        }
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
        #[cfg(test)]
        if let Clock::Simulated(machine) = self.clock {
            return machine.sleep(duration).await;
        }
        let timer = self.handle().map(|handle| {
            let _context = handle.enter();
            tokio::time::sleep(duration)
        });
        match timer {
            Some(timer) => timer.await,
            None => std::future::pending().await,
        }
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
