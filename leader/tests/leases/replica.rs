//! Replicas in processes of their own. Each is this test binary, run again for [`main`] alone.

use std::io::{self, PipeWriter, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use leader::event::Event;
use leader::{ElectorFactory, Timestamp};
use xtask::kit::Process;

use crate::support::{LEASE, LONG, runs};

const URL: &str = "LEADER_REPLICA_URL";
const ROLE: &str = "LEADER_REPLICA_ROLE";

/// What a replica does with the name `job`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    /// Waits for it, and then works in steps for as long as it may.
    Work,
    /// Takes it once, when its turn comes.
    RunOnce,
    /// Tries for it three times, logging at `info`.
    Log,
}

pub(crate) struct Replica {
    pub(crate) process: Process,
    input: PipeWriter,
}

impl Replica {
    pub(crate) fn program() -> PathBuf {
        env::current_exe().unwrap()
    }

    pub(crate) fn start(url: &str, role: Role) -> Self {
        let replica = Self::prepare(Command::new(Self::program()), url, role);
        replica.go();
        replica
    }

    /// A replica that says `ready`, and connects only on [`go`](Self::go).
    pub(crate) fn prepare(mut command: Command, url: &str, role: Role) -> Self {
        let (stdin, input) = io::pipe().unwrap();
        command.args(["replica::main", "--exact", "--ignored", "--nocapture", "--quiet"]).stdin(stdin);
        Self { process: Process::spawn(command.env(URL, url).env(ROLE, format!("{role:?}"))), input }
    }

    pub(crate) fn go(&self) {
        writeln!(&self.input).unwrap();
    }

    /// Waits for the first line that starts with `word`, and gives the rest of it.
    pub(crate) async fn says(&self, word: &str) -> String {
        self.process.wait_for_line(|line| line.text.starts_with(word)).await.text[word.len()..].trim().to_owned()
    }

    pub(crate) async fn token(&self) -> u64 {
        self.says("elected").await.parse().unwrap()
    }

    /// When it took each step of its work, by its own wall clock.
    pub(crate) fn steps(&self) -> Vec<Timestamp> {
        self.process.lines().iter().filter_map(|line| line.text.strip_prefix("step ")?.parse().ok()).collect()
    }
}

#[tokio::test]
#[ignore = "not a test, but the replica that other tests start"]
async fn main() {
    let (Ok(url), Ok(role)) = (env::var(URL), env::var(ROLE)) else { return };
    println!("ready");
    io::stdin().lines().next();
    // The input ends with the test that started us, however that ends.
    thread::spawn(|| {
        io::stdin().lines().for_each(drop);
        std::process::exit(1)
    });

    if role == "Log" {
        tracing_subscriber::fmt().with_ansi(false).with_max_level(tracing::Level::INFO).init();
    }
    let announce = |event: &Event| {
        if matches!(event, Event::Renewed { .. }) {
            println!("renewed");
        }
    };
    let factory = ElectorFactory::builder().node_id("replica").listener(announce).connect(&url).await.unwrap();
    let job = factory.elector("job");
    println!("connected");
    match &*role {
        "Work" => {
            let work = async |lease: leader::Lease| {
                println!("elected {}", lease.token());
                loop {
                    println!("step {}", Timestamp::now());
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            };
            let stopped: Result<Option<()>, _> = job.lease(LEASE).wait(LONG).run_infallible(work).await;
            println!("stopped {:?}", stopped.unwrap_err().kind());
        }
        "RunOnce" => assert!(runs(&job.wait(LONG)).await),
        _ => {
            let job = job.wait(Duration::from_millis(50));
            for _ in 0..3 {
                job.run_infallible(|_| async { tracing::info!("working") }).await.unwrap();
            }
        }
    }
    factory.shutdown().await;
    println!("done");
}
