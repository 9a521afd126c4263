//! What integration tests are made of: a fresh [`Database`] for each, a [`Proxy`] that breaks the network to it,
//! and a [`Process`] to kill or freeze.
//!
//! Where other code would return an error, the kit panics: if its set-up fails, so has the test.

#![expect(clippy::missing_panics_doc, reason = "nearly everything here panics, as said once above")]

mod database;
mod engines;
mod harness;
mod process;
mod proxy;
mod release;
mod session;
mod skew;
mod skip;
mod wait;

pub use self::database::{Database, User, numbers};
pub use self::engines::{own, shared_url};
#[doc(hidden)]
pub use self::harness::run_test;
pub use self::process::{Line, Process};
pub use self::proxy::Proxy;
pub use self::release::{Node, Release, Releases, build_against_last_release};
pub use self::session::Session;
pub use self::skew::command_with_skewed_clock;
pub use self::skip::command_for;
pub use self::wait::eventually;

/// Ignores poisoning, so that one failed assertion does not bury itself under further panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
