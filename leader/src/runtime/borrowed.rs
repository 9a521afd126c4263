//! The runtime of a store in this process.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::time::Instant;

use super::blocking::is_blocking;
use super::driver::{Driver, Task, begin, sleep_on};
use super::thread::Thread;
use crate::error::Error;

/// Serves callers that block, or have no runtime.
pub(crate) fn spare() -> Option<&'static Handle> {
    static SPARE: LazyLock<Result<Thread, Error>> = LazyLock::new(Thread::start);
    SPARE.as_ref().ok().map(Thread::handle)
}

/// Works in the caller's task, or failing that on the caller's runtime. It keeps the time of the one that made it.
#[derive(Debug)]
pub(super) enum Borrowed {
    /// A clock that may be paused, and reads the same from any thread.
    Pausable { runtime: Option<Handle>, origin: Instant },
    /// A multi-threaded runtime's, which is cheaper to read directly.
    Steady { origin: std::time::Instant },
}

impl Borrowed {
    pub(super) fn new() -> Self {
        match Handle::try_current().ok() {
            Some(runtime) if runtime.runtime_flavor() == RuntimeFlavor::MultiThread => {
                Self::Steady { origin: std::time::Instant::now() }
            }
            runtime => Self::Pausable { runtime, origin: Instant::now() },
        }
    }
}

/// A factory in a `static` outlives runtimes, and a caller that blocks stalls its own. So this is asked at each use.
fn callers_runtime() -> Option<Handle> {
    let own = || Handle::try_current().ok();
    if is_blocking() { spare().cloned().or_else(own) } else { own().or_else(|| spare().cloned()) }
}

impl Driver for Borrowed {
    fn clock(&self) -> Duration {
        match self {
            Self::Pausable { runtime, origin } => {
                let _context = runtime.as_ref().map(Handle::enter);
                origin.elapsed()
            }
            Self::Steady { origin } => origin.elapsed(),
        }
    }

    fn sleep(&self, duration: Duration) -> Task {
        match callers_runtime() {
            Some(runtime) => sleep_on(&runtime, duration),
            None => Box::pin(std::future::pending()),
        }
    }

    fn spawn(&self, task: Task) {
        if let Some(task) = begin(task)
            && let Some(runtime) = callers_runtime()
        {
            runtime.spawn(task);
        }
    }

    fn is_dedicated(&self) -> bool {
        false
    }

    fn is_blocked(&self) -> bool {
        is_blocking() && spare().is_some()
    }
}
