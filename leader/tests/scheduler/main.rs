//! The scheduler on every store: the promises P9 and P10.

#![cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite", feature = "scheduler", feature = "macros"))]
#![expect(clippy::unwrap_used, reason = "the tests are async functions that a macro calls")]

#[macro_use]
mod support;

mod attribute;
mod claims;
mod client;
mod clocks;
mod complete;
mod crashes;
mod deploys;
mod firing;
mod handlers;
mod ledger;
mod nodes;
mod outbox;
#[cfg(feature = "http")]
mod remote;
mod replica;
mod retention;
mod schedules;
mod shards;
mod shutdown;
mod transactions;
