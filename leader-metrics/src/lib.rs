//! Metrics for [`leader`], on the [`metrics`] facade.

#![cfg_attr(not(test), warn(clippy::expect_used, clippy::panic))]

mod catalog;
mod clock;
mod listener;
mod names;
mod registry;
mod sample;
mod store;

pub use self::catalog::BUCKETS;
pub use self::listener::MetricsListener;
pub use self::store::MeteredStore;

/// Adds metrics to a [`leader::Builder`].
pub trait MetricsExt: sealed::Sealed {
    /// Turns on every metric, by adding a [`MetricsListener`] and a [`MeteredStore`]. Call it once for a factory.
    #[must_use]
    fn with_metrics(self) -> Self;
}

impl MetricsExt for leader::Builder {
    fn with_metrics(self) -> Self {
        self.listener(MetricsListener::new()).decorate(MeteredStore::new)
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for leader::Builder {}
}
