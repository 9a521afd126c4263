//! The scheduler on every store: the promises P9 and P10.

#![cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite", feature = "scheduler", feature = "macros"))]

#[cfg(feature = "http")]
mod remote;
mod smoke;
