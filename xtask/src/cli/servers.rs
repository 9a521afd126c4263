//! `cargo xtask servers`.

use std::io::{self, Write};
use std::process::ExitCode;

use super::fleet::{Flavour, Fleet};
use super::interrupt::Interrupt;

pub(super) fn run(flavour: Flavour) -> anyhow::Result<ExitCode> {
    let interrupt = Interrupt::catch()?;
    let fleet = Fleet::start(flavour)?;
    for (name, value) in fleet.variables() {
        writeln!(io::stdout(), "export {name}='{}'", value.replace('\'', r"'\''"))?;
    }
    eprintln!("xtask: ready; Ctrl-C stops the servers and deletes their data");
    interrupt.wait_or(|| Ok(false))?;
    Ok(ExitCode::SUCCESS)
}
