//! Migrates the schema under a lock, and mends what a copy of it has lost.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};

use super::catalog::Catalog;
use super::change::Index;
use super::installed::{Installed, VERSIONS};
use super::inventory::Inventory;
use super::online::Online;
use super::scripts::{Migration, Schema};
use crate::error::{Error, ErrorKind};
use crate::store::sql::template::{Dialect, Sql, sql};
use crate::store::sql::wire::{Database, Output, Purpose, Session, last_rows};

/// Covers the wait for another replica that makes a server's tables, and our own making of them.
const PATIENCE: Duration = Duration::from_secs(60);
/// SQLite migrates in one transaction, however many rows it has.
const SQLITE_PATIENCE: Duration = Duration::from_mins(30);
/// The last version whose migration only makes tables. Later ones change tables that may be large and in use.
const LAST_OFFLINE: u32 = 3;
/// More than there are statements at which a migration can lose to another.
const RACES: u32 = 24;

impl Database {
    /// In a cluster, a statement fails if another replica's came just before it. The next try passes over what is there.
    pub(super) async fn migrate(&self, schema: &Schema) -> Result<Installed, Error> {
        let start = self.runtime.now();
        let may_have_lost = |error: &Error| match error.kind() {
            ErrorKind::Backend | ErrorKind::SchemaMissing => true,
            _ => error.is_transient() && self.runtime.now().since(start) < PATIENCE,
        };
        for _ in 0..RACES {
            match self.migrate_once(schema).await {
                Err(error) if self.cluster().is_some() && may_have_lost(&error) => {
                    tracing::debug!(target: "leader", ?error, "starting the migration again");
                    self.runtime.sleep(Duration::from_millis(fastrand::u64(50..250))).await;
                }
                outcome => return outcome,
            }
        }
        self.migrate_once(schema).await
    }

    /// On a session of its own, so that any failure ends the session and with it the locks.
    async fn migrate_once(&self, schema: &Schema) -> Result<Installed, Error> {
        let mut session = self.own_session(Purpose::Change).await?;
        let patience = if self.syntax.dialect == Dialect::Sqlite { SQLITE_PATIENCE } else { PATIENCE };
        let mut installed = self.runtime.deadline(patience, self.migrate_at_once(&mut *session, schema)).await?;
        if installed.version < Schema::VERSION
            || !self.missing_indexes(&mut *session, schema, Schema::VERSION).await?.is_empty()
        {
            installed = self.migrate_in_turn(&mut *session, schema).await?;
        }
        session.close().await;
        Ok(installed)
    }

    /// Does all that can be done under the migration lock. On a server, that leaves out changes to tables in use.
    async fn migrate_at_once(&self, session: &mut dyn Session, schema: &Schema) -> Result<Installed, Error> {
        let syntax = &self.syntax;
        if syntax.dialect == Dialect::Sqlite {
            self.use_wal_if_empty(session).await?;
        }
        self.lock_migrations(session).await?;
        // A restore adds the keys last, and what we wrote before that would stand in their way.
        let inventory = self.inventory(schema, session).await?;
        let tables = Catalog::of(syntax.dialect, Schema::VERSION).tables;
        inventory.flaws(&Catalog { tables, ..Catalog::default() }).refuse_damage()?;
        run(session, schema.version_table(syntax)).await?;
        let found = Installed::read(run(session, sql!(syntax, VERSIONS)).await?)?;
        let version = self.adopt(session, &inventory, &found).await?;
        let last = match (syntax.dialect, version) {
            // New tables have no users yet, and a concurrent build would wait for every snapshot in the database.
            (Dialect::Sqlite, _) | (Dialect::Postgres, 0) => Schema::VERSION,
            _ => LAST_OFFLINE,
        };
        for migration in Migration::after(version).take(last.saturating_sub(version) as usize) {
            run(session, sql!(syntax, "{script}SELECT 1", script = migration.script(syntax))).await?;
        }
        let installed = Installed::read(run(session, sql!(syntax, VERSIONS)).await?)?;
        self.insist(session, sql!(syntax, self.migration_lock().1)).await?;
        installed.announce(&found);
        Ok(installed)
    }

