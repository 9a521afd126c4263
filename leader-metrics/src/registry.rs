//! What a recorder must be told again if it came late, or drops idle series: help texts, zeroes and gauges.
//!
//! There is one registry for the process, as there is one recorder, so that the gauges of two factories add up.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Weak};
use std::time::{Duration, Instant};

use leader::store::LeaseStore;
use metrics::{Key, Label, Recorder, with_recorder};
use parking_lot::{Mutex, MutexGuard};

use crate::catalog::{self, BUSY, CONNECTION_LIMIT, Counter, Gauge, Histogram, METADATA, real};

/// Well inside a scrape interval.
const REFRESH: Duration = Duration::from_secs(2);

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(|| {
    let refresh = || {
        loop {
            std::thread::sleep(REFRESH);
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
    gauges: HashMap<Key, Reading>,
    stores: Vec<Weak<dyn LeaseStore>>,
}

#[derive(Default)]
struct Reading {
    value: f64,
    expires_at: Option<Instant>,
}

pub(crate) fn lock() -> MutexGuard<'static, Registry> {
    REGISTRY.lock()
}

/// Brings the recorder up to date if this thread hasn't met it before, so that it needn't wait for the next refresh.
pub(crate) fn greet_recorder() {
    thread_local!(static MET: Cell<usize> = const { Cell::new(0) });
    with_recorder(|recorder| {
        let address = std::ptr::from_ref(recorder).addr();
        if MET.replace(address) != address {
            lock().publish_to(recorder);
        }
    });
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
        let key = histogram.key(labels);
        drop(with_recorder(|recorder| recorder.register_histogram(&key, &METADATA)));
        self.histograms.insert(key);
    }

    pub(crate) fn add(&mut self, gauge: Gauge, labels: &[Label], change: f64) {
        self.update(gauge.key(labels), |reading| reading.value += change);
    }

    pub(crate) fn set(&mut self, gauge: Gauge, labels: &[Label], value: f64) {
        self.update(gauge.key(labels), |reading| reading.value = value);
    }

    /// Sets a value that was read from the database. After `life` it turns to NaN, which `min` and `max` pass over, so
    /// that a replica that is cut off can't outvote the others. (The facade has no way to remove a series.)
    pub(crate) fn set_for(&mut self, gauge: Gauge, labels: &[Label], value: f64, life: Duration) {
        self.update(gauge.key(labels), |reading| {
            *reading = Reading { value, expires_at: Instant::now().checked_add(life) }
        });
    }

    fn update(&mut self, key: Key, change: impl FnOnce(&mut Reading)) {
        let gauge = with_recorder(|recorder| recorder.register_gauge(&key, &METADATA));
        let reading = self.gauges.entry(key).or_default();
        change(reading);
        gauge.set(reading.value);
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
        for (key, reading) in &self.gauges {
            let has_expired = reading.expires_at.is_some_and(|expiry| expiry <= now);
            recorder.register_gauge(key, &METADATA).set(if has_expired { f64::NAN } else { reading.value });
        }
    }
}
