//! The store decorator.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use leader::store::{Acquire, Acquired, Candidate, LeaseStore, Registration, Release, Released, Renew, async_trait};
use leader::{Error, ErrorKind, Holder, LeaseId, Timestamp};
use parking_lot::Mutex;

use crate::catalog::{BATCH_SIZE, CALL_DURATION, STORE_ERRORS, real, with};
use crate::clock::Probe;
use crate::registry;
use crate::series::Series;

pub(crate) const OPERATIONS: [&str; 8] =
    ["acquire", "renew", "release", "holders", "register", "candidates", "prune", "now"];

/// The kind of a call that was dropped before its answer, as it is at its deadline.
const ABANDONED: &str = "abandoned";
const UNAVAILABLE: &str = "unavailable";
const REFUSED: &str = "refused";
const OTHER: &str = "other";

/// Wraps a [`LeaseStore`], and records its latency, errors, batch sizes, connections and clock offset.
///
/// While the store is in use, this asks it the time once every 30 s. It makes no other calls of its own.
///
/// ```
/// let factory = leader::ElectorFactory::builder().decorate(leader_metrics::MeteredStore::new).in_memory()?;
/// # Ok::<(), leader::Error>(())
/// ```
pub struct MeteredStore {
    inner: Arc<dyn LeaseStore>,
    /// An in-process store has no clock but ours, which a test may have paused.
    clock: Option<Probe>,
    series: [(&'static str, Mutex<Series>); OPERATIONS.len()],
}

impl MeteredStore {
    /// Wraps `store`.
    pub fn new(store: impl LeaseStore) -> Self {
        let inner: Arc<dyn LeaseStore> = Arc::new(store);
        registry::watch_pool(Arc::downgrade(&inner));
        let mut registry = registry::lock();
        registry.publish();
        for operation in OPERATIONS {
            let labels = with(&[], "operation", operation);
            registry.declare_histogram(CALL_DURATION, &labels);
            for kind in [ABANDONED, UNAVAILABLE, REFUSED, OTHER] {
                registry.declare(STORE_ERRORS, &with(&labels, "kind", kind));
            }
        }
        let series = OPERATIONS.map(|operation| (operation, Series::new(with(&[], "operation", operation)).into()));
        Self { clock: (!inner.is_in_process()).then(Probe::default), inner, series }
    }

    async fn call<T>(
        &self,
        operation: &'static str,
        batch_size: Option<usize>,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let series = self.series.iter().find(|(name, _)| *name == operation).map(|(_, series)| series);
        let mut timer = Timer { series, batch_size, began: Instant::now(), failure: Some(ABANDONED) };
        let result = call.await;
        timer.failure = result.as_ref().err().map(kind);
        if let (Ok(_), Some(clock)) = (&result, &self.clock) {
            clock.measure_if_due(&self.inner);
        }
        result
    }
}

/// Sorts errors by who has to act: the network's owner, the database's, or the reader of the log.
fn kind(error: &Error) -> &'static str {
    match error.kind() {
        ErrorKind::Unavailable => UNAVAILABLE,
        ErrorKind::LoginRefused | ErrorKind::PermissionDenied | ErrorKind::ReadOnly => REFUSED,
        _ => OTHER,
    }
}

/// Records when dropped, so that the slowest calls, which never return, are counted too.
struct Timer<'a> {
    series: Option<&'a Mutex<Series>>,
    batch_size: Option<usize>,
    began: Instant,
    failure: Option<&'static str>,
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let (elapsed, epoch) = (self.began.elapsed(), registry::greet_recorder());
        let Some(mut series) = self.series.map(Mutex::lock) else { return };
        series.during(epoch).record(CALL_DURATION, elapsed);
        if let Some(size) = self.batch_size {
            series.record(BATCH_SIZE, real(size));
        }
        if let Some(kind) = self.failure {
            series.count(STORE_ERRORS, Some(("kind", kind)));
        }
    }
}

#[async_trait]
impl LeaseStore for MeteredStore {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        self.call("acquire", Some(requests.len()), self.inner.acquire(requests)).await
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.call("renew", Some(requests.len()), self.inner.renew(requests)).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        self.call("release", Some(requests.len()), self.inner.release(requests)).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        self.call("holders", None, self.inner.holders(id)).await
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.call("register", None, self.inner.register(registration)).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.call("candidates", None, self.inner.candidates(id)).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.call("prune", None, self.inner.prune(namespace, idle, limit)).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.call("now", None, self.inner.now()).await
    }

    fn inner(&self) -> Option<&dyn LeaseStore> {
        Some(&*self.inner)
    }

    async fn close(&self) {
        // A measurement in flight would keep a connection open.
        self.clock.as_ref().inspect(|clock| clock.stop());
        self.inner.close().await;
    }
}

impl fmt::Debug for MeteredStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MeteredStore").finish_non_exhaustive()
    }
}
