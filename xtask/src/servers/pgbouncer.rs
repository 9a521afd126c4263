use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use rustix::process::Signal;

use super::engine::{Engine, SUPERUSER};
use super::postgres::{Account, password_of};
use crate::programs;

/// PgBouncer in transaction mode, with so few server connections that clients must share them.
#[derive(Debug)]
pub(super) struct PgBouncer {
    program: PathBuf,
    directory: PathBuf,
    password: String,
    run_as: Option<Account>,
}

impl PgBouncer {
    pub(super) fn initialise(directory: &Path, port: u16, upstream_url: &str) -> anyhow::Result<Self> {
        let password = password_of(upstream_url)?;
        let upstream = upstream_url.rsplit([':', '/']).nth(1).context("the server's URL has no port")?;
        // Round robin gives each transaction another server session, so nothing can lean on session state.
        // The ignored parameter is for the tests' own pools.
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={upstream}\n\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n\
             pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\nmax_client_conn = 500\n\
             ignore_startup_parameters = extra_float_digits\nlog_connections = 0\nlog_disconnections = 0\n"
        );
        fs::write(directory.join("pgbouncer.ini"), settings)?;
        fs::write(directory.join("users"), format!("\"{SUPERUSER}\" \"{password}\"\n"))?;
        let run_as = Account::take_over(directory)?;
        Ok(Self { program: programs::PGBOUNCER.require()?, directory: directory.to_owned(), password, run_as })
    }
}

impl Engine for PgBouncer {
    fn command(&self, _port: u16) -> Command {
        let mut command = Account::command(self.run_as, &self.program, &self.directory);
        command.arg("pgbouncer.ini");
        command
    }

    fn url(&self, port: u16) -> String {
        format!("postgres://{SUPERUSER}:{}@127.0.0.1:{port}/postgres", self.password)
    }

    fn ready_message(&self) -> &'static str {
        "process up"
    }

    fn stop_signal(&self) -> Signal {
        Signal::KILL
    }

    fn crash_signal(&self) -> Signal {
        Signal::KILL
    }
}
