//! Sends SQL to the database, and reads its answers.

#[cfg(feature = "scheduler")]
mod conversation;
mod database;
mod driver;
mod lock;
mod pool;
mod prepared;
mod request;
mod row;
mod script;
mod settings;
#[cfg(test)]
#[cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite"))]
mod tests;

#[cfg(feature = "scheduler")]
pub(crate) use self::conversation::Conversation;
pub(crate) use self::database::Database;
#[cfg(feature = "mysql")]
pub use self::driver::MySqlPool;
#[cfg(feature = "postgres")]
pub use self::driver::PostgresPool;
#[cfg(all(test, feature = "scheduler"))]
pub(crate) use self::driver::SimulatedTransaction;
#[cfg(feature = "sqlite")]
pub use self::driver::SqlitePool;
pub use self::driver::Transaction;
pub(crate) use self::driver::{Cause, Cluster, Connector, Reply, Session, connector};
pub(crate) use self::prepared::{Part, Statement};
pub(crate) use self::request::{Purpose, Request};
#[cfg(feature = "scheduler")]
pub(crate) use self::row::Column;
pub(crate) use self::row::{Output, Row, last_rows, unexpected};
pub(crate) use self::script::Access;
