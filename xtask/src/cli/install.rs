//! Installs what the tests need, where that is possible.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use rustix::process::geteuid;
use xtask::programs::{self, Program};

/// Installs the missing ones of `wanted`, and returns those that are still missing.
///
/// Debian's packages need root on Debian or Ubuntu, and conda-forge's need micromamba.
pub(super) fn programs(mut wanted: Vec<Program>) -> anyhow::Result<Vec<Program>> {
    wanted.retain(|program| program.find().is_none());
    let packages = |from_conda| -> Vec<_> {
        wanted.iter().filter(|program| program.is_from_conda() == from_conda).map(|program| program.package).collect()
    };
    let (debian, forge) = (packages(false), packages(true));
    if !debian.is_empty() && geteuid().is_root() && Path::new("/etc/debian_version").exists() {
        apt(&debian)?;
    }
    if !forge.is_empty()
        && let Some(micromamba) = programs::find("micromamba")
    {
        // Not every platform has every package, and the other suites can still run.
        if let Err(error) = conda(&micromamba, &programs::conda_prefix(), &forge) {
            eprintln!("xtask: {error:#}");
        }
    }
    wanted.retain(|program| program.find().is_none());
    Ok(wanted)
}

/// Finds or installs MySQL, which Debian does not package, and returns its prefix.
pub(super) fn mysql() -> anyhow::Result<PathBuf> {
    let installed = |home: &Path| home.join("bin/mysqld").is_file();
    if let Some(home) = xtask::variable("LEADER_MYSQL_HOME") {
        ensure!(installed(home.as_ref()), "LEADER_MYSQL_HOME is {home}, which has no bin/mysqld");
        return Ok(path::absolute(home)?);
    }
    let home = programs::target_directory().join("mysql");
    if !installed(&home) {
        let micromamba = programs::find("micromamba")
            .context("`--mysql` needs either micromamba, or LEADER_MYSQL_HOME set to a MySQL installation")?;
        conda(&micromamba, &home, &["mysql-server"])?;
    }
    Ok(home)
}

fn conda(micromamba: &Path, prefix: &Path, packages: &[&str]) -> anyhow::Result<()> {
    eprintln!("xtask: installing with micromamba in {}: {}", prefix.display(), packages.join(" "));
    let verb = if prefix.join("conda-meta").is_dir() { "install" } else { "create" };
    run(Command::new(micromamba)
        .args([verb, "--yes", "--quiet", "--override-channels", "--channel=conda-forge", "--prefix"])
        .arg(prefix)
        .args(packages))
}

fn apt(packages: &[&str]) -> anyhow::Result<()> {
    eprintln!("xtask: installing with apt: {}", packages.join(" "));
    let _ban = ServiceBan::impose().context("could not keep apt from starting services")?;
    let apt = || {
        let mut command = Command::new("apt-get");
        command.env("DEBIAN_FRONTEND", "noninteractive").args(["-qq", "-o", "DPkg::Lock::Timeout=300"]);
        command
    };
    run(apt().arg("update"))?;
    run(apt().args(["install", "--yes", "--no-install-recommends"]).args(packages))
}

fn run(command: &mut Command) -> anyhow::Result<()> {
    let program = command.get_program().display().to_string();
    // Our standard output is kept for the `export` lines.
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
    let status = status.with_context(|| format!("could not run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// While this lives, Debian's packages don't start the services that they install.
struct ServiceBan;

impl ServiceBan {
    const POLICY: &str = "/usr/sbin/policy-rc.d";

    /// Gives `None` if the machine has a policy already, which is its owner's to decide.
    fn impose() -> io::Result<Option<Self>> {
        let mut file = match File::create_new(Self::POLICY) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            created => created?,
        };
        let ban = Self;
        file.write_all(b"#!/bin/sh\n# Written by `cargo xtask` for the length of one installation.\nexit 101\n")?;
        file.set_permissions(fs::Permissions::from_mode(0o755))?;
        Ok(Some(ban))
    }
}

impl Drop for ServiceBan {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_file(Self::POLICY) {
            eprintln!("xtask: remove {} by hand, or packages won't start their services: {error}", Self::POLICY);
        }
    }
}
