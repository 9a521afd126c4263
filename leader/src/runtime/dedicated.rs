//! The runtime of a store that is reached over a network or a file.

use std::time::Duration;

use tokio::runtime::Handle;

use super::clock::uptime;
use super::driver::{Driver, Task, begin, sleep_on};
use super::thread::Thread;
use crate::error::Error;

/// A thread of its own, and the system's clock.
#[derive(Debug)]
pub(super) struct Dedicated(Thread);

impl Dedicated {
    pub(super) fn start() -> Result<Self, Error> {
        Thread::start().map(Self)
    }
}

impl Driver for Dedicated {
    fn clock(&self) -> Duration {
        uptime()
    }

    fn sleep(&self, duration: Duration) -> Task {
        sleep_on(self.0.handle(), duration)
    }

    fn spawn(&self, task: Task) {
        self.0.handle().spawn(task);
    }

    fn spawn_eagerly(&self, task: Task) {
        // A thread that is ending can't enter a runtime.
        if Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed()) {
            return self.spawn(task);
        }
        let _context = self.0.handle().enter();
        if let Some(task) = begin(task) {
            self.spawn(task);
        }
    }

    fn is_dedicated(&self) -> bool {
        true
    }

    fn is_elsewhere(&self) -> bool {
        !self.0.is_current()
    }
}
