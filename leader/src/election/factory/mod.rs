//! The factory: one replica's link to the store.

mod adoption;
mod builder;
mod config;
mod job_config;
mod pruning;
mod retention;
mod shutdown;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use self::builder::Builder;
pub use self::config::Config;
#[cfg(feature = "scheduler")]
pub(crate) use self::job_config::JobEntry;
use self::retention::Retention;
use super::held::Recorder;
use crate::error::{Error, ErrorKind};
use crate::event::Events;
use crate::keeper::Keeper;
use crate::lease::Options;
use crate::store::LeaseStore;

static INSTALLED: OnceLock<ElectorFactory> = OnceLock::new();

tokio::task_local! {
    static SCOPED: ElectorFactory;
}

/// One replica's link to the store, from which [`Elector`](crate::Elector)s are made. Clones share it.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
/// let factory = leader::ElectorFactory::in_memory();
///
/// let answer = factory.elector("report").run_infallible(|_lease| async { 42 }).await?;
/// assert_eq!(answer, Some(42));
/// factory.shutdown().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ElectorFactory(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) keeper: Arc<Keeper>,
    pub(crate) namespace: Arc<str>,
    pub(crate) drain_timeout: Duration,
    pub(super) defaults: Options,
    pub(super) overrides: BTreeMap<String, Options>,
    #[cfg(feature = "scheduler")]
    pub(crate) jobs: job_config::JobConfig,
    pub(super) recorder: Option<Arc<Recorder>>,
    retention: Retention,
}

impl ElectorFactory {
    /// The factory that `#[leader]` would use here: the one in [scope](Self::scope), else the
    /// [installed](Self::install) one.
    ///
    /// # Errors
    ///
    /// [`NotConfigured`](ErrorKind::NotConfigured), if there is neither.
    pub fn current() -> Result<Self, Error> {
        SCOPED.try_with(Self::clone).ok().or_else(|| INSTALLED.get().cloned()).ok_or_else(|| {
            let message =
                "no elector factory is set up; call `install()` on one at start-up, or run this in its `scope`";
            Error::new(ErrorKind::NotConfigured, message)
        })
    }

    /// Makes this the process's factory, for every `#[leader]` function that has no other.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput), if another has been installed.
    pub fn install(&self) -> Result<(), Error> {
        if Arc::ptr_eq(&INSTALLED.get_or_init(|| self.clone()).0, &self.0) {
            return Ok(());
        }
        Err(Error::invalid("another elector factory is already installed; use `scope` to run with this one"))
    }

    /// Runs `future` with this factory as the [current](Self::current) one. Tasks that it spawns don't inherit it.
    pub fn scope<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        SCOPED.scope(self.clone(), future)
    }

    /// Like [`scope`](Self::scope), for blocking code.
    pub fn sync_scope<T>(&self, call: impl FnOnce() -> T) -> T {
        SCOPED.sync_scope(self.clone(), call)
    }

    /// The label that others see for this replica.
    pub fn node_id(&self) -> &str {
        self.0.keeper.node.id()
    }

    /// The namespace of this factory's names.
    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }

    /// The store, with its decorators.
    pub fn store(&self) -> Arc<dyn LeaseStore> {
        Arc::clone(&self.0.keeper.store)
    }

    /// Subscribes to this factory's [events](crate::event), from now on.
    pub fn subscribe(&self) -> Events {
        self.0.keeper.bus.subscribe()
    }

    /// How long a shutdown waits for running bodies: see [`Builder::drain_timeout`].
    pub fn drain_timeout(&self) -> Duration {
        self.0.drain_timeout
    }

    /// Checks that the store answers, with one call and no retry.
    ///
    /// # Errors
    ///
    /// If it doesn't, or the factory is shutting down.
    pub async fn ping(&self) -> Result<(), Error> {
        if self.0.keeper.draining.is_cancelled() {
            return Err(Error::shut_down());
        }
        self.0.keeper.ask_once(async |store| store.now().await).await.map(drop)
    }
}

impl fmt::Debug for ElectorFactory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ElectorFactory");
        fields.field("namespace", &self.namespace()).field("node_id", &self.node_id()).finish_non_exhaustive()
    }
}
