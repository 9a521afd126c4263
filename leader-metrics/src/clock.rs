//! Measures this replica's clock against the store's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use leader::Timestamp;
use leader::store::LeaseStore;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use crate::catalog::CLOCK_OFFSET;
use crate::registry;

const INTERVAL: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(5);

/// A replica that has stopped using the store takes no readings, and its last one must not keep an alert firing.
const LIFE: Duration = Duration::from_secs(300);

/// Holds the latest measurement, with the time when it began.
#[derive(Default)]
pub(crate) struct Probe(Mutex<Option<(Instant, AbortHandle)>>);

impl Probe {
    /// Measures in a task of its own, so that no renewal waits for it.
    pub(crate) fn measure_if_due(&self, store: &Arc<dyn LeaseStore>) {
        let mut last = self.0.lock();
        if last.as_ref().is_some_and(|(began, _)| began.elapsed() < INTERVAL) {
            return;
        }
        if let Ok(runtime) = Handle::try_current() {
            *last = Some((Instant::now(), runtime.spawn(measure(Arc::clone(store))).abort_handle()));
        }
    }

    pub(crate) fn stop(&self) {
        if let Some((_, task)) = &*self.0.lock() {
            task.abort();
        }
    }
}

async fn measure(store: Arc<dyn LeaseStore>) {
    let before = Timestamp::now();
    if let Ok(Ok(theirs)) = tokio::time::timeout(TIMEOUT, store.now()).await {
        // They read their clock at some point of the round trip. Taking the nearest keeps latency from looking like skew.
        let ours = theirs.max(before).min(Timestamp::now());
        registry::lock().set_for(CLOCK_OFFSET, &[], ours.duration_since(theirs).as_secs_f64(), LIFE);
    }
}
