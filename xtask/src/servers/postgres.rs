use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Signal, geteuid};

use super::{Engine, SUPERUSER};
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
    pub(super) fn initialise(directory: &Path) -> anyhow::Result<Self> {
        let this = Self {
            // Through any link, so that `initdb` is found beside it and is of the same version.
            server: programs::POSTGRES.require()?.canonicalize()?,
            directory: directory.to_owned(),
            password: random::word(),
            run_as: geteuid().is_root().then(Account::nobody).transpose()?,
        };
        let password_file = directory.join("password");
        fs::write(&password_file, &this.password)?;
        if let Some(Account { user, group }) = this.run_as {
            chown(directory, Some(user), Some(group))?;
            chown(&password_file, Some(user), Some(group))?;
        }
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
        let mut command = Command::new(path);
        command.current_dir(&self.directory);
        if let Some(Account { user, group }) = self.run_as {
            command.uid(user).gid(group);
        }
        command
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
        "ready to accept connections"
    }

    fn stop_signal(&self) -> Signal {
        Signal::INT
    }

    fn crash_signal(&self) -> Signal {
        // Skips the checkpoint as SIGKILL would, but leaves no backends or shared memory behind.
        Signal::QUIT
    }
}

#[derive(Clone, Copy, Debug)]
struct Account {
    user: u32,
    group: u32,
}

impl Account {
    fn nobody() -> anyhow::Result<Self> {
        let id = |flag| anyhow::Ok(programs::output(Command::new("id").args([flag, "nobody"]))?.parse()?);
        Ok(Self { user: id("-u")?, group: id("-g")? })
    }
}
