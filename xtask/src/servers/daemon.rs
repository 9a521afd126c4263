use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

/// One run of a server's process.
#[derive(Debug)]
pub(crate) struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub(crate) fn spawn(mut command: Command, log: PathBuf) -> anyhow::Result<Self> {
        // Truncated, so that an earlier run's messages are not taken for this one's.
        let file = File::create(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let child = command.spawn().with_context(|| format!("could not run {}", command.get_program().display()))?;
        Ok(Self { child, log })
    }

    /// The log is the sign of readiness because an open port is not: servers listen while they still recover.
    pub(crate) fn wait_for_log(&mut self, message: &str) -> anyhow::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.ensure_running()?;
            let log = self.log()?;
            if log.contains(message) {
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "the server was not ready after {PATIENCE:?}:\n{log}");
            thread::sleep(POLL);
        }
    }

    /// Fails, with the log, if the process has exited.
    pub(crate) fn ensure_running(&mut self) -> anyhow::Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("the server exited ({status}):\n{}", self.log()?),
            None => Ok(()),
        }
    }

    fn log(&self) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.log)?).into_owned())
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> anyhow::Result<()> {
        // Once a child has been reaped, its id may belong to another process.
        if self.child.try_wait()?.is_none() {
            kill_process(Pid::from_child(&self.child), signal)?;
        }
        Ok(())
    }

    pub(crate) fn end(mut self, signal: Signal) -> anyhow::Result<()> {
        self.signal(signal)?;
        let deadline = Instant::now() + PATIENCE;
        while self.child.try_wait()?.is_none() {
            if Instant::now() >= deadline {
                self.child.kill()?;
                self.child.wait()?;
                bail!("the server was still running after {PATIENCE:?}, and was killed");
            }
            thread::sleep(POLL);
        }
        Ok(())
    }
}
