//! A replica's successive processes.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGKILL, SIGTERM};
use xtask::kit::{Process, command_with_skewed_clock};

use super::plan::{Fault, ProcessFault};
use crate::replica::Setup;
use crate::workload::STEP;

pub(super) struct Node {
    setup: Setup,
    program: PathBuf,
    process: Process,
    /// What its earlier processes logged.
    log: Vec<String>,
}

impl Node {
    pub(super) fn start(setup: Setup) -> Result<Self> {
        let program = env::current_exe()?;
        Ok(Self { process: spawn(&program, &setup, None)?, setup, program, log: Vec::new() })
    }

    /// Runs another program from now on.
    pub(super) fn deploy(&mut self, program: &Path) -> Result<()> {
        program.clone_into(&mut self.program);
        self.restart(None)
    }

    /// Starts it again if a handler has killed it.
    pub(super) fn revive(&mut self) -> Result<()> {
        if self.process.has_exited() { self.restart(None) } else { Ok(()) }
    }

    pub(super) fn suffer(&mut self, kind: ProcessFault, fault: &Fault) -> Result<()> {
        match kind {
            ProcessFault::Kill => {
                self.process.kill();
                sleep(fault.length);
                self.reap();
                self.replace(None)
            }
            ProcessFault::Freeze => {
                self.process.freeze();
                sleep(fault.length);
                self.process.thaw();
                Ok(())
            }
            ProcessFault::Skew => self.restart(Some(fault.skew_seconds)),
        }
    }

    pub(super) fn restart(&mut self, skew_seconds: Option<i64>) -> Result<()> {
        self.stop();
        self.replace(skew_seconds)
    }

    /// Shuts the process down gracefully.
    pub(super) fn stop(&mut self) {
        self.process.terminate();
        self.reap();
    }

    /// Tells whether the process has joined the others in time.
    pub(super) fn wait_until_ready(&self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        while !self.process.lines().iter().any(|line| line.text == "ready") {
            if Instant::now() > deadline {
                return false;
            }
            sleep(STEP);
        }
        true
    }

    pub(super) fn log(&self) -> impl Iterator<Item = String> {
        self.log.iter().cloned().chain(self.process.lines().into_iter().map(|line| line.text))
    }

    fn reap(&mut self) {
        let status = self.process.wait();
        let is_ours = |signal| [SIGKILL, SIGTERM].contains(&signal);
        if !status.success() && !status.signal().is_some_and(is_ours) {
            self.log.push(format!("broke node {} ended with {status}", self.setup.node));
        }
    }

    fn replace(&mut self, skew_seconds: Option<i64>) -> Result<()> {
        let ended = std::mem::replace(&mut self.process, spawn(&self.program, &self.setup, skew_seconds)?);
        self.log.extend(ended.lines().into_iter().map(|line| line.text));
        Ok(())
    }
}

fn spawn(program: &Path, setup: &Setup, skew_seconds: Option<i64>) -> Result<Process> {
    let mut command = match skew_seconds {
        Some(seconds) => command_with_skewed_clock(program, seconds).context("skewing a clock needs `faketime`")?,
        None => Command::new(program),
    };
    Ok(Process::spawn(command.envs(setup.to_env()).stdin(Stdio::piped())))
}
