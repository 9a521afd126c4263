//! `cargo xtask`: runs the tests against throwaway database servers.

mod cli;

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    cli::run(env::args_os().skip(1)).unwrap_or_else(|error| {
        eprintln!("xtask: error: {error:#}");
        ExitCode::FAILURE
    })
}
