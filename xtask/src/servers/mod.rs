//! Throwaway database servers on loopback.
//!
//! Unless they are made [durable](Server::into_durable) they don't sync to disk, so what they commit survives a crash
//! of the server but not of the machine. That keeps disk stalls out of timing tests.

pub(crate) mod daemon;
mod engine;
mod galera;
mod mysql;
mod pgbouncer;
mod postgres;

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use rustix::process::Signal;
use tempfile::TempDir;

use self::daemon::Daemon;
use self::engine::Engine;
pub use self::galera::{Galera, GaleraMember};
use self::mysql::MySql;
use self::pgbouncer::PgBouncer;
use self::postgres::Postgres;
use crate::{Backend, random};

/// Names a MySQL installation that [`Server::start`] runs in place of MariaDB. `cargo xtask` sets it for `--mysql`.
pub const MYSQL_HOME_VARIABLE: &str = "LEADER_TEST_MYSQL_HOME";

/// A database server with a port and data of its own. Dropping it ends the server and deletes the data.
///
/// Every method blocks until it is done, which can take seconds.
#[derive(Debug)]
pub struct Server {
    backend: Backend,
    engine: Box<dyn Engine>,
    port: u16,
    /// Added to the engine's own, which they override.
    arguments: Vec<OsString>,
    daemon: Option<Daemon>,
    directory: TempDir,
}

impl Server {
    /// Starts an empty server. [`Backend::MySql`] means MariaDB, unless [`MYSQL_HOME_VARIABLE`] is set.
    ///
    /// # Errors
    ///
    /// If the server is not installed or does not come up, and for SQLite, which has none.
    pub fn start(backend: Backend) -> anyhow::Result<Self> {
        match (backend, crate::variable(MYSQL_HOME_VARIABLE).map(PathBuf::from)) {
            (Backend::Postgres, _) => Self::start_engine(backend, |directory, _| Postgres::initialise(directory)),
            (Backend::MySql, Some(home)) => Self::start_mysql(&home),
            (Backend::MySql, None) => Self::start_mariadb(),
            (Backend::Sqlite, _) => bail!("SQLite has no server"),
        }
    }

    /// Starts the MySQL that is installed under `home`.
    ///
    /// # Errors
    ///
    /// If there is none, or it does not come up.
    pub fn start_mysql(home: &Path) -> anyhow::Result<Self> {
        Self::start_engine(Backend::MySql, |directory, _| MySql::initialise(home, directory))
    }

    /// Starts the system's MariaDB.
    ///
    /// # Errors
    ///
    /// If there is none, or it does not come up.
    pub fn start_mariadb() -> anyhow::Result<Self> {
        Self::start_engine(Backend::MySql, |directory, _| MySql::initialise_mariadb(directory))
    }

    /// Starts PgBouncer in transaction mode, in front of this PostgreSQL server.
    ///
    /// # Errors
    ///
    /// If it is not installed, or does not come up.
    pub fn start_pooler(&self) -> anyhow::Result<Self> {
        Self::start_engine(Backend::Postgres, |directory, port| PgBouncer::initialise(directory, port, &self.url()))
    }

    /// Starts a streaming replica of this PostgreSQL server.
    ///
    /// # Errors
    ///
    /// If the copy fails, or does not come up.
    pub fn start_standby(&self) -> anyhow::Result<Self> {
        Self::start_engine(Backend::Postgres, |directory, _| Postgres::replicate(directory, &self.url()))
    }

    fn start_engine<E: Engine + 'static>(
        backend: Backend,
        initialise: impl FnOnce(&Path, u16) -> anyhow::Result<E>,
    ) -> anyhow::Result<Self> {
        // The superuser's password is kept here, so other users must not read it.
        let private = Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix("leader-server-").permissions(private).tempdir()?;
        let port = random::port()?;
        let engine = initialise(directory.path(), port).with_context(|| format!("could not set up {backend}"))?;
        let mut server =
            Self { backend, engine: Box::new(engine), port, arguments: Vec::new(), daemon: None, directory };
        server.restart()?;
        Ok(server)
    }

    /// Restarts the server with its makers' default durability, as a benchmark needs.
    ///
    /// # Errors
    ///
    /// If it does not come up.
    pub fn into_durable(mut self) -> anyhow::Result<Self> {
        let arguments: &[_] = match self.backend {
            Backend::Postgres => &["--fsync=on", "--full-page-writes=on"],
            _ => &["--innodb-flush-log-at-trx-commit=1"],
        };
        self.restart_with(arguments).map(|()| self)
    }

    /// Restarts the server with these further arguments, in place of any that it was given before.
    ///
    /// # Errors
    ///
    /// If it does not come up.
    pub fn restart_with(&mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> anyhow::Result<()> {
        self.arguments = arguments.into_iter().map(|argument| argument.as_ref().to_owned()).collect();
        self.restart()
    }

    /// Writes a file that only the server's account may read, as a private key must be, and gives its path.
    ///
    /// # Errors
    ///
    /// If it can't be written.
    pub fn put_file(&self, name: &str, text: &str) -> anyhow::Result<PathBuf> {
        let path = self.directory.path().join(name);
        fs::write(&path, text)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        chown(&path, Some(self.directory.path().metadata()?.uid()), None)?;
        Ok(path)
    }

    /// The kind of database that it serves.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// A superuser's URL, password included.
    pub fn url(&self) -> String {
        self.engine.url(self.port)
    }

    /// Shuts the server down cleanly, without waiting for its clients to leave.
    ///
    /// # Errors
    ///
    /// If it does not exit in time. It is then killed.
    pub fn stop(&mut self) -> anyhow::Result<()> {
        self.end(self.engine.stop_signal())
    }

    /// Ends the server with no shutdown, so that its next start has to recover.
    ///
    /// # Errors
    ///
    /// If it does not exit in time. It is then killed.
    pub fn crash(&mut self) -> anyhow::Result<()> {
        self.end(self.engine.crash_signal())
    }

    /// Starts the server again on the same port and data, stopping it first if it is running.
    ///
    /// # Errors
    ///
    /// If it does not come up. The error holds its log.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.stop()?;
        let log = self.directory.path().join("server.log");
        let mut command = self.engine.command(self.port);
        command.args(&self.arguments);
        let daemon = self.daemon.insert(Daemon::spawn(command, log)?);
        daemon.wait_for_log(self.engine.ready_message()).with_context(|| format!("could not start {}", self.backend))
    }

    fn end(&mut self, signal: Signal) -> anyhow::Result<()> {
        self.daemon.take().map_or(Ok(()), |daemon| daemon.end(signal))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // The data is about to be deleted, so a clean shutdown would only cost time.
        let _ = self.crash();
    }
}
