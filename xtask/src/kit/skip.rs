use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::Command;
use std::sync::Mutex;

use super::lock;
use crate::programs::Program;

/// A command that runs `program`. Gives `None`, with a notice, if that is not installed. In CI it panics.
pub fn command_for(program: Program) -> Option<Command> {
    let path = program.find();
    if path.is_none() {
        suite(program.suite, &format!("`{}` is not installed", program.name));
    }
    path.map(Command::new)
}

/// Says, once, that a suite can't run. In CI that is a failure.
pub(super) fn suite(suite: &str, reason: &str) {
    static ANNOUNCED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

    assert!(!crate::in_ci(), "CI is set, so the {suite} tests must run, but {reason}");
    if lock(&ANNOUNCED).insert(suite.to_owned()) {
        let notice = format!("\nnote: the {suite} tests DID NOT RUN, as {reason}. `cargo xtask test` runs them.\n");
        // Not `eprint!`, which the test harness hides for a test that passes.
        let _ = io::stderr().write_all(notice.as_bytes());
    }
}
