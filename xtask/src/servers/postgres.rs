use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use rustix::process::{Signal, geteuid};

use super::engine::{Engine, SUPERUSER};
use crate::{programs, random};

/// These go in the configuration file, because `ALTER SYSTEM` could not override the command line.
const SETTINGS: &str = "
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 500
fsync = off
full_page_writes = off
";

#[derive(Debug)]
pub(super) struct Postgres {
    server: PathBuf,
    directory: PathBuf,
    password: String,
    /// PostgreSQL refuses to run as root.
    run_as: Option<Account>,
}

impl Postgres {
    fn new(directory: &Path, password: String) -> anyhow::Result<Self> {
        fs::write(directory.join("password"), &password)?;
        // Through any link, so that the other programs are found beside it and are of the same version.
        let server = programs::POSTGRES.require()?.canonicalize()?;
        Ok(Self { server, directory: directory.to_owned(), password, run_as: Account::take_over(directory)? })
    }

    pub(super) fn replicate(directory: &Path, primary_url: &str) -> anyhow::Result<Self> {
        let this = Self::new(directory, password_of(primary_url)?)?;
        programs::output(
            this.program(&this.server.with_file_name("pg_basebackup"))
                .args(["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"])
                .args(["--dbname", primary_url]),
        )?;
        Ok(this)
    }

    pub(super) fn initialise(directory: &Path) -> anyhow::Result<Self> {
        let this = Self::new(directory, random::word())?;
        programs::output(
            this.program(&this.server.with_file_name("initdb"))
                .args(["--pgdata=data", "--auth=scram-sha-256", "--pwfile=password", "--username", SUPERUSER])
                .args(["--encoding=UTF8", "--no-locale", "--no-sync"]),
        )?;
        let configuration = directory.join("data/postgresql.conf");
        fs::write(&configuration, fs::read_to_string(&configuration)? + SETTINGS)?;
        Ok(this)
    }

    fn program(&self, path: &Path) -> Command {
        Account::command(self.run_as, path, &self.directory)
    }
}

impl Engine for Postgres {
    fn command(&self, port: u16) -> Command {
        let mut command = self.program(&self.server);
        command.args(["-D", "data", "-p", &port.to_string()]);
        command
    }

    fn url(&self, port: u16) -> String {
        format!("postgres://{SUPERUSER}:{}@127.0.0.1:{port}/postgres", self.password)
    }

    fn ready_message(&self) -> &'static str {
        // A standby says "read-only connections".
        "ready to accept "
    }

    fn stop_signal(&self) -> Signal {
        Signal::INT
    }

    fn crash_signal(&self) -> Signal {
        // Skips the checkpoint as SIGKILL would, but leaves no backends or shared memory behind.
        Signal::QUIT
    }
}

pub(super) fn password_of(url: &str) -> anyhow::Result<String> {
    let login = url.rsplit_once('@').context("the server's URL has no login")?.0;
    Ok(login.rsplit(':').next().unwrap_or_default().to_owned())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Account {
    user: u32,
    group: u32,
}

impl Account {
    /// Under root, gives `directory` and its files to an unprivileged account.
    pub(super) fn take_over(directory: &Path) -> anyhow::Result<Option<Self>> {
        let account = geteuid().is_root().then(Self::nobody).transpose()?;
        if let Some(Self { user, group }) = account {
            chown(directory, Some(user), Some(group))?;
            fs::read_dir(directory)?.try_for_each(|file| chown(file?.path(), Some(user), Some(group)))?;
        }
        Ok(account)
    }

    pub(super) fn command(account: Option<Self>, program: &Path, directory: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(directory);
        if let Some(Self { user, group }) = account {
            command.uid(user).gid(group);
        }
        command
    }

    fn nobody() -> anyhow::Result<Self> {
        let id = |flag| anyhow::Ok(programs::output(Command::new("id").args([flag, "nobody"]))?.parse()?);
        Ok(Self { user: id("-u")?, group: id("-g")? })
    }
}
