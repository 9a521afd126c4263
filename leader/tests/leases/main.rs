//! Leases on every store: the promises P1 to P8, the schema, and faults.

#![cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite", feature = "conformance", feature = "macros"))]

mod conformance;
