//! The SQL stores: their schema, and the sqlx types that they accept.
//!
//! A factory makes its store from a [URL](crate::Builder::connect) or from your pool, so most programs need nothing
//! from here.

// Every call is one script: a whole transaction, sent in one packet. So a call costs one round trip, needs no session
// state, and a replica that freezes or is cut off is never left holding a lock.

mod batch;
mod candidates;
#[cfg(feature = "admin")]
mod conversation;
mod database;
mod driver;
mod fence;
mod history;
mod leases;
mod literal;
mod migrate;
mod pool;
mod row;
mod rows;
mod schema;
mod script;
mod text;

pub(crate) use self::database::{Database, Tuning};
#[cfg(feature = "mysql")]
pub use self::driver::MySqlPool;
#[cfg(feature = "postgres")]
pub use self::driver::PostgresPool;
#[cfg(feature = "sqlite")]
pub use self::driver::SqlitePool;
pub use self::driver::Transaction;
pub(crate) use self::driver::{Connector, connector};
pub(crate) use self::fence::{Fence, commit_unfenced};
pub use self::schema::Schema;
pub use self::text::Dialect;
pub(crate) use self::text::sql;
#[cfg(feature = "scheduler")]
pub(crate) use self::{
    batch::Table,
    row::{Output, Row, unexpected},
    text::{Sql, Syntax},
};
#[cfg(feature = "admin")]
pub(crate) use self::{conversation::Conversation, history::record as history_record, schema::templates_until};
