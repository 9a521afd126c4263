//! A Galera cluster of three MariaDB primaries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::Signal;

use super::Server;
use super::engine::{Engine, SUPERUSER};
use super::mysql::OPTIONS;
use super::postgres::Account;
use crate::{Backend, programs, random};

const PATIENCE: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_millis(100);

/// Three primaries with Galera's default behaviour. Dropping it ends them and deletes their data.
#[derive(Debug)]
pub struct Galera {
    /// Leave one of them running: once all have ended, none can be restarted.
    pub members: [GaleraMember; 3],
}

impl Galera {
    /// Starts an empty cluster, and waits until every member is healthy.
    ///
    /// # Errors
    ///
    /// If MariaDB, Galera or rsync is not installed, or a member does not come up.
    pub fn start() -> anyhow::Result<Self> {
        programs::RSYNC.require()?;
        let password = random::word();
        let [first, second, third] = free_ports()?;
        let group = [first, second, third].map(|ports| format!("127.0.0.1:{}", ports.group)).join(",");
        let start = |ports, is_founder| {
            let initialise = |directory: &Path, _| Node::initialise(directory, ports, &group, &password, is_founder);
            let member =
                GaleraMember { server: Server::start_engine(Backend::MySql, initialise)?, password: password.clone() };
            member.wait_until_healthy().map(|()| member)
        };
        Ok(Self { members: [start(first, true)?, start(second, false)?, start(third, false)?] })
    }
}

/// One primary of a [`Galera`] cluster. Every method blocks until it is done.
#[derive(Debug)]
pub struct GaleraMember {
    server: Server,
    password: String,
}

impl GaleraMember {
    /// A superuser's URL, password included.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Ends it with no shutdown.
    ///
    /// # Errors
    ///
    /// If it does not exit in time.
    pub fn kill(&mut self) -> anyhow::Result<()> {
        self.server.crash()
    }

    /// Starts it again, stopping it first if it is running. It gets what it has missed from the others.
    ///
    /// # Errors
    ///
    /// If it does not come up, as when the others have no quorum.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.server.restart()
    }

    /// Stops its process. The others commit nothing until they have dropped it, after about five seconds.
    ///
    /// # Errors
    ///
    /// If it was killed.
    pub fn freeze(&mut self) -> anyhow::Result<()> {
        self.signal(Signal::STOP)
    }

    /// Undoes [`freeze`](Self::freeze).
    ///
    /// # Errors
    ///
    /// If it was killed.
    pub fn thaw(&mut self) -> anyhow::Result<()> {
        self.signal(Signal::CONT)
    }

    /// Cuts it off from the other members, but not from its clients.
    ///
    /// # Errors
    ///
    /// If it does not answer. It must not be frozen.
    pub fn cut_off(&self) -> anyhow::Result<()> {
        self.ask("SET GLOBAL wsrep_provider_options = 'gmcast.isolate=1'").map(drop)
    }

    /// Undoes [`cut_off`](Self::cut_off).
    ///
    /// # Errors
    ///
    /// If it does not answer. It must not be frozen.
    pub fn reconnect(&self) -> anyhow::Result<()> {
        self.ask("SET GLOBAL wsrep_provider_options = 'gmcast.isolate=0'").map(drop)
    }

    /// Waits until it is part of a quorum and has caught up.
    ///
    /// # Errors
    ///
    /// If that takes over 90 s.
    pub fn wait_until_healthy(&self) -> anyhow::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            // One that has just been thawed still takes itself for synced, but can't begin after the others' commits.
            let state = self.ask("SET wsrep_sync_wait = 1; BEGIN; SHOW STATUS LIKE 'wsrep_local_state_comment'");
            if state.as_ref().is_ok_and(|state| state.ends_with("Synced")) {
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "the member was not healthy after {PATIENCE:?}: {state:?}");
            thread::sleep(POLL);
        }
    }

    fn signal(&mut self, signal: Signal) -> anyhow::Result<()> {
        self.server.daemon.as_mut().context("the member is not running")?.signal(signal)
    }

    fn ask(&self, sql: &str) -> anyhow::Result<String> {
        let mut client = Command::new(programs::find("mariadb").context("the client `mariadb` is missing")?);
        client.args(["--no-defaults", "--host=127.0.0.1", "--connect-timeout=5", "--skip-column-names"]);
        client.args(["--port", &self.server.port.to_string(), "--user", SUPERUSER, "--execute", sql]);
        programs::output(client.env("MYSQL_PWD", &self.password))
    }
}

