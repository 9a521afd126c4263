//! Test tooling for this workspace: what `cargo xtask` and the integration tests share.
//!
//! [`servers`] starts throwaway SQL servers, and [`clusters`] the other kinds. Feature `kit` adds the module of that
//! name, which gives each test a database of its own and the means to break things.

mod backend;
pub mod clusters;
mod environment;
#[cfg(feature = "kit")]
pub mod kit;
pub mod programs;
mod random;
pub mod servers;
mod target;

pub use self::backend::Backend;
pub use self::environment::{in_ci, variable};
pub use self::target::Target;
