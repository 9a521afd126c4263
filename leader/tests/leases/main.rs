//! Leases on every store: the promises P1 to P8, the schema, and faults.

#![cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite", feature = "conformance", feature = "macros"))]
#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

#[cfg(feature = "admin")]
mod authority;
mod blocking;
mod clocks;
mod conformance;
mod connections;
mod cost;
mod deadline;
#[cfg(feature = "cli")]
mod engines;
mod exclusion;
mod faults;
#[cfg(feature = "admin")]
mod galera;
mod health;
mod input;
mod locks;
mod logging;
mod memory;
mod migration;
mod options;
mod pools;
mod reentry;
mod release;
mod replica;
mod schema;
#[cfg(feature = "admin")]
mod servers;
mod shutdown;
mod stale;
mod stores;
mod support;
mod takeover;
#[cfg(feature = "scheduler")]
mod topology;
