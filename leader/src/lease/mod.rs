//! What a lease is: its identity, its options and its local deadline. Nothing here does I/O.

mod holder;
mod id;
mod options;
mod term;

pub use self::holder::{Grant, Holder, Node};
pub use self::id::{HolderId, LeaseId};
pub use self::options::Options;
pub(crate) use self::options::{Settings, optional_duration};
pub(crate) use self::term::{Step, Term};
