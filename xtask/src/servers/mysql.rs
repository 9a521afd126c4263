use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use rustix::process::{Signal, geteuid};

use super::engine::{Engine, SUPERUSER};
use crate::{programs, random};

/// Both servers ignore a `loose` option that only the other one knows.
pub(super) const OPTIONS: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--skip-name-resolve",
    // Relative to the data directory, as a socket's path is limited to about 100 bytes.
    "--socket=server.sock",
    "--loose-mysqlx=OFF",
    "--max-connections=500",
    "--character-set-server=utf8mb4",
    "--skip-log-bin",
    "--innodb-flush-log-at-trx-commit=2",
    // A few servers at once would use up the kernel's allowance of asynchronous I/O.
    "--loose-innodb-use-native-aio=OFF",
];

/// MySQL or MariaDB, which differ only in how their data directory is made.
#[derive(Debug)]
pub(super) struct MySql {
    server: PathBuf,
    directory: PathBuf,
    password: String,
    has_started: AtomicBool,
}

impl MySql {
    pub(super) fn initialise(home: &Path, directory: &Path) -> anyhow::Result<Self> {
        let this = Self::new(home.join("bin/mysqld"), directory)?;
        programs::output(this.program(&this.server).arg("--initialize-insecure"))?;
        Ok(this)
    }

    pub(super) fn initialise_mariadb(directory: &Path) -> anyhow::Result<Self> {
        let installer = programs::MARIADB.require()?;
        let this = Self::new(programs::find("mariadbd").context("`mariadbd` is missing")?, directory)?;
        programs::output(this.program(&installer).args(["--skip-test-db", "--skip-name-resolve"]))?;
        Ok(this)
    }

    fn new(server: PathBuf, directory: &Path) -> anyhow::Result<Self> {
        let password = random::word();
        let accounts = format!(
            "CREATE USER {SUPERUSER} IDENTIFIED BY '{password}';\n\
             GRANT ALL ON *.* TO {SUPERUSER} WITH GRANT OPTION;\n\
             ALTER USER root@localhost ACCOUNT LOCK;\n"
        );
        fs::write(directory.join("accounts.sql"), accounts)?;
        fs::create_dir(directory.join("tmp"))?;
        Ok(Self { server, directory: directory.to_owned(), password, has_started: AtomicBool::new(false) })
    }

    fn program(&self, path: &Path) -> Command {
        let mut command = Command::new(path);
        // `--no-defaults` counts only as the first argument.
        command.arg("--no-defaults").arg(self.path_option("--datadir=", "data"));
        // A starting server deletes the temporary tables that it finds, other servers' included.
        command.arg(self.path_option("--tmpdir=", "tmp"));
        if geteuid().is_root() {
            command.arg("--user=root");
        }
        command
    }

    fn path_option(&self, option: &str, file: &str) -> OsString {
        let mut argument = OsString::from(option);
        argument.push(self.directory.join(file));
        argument
    }
}

impl Engine for MySql {
    fn command(&self, port: u16) -> Command {
        let mut command = self.program(&self.server);
        command.args(OPTIONS).arg(format!("--port={port}"));
        // Only at the first start, since a later one may be read-only.
        if !self.has_started.swap(true, Ordering::Relaxed) {
            command.arg(self.path_option("--init-file=", "accounts.sql"));
        }
        command
    }

    fn url(&self, port: u16) -> String {
        format!("mysql://{SUPERUSER}:{}@127.0.0.1:{port}/mysql", self.password)
    }

    fn ready_message(&self) -> &'static str {
        ": ready for connections"
    }

    fn stop_signal(&self) -> Signal {
        Signal::TERM
    }

    fn crash_signal(&self) -> Signal {
        Signal::KILL
    }
}
