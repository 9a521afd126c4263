//! The scheduler on every store: the promises P9 to P13.

#![cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite", feature = "admin", feature = "macros"))]
#![expect(clippy::unwrap_used, reason = "the tests are async functions that a macro calls")]

#[macro_use]
mod support;

mod accounting;
mod attribute;
mod batches;
mod checkpoints;
mod claims;
mod client;
mod clocks;
mod complete;
mod crashes;
mod declarations;
mod deploys;
mod endings;
mod fairness;
mod firing;
mod gate;
mod handlers;
mod idle;
mod interruptions;
mod ledger;
mod limits;
mod lines;
mod locks;
mod logging;
mod middleware;
mod missed;
mod nodes;
mod outbox;
mod overload;
mod parking;
mod pauses;
mod priorities;
mod refusals;
#[cfg(feature = "http")]
mod remote;
mod replica;
mod replies;
mod retention;
mod rows;
mod schedules;
mod setback;
mod shards;
mod shedlock;
mod shutdown;
mod tasks;
mod transactions;
mod triggers;
mod uniques;
mod verdicts;
mod windows;
