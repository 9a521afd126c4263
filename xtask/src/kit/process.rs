use std::borrow::BorrowMut;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{lock, wait};

/// A child process whose standard output is collected as it arrives. Dropping it kills the process.
#[derive(Debug)]
pub struct Process {
    child: Mutex<Child>,
    lines: Arc<Mutex<Vec<Line>>>,
    reader: JoinHandle<()>,
}

/// A line that a [`Process`] printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Its text, without the newline.
    pub text: String,
    /// When it arrived.
    pub at: Instant,
}

impl Process {
    /// Starts a command, given by value or as `&mut`. Its standard input and error stay as the caller set them.
    pub fn spawn(mut command: impl BorrowMut<Command>) -> Self {
        let command = command.borrow_mut().stdout(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("could not run {command:?}: {error}"));
        let stdout = BufReader::new(child.stdout.take().expect("it was piped"));
        let lines = Arc::<Mutex<Vec<Line>>>::default();
        let sink = Arc::clone(&lines);
        let reader = thread::spawn(move || {
            for bytes in stdout.split(b'\n').map_while(Result::ok) {
                let line = Line { at: Instant::now(), text: String::from_utf8_lossy(&bytes).into_owned() };
                lock(&sink).push(line);
            }
        });
        Self { child: Mutex::new(child), lines, reader }
    }

    /// Every line so far.
    pub fn lines(&self) -> Vec<Line> {
        lock(&self.lines).clone()
    }

    /// The first line, earlier ones included, that `wanted` accepts. Panics after 30 s, or when the output ends.
    pub async fn wait_for_line(&self, wanted: impl FnMut(&Line) -> bool) -> Line {
        self.wait_longer_for_line(wait::PATIENCE, wanted).await
    }

    pub(super) async fn wait_longer_for_line(&self, patience: Duration, mut wanted: impl FnMut(&Line) -> bool) -> Line {
        let deadline = Instant::now() + patience;
        let mut seen = 0;
        loop {
            // Asked before the lines are read, so that none can arrive unseen.
            let ended = self.reader.is_finished();
            let lines = self.lines();
            if let Some(line) = lines[seen..].iter().find(|line| wanted(line)) {
                return line.clone();
            }
            seen = lines.len();
            let output = || lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
            assert!(!ended, "the output ended without the wanted line:\n{}", output());
            assert!(Instant::now() < deadline, "the wanted line did not come in {patience:?}:\n{}", output());
            tokio::time::sleep(wait::POLL).await;
        }
    }

    /// Sends `SIGKILL`.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Sends `SIGTERM`.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Sends `SIGINT`, as Ctrl-C does.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Sends `SIGSTOP`.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    /// Sends `SIGCONT`.
    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// Whether it has ended, by itself or not.
    pub fn has_exited(&self) -> bool {
        lock(&self.child).try_wait().expect("it is our child").is_some()
    }

    /// Blocks until the process has exited and all its lines are in. Panics after 30 s.
    pub fn wait(&self) -> ExitStatus {
        wait::blocking("the process to exit and close its output", || {
            let status = lock(&self.child).try_wait().expect("it is our child")?;
            self.reader.is_finished().then_some(status)
        })
    }

    fn signal(&self, signal: Signal) {
        let mut child = lock(&self.child);
        // Once a child has been reaped, its id may belong to another process.
        if child.try_wait().expect("it is our child").is_none() {
            kill_process(Pid::from_child(&child), signal).expect("it is our child");
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = lock(&self.child);
        let _ = child.kill();
        let _ = child.wait();
    }
}
