//! Test tooling for this workspace: what `cargo xtask` and the integration tests share.
//!
//! [`servers`] starts throwaway SQL servers, and [`clusters`] the other kinds. Feature `kit` adds the module of that
//! name, which gives each test a database of its own and the means to break things.

mod backend;
pub mod clusters;
#[cfg(feature = "kit")]
pub mod kit;
pub mod programs;
mod random;
pub mod servers;
mod target;

pub use backend::Backend;
pub use target::Target;

/// Whether `CI` is set, in which case a suite that can't run is a failure.
pub fn in_ci() -> bool {
    variable("CI").is_some()
}

/// Reads an environment variable. Empty counts as unset, so that an `export` line can clear one.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
