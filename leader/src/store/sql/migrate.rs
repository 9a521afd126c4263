//! Checks the schema on connecting, and migrates it under a lock.

use std::time::Duration;

use super::database::{Database, last_rows};
use super::driver::{Cause, Session};
use super::pool::Purpose;
use super::row::{Output, Row, unexpected};
use super::schema::{Schema, migrations_after};
use super::text::{Dialect, Sql, sql};
use crate::error::{Error, ErrorKind};

/// Covers the wait for another replica's migration, and our own.
const PATIENCE: Duration = Duration::from_secs(60);

const VERSIONS: &str = "SELECT version, compatible_from, nonce FROM {versions} ORDER BY version";

#[derive(Debug, Default)]
pub(crate) struct Installed {
    pub(crate) version: u32,
    pub(crate) compatible_from: u32,
    installation: i64,
}

impl Installed {
    fn read(outputs: Vec<Output>) -> Result<Self, Error> {
        last_rows(outputs).try_fold(Self::default(), |so_far, mut row: Row| {
            let (version, compatible_from, nonce) = (row.take()?, row.take()?, row.take()?);
            Ok(Self {
                version,
                compatible_from: so_far.compatible_from.max(compatible_from),
                installation: if version == 1 { nonce } else { so_far.installation },
            })
        })
    }
}

impl Database {
    /// Pins the PostgreSQL schema, since the application's sessions may have another `search_path` than ours.
    pub(super) async fn locate(&self, schema: Schema) -> Result<Schema, Error> {
        if self.syntax.dialect != Dialect::Postgres || schema.postgres_schema.is_some() {
            return Ok(schema);
        }
        let query = sql!(
            self.syntax,
            "SELECT coalesce((SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace \
             WHERE pg_class.oid = to_regclass('{versions}')), current_schema(), 'public')"
        );
        let found: Option<String> = self.query(query, |mut row| row.take()).await?.pop();
        Ok(schema.postgres_schema(found.ok_or_else(unexpected)?))
    }

    /// The version is 0 if there are no tables.
    pub(crate) async fn installed(&self) -> Result<Installed, Error> {
        match self.read(vec![sql!(self.syntax, VERSIONS)]).await {
            Err(error) if error.kind() == ErrorKind::SchemaMissing => Ok(Installed::default()),
            outputs => Installed::read(outputs?),
        }
    }

    /// Makes sure that the schema fits this release, and gives the installation's number.
    pub(super) async fn prepare(&self, schema: &Schema, migrate: bool) -> Result<i64, Error> {
        let mut installed = self.installed().await?;
        if migrate && installed.version < Schema::VERSION {
            installed = self.runtime.deadline(PATIENCE, self.migrate(schema)).await.map_err(|error| {
                error.context("could not create leader's tables (an administrator can apply `Schema::script` instead)")
            })?;
        }
        let (found, ours) = (installed.version, Schema::VERSION);
        if found < ours {
            let message = format!(
                "leader's schema is at version {found}, but this release needs {ours} and was told only to validate; \
                 apply `Schema::script_after(dialect, {found})` with a role that may"
            );
            return Err(Error::new(ErrorKind::SchemaMissing, message));
        }
        if installed.compatible_from > ours {
            let message = format!(
                "leader's schema is at version {found}, which is too new for this release (version {ours}); \
                 upgrade the `leader` crate"
            );
            return Err(Error::new(ErrorKind::SchemaTooNew, message));
        }
        Ok(installed.installation)
    }

    /// On a session of its own, so that any failure ends the session and with it the lock.
    async fn migrate(&self, schema: &Schema) -> Result<Installed, Error> {
        let syntax = &self.syntax;
        let mut session = self.pool.checkout(Purpose::Other).await?.0.detach().ok_or_else(unexpected)?;
        if syntax.dialect == Dialect::Sqlite {
            self.use_wal_if_empty(&mut *session).await?;
        }
        self.lock_migrations(&mut *session).await?;
        let mut run = async |script: Sql| session.run(script.into()).await.into_result();
        run(schema.version_table(syntax)).await?;
        let found = Installed::read(run(sql!(syntax, VERSIONS)).await?)?;
        for migration in migrations_after(syntax, found.version) {
            run(sql!(syntax, "{migration}SELECT 1", migration)).await?;
        }
        let installed = Installed::read(run(sql!(syntax, VERSIONS)).await?)?;
        self.insist(&mut *session, sql!(syntax, migration_lock(syntax.dialect).1)).await?;
        session.close().await;
        if found.version < installed.version {
            tracing::info!(target: "leader", from = found.version, to = installed.version, "migrated the schema");
        }
        Ok(installed)
    }

    pub(super) async fn lock_migrations(&self, session: &mut dyn Session) -> Result<(), Error> {
        let lock = sql!(self.syntax, migration_lock(self.syntax.dialect).0);
        let locked = last_rows(self.insist(session, lock).await?).next();
        if locked.map(|mut row| row.take::<Option<bool>>()).transpose()?.flatten() != Some(true) {
            return Err(Error::unavailable("another session has held the migration lock for too long"));
        }
        Ok(())
    }

    /// A file that already has tables is the application's, and so is its journal mode.
    async fn use_wal_if_empty(&self, session: &mut dyn Session) -> Result<(), Error> {
        let tables = self.insist(session, sql!(self.syntax, "SELECT 1 FROM sqlite_schema LIMIT 1")).await?;
        if last_rows(tables).next().is_none() {
            self.insist(session, sql!(self.syntax, "PRAGMA journal_mode = WAL")).await?;
        }
        Ok(())
    }

    /// Repeats a script for as long as SQLite's file is locked.
    pub(super) async fn insist(&self, session: &mut dyn Session, script: Sql) -> Result<Vec<Output>, Error> {
        loop {
            let reply = session.run(script.clone().into()).await;
            if !matches!(reply.failure, Some((Cause::FileLocked, _))) {
                return reply.into_result();
            }
            self.runtime.sleep(Duration::from_millis(fastrand::u64(1..20))).await;
        }
    }
}

/// The scripts that take the lock and give it back. Except on MySQL, they also begin and commit a transaction.
pub(super) fn migration_lock(dialect: Dialect) -> (&'static str, &'static str) {
    match dialect {
        // The key is "leader" in ASCII.
        Dialect::Postgres => (
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'; \
                 SET LOCAL client_min_messages = warning; SELECT 1 FROM pg_advisory_xact_lock(119182681466226)",
            "COMMIT",
        ),
        // DDL commits by itself here, so the lock is the session's, and the scripts can be run twice.
        Dialect::MySql => (
            "SET SESSION autocommit = 1, wait_timeout = 20, lock_wait_timeout = 50; \
                 SELECT GET_LOCK(CONCAT('leader', CRC32(DATABASE())), 50)",
            "DO RELEASE_LOCK(CONCAT('leader', CRC32(DATABASE())))",
        ),
        Dialect::Sqlite => ("BEGIN IMMEDIATE; SELECT 1", "COMMIT"),
    }
}
