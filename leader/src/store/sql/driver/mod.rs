//! All that touches sqlx: connecting, running a script, and telling errors apart.

#[cfg(any(feature = "postgres", feature = "mysql", feature = "sqlite"))]
#[macro_use]
mod shared;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

#[cfg(feature = "mysql")]
pub use self::mysql::MySqlPool;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresPool;
pub(crate) use self::sealed::{Cause, Connector, Reply, Session};
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqlitePool;
use super::row::Output;
use super::text::Dialect;
use crate::error::{Error, ErrorKind};

/// An `sqlx::Transaction` on a database whose driver feature is on. This trait is sealed.
pub trait Transaction: sealed::Transaction {}

mod sealed {
    use super::{BoxStream, Dialect, Duration, Error, Output, async_trait};

    #[async_trait]
    pub trait Connector: Send + Sync + 'static {
        fn dialect(&self) -> Dialect;

        /// `patience` is how long the server should let one of our statements wait for a lock.
        async fn connect(&self, patience: Duration) -> Result<Box<dyn Session>, Error>;

        /// The payloads of a notification channel, until its connection is lost.
        async fn listen(&self, _channel: &str) -> Result<BoxStream<'static, String>, Error> {
            Ok(Box::pin(futures_util::stream::pending()))
        }
    }

    #[async_trait]
    pub trait Session: Send {
        async fn run(&mut self, script: String) -> Reply;

        async fn close(self: Box<Self>);
    }

    pub trait Transaction: Send {
        const DIALECT: Dialect;

        fn is_savepoint(&self) -> bool;

        fn run(&mut self, script: String) -> impl Future<Output = Reply> + Send;

        fn end(self, commit: bool) -> impl Future<Output = Option<(Cause, Error)>> + Send;
    }

    /// What came of a script: the output of each statement that finished, and why the next one did not.
    #[derive(Debug, Default)]
    pub struct Reply {
        pub(crate) outputs: Vec<Output>,
        pub(crate) failure: Option<(Cause, Error)>,
    }

    /// The failures that we act on, beyond their [`ErrorKind`](crate::ErrorKind).
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Cause {
        /// The connection was lost, so any part of the script may have run.
        Broken,
        /// Another connection has SQLite's lock.
        FileLocked,
        /// A row has changed since the transaction's snapshot.
        Conflict,
        /// The arithmetic by which a script stops itself.
        Assertion,
        /// The server refused the statement for some other reason.
        Refused,
    }
}

impl Reply {
    pub(super) fn broken(error: Error) -> Self {
        Self { outputs: Vec::new(), failure: Some((Cause::Broken, error)) }
    }

    /// Whether the script stopped at a locked file before it did anything.
    pub(super) fn never_began(&self) -> bool {
        self.outputs.is_empty() && matches!(self.failure, Some((Cause::FileLocked, _)))
    }

    pub(crate) fn into_result(self) -> Result<Vec<Output>, Error> {
        self.failure.map_or(Ok(self.outputs), |(_, error)| Err(error))
    }
}

/// Picks the driver for a URL. No message repeats the URL, which may hold a password.
#[cfg_attr(not(feature = "sqlite"), expect(unused_variables, reason = "only SQLite has a file"))]
pub(crate) fn connector(url: &str, creates_file: bool) -> Result<Arc<dyn Connector>, Error> {
    let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
    let (scheme, feature) = match scheme.to_ascii_lowercase().as_str() {
        "postgres" | "postgresql" => (Dialect::Postgres, "postgres"),
        "mysql" | "mariadb" => (Dialect::MySql, "mysql"),
        "sqlite" | "sqlite3" => (Dialect::Sqlite, "sqlite"),
        _ => return Err(Error::invalid("a database URL must start with postgres://, mysql://, mariadb:// or sqlite:")),
    };
    if scheme != Dialect::Sqlite && !rest.starts_with("//") {
        return Err(Error::invalid(format!("a {scheme} URL looks like {feature}://user:password@host/database")));
    }
    match scheme {
        #[cfg(feature = "postgres")]
        Dialect::Postgres => postgres::from_url(&format!("{feature}:{rest}")),
        #[cfg(feature = "mysql")]
        Dialect::MySql => mysql::from_url(&format!("{feature}:{rest}")),
        #[cfg(feature = "sqlite")]
        Dialect::Sqlite => sqlite::from_url(&format!("{feature}:{rest}"), creates_file),
        #[allow(unreachable_patterns, reason = "unreachable only with every driver on")]
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            format!("this build has no {scheme} driver; turn on the `{feature}` feature of the `leader` crate"),
        )),
    }
}

#[cfg(all(test, not(all(feature = "postgres", feature = "mysql", feature = "sqlite"))))]
mod tests {
    use super::*;

    #[test]
    fn a_driver_that_was_left_out_is_named_with_its_feature() {
        let drivers = [
            ("postgres", cfg!(feature = "postgres")),
            ("mysql", cfg!(feature = "mysql")),
            ("sqlite", cfg!(feature = "sqlite")),
        ];
        for (feature, _) in drivers.into_iter().filter(|(_, is_built)| !is_built) {
            let error = connector(&format!("{feature}://app:secret@127.0.0.1/app"), true).err().unwrap();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().contains(&format!("turn on the `{feature}` feature")), "{error}");
            assert!(!format!("{error:?}").contains("secret"));
        }
    }
}