    /// Records the migrations that a copy has had but doesn't list, mends what is quick to mend, and gives the version.
    async fn adopt(
        &self,
        session: &mut dyn Session,
        inventory: &Inventory<'_>,
        found: &Installed,
    ) -> Result<u32, Error> {
        let syntax = &self.syntax;
        let mut version = found.version;
        let mut mending = Vec::new();
        for migration in Migration::after(found.version) {
            let next = version + 1;
            // One that runs beside other nodes may have stopped half-way, and is safe to run again.
            let is_whole = (next <= LAST_OFFLINE || syntax.dialect == Dialect::Sqlite)
                && inventory.has(&migration.catalog(syntax.dialect));
            if !is_whole && found.recorded.iter().all(|recorded| *recorded < next) {
                break;
            }
            if !found.recorded.contains(&next) {
                mending.push(sql!(syntax, "{ending}SELECT 1", ending = migration.ending(syntax)));
            }
            version = next;
        }
        if (1..=Schema::VERSION).contains(&version) {
            let flaws = inventory.flaws(&Catalog::of(syntax.dialect, version));
            flaws.refuse_damage()?;
            mending.extend(flaws.functions.iter().map(|function| function.creation(syntax)));
            let indexes = flaws.indexes.iter().filter(|_| syntax.dialect == Dialect::Sqlite);
            mending.extend(indexes.map(|index| index.creation(syntax, "")));
        }
        for statement in mending {
            run(session, statement).await?;
        }
        Ok(version)
    }

    async fn missing_indexes(
        &self,
        session: &mut dyn Session,
        schema: &Schema,
        version: u32,
    ) -> Result<Vec<Index>, Error> {
        if self.syntax.dialect == Dialect::Sqlite {
            return Ok(Vec::new());
        }
        let inventory = self.runtime.deadline(PATIENCE, self.inventory(schema, session)).await?;
        Ok(inventory.flaws(&Catalog::of(self.syntax.dialect, version)).indexes)
    }

    async fn migrate_in_turn(&self, session: &mut dyn Session, schema: &Schema) -> Result<Installed, Error> {
        self.take_turn(session).await?;
        if self.syntax.dialect == Dialect::MySql {
            return self.migrate_online(session, schema).await;
        }
        // A concurrent build can't be in the transaction that has the turn. Nothing renews yet, so that room is free.
        let mut worker = self.own_session(Purpose::Renewal).await?;
        let installed =
            match select(pin!(self.migrate_online(&mut *worker, schema)), pin!(self.keep_turn(session))).await {
                Either::Left((installed, _)) => installed?,
                Either::Right((error, _)) => return Err(error),
            };
        worker.close().await;
        // A pooler would close a server connection that is left in a transaction.
        self.ask(session, "ROLLBACK").await?;
        Ok(installed)
    }

    async fn migrate_online(&self, session: &mut dyn Session, schema: &Schema) -> Result<Installed, Error> {
        let found = Installed::read(self.ask(session, VERSIONS).await?)?;
        // MySQL can drop an index only if it is there. PostgreSQL would rebuild those that an earlier try has dropped.
        if self.syntax.dialect == Dialect::MySql && found.version < Schema::VERSION {
            self.build_missing_indexes(session, schema, found.version).await?;
        }
        for migration in Migration::after(found.version) {
            tracing::info!(target: "leader", from = found.version, "migrating the schema");
            Online { database: self, session }.apply(migration).await?;
        }
        let installed = Installed::read(self.ask(session, VERSIONS).await?)?;
        installed.announce(&found);
        if installed.version == Schema::VERSION {
            self.build_missing_indexes(session, schema, installed.version).await?;
        }
        Ok(installed)
    }

    async fn build_missing_indexes(
        &self,
        session: &mut dyn Session,
        schema: &Schema,
        version: u32,
    ) -> Result<(), Error> {
        for index in self.missing_indexes(session, schema, version).await? {
            tracing::info!(target: "leader", index = index.name(&self.syntax), "making an index that is missing");
            Online { database: self, session }.build(index).await?;
        }
        Ok(())
    }

    /// Takes everything away from the roles of a public API. Under the lock, since two revocations at once conflict.
    pub(super) async fn revoke(&self, catalog: &Catalog) -> Result<(), Error> {
        let syntax = &self.syntax;
        let mut session = self.own_session(Purpose::Change).await?;
        let revoke = async {
            self.lock_migrations(&mut *session).await?;
            run(&mut *session, catalog.revocation(syntax)).await?;
            self.insist(&mut *session, sql!(syntax, self.migration_lock().1)).await
        };
        self.runtime.deadline(PATIENCE, revoke).await?;
        session.close().await;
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
}

async fn run(session: &mut dyn Session, script: Sql) -> Result<Vec<Output>, Error> {
    session.run(script.into()).await.into_result()
}
