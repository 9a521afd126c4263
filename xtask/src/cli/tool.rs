//! The commands that build and run a program of their own, since they need the library and every driver.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use xtask::clusters::Engine;
use xtask::programs::{FAKETIME, MARIADB, POSTGRES, cargo};
use xtask::servers::MYSQL_HOME_VARIABLE;

use super::fleet::Flavour;
use super::install;

/// Runs the program `name`, which has a feature of the same name.
pub(super) fn run(name: &str, flavour: Flavour, extra: &[OsString]) -> anyhow::Result<ExitCode> {
    let mysql_home = (flavour == Flavour::MySql).then(install::mysql).transpose()?;
    let wanted = [Some(POSTGRES), (name == "chaos").then_some(FAKETIME), mysql_home.is_none().then_some(MARIADB)];
    let mut wanted: Vec<_> = wanted.into_iter().flatten().collect();
    if name == "bench" {
        for program in Engine::ALL.into_iter().filter(|engine| is_measured(*engine, extra)).flat_map(Engine::programs) {
            if !wanted.iter().any(|other| other.package == program.package) {
                wanted.push(*program);
            }
        }
    }
    let missing = install::programs(wanted)?;
    let missing: Vec<_> = missing.iter().map(|program| program.package).collect();
    ensure!(missing.is_empty(), "install these packages first: {}", missing.join(" "));

    let mut command = cargo();
    command.args(["run", "--package=xtask", "--features", name, "--bin", name]);
    command.args(matches!(name, "soak" | "bench").then_some("--release")).arg("--").args(extra);
    Err(command.env(MYSQL_HOME_VARIABLE, mysql_home.unwrap_or_default()).exec()).context("could not run cargo")
}

/// Whether the benchmark's arguments name this engine's section, or none and so all.
fn is_measured(engine: Engine, arguments: &[OsString]) -> bool {
    let mut sections = arguments.iter().filter(|argument| !argument.to_string_lossy().starts_with('-')).peekable();
    sections.peek().is_none() || sections.any(|section| section.eq_ignore_ascii_case(engine.to_string()))
}
