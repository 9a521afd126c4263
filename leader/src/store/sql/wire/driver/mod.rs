//! All that touches sqlx: connecting, running a script, and telling errors apart.

#[cfg(any(feature = "postgres", feature = "mysql", feature = "sqlite"))]
#[macro_use]
mod shared;
mod cluster;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(any(feature = "postgres", feature = "mysql", feature = "sqlite"))]
mod options;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(all(test, feature = "scheduler"))]
mod simulated;
#[cfg(any(feature = "postgres", feature = "mysql", feature = "sqlite"))]
mod source;
#[cfg(feature = "sqlite")]
mod sqlite;
mod traits;
mod url;

pub(crate) use self::cluster::Cluster;
#[cfg(feature = "mysql")]
pub use self::mysql::MySqlPool;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresPool;
#[cfg(all(test, feature = "scheduler"))]
pub(crate) use self::simulated::SimulatedTransaction;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqlitePool;
pub use self::traits::Transaction;
pub(crate) use self::traits::{Cause, Connector, Reply, Session};
pub(crate) use self::url::connector;
