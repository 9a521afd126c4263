//! What a recorder must be told again if it came late, or drops idle series: help texts, zeroes and gauges.
//!
//! There is one registry for the process, as there is one recorder, so that the gauges of two factories add up.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use leader::store::LeaseStore;
use metrics::{Key, Label, Recorder, with_recorder};
use parking_lot::{Mutex, MutexGuard};

use crate::catalog::{self, BUSY, CONNECTION_LIMIT, Counter, Gauge, Histogram, METADATA, real};

/// Well inside a scrape interval.
const REFRESH: Duration = Duration::from_secs(2);

static REFRESHES: AtomicUsize = AtomicUsize::new(0);

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(|| {
    let refresh = || {
        loop {
            std::thread::sleep(REFRESH);
            REFRESHES.fetch_add(1, Ordering::Relaxed);
            measure_pools();
            lock().publish();
        }
    };
    if let Err(error) = std::thread::Builder::new().name("leader-metrics".into()).spawn(refresh) {
        tracing::warn!(target: "leader", %error, "could not start the thread that keeps gauges fresh");
    }
    Mutex::default()
});

#[derive(Default)]
pub(crate) struct Registry {
    counters: HashSet<Key>,
    histograms: HashSet<Key>,
    gauges: HashMap<Key, Level>,
    stores: Vec<Weak<dyn LeaseStore>>,
}

/// A stretch of time in which handles may be kept: it ends at the next refresh, or with another recorder.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Epoch {
    recorder: usize,
    refreshes: usize,
}

/// A gauge's value. The recorder is told under its lock, so that an older value can't overwrite a newer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Level(Arc<Mutex<Reading>>);

#[derive(Debug, Default)]
struct Reading {
    value: f64,
    expires_at: Option<Instant>,
}

impl Level {
    pub(crate) fn update(&self, handle: &metrics::Gauge, change: impl FnOnce(f64) -> f64) {
        let mut reading = self.0.lock();
        reading.value = change(reading.value);
        handle.set(reading.value);
    }
}

pub(crate) fn lock() -> MutexGuard<'static, Registry> {
    REGISTRY.lock()
}

/// Brings the recorder up to date if this thread hasn't met it before, so that it needn't wait for the next refresh.
pub(crate) fn greet_recorder() -> Epoch {
    thread_local!(static MET: Cell<usize> = const { Cell::new(0) });
    with_recorder(|recorder| {
        let address = std::ptr::from_ref(recorder).addr();
        if MET.replace(address) != address {
            lock().publish_to(recorder);
        }
        Epoch { recorder: address, refreshes: REFRESHES.load(Ordering::Relaxed) }
    })
}

/// Counts `store`'s connections for as long as it lives.
pub(crate) fn watch_pool(store: Weak<dyn LeaseStore>) {
    lock().stores.push(store);
    measure_pools();
}

/// This runs on a timer, since a reading taken around each call would miss calls that hang, and the scheduler's.
fn measure_pools() {
    let stores = {
        let mut registry = lock();
        registry.stores.retain(|store| store.strong_count() > 0);
        registry.stores.clone()
    };
    let pools: Vec<_> = stores.iter().filter_map(|store| store.upgrade()?.connections()).collect();
    let mut registry = lock();
    if !pools.is_empty() || registry.gauges.contains_key(&BUSY.key(&[])) {
        registry.set(BUSY, &[], real(pools.iter().map(|pool| pool.busy).sum::<usize>()));
        registry.set(CONNECTION_LIMIT, &[], real(pools.iter().map(|pool| pool.limit).sum::<usize>()));
    }
}

impl Registry {
    /// Makes the counter exist at 0, without which `increase` would miss its first count.
    pub(crate) fn declare(&mut self, counter: Counter, labels: &[Label]) {
        counter.add(labels, 0);
        self.counters.insert(counter.key(labels));
    }

    pub(crate) fn declare_histogram(&mut self, histogram: Histogram, labels: &[Label]) {
        drop(histogram.register(labels));
        self.histograms.insert(histogram.key(labels));
    }

    pub(crate) fn add(&mut self, gauge: Gauge, labels: &[Label], change: f64) {
        let (level, handle) = self.gauge(gauge, labels);
        level.update(&handle, |value| value + change);
    }

    pub(crate) fn set(&mut self, gauge: Gauge, labels: &[Label], value: f64) {
        let (level, handle) = self.gauge(gauge, labels);
        level.update(&handle, |_| value);
    }

    /// Sets a value that was read from the database. After `life` it turns to NaN, which `min` and `max` pass over, so
    /// that a replica that is cut off can't outvote the others. (The facade has no way to remove a series.)
    pub(crate) fn set_for(&mut self, gauge: Gauge, labels: &[Label], value: f64, life: Duration) {
        let (level, handle) = self.gauge(gauge, labels);
        level.0.lock().expires_at = Instant::now().checked_add(life);
        level.update(&handle, |_| value);
    }

    pub(crate) fn gauge(&mut self, gauge: Gauge, labels: &[Label]) -> (Level, metrics::Gauge) {
        let key = gauge.key(labels);
        let handle = with_recorder(|recorder| recorder.register_gauge(&key, &METADATA));
        (self.gauges.entry(key).or_default().clone(), handle)
    }

    pub(crate) fn publish(&self) {
        with_recorder(|recorder| self.publish_to(recorder));
    }

    fn publish_to(&self, recorder: &dyn Recorder) {
        catalog::describe(recorder);
        for key in &self.counters {
            recorder.register_counter(key, &METADATA).increment(0);
        }
        for key in &self.histograms {
            drop(recorder.register_histogram(key, &METADATA));
        }
        let now = Instant::now();
        for (key, level) in &self.gauges {
            let reading = level.0.lock();
            let has_expired = reading.expires_at.is_some_and(|expiry| expiry <= now);
            recorder.register_gauge(key, &METADATA).set(if has_expired { f64::NAN } else { reading.value });
        }
    }
}
