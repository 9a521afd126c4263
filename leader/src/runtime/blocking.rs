//! Waiting for a future from blocking code.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;

thread_local!(static BLOCKING: Cell<bool> = const { Cell::new(false) });

/// Waits for one of this crate's futures from blocking code.
///
/// The crate's timers and I/O run elsewhere, so this needs no runtime, and is also safe on a runtime's own thread. It
/// can't drive other crates' futures that do need one.
///
/// ```
/// let factory = leader::ElectorFactory::in_memory();
/// let campaign = factory.elector("consumer").campaign()?;
///
/// let lease = leader::block_on(campaign.elected())?;
/// assert!(lease.is_held());
/// leader::block_on(factory.shutdown());
/// # Ok::<(), leader::Error>(())
/// ```
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let _restore = Restore(BLOCKING.replace(true));
    let sleeper = Arc::new(Sleeper { thread: std::thread::current(), woken: AtomicBool::new(false) });
    let waker = Waker::from(Arc::clone(&sleeper));
    // The budget of an enclosing tokio task is never refilled while we block it.
    let mut future = pin!(tokio::task::unconstrained(future.into_future()));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => sleeper.sleep(),
        }
    }
}

pub(super) fn is_blocking() -> bool {
    BLOCKING.get()
}

struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        BLOCKING.set(self.0);
    }
}

struct Sleeper {
    thread: Thread,
    /// The thread's own token won't do: blocking code inside the future may park too, and use it up.
    woken: AtomicBool,
}

impl Sleeper {
    fn sleep(&self) {
        while !self.woken.swap(false, Ordering::Acquire) {
            std::thread::park();
        }
    }
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}
