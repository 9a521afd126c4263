//! A connected database, and the running of scripts on it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::driver::{Cause, Cluster, Connector};
use super::pool::{Claim, Connection, Pool, Reservation};
use super::prepared::{Prepared, Statement};
use super::request::{Purpose, Request};
use super::row::{Output, last_rows, unexpected};
use super::script::{Access, Script};
use crate::error::{Error, ErrorKind};
use crate::runtime::{Moment, Runtime};
use crate::store::Connections;
use crate::store::sql::position::Sweeps;
use crate::store::sql::template::{Dialect, Named, Syntax, sql};

/// The [`LeaseStore`](crate::store::LeaseStore) and history [`Sink`](crate::history::Sink) on SQL.
pub(crate) struct Database {
    pub(crate) syntax: Syntax,
    pool: Pool,
    pub(crate) runtime: Runtime,
    /// A random number made with the tables, by which a fenced commit knows a transaction on another database.
    pub(in crate::store::sql) installation: Mutex<Option<i64>>,
    pub(crate) statement_timeout: Duration,
    pub(in crate::store::sql) sweeps: Sweeps,
    pub(super) prepared: Prepared,
}

impl Database {
    /// Connects only when first used.
    pub(crate) fn new(
        connector: Arc<dyn Connector>,
        runtime: Runtime,
        syntax: Syntax,
        pool_size: u32,
        statement_timeout: Duration,
    ) -> Self {
        let pool = Pool::new(connector, runtime.clone(), pool_size as usize, statement_timeout);
        Self {
            syntax,
            pool,
            runtime,
            installation: Mutex::default(),
            statement_timeout,
            sweeps: Sweeps::default(),
            prepared: Prepared::default(),
        }
    }

    /// The cluster of several primaries that the server is in, as of the latest connection to it.
    pub(crate) fn cluster(&self) -> Option<Cluster> {
        self.pool.connector().cluster()
    }

    pub(crate) async fn time(&self) -> Result<Timestamp, Error> {
        let request = Request::read("now", Purpose::Bid, vec![sql!(self.syntax, "SELECT {now} AS now")]);
        last_rows(self.send(request).await?).next().ok_or_else(unexpected)?.get("now")
    }

    /// Runs a request, and gives the output of each of its statements.
    ///
    /// One that waits on a lock soon gives up its connection, and queues to try again. So does one that loses to
    /// another primary, where it would have waited on one server.
    pub(crate) async fn send(&self, request: Request) -> Result<Vec<Output>, Error> {
        let request = if self.cluster().is_some() { request.all_or_nothing() } else { request };
        let mut first_try = None;
        loop {
            let mut connection = self.checkout(request.purpose, request.access).await?;
            let since = *first_try.get_or_insert_with(|| self.runtime.now());
            let (script, places) = request.script(&self.syntax, self.statement_timeout, connection.is_direct())?;
            let reply = connection.run(script).await;
            drop(connection);
            // Bids that wait for a new row deadlock in InnoDB if its maker rolls back, as a shortcut may.
            let repeats =
                |cause| self.is_contention(cause) || (cause, request.purpose) == (Cause::Conflict, Purpose::Bid);
            match reply.failure {
                None => return Ok(places.pick(reply.outputs)),
                Some((cause, error)) if repeats(cause) && !places.may_have_committed(reply.outputs.len()) => {
                    self.pause_for_lock(request.patience(), since, error).await?;
                }
                Some((_, error)) => return Err(error),
            }
        }
    }

    /// Runs a statement that stays prepared, as a transaction of its own.
    ///
    /// It gives no output if the session can't keep statements, or if it meets a lock or a refusal that is none of the
    /// known ones. A [`Request`] can then do the work, or report why not.
    pub(crate) async fn shortcut(&self, statement: &Statement, row: &Named<'_>) -> Result<Vec<Output>, Error> {
        if !self.has_shortcuts() {
            return Ok(Vec::new());
        }
        self.try_shortcut(self.prepared.script(&self.syntax, statement, row)?).await
    }

    /// Whether the server keeps statements prepared and, if it is of MySQL's kind, runs blocks.
    pub(crate) fn has_shortcuts(&self) -> bool {
        self.pool.connector().prepares()
    }

    /// Runs a statement as [`shortcut`](Self::shortcut) does, whether or not it has parameters.
    pub(crate) async fn try_shortcut(&self, script: Script) -> Result<Vec<Output>, Error> {
        let reply = self.checkout(Purpose::Bid, script.access).await?.run(Script { is_shortcut: true, ..script }).await;
        match &reply.failure {
            Some((cause, error)) if self.is_contention(*cause) || error.kind() == ErrorKind::Backend => Ok(Vec::new()),
            _ => reply.into_result(),
        }
    }

    /// Whether a transaction that failed so only met another, and may be repeated.
    pub(super) fn is_contention(&self, cause: Cause) -> bool {
        matches!(cause, Cause::FileLocked | Cause::LockTimeout)
            || (cause == Cause::Conflict && self.cluster().is_some())
    }

    pub(super) async fn checkout(&self, purpose: Purpose, access: Access) -> Result<Connection, Error> {
        let is_sole_writer = access != Access::Read && self.syntax.dialect == Dialect::Sqlite;
        self.pool.borrow(Claim { purpose, is_sole_writer }).await.map(Connection::new)
    }

    /// Pauses before another try, or gives the error if the tries `since` then have lasted long enough.
    pub(super) async fn pause_for_lock(&self, patience: Duration, since: Moment, error: Error) -> Result<(), Error> {
        if self.runtime.now().since(since) >= patience.min(self.statement_timeout) {
            return Err(error.context("another session keeps a row or a table locked"));
        }
        self.runtime.sleep(Duration::from_millis(1)).await;
        Ok(())
    }

    /// Keeps a connection for renewals alone, for as long as leases are held.
    pub(crate) fn reserve(&self) -> Reservation {
        self.pool.reserve()
    }

    /// The payloads of a notification channel, on a connection beside the pool.
    pub(crate) async fn listen(&self, channel: &str) -> Result<BoxStream<'static, String>, Error> {
        self.pool.connector().listen(channel).await
    }

    pub(crate) fn load(&self) -> Connections {
        self.pool.connections()
    }

    pub(crate) async fn disconnect(&self) {
        self.pool.close().await;
    }
}
