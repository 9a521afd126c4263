//! Where the simulator puts its machines in the place of tokio.

use std::sync::{Arc, OnceLock};

pub(crate) use super::driver::{Driver, Task, begin};

/// A process on a simulated host.
pub(crate) trait Simulated: Driver {
    /// Starts a task of the application's, and not of the keeper's.
    #[cfg(feature = "scheduler")]
    fn spawn_application(&self, task: Task);

    /// A holder's id that is the same in every replay.
    fn fresh_id(&self) -> i64;
}

type Lookup = fn() -> Option<Arc<dyn Simulated>>;

/// Finds the machine whose task is being polled, if this thread is simulating.
pub(crate) static LOOKUP: OnceLock<Lookup> = OnceLock::new();

pub(crate) fn current() -> Option<Arc<dyn Simulated>> {
    LOOKUP.get()?()
}
