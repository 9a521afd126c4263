//! What a server's administrator does to a database: accounts, killed connections and removal.

use std::thread;
use std::time::Duration;

use super::{Database, Home};
use crate::kit::{Session, lock, wait};
use crate::{Backend, random};

const CLEAN_UP_LIMIT: Duration = Duration::from_secs(3);

/// An account that can log in to one [`Database`], and has no rights to its tables or schema.
#[derive(Clone, Debug)]
pub struct User {
    /// What to write in `GRANT .. TO`. It needs no quotes.
    pub name: String,
    /// The database's URL, with this account's name and password.
    pub url: String,
}

impl Database {
    /// Makes an account with this password, which may hold any characters. Not for SQLite.
    pub async fn create_user(&self, password: &str) -> User {
        let mut url = self.server_url("users");
        let (name, database) = (format!("user_{}", random::word()), &self.name);
        let literal = password.replace('\\', r"\\").replace('\'', "''");
        let sql = if self.backend == Backend::Postgres {
            // Before version 15, everyone may create tables in `public`.
            format!("CREATE USER {name} PASSWORD E'{literal}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        } else {
            // Choosing a database at login takes some right on it, and this one touches no table.
            format!("CREATE USER {name} IDENTIFIED BY '{literal}'; GRANT EXECUTE ON {database}.* TO {name}")
        };
        self.execute(&sql).await;
        lock(&self.users).push(name.clone());
        url.set_username(&name).expect("a server's URL has a host");
        // `set_password` escapes everything but `%`.
        url.set_password(Some(&password.replace('%', "%25"))).expect("a server's URL has a host");
        User { name, url: url.into() }
    }

    /// Has the server take half a second over making each lease of this name, before it commits. Not for SQLite.
    pub async fn dawdle_over(&self, name: &str) {
        let trigger = "CREATE TRIGGER dawdle AFTER INSERT ON leader_leases FOR EACH ROW";
        self.execute(&if self.backend == Backend::Postgres {
            format!(
                "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql \
                 AS $$ BEGIN PERFORM pg_sleep(0.5); RETURN NEW; END $$; \
                 {trigger} WHEN (NEW.name = '{name}') EXECUTE FUNCTION dawdle()"
            )
        } else {
            format!("{trigger} SET @dawdled = IF(NEW.name = '{name}', SLEEP(0.5), 0)")
        })
        .await;
    }

    /// Has the server end every connection to this database, and waits until they are gone. Not for SQLite.
    pub async fn kill_connections(&self) {
        assert_ne!(self.backend, Backend::Sqlite, "SQLite has no connections to kill");
        let mut session = self.session().await;
        let killed = self.kill_others(&mut session).await.expect("a superuser should be able to list connections");
        let listing = self.other_connections();
        let deadline = tokio::time::Instant::now() + wait::PATIENCE;
        while session.texts(&listing).await.iter().any(|id| killed.contains(id)) {
            assert!(tokio::time::Instant::now() < deadline, "killed connections did not go: {killed:?}");
            tokio::time::sleep(wait::POLL).await;
        }
        session.close().await;
    }

    fn other_connections(&self) -> String {
        let name = &self.name;
        if self.backend == Backend::Postgres {
            format!("SELECT pid FROM pg_stat_activity WHERE datname = '{name}' AND pid <> pg_backend_pid()")
        } else {
            format!("SELECT id FROM information_schema.processlist WHERE db = '{name}' AND id <> CONNECTION_ID()")
        }
    }

    async fn kill_others(&self, session: &mut Session) -> sqlx::Result<Vec<String>> {
        let ids = session.try_texts(&self.other_connections()).await?;
        for id in &ids {
            let kill = match self.backend {
                Backend::Postgres => format!("SELECT pg_terminate_backend({id})"),
                _ => format!("KILL {id}"),
            };
            // It may have left by itself meanwhile.
            let _ = session.try_execute(&kill).await;
        }
        Ok(ids)
    }

    async fn remove(&self, server_url: &str) -> sqlx::Result<()> {
        let mut session = Session::connect(self.backend, server_url).await?;
        self.kill_others(&mut session).await?;
        let force = if self.backend == Backend::Postgres { "WITH (FORCE)" } else { "" };
        session.try_execute(&format!("DROP DATABASE {} {force}", self.name)).await?;
        let users = std::mem::take(&mut *lock(&self.users));
        for user in users {
            session.try_execute(&format!("DROP USER {user}")).await?;
        }
        session.close().await;
        Ok(())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let Home::SharedServer { url } = &self.home else { return };
        let remove = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            runtime.block_on(async { tokio::time::timeout(CLEAN_UP_LIMIT, self.remove(url)).await }).ok()
        };
        // On another thread, because this one may be inside a runtime. A leftover database fails no test.
        thread::scope(|scope| drop(scope.spawn(remove).join()));
    }
}
