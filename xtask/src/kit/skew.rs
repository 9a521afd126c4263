use std::ffi::OsStr;
use std::process::Command;

use super::command_for;
use crate::programs::{self, FAKETIME};

/// A command that runs `program` with its wall clock `seconds` ahead, and its monotonic clocks untouched.
///
/// Gives `None`, with a notice, if `faketime` is not installed. In CI it panics.
pub fn command_with_skewed_clock(program: impl AsRef<OsStr>, seconds: i64) -> Option<Command> {
    let mut faketime = command_for(FAKETIME)?;
    // `faketime` forks, so signals would miss a program run through it. Ask it only where its library is.
    faketime.args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]);
    // It fails if a killed process with the same id has left a semaphore behind, and the next try has another id.
    let mut ask = || programs::output(&mut faketime);
    let library = ask().or_else(|_| ask()).or_else(|_| ask()).expect("faketime should name its library");
    let mut command = Command::new(program);
    command.env("LD_PRELOAD", library).env("FAKETIME", format!("{seconds:+}"));
    command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    Some(command)
}
