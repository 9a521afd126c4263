//! The SQL stores: their schema, and the sqlx types that they accept.
//!
//! A factory makes its store from a [URL](crate::Builder::connect) or from your pool, so most programs need nothing
//! from here.

// Every call is one script: a whole transaction, sent in one packet. So a call costs one round trip, needs no session
// state, and a replica that freezes or is cut off is never left holding a lock.

mod arrays;
mod candidates;
mod clock;
mod fence;
mod fitness;
mod history;
mod leases;
mod listing;
mod lone;
mod open;
mod position;
mod schema;
mod shedlock;
mod template;
#[cfg(test)]
#[cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite"))]
mod tests;
mod upsert;
mod wire;

pub(crate) use self::fence::{Fence, Fenced, commit_unfenced};
pub(crate) use self::open::Tuning;
pub use self::schema::Schema;
pub use self::shedlock::ShedLock;
pub(crate) use self::shedlock::{Lock, Locked, SharedRow, SharedRows};
pub use self::template::Dialect;
#[cfg(feature = "scheduler")]
pub(crate) use self::template::Private;
pub(crate) use self::template::sql;
#[cfg(feature = "mysql")]
pub use self::wire::MySqlPool;
#[cfg(feature = "postgres")]
pub use self::wire::PostgresPool;
#[cfg(all(test, feature = "scheduler"))]
pub(crate) use self::wire::SimulatedTransaction;
#[cfg(feature = "sqlite")]
pub use self::wire::SqlitePool;
pub use self::wire::Transaction;
pub(crate) use self::wire::{Connector, Database, connector};
#[cfg(feature = "admin")]
pub(crate) use self::{
    candidates::IS_LIVE,
    fitness::Fitness,
    history::{HISTORY_ORDER, history_of, record as history_record},
    schema::{Catalog, Flaws},
    wire::Cluster,
};
#[cfg(feature = "scheduler")]
pub(crate) use self::{
    leases::LEASE_ORDER,
    listing::{By, Listed, Listing, Order, Range, Selection},
    position::{Part, Position},
    shedlock::Turn,
    template::{Batch, Query, Rows, Sql, Syntax, Table, statements},
    wire::{Column, Conversation, Output, Purpose, Request, Row, last_rows, unexpected},
};
