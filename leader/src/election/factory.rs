//! The factory: one replica's link to the store.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::builder::Builder;
use super::elector::Elector;
use super::lease::Frame;
use super::recorder::Recorder;
use super::retention::Retention;
use crate::error::{Error, ErrorKind};
use crate::event::Events;
use crate::keeper::Keeper;
use crate::lease::{LeaseId, Options};
use crate::store::{LeaseStore, MemoryStore};

static INSTALLED: OnceLock<ElectorFactory> = OnceLock::new();

tokio::task_local! {
    static SCOPED: ElectorFactory;
}

/// One replica's link to the store, from which [`Elector`]s are made. Clones share it.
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
    pub(super) recorder: Option<Arc<Recorder>>,
    pub(super) retention: Retention,
}

impl ElectorFactory {
    /// Starts setting up a factory.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Connects with the default settings: see [`Builder::connect`].
    ///
    /// # Errors
    ///
    /// As for [`Builder::connect`].
    pub async fn connect(url: &str) -> Result<Self, Error> {
        Self::builder().connect(url).await
    }

    /// A factory on a new [`MemoryStore`], for tests. To simulate several replicas, see [`testing`](crate::testing).
    pub fn in_memory() -> Self {
        Builder::default_in_memory(MemoryStore::new())
    }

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

    /// An elector for `name`: 1 to 200 bytes, with no control characters and no outer whitespace.
    ///
    /// A name or option that is not valid is reported when the elector is used.
    pub fn elector(&self, name: impl AsRef<str>) -> Elector {
        Elector::new(self.clone(), LeaseId::new(&self.0.namespace, name.as_ref(), ""))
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

    /// Checks that the store answers, with one call and no retry.
    ///
    /// # Errors
    ///
    /// If it doesn't, or the factory is shutting down.
    pub async fn ping(&self) -> Result<(), Error> {
        if self.0.keeper.draining.is_raised() {
            return Err(Error::shut_down());
        }
        self.0.keeper.ask_once(async |store| store.now().await).await.map(drop)
    }

    /// Stops elections, lets running bodies finish, and waits for their leases to be released.
    ///
    /// New and waiting calls fail with [`ShutDown`](ErrorKind::ShutDown), and campaigns resign. Running bodies are
    /// [told](crate::Lease::stopping), and keep their leases for up to the [drain timeout](Builder::drain_timeout).
    /// Then async bodies are cancelled. A blocking body can't be, and nor can the holder of a [`Guard`](crate::Guard),
    /// which is not waited for: their leases are renewed until they let go, or the process ends.
    pub async fn shutdown(&self) {
        // Elections close before holders are told, or a waiter could win the lease of one that stops at once. Whoever
        // is woken by that must find the factory draining.
        self.0.keeper.draining.raise();
        self.0.keeper.closing.raise();
        self.shutdown_after(async {}).await;
    }

    /// Like [`shutdown`](Self::shutdown), but first waits for `drain`, such as a web server that finishes its requests.
    ///
    /// Holders are told at once. Until `drain` ends, elections stay open and campaigns keep their leases. One drain
    /// timeout covers both steps, and drops `drain` if it is still going.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let factory = leader::ElectorFactory::in_memory();
    ///
    /// let last_request = async {
    ///     let ran = factory.elector("import").run_infallible(async |lease| lease.is_stopping()).await;
    ///     assert_eq!(ran.ok(), Some(Some(true)));
    /// };
    /// factory.shutdown_after(last_request).await;
    /// assert!(factory.elector("import").try_acquire().await.is_err());
    /// # }
    /// ```
    pub async fn shutdown_after(&self, drain: impl Future<Output = ()>) {
        let (keeper, started) = (&self.0.keeper, self.0.keeper.runtime.now());
        keeper.draining.raise();
        keeper.holds().iter().for_each(|hold| hold.stopping.raise());
        keeper.runtime.timeout(self.0.drain_timeout, drain).await;
        keeper.closing.raise();
        let left = self.0.drain_timeout.saturating_sub(keeper.runtime.now().since(started));
        // A body that calls this can't wait for itself.
        let callers = Frame::count(keeper);
        if keeper.runtime.timeout(left, keeper.work.down_to(callers)).await.is_none() {
            keeper.holds().iter().for_each(|hold| hold.dismiss());
            keeper.runtime.timeout(keeper.statement_timeout, keeper.work.down_to(callers)).await;
        }
        let flush = async {
            if let Some(recorder) = &self.0.recorder {
                recorder.flush().await;
            }
            keeper.bus.flush().await;
        };
        keeper.runtime.timeout(keeper.statement_timeout, flush).await;
        let close = async |store: Arc<dyn LeaseStore>| {
            store.close().await;
            Ok(())
        };
        drop(keeper.ask_once(close).await);
        keeper.closed.raise();
    }
}

impl fmt::Debug for ElectorFactory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ElectorFactory");
        fields.field("namespace", &self.namespace()).field("node_id", &self.node_id()).finish_non_exhaustive()
    }
}
