//! A crate that would be free of warnings without the attribute, and must stay so with it.

#![deny(warnings, missing_docs, missing_debug_implementations, unreachable_pub, rust_2018_idioms)]
#![deny(unused_qualifications, unused_results, trivial_casts, let_underscore_drop)]
#![deny(clippy::pedantic, clippy::nursery, clippy::unwrap_used, clippy::shadow_unrelated, clippy::wildcard_imports)]
#![forbid(unsafe_code)]

use std::future::Future;
use std::num::ParseIntError;
use std::sync::Mutex;
use std::time::Duration;

use leader::{ElectorFactory, Lease, leader};

/// Shadows the prelude, as many crates do.
pub type Result<T> = std::result::Result<T, ParseIntError>;

/// Does nothing.
#[leader("unit")]
pub async fn unit() {}

/// Parses.
///
/// # Errors
///
/// If it is no number.
#[leader("parse", lease = "2h", wait = Duration::ZERO, min_lease = "0s", timeout = "30d", max_leaders = 2, key = id)]
pub async fn parse(id: u32, text: &str, _unused: String, _: u8, (mut a, b): (u8, u8)) -> Result<u8> {
    a += text.parse::<u8>()?;
    Ok(a + b)
}

/// Ends in a temporary that borrows an argument, which edition 2021 drops late.
#[leader("temporary")]
#[must_use]
pub fn temporary(mutex: Mutex<u8>, #[lease] _lease: Lease) -> bool {
    mutex.lock().is_ok()
}

/// Never returns.
#[leader("diverges")]
pub fn diverges() -> u8 {
    unreachable!()
}

/// Returns a future.
#[leader("future")]
pub fn future(value: u8) -> impl Future<Output = u8> {
    std::future::ready(value)
}

/// Has methods.
#[derive(Debug)]
pub struct Service {
    factory: ElectorFactory,
    count: u8,
}

impl Service {
    /// Counts.
    #[leader("count", factory = &self.factory, key = &tenant, skipped = self.count, failed = |_| 0)]
    pub async fn count(&mut self, tenant: String, #[lease] lease: Lease) -> u8 {
        self.count += u8::from(lease.is_held());
        self.count
    }

    /// Consumes.
    #[leader("finish", skipped = (), failed = drop)]
    pub fn finish(self) {
        drop(self.factory);
    }
}
