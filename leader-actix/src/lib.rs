//! [`leader`] for actix-web apps.

#![cfg_attr(not(test), warn(clippy::expect_used, clippy::panic))]

mod error;
mod error_handler;
mod extract;
mod registry;

pub use self::error::{Error, ErrorKind};
pub use self::error_handler::ErrorHandler;
pub use self::extract::Electors;
