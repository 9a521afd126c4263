//! Ending a wait from another thread.

use tokio_util::sync::CancellationToken;

use crate::error::{Error, ErrorKind};
use crate::lease::LeaseId;

/// Ends blocking waits from another thread. Clones share one flag, which stays set.
///
/// ```
/// use std::time::Duration;
///
/// let import = leader::ElectorFactory::in_memory().elector("import").wait(Duration::from_secs(3600));
/// let _held = import.blocking().try_acquire()?;
///
/// let interrupt = leader::Interrupt::new();
/// let waiter = import.blocking().interruptible(&interrupt);
/// let waiting = std::thread::spawn(move || waiter.try_acquire());
/// interrupt.interrupt();
/// assert_eq!(waiting.join().unwrap().unwrap_err().kind(), leader::ErrorKind::Cancelled);
/// # Ok::<(), leader::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Interrupt(pub(super) CancellationToken);

impl Interrupt {
    /// One that hasn't fired.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends every wait that uses this, now and later.
    pub fn interrupt(&self) {
        self.0.cancel();
    }

    /// Whether [`interrupt`](Self::interrupt) has been called.
    pub fn is_interrupted(&self) -> bool {
        self.0.is_cancelled()
    }

    pub(super) fn error(id: &LeaseId) -> Error {
        Error::new(ErrorKind::Cancelled, format!("the wait for {id} was interrupted"))
    }
}
