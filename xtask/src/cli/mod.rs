//! The commands, and the reading of their arguments.

mod fleet;
mod install;
mod interrupt;
mod servers;
mod test;
mod tool;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use self::fleet::Flavour;

/// Tests and measures this workspace, on throwaway servers.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Uses MySQL in place of MariaDB: the one under `$LEADER_MYSQL_HOME`, or else conda-forge's, installed under target/.
    #[arg(long, global = true)]
    mysql: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Starts every kind of server, runs `cargo test`, and stops them.
    Test(Passed),
    /// Starts the same servers, prints `export` lines for `cargo test`, and runs until interrupted.
    Servers,
    /// Runs replicas through load and random faults, and checks what they did.
    Chaos(Passed),
    /// Replaces busy nodes of the last release by this tree's, and back, and checks what they did.
    Upgrade(Passed),
    /// Keeps 10,000 keys and jobs busy, and checks that nothing keeps growing.
    Soak(Passed),
    /// Measures a release build on servers that sync to disk.
    Bench(Passed),
}

#[derive(Args)]
struct Passed {
    /// For the program that this runs. `-- --help` lists its options.
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Cli {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let flavour = if self.mysql { Flavour::MySql } else { Flavour::MariaDb };
        match self.command {
            Command::Test(passed) => test::run(flavour, &passed.arguments),
            Command::Servers => servers::run(flavour),
            Command::Chaos(passed) => tool::run("chaos", flavour, &passed.arguments),
            Command::Upgrade(passed) => tool::run("upgrade", flavour, &passed.arguments),
            Command::Soak(passed) => tool::run("soak", flavour, &passed.arguments),
            Command::Bench(passed) => tool::run("bench", flavour, &passed.arguments),
        }
    }
}
