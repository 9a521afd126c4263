//! Run a function on only one of your service's replicas, elected through the SQL database that you already have.
//!
//! ```
//! use leader::{ElectorFactory, leader};
//!
//! #[leader("invoice-close", lease = "30s")]
//! async fn close_invoices(month: &str) -> anyhow::Result<usize> {
//!     Ok(month.len())
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> anyhow::Result<()> {
//! // In production: `ElectorFactory::connect(&database_url).await?`
//! ElectorFactory::in_memory().install()?;
//!
//! match close_invoices("2026-12").await? {
//!     Some(count) => println!("closed {count} invoices"),
//!     None => println!("another replica is on it"),
//! }
//! # Ok(()) }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Guard a function | [`#[leader]`](macro@leader) |
//! | Run it once per tick of a schedule | [`scheduler`] |
//! | Guard a closure, or hold a lease by hand | [`Elector`] |
//! | Allow N at a time | [`Elector::max_leaders`] |
//! | Keep a long-lived singleton | [`Campaign`] |
//! | Split partitioned work evenly | [`Shards`] |
//! | Choose which replica runs | [`strategy`] |
//! | Migrate once at start-up | [`Elector::gate`] |
//! | Write only while still the leader | [`Lease::commit`] |
//! | See what happens | [`event`], [`history`] |
//! | Test your own code | [`testing`] |
//!
//! # Features
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `macros` | on | the attribute |
//! | `scheduler` | on | scheduled jobs |
//! | `postgres`, `mysql`, `sqlite` | off | the drivers; `mysql` covers MariaDB |
//! | `redis`, `etcd`, `kubernetes` | off | those stores, with TLS; `redis` covers Valkey and Sentinel |
//! | `tls-rustls` | off | TLS; for the database, any TLS feature of your own sqlx dependency does as well |
//! | `http` | off | delivering jobs to remote executors, and pinging a dead man's switch |
//! | `webhook` | off | verifying such deliveries, with no HTTP client |
//! | `admin` | off | operators' actions, the audit log and admin users |
//! | `cli` | off | the `leader` command, with `admin` and every store |
//! | `conformance` | off | the test suite for custom stores |
//!
//! # Stability
//!
//! Later releases keep stored data working, and programs that follow the manual. Where one of those must change, the
//! changelog gives the step. Items that the manual doesn't show may change, and hidden ones are no part of the API. The
//! other crates in the API are `jiff` 1 (for [`Timestamp`]), `serde` and `serde_json` 1, `async-trait`, and the `Stream`
//! trait of `futures` 0.3. Pools and transactions are taken through sealed traits, so that a later sqlx can be added.

#![cfg_attr(not(test), warn(clippy::expect_used, clippy::panic))]

#[cfg(feature = "admin")]
pub mod admin;
mod cluster;
mod election;
mod error;
pub mod event;
mod hash;
pub mod history;
mod keeper;
mod lease;
#[cfg(feature = "macros")]
#[doc(hidden)]
pub mod macro_support;
#[cfg(any(feature = "scheduler", feature = "webhook"))]
mod payload;
mod runtime;
#[cfg(feature = "scheduler")]
pub mod scheduler;
#[cfg(test)]
mod simulator;
pub mod store;
pub mod testing;
mod time;
#[cfg(feature = "webhook")]
pub mod webhook;

/// The instant type of [jiff], in which database times are given.
pub use jiff::Timestamp;
#[cfg(feature = "macros")]
pub use leader_macros::leader;

pub use self::cluster::Shards;
pub use self::election::{
    BlockingElector, Builder, Campaign, Changes, Config, Elector, ElectorFactory, Guard, Interrupt, Lease, Outcome,
    RunError, RunHandle, strategy,
};
pub use self::error::{Error, ErrorKind};
pub use self::keeper::RetryPolicy;
pub use self::lease::{Holder, LeaseId, Options};
pub use self::runtime::block_on;
