//! Leases and candidates on any server that can compare and set a record: Redis, etcd and Kubernetes.
//!
//! Each call reads its records, decides here, and writes back those that nobody has changed since.

mod address;
mod candidates;
#[cfg(any(feature = "etcd", feature = "kubernetes"))]
mod clock;
mod contract;
mod expiry;
mod leases;
mod path;
mod pruning;
mod store;
mod table;

pub(crate) use self::address::{Address, Endpoint, Login, Tls};
#[cfg(feature = "scheduler")]
pub(crate) use self::candidates::CLOCK_SLACK;
#[cfg(any(feature = "etcd", feature = "kubernetes"))]
pub(crate) use self::clock::DateClock;
pub(crate) use self::contract::{Content, Entry, Finding, Listing, Reading, Records, Setup, Write};
pub(crate) use self::leases::Live;
pub(crate) use self::path::{Kind, Path};
pub(crate) use self::store::RecordStore;
pub(crate) use self::table::Change;
