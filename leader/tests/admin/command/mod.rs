//! The `leader` command, as a process.

mod actions;
mod engines;
mod expansion;
mod missed;
mod setup;
mod terminal;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_leader");

/// The command, with no setting from the environment but its URL.
struct Leader(String);

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Leader {
    /// The arguments are `line`, split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(line.split(' ')).env_clear().env("LEADER_URL", &self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, line: &str) -> Ran {
        self.run_with(line, "")
    }

    fn run_with(&self, line: &str, input: &str) -> Ran {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let (output, text) = (child.wait_with_output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(0), "{line}: {ran:#?}");
        ran.out
    }

    #[track_caller]
    fn fails(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!((ran.code, &*ran.out), (Some(1), ""), "{line}: {ran:#?}");
        ran.err
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.succeeds(&format!("{line} --json"))).unwrap()
    }

    /// One field of each record in a listing.
    #[track_caller]
    fn column(&self, line: &str, field: &str) -> Vec<Value> {
        self.json(line)["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}