/// Where a member listens to the others.
#[derive(Clone, Copy, Debug)]
struct Ports {
    group: u16,
    catching_up: u16,
    full_copy: u16,
}

fn free_ports() -> anyhow::Result<[Ports; 3]> {
    // Kept open until all are chosen, so that no two are the same.
    let mut listeners = Vec::new();
    let mut port = || {
        let listener = random::listener()?;
        let port = listener.local_addr()?.port();
        listeners.push(listener);
        anyhow::Ok(port)
    };
    let mut ports = || anyhow::Ok(Ports { group: port()?, catching_up: port()?, full_copy: port()? });
    Ok([ports()?, ports()?, ports()?])
}

#[derive(Debug)]
struct Node {
    server: PathBuf,
    library: PathBuf,
    directory: PathBuf,
    ports: Ports,
    /// The addresses of all members.
    group: String,
    password: String,
    /// Whether its next start makes the cluster.
    is_founder: AtomicBool,
    /// As root, rsync can't write its copy.
    run_as: Option<Account>,
}

impl Node {
    fn initialise(
        directory: &Path,
        ports: Ports,
        group: &str,
        password: &str,
        is_founder: bool,
    ) -> anyhow::Result<Self> {
        let accounts = format!(
            "CREATE USER {SUPERUSER} IDENTIFIED BY '{password}';\n\
             GRANT ALL ON *.* TO {SUPERUSER} WITH GRANT OPTION;\n"
        );
        fs::write(directory.join("accounts.sql"), accounts)?;
        fs::create_dir(directory.join("data"))?;
        fs::create_dir(directory.join("tmp"))?;
        let this = Self {
            server: programs::find("mariadbd").context("`mariadbd` is missing")?,
            library: programs::GALERA.require()?,
            directory: directory.to_owned(),
            ports,
            group: group.to_owned(),
            password: password.to_owned(),
            is_founder: AtomicBool::new(is_founder),
            run_as: Account::take_over(directory)?,
        };
        if is_founder {
            let installer = programs::MARIADB.require()?;
            programs::output(this.program(&installer).args(["--skip-test-db", "--skip-name-resolve"]))?;
        }
        Ok(this)
    }

    fn program(&self, path: &Path) -> Command {
        let directory = self.directory.display();
        let mut command = Account::command(self.run_as, path, &self.directory);
        command.args(["--no-defaults", &format!("--datadir={directory}/data"), &format!("--tmpdir={directory}/tmp")]);
        // Each member that joins gets a copy of the log.
        command.arg("--innodb-log-file-size=16M").env("TMPDIR", self.directory.join("tmp"));
        command
    }
}

impl Engine for Node {
    fn command(&self, port: u16) -> Command {
        let Ports { group, catching_up, full_copy } = self.ports;
        let mut command = self.program(&self.server);
        command.args(OPTIONS).args(["--wsrep-on", "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2"]).args([
            format!("--port={port}"),
            format!("--wsrep-provider={}", self.library.display()),
            format!("--wsrep-node-name=member-{port}"),
            format!("--wsrep-node-address=127.0.0.1:{group}"),
            format!("--wsrep-sst-receive-address=127.0.0.1:{full_copy}"),
            format!(
                "--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:{group};\
                 ist.recv_addr=127.0.0.1:{catching_up};gcache.size=16M"
            ),
        ]);
        if self.is_founder.swap(false, Ordering::Relaxed) {
            command.arg("--wsrep-new-cluster").arg(format!("--init-file={}/accounts.sql", self.directory.display()));
        }
        command.arg(format!("--wsrep-cluster-address=gcomm://{}", self.group));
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
