//! The crate as apps use it: first as services in this process, then as servers with real clients.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod attribute;
mod console;
mod exclusive;
mod extractors;
mod instance;
mod leader_only;
mod servers;
mod signed;
mod streaming;
mod support;
