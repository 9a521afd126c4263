//! The commands that build and run a program of their own, since they need the library and every driver.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use xtask::Target;
use xtask::programs::{FAKETIME, MARIADB, POSTGRES, cargo};
use xtask::servers::MYSQL_HOME_VARIABLE;

use super::fleet::Flavour;
use super::install;

/// Runs the program `name`, which has a feature of the same name.
pub(super) fn run(name: &str, flavour: Flavour, extra: &[OsString]) -> anyhow::Result<ExitCode> {
    let mysql_home = (flavour == Flavour::MySql).then(install::mysql).transpose()?;
    let targets = targets(name, extra);
    let mut wanted = Vec::new();
    let usual = [Some(POSTGRES), (name == "chaos").then_some(FAKETIME), mysql_home.is_none().then_some(MARIADB)];
    let clusters = targets.iter().filter(|target| target.is_cluster());
    for program in clusters.flat_map(|target| target.programs()).chain(usual.iter().flatten()) {
        if !wanted.contains(program) {
            wanted.push(*program);
        }
    }
    let missing = install::programs(wanted)?;
    let missing: Vec<_> = missing.iter().map(|program| program.package).collect();
    ensure!(missing.is_empty(), "install these packages first: {}", missing.join(" "));

    let mut command = cargo();
    command.args(["run", "--package=xtask", "--features", name, "--bin", name]);
    command.args(targets.iter().any(|target| target.engine().is_some()).then_some("--features=engines"));
    command.args(matches!(name, "soak" | "bench").then_some("--release")).arg("--").args(extra);
    Err(command.env(MYSQL_HOME_VARIABLE, mysql_home.unwrap_or_default()).exec()).context("could not run cargo")
}

/// The stores that the arguments name. A benchmark that names no section measures them all.
fn targets(name: &str, arguments: &[OsString]) -> Vec<Target> {
    let words: Vec<_> = arguments.iter().filter_map(|word| word.to_str()).collect();
    if name == "bench" && words.iter().all(|word| word.starts_with('-')) {
        return Target::value_variants().iter().copied().filter(|target| target.engine().is_some()).collect();
    }
    words.into_iter().filter_map(|word| Target::from_str(word, true).ok()).collect()
}
