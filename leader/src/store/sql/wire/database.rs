//! A connected database, and the running of scripts on it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::stream::BoxStream;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::driver::{Cause, Cluster, Connector};
use super::pool::{Claim, Connection, Pool, Reservation};
use super::request::{Purpose, Request};
use super::row::{Output, last_rows, unexpected};
use super::script::Access;
use crate::error::Error;
use crate::runtime::{Moment, Runtime};
use crate::store::Connections;
use crate::store::sql::position::Sweeps;
use crate::store::sql::template::{Dialect, Syntax, sql};

/// The [`LeaseStore`](crate::store::LeaseStore) and history [`Sink`](crate::history::Sink) on SQL.
pub(crate) struct Database {
    pub(crate) syntax: Syntax,
    pool: Pool,
    pub(crate) runtime: Runtime,
    /// A random number made with the tables, by which a fenced commit knows a transaction on another database.
    pub(in crate::store::sql) installation: Mutex<Option<i64>>,
    pub(crate) statement_timeout: Duration,
    pub(in crate::store::sql) sweeps: Sweeps,
    /// Whether PostgreSQL has so far begun transactions at READ COMMITTED without being told.
    pub(in crate::store::sql) is_read_committed: AtomicBool,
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
            is_read_committed: AtomicBool::new(false),
        }
    }

    /// The cluster of several primaries that the server is in, as of the latest connection to it.
    pub(crate) fn cluster(&self) -> Option<Cluster> {
        self.pool.connector().cluster()
    }

    /// Whether the latest connection was to MariaDB.
    pub(crate) fn is_mariadb(&self) -> bool {
        self.pool.connector().is_mariadb()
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
        if self.is_read_committed.load(Relaxed)
            && let Some(shorter) = request.assuming_isolation()
        {
            match self.run(shorter).await? {
                Err((Cause::Isolation, _)) => self.is_read_committed.store(false, Relaxed),
                answer => return answer.map_err(|(_, error)| error),
            }
        }
        self.run(request).await?.map_err(|(_, error)| error)
    }

    /// The inner error is the script's own.
    async fn run(&self, request: Request) -> Result<Result<Vec<Output>, (Cause, Error)>, Error> {
        let purpose = request.purpose;
        let access = request.access;
        let patience = request.patience();
        let request = if self.cluster().is_some() { request.all_or_nothing() } else { request };
        let (script, places) = request.into_script(&self.syntax, self.statement_timeout)?;
        let mut first_try = None;
        loop {
            let mut connection = self.checkout(purpose, access).await?;
            let since = *first_try.get_or_insert_with(|| self.runtime.now());
            let reply = connection.run(script.clone()).await;
            drop(connection);
            match reply.failure {
                None => return Ok(Ok(places.pick(reply.outputs))),
                Some((cause, error))
                    if self.is_contention(cause) && !places.may_have_committed(reply.outputs.len()) =>
                {
                    self.pause_for_lock(patience, since, error).await?;
                }
                Some(failure) => return Ok(Err(failure)),
            }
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
