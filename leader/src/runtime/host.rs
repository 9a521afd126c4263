//! The application's runtime.

use tokio::runtime::Handle;

/// Where the application's own code runs, and the loops that should stall when it does.
///
/// Unlike [`Runtime::spawn`](super::Runtime::spawn), nothing here takes a step before it returns.
#[derive(Clone, Debug)]
pub(crate) struct Host(Place);

#[derive(Clone, Debug)]
enum Place {
    Tokio(Handle),
    #[cfg(test)]
    Simulated(std::sync::Arc<dyn super::simulated::Simulated>),
}

impl Host {
    /// The caller's runtime, if it has one.
    pub(crate) fn current() -> Option<Self> {
        #[cfg(test)]
        if let Some(machine) = super::simulated::current() {
            return Some(Self(Place::Simulated(machine)));
        }
        Handle::try_current().ok().map(Place::Tokio).map(Self)
    }

    /// Starts a task. If the runtime has stopped, the task is dropped.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        match &self.0 {
            Place::Tokio(runtime) => drop(runtime.spawn(task)),
            #[cfg(test)]
            Place::Simulated(machine) => machine.spawn_application(Box::pin(task)),
        }
    }

    /// Like [`spawn`](Self::spawn), on a thread that may block.
    pub(crate) fn spawn_blocking(&self, call: impl FnOnce() + Send + 'static) {
        match &self.0 {
            Place::Tokio(runtime) => drop(runtime.spawn_blocking(call)),
            #[cfg(test)]
            Place::Simulated(machine) => machine.spawn_application(Box::pin(async { call() })),
        }
    }
}
