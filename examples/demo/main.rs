//! Three replica processes share one schedule. The one that is running is killed, and every tick is still booked
//! exactly once.
//!
//! `cargo run --example demo` uses a temporary SQLite file, and `cargo run --example demo -- <URL>` your database.

mod ledger;
mod replica;

use std::env;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use leader::{ElectorFactory, Timestamp};

use self::ledger::Ledger;
use self::replica::{PERIOD_MILLIS, Report, Setup};

const NODES: [&str; 3] = ["a", "b", "c"];
const RUNS_BEFORE_THE_KILL: usize = 3;
const RUNS_AFTER_THE_KILL: usize = 9;

#[tokio::main]
async fn main() -> Result<()> {
    if let Some(setup) = Setup::from_env() {
        return replica::serve(setup).await;
    }
    let folder = tempfile::tempdir()?;
    let url = env::args().nth(1).unwrap_or_else(|| format!("sqlite:{}", folder.path().join("demo.db").display()));
    ElectorFactory::connect(&url).await?.shutdown().await;

    // A table and a namespace of its own keep this run apart from anything else in the database.
    let name = format!("leader_demo_{}", Timestamp::now().as_millisecond());
    let ledger = Ledger::open(&url, &name).await?;
    ledger.create().await?;
    let runs = tokio::task::spawn_blocking(move || watch_replicas(&url, &name)).await?;
    let ticks = ledger.ticks().await;
    ledger.remove().await?;
    check(&runs?, &ticks?)
}

/// One attempt, by the replicas' own clock, which they share.
struct Run {
    token: u64,
    started: Timestamp,
    ended: Option<Timestamp>,
}

fn watch_replicas(url: &str, name: &str) -> Result<Vec<Run>> {
    println!("Three replicas, one job: a tick every {PERIOD_MILLIS} ms, under a lease of 2 s.\n");
    let (sender, reports) = mpsc::channel();
    let start = |node: &str| Replica::start(&Setup { url: url.into(), name: name.into(), node: node.into() }, &sender);
    let mut replicas = NODES.into_iter().map(start).collect::<Result<Vec<_>>>()?;
    let (mut runs, mut killed_at, deadline) = (Vec::<Run>::new(), None, Instant::now() + Duration::from_secs(18));

    while runs.len() < RUNS_BEFORE_THE_KILL + RUNS_AFTER_THE_KILL || runs.last().is_some_and(|run| run.ended.is_none())
    {
        let next = reports.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        match next.context("the replicas made too little progress")? {
            (node, Report::Started { tick, token, attempt, at }) => {
                if let Some(killed_at) = killed_at.take() {
                    println!("  {node} took over {:.2} s after the kill", at.duration_since(killed_at).as_secs_f64());
                }
                println!("tick {}  runs on {node}  token {token}  attempt {attempt}", tick.strftime("%T%.3f"));
                let mut run = Run { token, started: at, ended: None };
                if runs.len() + 1 == RUNS_BEFORE_THE_KILL {
                    replicas.retain(|replica| replica.node != node);
                    killed_at = Some(Timestamp::now());
                    run.ended = killed_at;
                    println!("  killed {node} in mid-run");
                }
                runs.push(run);
            }
            (_, Report::Ended { token, at }) => {
                runs.iter_mut().filter(|run| run.token == token).for_each(|run| run.ended = Some(at));
            }
        }
    }
    Ok(runs)
}

fn check(runs: &[Run], ticks: &[i64]) -> Result<()> {
    let in_turn = |earlier: &Run, later: &Run| earlier.ended.is_some_and(|end| end <= later.started);
    ensure!(runs.is_sorted_by(in_turn), "two runs overlapped");
    ensure!(runs.is_sorted_by(|earlier, later| earlier.token < later.token), "a token did not rise");
    ensure!(ticks.len() + 1 >= runs.len(), "only {} ticks were booked in {} runs", ticks.len(), runs.len());
    ensure!(
        ticks.is_sorted_by(|earlier, later| later - earlier == PERIOD_MILLIS),
        "a tick is missing or doubled: {ticks:?}"
    );
    println!("\nNo runs overlapped, tokens only rose, and each of the {} ticks was booked exactly once.", ticks.len());
    Ok(())
}

/// A replica process, which is killed when this is dropped.
struct Replica {
    node: String,
    process: Child,
}

impl Replica {
    fn start(setup: &Setup, reports: &Sender<(String, Report)>) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        let mut process = command.envs(setup.to_env()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(process.stdout.take().context("the replica has no output")?).lines();
        let (node, reports) = (setup.node.clone(), reports.clone());
        std::thread::spawn(move || {
            let parsed = lines.map_while(Result::ok).filter_map(|line| Report::parse(&line));
            parsed.map(|report| (node.clone(), report)).try_for_each(|report| reports.send(report))
        });
        Ok(Self { node: setup.node.clone(), process })
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}
