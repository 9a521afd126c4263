//! The series that share some labels, with their handles kept, since registering costs many times what recording does.

use std::sync::Arc;

use metrics::{IntoF64, Label};

use crate::catalog::{Counter, Gauge, Histogram, with};
use crate::registry::{self, Epoch, Level};

pub(crate) type Labels = Arc<[Label]>;

/// A label beyond the shared ones.
type Detail = Option<(&'static str, &'static str)>;

#[derive(Debug)]
pub(crate) struct Series {
    pub(crate) labels: Labels,
    epoch: Epoch,
    counters: Vec<((Counter, Detail), metrics::Counter)>,
    histograms: Vec<(Histogram, metrics::Histogram)>,
    gauges: Vec<(Gauge, (Level, metrics::Gauge))>,
}

impl Series {
    pub(crate) fn new(labels: impl Into<Labels>) -> Self {
        let (epoch, counters, histograms, gauges) = Default::default();
        Self { labels: labels.into(), epoch, counters, histograms, gauges }
    }

    /// Forgets the handles of any earlier epoch, which may belong to another recorder or to a series that it dropped.
    pub(crate) fn during(&mut self, epoch: Epoch) -> &mut Self {
        if self.epoch != epoch {
            *self = Self { epoch, ..Self::new(Labels::clone(&self.labels)) };
        }
        self
    }

    pub(crate) fn count(&mut self, counter: Counter, detail: Detail) {
        let labels = |shared: &[Label]| detail.map_or_else(|| shared.into(), |(key, value)| with(shared, key, value));
        kept(&mut self.counters, (counter, detail), || counter.register(&labels(&self.labels))).increment(1);
    }

    pub(crate) fn record(&mut self, histogram: Histogram, value: impl IntoF64) {
        kept(&mut self.histograms, histogram, || histogram.register(&self.labels)).record(value);
    }

    pub(crate) fn update(&mut self, gauge: Gauge, change: impl FnOnce(f64) -> f64) {
        let (level, handle) = kept(&mut self.gauges, gauge, || registry::lock().gauge(gauge, &self.labels));
        level.update(handle, change);
    }
}

fn kept<K: PartialEq, V>(pairs: &mut Vec<(K, V)>, key: K, make: impl FnOnce() -> V) -> &V {
    let index = pairs.iter().position(|(other, _)| *other == key).unwrap_or_else(|| {
        pairs.push((key, make()));
        pairs.len() - 1
    });
    &pairs[index].1
}
