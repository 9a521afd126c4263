use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use rustix::process::Signal;
use tempfile::TempDir;

use super::wait;
use crate::programs::Program;
use crate::servers::daemon::Daemon;

/// One server program, with a working directory that outlasts its runs. Dropping it ends both.
#[derive(Debug)]
pub struct Process {
    program: Program,
    pub(super) arguments: Vec<String>,
    daemon: Option<Daemon>,
    directory: TempDir,
}

impl Process {
    /// Makes its directory in `parent`, and does not run it yet.
    pub(super) fn new(program: Program, parent: &Path) -> anyhow::Result<Self> {
        // Passwords and keys are kept here.
        let private = Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix("leader-server-").permissions(private).tempdir_in(parent)?;
        Ok(Self { program, arguments: Vec::new(), daemon: None, directory })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Writes a file in its directory, and gives the path.
    pub(super) fn put_file(&self, name: &str, text: &str) -> anyhow::Result<String> {
        let path = self.path(name);
        fs::write(&path, text)?;
        Ok(path.display().to_string())
    }

    /// Runs it again on the same data, killing it first if it is running. Does not wait until it serves.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.kill()?;
        let mut command = Command::new(self.program.require()?);
        command.args(&self.arguments).current_dir(&self.directory);
        self.daemon = Some(Daemon::spawn(command, self.path("server.log"))?);
        Ok(())
    }

    /// Sends `SIGKILL`, and waits for the exit.
    pub fn kill(&mut self) -> anyhow::Result<()> {
        self.daemon.take().map_or(Ok(()), |daemon| daemon.end(Signal::KILL))
    }

    /// Sends `SIGSTOP`.
    pub fn freeze(&mut self) -> anyhow::Result<()> {
        self.signal(Signal::STOP)
    }

    /// Sends `SIGCONT`.
    pub fn thaw(&mut self) -> anyhow::Result<()> {
        self.signal(Signal::CONT)
    }

    /// Waits until `check` passes. Fails at once, with the log, if the process exits.
    pub(super) fn wait_until(&mut self, mut check: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<()> {
        let name = self.program.name;
        let daemon = self.daemon.as_mut().with_context(|| format!("{name} was killed"))?;
        wait::until(name, || match daemon.ensure_running() {
            Ok(()) => check().map(Ok),
            exited => Ok(exited.with_context(|| format!("could not start {name}"))),
        })?
    }

    fn signal(&mut self, signal: Signal) -> anyhow::Result<()> {
        self.daemon.as_mut().map_or(Ok(()), |daemon| daemon.signal(signal))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}
