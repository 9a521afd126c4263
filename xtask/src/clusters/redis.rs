use std::env;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::engine::Engine;
use super::process::Process;
use super::tls::Tls;
use super::{resp, wait};
use crate::{programs, random};

/// Keeps every write that it has answered.
const DEFAULTS: &str = "bind 127.0.0.1\nsave \"\"\nappendonly yes\nappendfsync always\nrepl-diskless-sync-delay 0";

/// A server must sync each write to count as durable. In memory, where that is possible, no disk can stall it.
pub(super) fn memory() -> PathBuf {
    Some(PathBuf::from("/dev/shm")).filter(|memory| memory.is_dir()).unwrap_or_else(env::temp_dir)
}

/// One Redis or Valkey server, with a password.
///
/// *Settings* are lines of its configuration file, such as `appendonly no`. They override the defaults, under which
/// it syncs each write to disk.
#[derive(Debug)]
pub struct Redis {
    engine: Engine,
    pub(super) port: u16,
    tls_port: Option<u16>,
    password: String,
    pub(super) process: Process,
}

impl Redis {
    /// Starts an empty server.
    pub fn start(engine: Engine, settings: &[&str]) -> anyhow::Result<Self> {
        Self::start_in(&env::temp_dir(), engine, settings)
    }

    /// Starts an empty server whose [`url`](Self::url) is for TLS.
    pub fn start_with_tls(engine: Engine, tls: Tls<'_>, settings: &[&str]) -> anyhow::Result<Self> {
        let mut server = Self::new(&env::temp_dir(), engine, random::word())?;
        let (port, files) = (random::port()?, tls.write(&server.process)?);
        server.tls_port = Some(port);
        let own = format!("tls-port {port}\ntls-cert-file '{}'\ntls-key-file '{}'", files.certificate, files.key);
        let clients =
            files.client_authority.map_or("tls-auth-clients no".into(), |path| format!("tls-ca-cert-file '{path}'"));
        server.launch(&[&[own.as_str(), &clients], settings].concat())
    }

    /// Starts a replica of this server, with the same password, and waits until it has caught up.
    pub fn start_replica(&self, settings: &[&str]) -> anyhow::Result<Self> {
        let follow = format!("replicaof 127.0.0.1 {}", self.port);
        let replica = Self::new(&env::temp_dir(), self.engine, self.password.clone())?;
        let replica = replica.launch(&[&[follow.as_str()], settings].concat())?;
        wait::until("the replica", || replica.expect_replication("master_link_status:up"))?;
        Ok(replica)
    }

    pub(super) fn start_in(parent: &Path, engine: Engine, settings: &[&str]) -> anyhow::Result<Self> {
        Self::new(parent, engine, random::word())?.launch(settings)
    }

    pub(super) fn new(parent: &Path, engine: Engine, password: String) -> anyhow::Result<Self> {
        let program = match engine {
            Engine::Redis => programs::REDIS,
            Engine::Valkey => programs::VALKEY,
            Engine::Etcd | Engine::Kubernetes => bail!("{engine} is neither Redis nor Valkey"),
        };
        Ok(Self { engine, port: random::port()?, tls_port: None, password, process: Process::new(program, parent)? })
    }

    pub(super) fn launch(mut self, settings: &[&str]) -> anyhow::Result<Self> {
        let Self { port, password, .. } = &self;
        let settings = settings.join("\n");
        // In a file, since Sentinel has the server write its new role there.
        let text = format!("{DEFAULTS}\nport {port}\nrequirepass {password}\nmasterauth {password}\n{settings}\n");
        self.process.arguments = vec![self.process.put_file("server.conf", &text)?];
        self.restart().map(|()| self)
    }

    /// The default user's URL, password included.
    pub fn url(&self) -> String {
        let scheme = match (self.tls_port, self.engine) {
            (Some(_), _) => "rediss",
            (None, Engine::Valkey) => "valkey",
            (None, _) => "redis",
        };
        format!("{scheme}://:{}@127.0.0.1:{}", self.password, self.tls_port.unwrap_or(self.port))
    }

    /// Runs a command as the default user. The reply has a line for each value, and none for nil.
    pub fn command(&self, command: &[&str]) -> anyhow::Result<String> {
        resp::call(self.port, &self.password, command)
    }

    /// Its process, to kill or freeze.
    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    /// Kills it if it is running, starts it on the same port and data, and waits until it serves.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.process.restart()?;
        self.process.wait_until(|| {
            let info = resp::call(self.port, &self.password, &["INFO", "persistence"])?;
            ensure!(info.lines().any(|line| line == "loading:0"), "it is still loading");
            Ok(())
        })
    }

    pub(super) fn expect_replication(&self, text: &str) -> anyhow::Result<()> {
        let info = self.command(&["INFO", "replication"])?;
        ensure!(info.contains(text), "no `{text}` in {info}");
        Ok(())
    }
}
