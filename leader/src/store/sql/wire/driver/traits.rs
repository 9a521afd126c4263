//! What a driver provides.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

pub(crate) use self::sealed::{Cause, Connector, Reply, Session};
use super::cluster::Cluster;
use crate::error::Error;
use crate::store::sql::template::Dialect;
use crate::store::sql::wire::row::Output;
use crate::store::sql::wire::script::Script;

/// An `sqlx::Transaction` on a database whose driver feature is on. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a transaction that `leader` can use",
    label = "expected the `sqlx::Transaction` that `pool.begin().await?` gives",
    note = "`commit` and `complete` take it by value, and `within` as `&mut tx`",
    note = "it must be from sqlx 0.9, and `leader` needs its feature: `postgres`, `mysql` or `sqlite`"
)]
pub trait Transaction: sealed::Transaction {}

pub(super) mod sealed {
    use super::{Arc, BoxStream, Cluster, Dialect, Duration, Error, Output, Script, async_trait};

    #[async_trait]
    pub trait Connector: Send + Sync + 'static {
        fn dialect(&self) -> Dialect;

        /// `timeout` is how long the server should let one of our statements run, where that is set for a session.
        async fn connect(&self, timeout: Duration) -> Result<Box<dyn Session>, Error>;

        /// The cluster that the latest connection found the server in, if that has several primaries.
        fn cluster(&self) -> Option<Cluster> {
            None
        }

        /// Whether the latest connection can keep statements prepared.
        fn prepares(&self) -> bool {
            true
        }

        /// The payloads of a notification channel, until its connection is lost.
        async fn listen(&self, _channel: &str) -> Result<BoxStream<'static, String>, Error> {
            Ok(Box::pin(futures_util::stream::pending()))
        }
    }

    #[async_trait]
    pub trait Session: Send {
        async fn run(&mut self, script: Script) -> Reply;

        /// Whether it is with PostgreSQL itself, not a pooler, and so was given its settings when it logged in.
        fn is_direct(&self) -> bool {
            false
        }

        /// Undoes the timeouts that it got when it logged in, since a migration waits and runs for longer.
        async fn lift_limits(&mut self) -> Result<(), Error> {
            Ok(())
        }

        async fn close(self: Box<Self>);
    }

    pub trait Transaction: Send {
        const DIALECT: Dialect;

        fn is_savepoint(&self) -> bool;

        fn run(&mut self, script: String) -> impl Future<Output = Reply> + Send;

        /// Leaves nothing prepared on the connection, which may be a pooler's.
        fn run_bound(&mut self, text: String, values: Vec<Arc<str>>) -> impl Future<Output = Reply> + Send;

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
        /// A statement gave up waiting for a lock on a server.
        LockTimeout,
        /// The transaction was rolled back in favour of another.
        Conflict,
        /// The arithmetic by which a script stops itself.
        Assertion,
        /// The server refused the statement for some other reason.
        Refused,
    }
}

impl Reply {
    pub(crate) fn broken(error: Error) -> Self {
        Self { outputs: Vec::new(), failure: Some((Cause::Broken, error)) }
    }

    /// Whether the script stopped at a locked file before it did anything.
    pub(crate) fn never_began(&self) -> bool {
        self.outputs.is_empty() && matches!(self.failure, Some((Cause::FileLocked, _)))
    }

    pub(crate) fn into_result(self) -> Result<Vec<Output>, Error> {
        self.failure.map_or(Ok(self.outputs), |(_, error)| Err(error))
    }
}
