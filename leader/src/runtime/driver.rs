//! What a [`Runtime`](super::Runtime) is made of.

use std::fmt::Debug;
use std::task::{Context, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

pub(crate) type Task = BoxFuture<'static, ()>;

/// Tasks, timers and a clock. The methods are those of [`Runtime`](super::Runtime).
pub(crate) trait Driver: Debug + Send + Sync {
    /// The time since some fixed moment.
    fn clock(&self) -> Duration;

    fn sleep(&self, duration: Duration) -> Task;

    fn spawn(&self, task: Task);

    fn spawn_eagerly(&self, task: Task) {
        self.spawn(task);
    }

    fn is_dedicated(&self) -> bool;

    fn is_elsewhere(&self) -> bool {
        false
    }

    fn is_blocked(&self) -> bool {
        false
    }
}

/// Has the caller take a task's first step, and gives the task back unless that was also its last.
pub(crate) fn begin(mut task: Task) -> Option<Task> {
    task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending().then_some(task)
}

pub(super) fn sleep_on(runtime: &Handle, duration: Duration) -> Task {
    let _context = runtime.enter();
    Box::pin(tokio::time::sleep(duration))
}
