//! The lock under which one process at a time migrates tables that are in use.
//!
//! It is not the migration lock, which operators' actions take too and which must not be kept while an index is built.

use std::time::Duration;

use crate::error::Error;
use crate::store::sql::template::{Dialect, sql};
use crate::store::sql::wire::{Database, Output, Session, last_rows};

const POLL: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_secs(5);
const ANSWER_LIMIT: Duration = Duration::from_secs(60);

impl Database {
    /// Waits for as long as another process has the turn, which lasts until its session ends or is silent for 20 s.
    ///
    /// It polls, since a concurrent build would wait for the snapshot of a statement that waits for the lock.
    pub(super) async fn take_turn(&self, session: &mut dyn Session) -> Result<(), Error> {
        let lock = match self.syntax.dialect {
            // Behind a pooler only a transaction can hold a lock. The key is "online" in ASCII.
            Dialect::Postgres => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'; \
                 SELECT set_config(name, '0', true) FROM pg_settings WHERE name = 'transaction_timeout'; \
                 SELECT pg_try_advisory_xact_lock(122520055934565)::int AS granted"
            }
            // As with the migration lock, there is none to take.
            _ if self.cluster().is_some() => "SELECT 1 AS granted",
            // A second is the shortest wait for a table that MySQL allows.
            _ => {
                "SET SESSION wait_timeout = 20, lock_wait_timeout = 1 /*M! , max_statement_time = 0 */; \
                 SELECT GET_LOCK(CONCAT('leader online', CRC32(DATABASE())), 0) AS granted"
            }
        };
        loop {
            let answer = last_rows(self.ask(session, lock).await?).next();
            if answer.map(|row| row.get::<Option<bool>>("granted")).transpose()?.flatten() == Some(true) {
                return Ok(());
            }
            self.ask(session, "ROLLBACK").await?;
            self.runtime.sleep(POLL).await;
        }
    }

    /// Keeps PostgreSQL from ending the transaction that has the turn, and returns only if it is lost.
    pub(super) async fn keep_turn(&self, session: &mut dyn Session) -> Error {
        loop {
            self.runtime.sleep(HEARTBEAT).await;
            // Unlike a query this takes no snapshot, for which our own build would wait.
            if let Err(error) = self.ask(session, "SET LOCAL idle_in_transaction_session_timeout = '20s'").await {
                return error;
            }
        }
    }

    /// Runs a script that has nothing to wait for.
    pub(super) async fn ask(&self, session: &mut dyn Session, script: &'static str) -> Result<Vec<Output>, Error> {
        self.runtime.deadline(ANSWER_LIMIT, self.insist(session, sql!(self.syntax, script))).await
    }
}
