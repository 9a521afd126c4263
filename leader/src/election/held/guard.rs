//! Ownership of a lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::lease::Lease;
use super::recorder::Recorder;
use crate::error::Error;
use crate::event::RunStatus;
use crate::keeper::{Hold, Keeper, Start};
use crate::runtime::{Ticket, block_on};

/// Holds a lease until it is [released](Self::release) or dropped. Made by
/// [`Elector::try_acquire`](crate::Elector::try_acquire).
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
/// let import = leader::ElectorFactory::in_memory().elector("import");
///
/// let guard = import.try_acquire().await?.expect("the lease is free");
/// assert!(import.try_acquire().await?.is_none());
/// guard.release().await?;
/// assert!(import.try_acquire().await?.is_some());
/// # Ok(()) }
/// ```
#[must_use = "the lease is released when the guard is dropped"]
pub struct Guard {
    lease: Lease,
    recorder: Option<Arc<Recorder>>,
    /// Whether history has the outcome.
    recorded: AtomicBool,
    awaited: bool,
    /// What a shutdown waits for, on behalf of the bodies that run under this guard.
    pub(super) work: Option<Ticket>,
    /// Whether its body is a job's handler.
    pub(in crate::election) is_attempt: bool,
}

impl Guard {
    pub(crate) fn new(keeper: &Arc<Keeper>, hold: Arc<Hold>, recorder: Option<Arc<Recorder>>) -> Self {
        if let Some(recorder) = &recorder {
            recorder.record(&hold, RunStatus::Running, None);
        }
        keeper.keep(&hold);
        Self {
            lease: Lease { hold, keeper: Arc::clone(keeper) },
            recorder,
            recorded: AtomicBool::new(false),
            awaited: false,
            work: None,
            is_attempt: false,
        }
    }

    /// Makes the guard's bodies part of `work`, so that a shutdown which one of them asks for doesn't wait for that.
    pub(crate) fn part_of(mut self, work: &Ticket) -> Self {
        self.work = Some(work.clone());
        self
    }

    /// The lease, which knows its token and whether it is still held.
    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    /// Gives the lease back, and waits until the store has taken it. Dropping the guard doesn't wait.
    ///
    /// # Errors
    ///
    /// [`LeaseLost`](crate::ErrorKind::LeaseLost) if the lease had been lost, or the store's error, after which the
    /// lease expires by itself.
    pub async fn release(mut self) -> Result<(), Error> {
        let hold = Arc::clone(&self.lease.hold);
        self.awaited = true;
        drop(self);
        hold.released().await
    }

    pub(super) fn record(&self, status: RunStatus, error: Option<Arc<str>>) {
        if let Some(recorder) = &self.recorder
            && !self.recorded.swap(true, Ordering::Relaxed)
        {
            recorder.record(&self.lease.hold, status, error);
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let Lease { hold, keeper } = &self.lease;
        if self.recorder.is_some() {
            self.record(if hold.is_lost() { RunStatus::Lost } else { RunStatus::Released }, None);
        }
        keeper.release(hold, if self.awaited { Start::Now } else { Start::Later });
        // After a shutdown the process is about to end, and would take the release with it.
        let runtime = &keeper.runtime;
        if !self.awaited && keeper.closed.is_cancelled() && runtime.is_elsewhere() {
            block_on(runtime.timeout(Duration::from_millis(500), hold.released()));
        }
    }
}

impl std::fmt::Debug for Guard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Guard").field(&self.lease).finish()
    }
}
