//! Builds and runs the programs.

use std::collections::BTreeMap;
use std::env;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use xtask::kit::Process;

/// Cargo builds no examples for a filtered test run, and what it built earlier may be stale, so it is always asked.
static EXECUTABLES: LazyLock<Result<BTreeMap<String, String>, String>> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--examples", "--message-format=json-render-diagnostics"]);
    if cfg!(feature = "whole-workspace") {
        cargo.args(["--workspace", "--all-features"]);
    }
    // These describe this package. Build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    let built = cargo.output().map_err(|error| error.to_string())?;
    if !built.status.success() {
        return Err(String::from_utf8_lossy(&built.stderr).into_owned());
    }
    let executable = |message: Value| {
        Some((message["target"]["name"].as_str()?.to_owned(), message["executable"].as_str()?.to_owned()))
    };
    Ok(serde_json::Deserializer::from_slice(&built.stdout).into_iter().flatten().filter_map(executable).collect())
});

/// A command for the example `name`. The first call may have to build, so make it before any time limit starts.
pub(crate) fn command(name: &str) -> Command {
    let executables = EXECUTABLES.as_ref().unwrap_or_else(|error| panic!("could not build the examples:\n{error}"));
    Command::new(executables.get(name).unwrap_or_else(|| panic!("Cargo.toml declares no example named {name}")))
}

/// Runs a program to its end, which must be a success, and gives the lines that it printed.
pub(crate) fn output(command: &mut Command) -> Vec<String> {
    let process = Process::spawn(command);
    let status = process.wait();
    let lines: Vec<_> = process.lines().into_iter().map(|line| line.text).collect();
    assert!(status.success(), "{status}, after printing:\n{}", lines.join("\n"));
    lines
}
