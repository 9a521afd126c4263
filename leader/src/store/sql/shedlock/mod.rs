//! The rows of a JVM service's ShedLock table, which runs of some names hold besides their leases.

mod clock;
mod mark;
mod options;
mod row;
mod table;
mod witness;

pub use self::options::ShedLock;
#[cfg(feature = "scheduler")]
pub(crate) use self::row::Turn;
pub(crate) use self::row::{Lock, Locked, SharedRow, SharedRows};
