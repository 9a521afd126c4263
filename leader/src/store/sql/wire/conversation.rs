//! A transaction over several round trips, for work that has to read before it writes.

use std::time::Duration;

use super::database::Database;
use super::driver::{Cause, Reply};
use super::lock::check_granted;
use super::pool::Connection;
use super::request::Purpose;
use super::row::{Output, Row, last_rows};
use super::script::{Access, LOCK_TIMEOUT};
use super::settings;
use crate::error::Error;
use crate::store::sql::template::{Dialect, Sql, sql};

/// Dropping it rolls back. The server does the same if we fall silent for 20 s.
///
/// It keeps other changes waiting, so a statement in it waits only a second for a lock.
pub(crate) struct Conversation<'a> {
    database: &'a Database,
    connection: Connection,
    /// What follows a commit or a rollback on MySQL, to give back the migration lock.
    unlock: &'static str,
}

impl Database {
    /// Begins under the migration lock, so that no two such conversations overlap.
    pub(crate) async fn converse(&self, name: &'static str) -> Result<Conversation<'_>, Error> {
        let syntax = &self.syntax;
        let (lock, unlock) = self.migration_lock();
        let template = match syntax.dialect {
            Dialect::Postgres => "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT {settings}; {lock}",
            // All write one row, so of two that overlap only one commits. No lease has an empty namespace.
            Dialect::MySql if self.cluster().is_some() => {
                "SET SESSION wait_timeout = 20; START TRANSACTION; \
                 INSERT INTO {fences} (namespace, name, `key`, slot, holder, token) VALUES ('', '', '', 0, 0, 0) \
                 ON DUPLICATE KEY UPDATE token = token + 1; {lock}"
            }
            Dialect::MySql => "START TRANSACTION; {lock}",
            Dialect::Sqlite => "{lock}",
        };
        let settings = settings::for_transaction(syntax, self.statement_timeout, LOCK_TIMEOUT);
        let beginning = sql!(syntax, template, settings, lock = sql!(syntax, lock, seconds = LOCK_TIMEOUT.as_secs()));
        self.open_conversation(name, beginning, unlock, check_granted).await.map(|(conversation, ())| conversation)
    }

    /// Begins with `statements`, which are repeated while they meet a lock, and gives the rows of the last.
    pub(crate) async fn begin(
        &self,
        name: &'static str,
        statements: Vec<Sql>,
    ) -> Result<(Conversation<'_>, Vec<Row>), Error> {
        let syntax = &self.syntax;
        let template = match syntax.dialect {
            Dialect::Postgres => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; \
                 SELECT {settings}, set_config('idle_in_transaction_session_timeout', '20s', true)"
            }
            Dialect::MySql => {
                "SET SESSION wait_timeout = 20; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION"
            }
            Dialect::Sqlite => "BEGIN IMMEDIATE",
        };
        let settings = settings::for_transaction(syntax, self.statement_timeout, Purpose::Change.lock_timeout());
        let beginning = sql!(syntax, template, settings);
        let beginning = Sql::join("; ", [beginning].into_iter().chain(statements));
        self.open_conversation(name, beginning, "DO 0", |outputs| Ok(last_rows(outputs).collect())).await
    }

    /// An error of `read` means that a lock was not granted.
    async fn open_conversation<T>(
        &self,
        name: &'static str,
        beginning: Sql,
        unlock: &'static str,
        read: fn(Vec<Output>) -> Result<T, Error>,
    ) -> Result<(Conversation<'_>, T), Error> {
        let beginning = self.named(name, &beginning)?;
        let mut first_try = None;
        loop {
            let mut connection = self.checkout(Purpose::Change, Access::Write).await?;
            let since = *first_try.get_or_insert_with(|| self.runtime.now());
            connection.clean_up_with(Some(self.ending("ROLLBACK", unlock).into()));
            let Reply { outputs, failure } = connection.run(beginning.clone().into()).await;
            let error = match failure {
                None => match read(outputs) {
                    Ok(found) => return Ok((Conversation { database: self, connection, unlock }, found)),
                    Err(error) => error,
                },
                Some((cause, error)) if self.is_contention(cause) => error,
                Some((_, error)) => return Err(error),
            };
            drop(connection);
            self.pause_for_lock(Duration::MAX, since, error).await?;
        }
    }

    fn named(&self, name: &'static str, script: &Sql) -> Result<String, Error> {
        sql!(self.syntax, "/* leader:{name} */ {script}", name = sql!(self.syntax, name), script).checked()
    }

    /// Commits or rolls back, and leaves the session as it was before.
    fn ending(&self, verb: &'static str, unlock: &'static str) -> Sql {
        let syntax = &self.syntax;
        let template = match syntax.dialect {
            Dialect::MySql => "{verb} AND NO CHAIN NO RELEASE; {unlock}; SET SESSION wait_timeout = 300",
            Dialect::Postgres | Dialect::Sqlite => "{verb}",
        };
        sql!(syntax, template, verb = sql!(syntax, verb), unlock = sql!(syntax, unlock))
    }
}

impl Conversation<'_> {
    /// Runs a statement, and tells how many rows it changed.
    pub(crate) async fn execute(&mut self, statement: Sql) -> Result<u64, Error> {
        Ok(self.run(vec![statement]).await?.iter().map(|output| output.affected).sum())
    }

    pub(crate) async fn rows(&mut self, query: Sql) -> Result<impl Iterator<Item = Row> + use<>, Error> {
        Ok(last_rows(self.run(vec![query]).await?))
    }

    /// The first row, locked until the end.
    #[cfg(feature = "admin")]
    pub(crate) async fn lock(&mut self, query: Sql) -> Result<Option<Row>, Error> {
        let syntax = &self.database.syntax;
        let template = if syntax.dialect == Dialect::Sqlite { "{query}" } else { "{query} FOR UPDATE" };
        Ok(self.rows(sql!(syntax, template, query)).await?.next())
    }

    /// Runs statements in one round trip, and gives the output of each.
    pub(crate) async fn run(&mut self, statements: Vec<Sql>) -> Result<Vec<Output>, Error> {
        if statements.is_empty() {
            return Ok(Vec::new());
        }
        self.connection.run(Sql::join("; ", statements).checked()?.into()).await.into_result()
    }

    /// After an error that is [transient](Error::is_transient), the commit may have happened.
    pub(crate) async fn commit(mut self) -> Result<(), Error> {
        let database = self.database;
        let since = database.runtime.now();
        loop {
            match self.connection.run(database.ending("COMMIT", self.unlock).into()).await.failure {
                None => break,
                // Outside WAL mode, SQLite's commit has to wait for readers.
                Some((Cause::FileLocked, error)) => database.pause_for_lock(Duration::MAX, since, error).await?,
                Some((_, error)) => return Err(error),
            }
        }
        self.connection.clean_up_with(None);
        Ok(())
    }
}
