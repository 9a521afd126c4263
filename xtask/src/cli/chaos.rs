//! `cargo xtask chaos`, which builds and runs a program of its own, since that needs the library and every driver.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use xtask::programs::{FAKETIME, MARIADB, POSTGRES};
use xtask::servers::MYSQL_HOME_VARIABLE;

use super::fleet::Flavour;
use super::{cargo, install};

pub(super) fn run(flavour: Flavour, extra: &[OsString]) -> anyhow::Result<ExitCode> {
    let mysql_home = (flavour == Flavour::MySql).then(install::mysql).transpose()?;
    let wanted = [POSTGRES, FAKETIME].into_iter().chain(mysql_home.is_none().then_some(MARIADB));
    let missing: Vec<_> = install::programs(wanted.collect())?.iter().map(|program| program.package).collect();
    ensure!(missing.is_empty(), "install these packages first: {}", missing.join(" "));

    let mut command = cargo();
    command.args(["run", "--package=xtask", "--features=chaos", "--bin=chaos", "--"]).args(extra);
    Err(command.env(MYSQL_HOME_VARIABLE, mysql_home.unwrap_or_default()).exec()).context("could not run cargo")
}
