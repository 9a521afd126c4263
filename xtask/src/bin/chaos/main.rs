//! The program behind `cargo xtask chaos`.
//!
//! The [`driver`] starts a store and [`replica`] processes, and breaks them. The [`checker`] then judges the run
//! from its journal alone: the processes' logs and what the store holds, as lines of text.

mod additions;
mod checker;
mod driver;
mod replica;
mod workload;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fs, panic, thread};

use anyhow::{Context, ensure};
use clap::{Parser, value_parser};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use xtask::Target;

/// Runs replicas on throwaway servers through load and random faults, and checks what they did.
#[derive(Parser)]
#[command(bin_name = "cargo xtask chaos --")]
struct Options {
    /// What to run on, side by side.
    #[arg(default_values = ["postgres", "mysql", "sqlite"])]
    targets: Vec<Target>,
    /// How many faults each target gets. The first are one of each kind.
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u16).range(1..=10_000))]
    faults: u16,
    /// Repeats the faults of an earlier run.
    #[arg(long, default_value_t = fastrand::u64(..), hide_default_value = true)]
    seed: u64,
    /// Has one replica run the last release, which is built from the repository's history.
    #[arg(long)]
    last_release: bool,
    /// Keeps the journal of a run that passes too.
    #[arg(long)]
    keep: bool,
    /// Runs nothing, and checks a journal that was kept.
    #[arg(long, value_name = "JOURNAL", exclusive = true)]
    check: Option<PathBuf>,
}

fn main() -> anyhow::Result<ExitCode> {
    if let Some(setup) = replica::Setup::from_env() {
        return replica::run(&setup, Some(additions::ALL)).map(|()| ExitCode::SUCCESS);
    }
    let options = Options::parse();
    if let Some(path) = &options.check {
        let journal = fs::read_to_string(path).with_context(|| format!("could not read {}", path.display()))?;
        let report = checker::check(&journal)?;
        println!("{report}");
        return Ok(if report.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let is_alone = |target: &Target| !target.is_cluster();
    ensure!(!options.last_release || options.targets.iter().all(is_alone), "the last release runs on no cluster");
    let last_release = options.last_release.then(build_last_release).transpose()?;

    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    println!("{} faults for each target, seed {}", options.faults, options.seed);
    let verdicts: anyhow::Result<Vec<bool>> = thread::scope(|scope| {
        let (options, last_release, stop) = (&options, last_release.as_deref(), &*stop);
        let start = |&target| scope.spawn(move || try_on(target, options, last_release, stop));
        let runs: Vec<_> = options.targets.iter().map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap_or_else(|payload| panic::resume_unwind(payload))).collect()
    });
    Ok(if verdicts?.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A replica with no additions.
fn build_last_release() -> anyhow::Result<PathBuf> {
    let main = "#![allow(missing_docs, unused)] mod replica; mod workload; \
                fn main() -> anyhow::Result<()> { replica::run(&replica::Setup::from_env().unwrap(), None) }";
    xtask::kit::build_against_last_release("chaos", "chaos", Some(main))
}

/// Prints a run's report, and tells whether it passed.
fn try_on(target: Target, options: &Options, last_release: Option<&Path>, stop: &AtomicBool) -> anyhow::Result<bool> {
    let is_settled = |journal: &str| checker::check(journal).is_ok_and(|report| report.is_settled());
    let journal = driver::run(target, options.faults.into(), options.seed, last_release, stop, is_settled)
        .with_context(|| format!("the run on {target} did not finish"))?;
    let report = checker::check(&journal)?;
    println!("\n{report}");
    if options.keep || !report.passed() {
        let (mut file, path) = tempfile::Builder::new().prefix("leader-chaos-").suffix(".log").tempfile()?.keep()?;
        file.write_all(journal.as_bytes())?;
        println!("The journal of {target} is in {}", path.display());
    }
    Ok(report.passed())
}
