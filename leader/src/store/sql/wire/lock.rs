//! The lock that migrations and conversations take.

use std::time::Duration;

use super::database::Database;
use super::driver::{Cause, Session};
use super::request::Purpose;
use super::row::{Output, last_rows, unexpected};
use super::script::Access;
use super::settings;
use crate::error::Error;
use crate::store::sql::template::{Dialect, Sql, sql};

const PATIENCE: Duration = Duration::from_secs(50);

impl Database {
    /// A session for a migration. It has no timeout of ours, and ends when it is dropped, and its locks with it.
    pub(crate) async fn own_session(&self, purpose: Purpose) -> Result<Box<dyn Session>, Error> {
        let mut session = self.checkout(purpose, Access::Read).await?.into_session().ok_or_else(unexpected)?;
        self.runtime.deadline(self.statement_timeout, session.lift_limits()).await?;
        Ok(session)
    }

    pub(crate) async fn lock_migrations(&self, session: &mut dyn Session) -> Result<(), Error> {
        let syntax = &self.syntax;
        let lock = sql!(syntax, self.migration_lock().0, seconds = PATIENCE.as_secs());
        // The role's own timeouts may be too short to wait for another replica.
        let template = match syntax.dialect {
            Dialect::Postgres => "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT {settings}; {lock}",
            Dialect::MySql | Dialect::Sqlite => "{lock}",
        };
        let script = sql!(syntax, template, settings = settings::for_transaction(syntax, PATIENCE, PATIENCE), lock);
        check_granted(self.insist(session, script).await?)
    }

    /// Repeats a script for as long as SQLite's file is locked.
    pub(crate) async fn insist(&self, session: &mut dyn Session, script: Sql) -> Result<Vec<Output>, Error> {
        loop {
            let reply = session.run(script.clone().into()).await;
            if !matches!(reply.failure, Some((Cause::FileLocked, _))) {
                return reply.into_result();
            }
            self.runtime.sleep(Duration::from_millis(fastrand::u64(1..20))).await;
        }
    }

    /// The scripts that take the lock and give it back. Except on MySQL, they also begin and commit a transaction.
    pub(crate) fn migration_lock(&self) -> (&'static str, &'static str) {
        match self.syntax.dialect {
            // The key is "leader" in ASCII.
            Dialect::Postgres => (
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'; \
                 SET LOCAL client_min_messages = warning; SELECT 1 AS granted FROM pg_advisory_xact_lock(119182681466226)",
                "COMMIT",
            ),
            // No lock spans a cluster, and some refuse `GET_LOCK`. Its migrations race, and the loser starts again.
            Dialect::MySql if self.cluster().is_some() => ("SELECT 1 AS granted", "DO 0"),
            // DDL commits by itself here, so the lock is the session's, and the scripts can be run twice.
            Dialect::MySql => (
                "SET SESSION wait_timeout = 20; \
                 SELECT GET_LOCK(CONCAT('leader', CRC32(DATABASE())), {seconds}) AS granted",
                "DO RELEASE_LOCK(CONCAT('leader', CRC32(DATABASE())))",
            ),
            Dialect::Sqlite => ("BEGIN IMMEDIATE; SELECT 1 AS granted", "COMMIT"),
        }
    }
}

/// Reads the answer to the script that takes the lock.
pub(super) fn check_granted(outputs: Vec<Output>) -> Result<(), Error> {
    let granted = last_rows(outputs).next().map(|row| row.get::<Option<bool>>("granted")).transpose()?;
    if granted.flatten() != Some(true) {
        return Err(Error::unavailable("another session has held the migration lock for too long"));
    }
    Ok(())
}
