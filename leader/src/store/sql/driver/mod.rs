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
use super::script::Script;
use super::text::Dialect;
use crate::error::{Error, ErrorKind};

/// An `sqlx::Transaction` on a database whose driver feature is on. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a transaction that `leader` can use",
    label = "expected the `sqlx::Transaction` that `pool.begin().await?` gives",
    note = "`commit` and `complete` take it by value, and `within` as `&mut tx`",
    note = "it must be from sqlx 0.9, and `leader` needs its feature: `postgres`, `mysql` or `sqlite`"
)]
pub trait Transaction: sealed::Transaction {}

mod sealed {
    use super::{BoxStream, Dialect, Duration, Error, Output, Script, async_trait};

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
        async fn run(&mut self, script: Script) -> Reply;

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

/// Takes a URL, and whether a missing file is to be created.
type FromUrl = fn(&str, bool) -> Result<Arc<dyn Connector>, Error>;

const BUILT_IN: &[(Dialect, FromUrl)] = &[
    #[cfg(feature = "postgres")]
    (Dialect::Postgres, |url, _| postgres::from_url(url)),
    #[cfg(feature = "mysql")]
    (Dialect::MySql, |url, _| mysql::from_url(url)),
    #[cfg(feature = "sqlite")]
    (Dialect::Sqlite, sqlite::from_url),
];

/// Picks the driver for a URL. No message repeats the URL, which may hold a password.
pub(crate) fn connector(url: &str, creates_file: bool) -> Result<Arc<dyn Connector>, Error> {
    connector_among(BUILT_IN, url, creates_file)
}

fn connector_among(drivers: &[(Dialect, FromUrl)], url: &str, creates_file: bool) -> Result<Arc<dyn Connector>, Error> {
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
    let Some((_, from_url)) = drivers.iter().find(|(dialect, _)| *dialect == scheme) else {
        let message =
            format!("this build has no {scheme} driver; turn on the `{feature}` feature of the `leader` crate");
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    from_url(&format!("{feature}:{rest}"), creates_file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_that_was_left_out_is_named_with_its_feature() {
        for (left_out, feature) in
            [(Dialect::Postgres, "postgres"), (Dialect::MySql, "mysql"), (Dialect::Sqlite, "sqlite")]
        {
            let others: Vec<_> = BUILT_IN.iter().copied().filter(|(dialect, _)| *dialect != left_out).collect();
            let error = connector_among(&others, &format!("{feature}://app:secret@127.0.0.1/app"), true).err().unwrap();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().contains(&format!("turn on the `{feature}` feature")), "{error}");
            assert!(!format!("{error:?}").contains("secret"));
        }
    }
}
