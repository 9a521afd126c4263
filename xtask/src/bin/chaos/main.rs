//! The program behind `cargo xtask chaos`.
//!
//! The [`driver`] starts a database and [`replica`] processes, and breaks them. The [`checker`] then judges the run
//! from its journal alone: the processes' logs and the tables' rows, as lines of text.

mod checker;
mod driver;
mod replica;
mod workload;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{env, panic, thread};

use anyhow::{Context, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use xtask::Backend;

const MAX_FAULTS: usize = 10_000;

struct Options {
    backends: Vec<Backend>,
    faults: usize,
    seed: u64,
}

fn main() -> anyhow::Result<ExitCode> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    if let Some(setup) = replica::Setup::from_env() {
        return replica::run(&setup, &stop).map(|()| ExitCode::SUCCESS);
    }

    let options = Options::parse(env::args().skip(1))?;
    println!("{} faults for each database, seed {}", options.faults, options.seed);
    let verdicts: anyhow::Result<Vec<bool>> = thread::scope(|scope| {
        let (options, stop) = (&options, &*stop);
        let start = |&backend| scope.spawn(move || try_on(backend, options, stop));
        let runs: Vec<_> = options.backends.iter().map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap_or_else(|payload| panic::resume_unwind(payload))).collect()
    });
    Ok(if verdicts?.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Prints a run's report, and tells whether it passed.
fn try_on(backend: Backend, options: &Options, stop: &AtomicBool) -> anyhow::Result<bool> {
    let is_settled = |journal: &str| checker::check(journal).is_ok_and(|report| report.is_settled());
    let journal = driver::run(backend, options.faults, options.seed, stop, is_settled)
        .with_context(|| format!("the run on {backend} did not finish"))?;
    let report = checker::check(&journal)?;
    println!("\n{report}");
    if !report.passed() {
        let (mut file, path) = tempfile::Builder::new().prefix("leader-chaos-").suffix(".log").tempfile()?.keep()?;
        file.write_all(journal.as_bytes())?;
        println!("The journal of {backend} is in {}", path.display());
    }
    Ok(report.passed())
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = String>) -> anyhow::Result<Self> {
        let mut options = Self { backends: Vec::new(), faults: 100, seed: fastrand::u64(..) };
        while let Some(argument) = arguments.next() {
            let mut number = || {
                arguments.next().and_then(|text| text.parse::<u64>().ok()).context(format!("{argument} needs a number"))
            };
            match argument.as_str() {
                "--faults" => options.faults = number()?.try_into()?,
                "--seed" => options.seed = number()?,
                "postgres" => options.backends.push(Backend::Postgres),
                "mysql" => options.backends.push(Backend::MySql),
                "sqlite" => options.backends.push(Backend::Sqlite),
                other => bail!("unexpected argument `{other}`; see `cargo xtask help`"),
            }
        }
        ensure!((1..=MAX_FAULTS).contains(&options.faults), "--faults must be from 1 to {MAX_FAULTS}");
        if options.backends.is_empty() {
            options.backends = vec![Backend::Postgres, Backend::MySql, Backend::Sqlite];
        }
        Ok(options)
    }
}
