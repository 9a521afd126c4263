//! The commands, and the reading of their arguments.

mod fleet;
mod install;
mod interrupt;
mod servers;
mod test;
mod tool;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::bail;

use self::fleet::Flavour;

const USAGE: &str = "\
Usage:
  cargo xtask test [--mysql] [-- <cargo test arguments>]
      Start throwaway PostgreSQL, MariaDB, Redis, Valkey, etcd and Kubernetes servers, run every test,
      and stop them.
  cargo xtask servers [--mysql]
      Start the same servers, print `export` lines for `cargo test`, and run until interrupted.
  cargo xtask chaos [--mysql] [-- [--faults <count>] [--seed <number>] [<target>...]]
      Run replicas on throwaway servers through random faults, and check what they did.
      The default is 100 faults on each of postgres, mysql and sqlite, side by side. The other
      targets are clusters of three: galera, redis, valkey, etcd and kubernetes.
  cargo xtask upgrade [--mysql] [-- [--rows <count>] [postgres] [mysql] [sqlite]]
      Replace busy nodes of the last release by this tree's, and back, and check what they did.
      The default is a million stored executions on each database, side by side.
  cargo xtask soak [--mysql] -- <postgres|mysql|sqlite> [<minutes>]
      Keep 10,000 keys and jobs busy, for ten minutes by default, and check that nothing keeps growing.
  cargo xtask bench [--mysql] [-- [--peers] [<section>...]]
      Measure a release build on servers that sync to disk. `-- --help` lists the sections.

Options:
  --mysql  Use MySQL in place of MariaDB: the one under $LEADER_MYSQL_HOME, or else
           conda-forge's, which micromamba installs under target/.";

pub(crate) fn run(mut arguments: impl Iterator<Item = OsString>) -> anyhow::Result<ExitCode> {
    let mut command = None;
    let mut flavour = Flavour::MariaDb;
    for argument in arguments.by_ref().take_while(|argument| argument != "--") {
        match argument.to_string_lossy().as_ref() {
            "--mysql" => flavour = Flavour::MySql,
            "help" | "--help" | "-h" => {
                println!("{USAGE}");
                return Ok(ExitCode::SUCCESS);
            }
            name @ ("test" | "servers" | "chaos" | "upgrade" | "soak" | "bench") if command.is_none() => {
                command = Some(name.to_owned());
            }
            other => bail!("unexpected argument `{other}`\n\n{USAGE}"),
        }
    }
    let extra: Vec<_> = arguments.collect();
    match command.as_deref() {
        Some("test") => test::run(flavour, &extra),
        Some("servers") if extra.is_empty() => servers::run(flavour),
        Some("servers") => bail!("`servers` takes no arguments after `--`\n\n{USAGE}"),
        Some(name) => tool::run(name, flavour, &extra),
        None => bail!("no command given\n\n{USAGE}"),
    }
}
