//! The program behind `cargo xtask upgrade`.
//!
//! The [`driver`] replaces busy nodes of the last release by this tree's, and back. The [`checker`] judges what they did.

mod checker;
mod driver;

use std::process::ExitCode;
use std::{panic, thread};

use anyhow::Context;
use clap::{Parser, value_parser};
use xtask::Backend;
use xtask::kit::Releases;

/// Replaces busy nodes of the last release by this tree's, and back, and checks what they did.
#[derive(Parser)]
#[command(bin_name = "cargo xtask upgrade --")]
struct Options {
    /// What to run on, side by side.
    #[arg(ignore_case = true, default_values = ["postgres", "mysql", "sqlite"])]
    backends: Vec<Backend>,
    /// How many executions are stored beforehand.
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(..=100_000_000))]
    rows: u32,
}

fn main() -> anyhow::Result<ExitCode> {
    let options = Options::parse();
    let releases = Releases::build(["upgrade", "chaos"])?;
    let verdicts: anyhow::Result<Vec<bool>> = thread::scope(|scope| {
        let releases = &releases;
        let start = |&backend| scope.spawn(move || try_on(backend, options.rows, releases));
        let runs: Vec<_> = options.backends.iter().map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap_or_else(|payload| panic::resume_unwind(payload))).collect()
    });
    Ok(if verdicts?.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Prints a run's report, and tells whether it passed.
fn try_on(backend: Backend, rows: u32, releases: &Releases) -> anyhow::Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let journal = runtime.block_on(driver::run(backend, rows, releases));
    let journal = journal.with_context(|| format!("the run on {backend} did not finish"))?;
    let report = checker::check(&journal)?;
    println!("\n{backend}, with {rows} executions stored\n{report}");
    Ok(report.passed())
}
