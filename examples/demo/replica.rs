//! What each replica runs.

use std::time::Duration;

use anyhow::Result;
use leader::scheduler::{Execution, Scheduler, State};
use leader::{ElectorFactory, Lease, Timestamp, jobs, leader};

use crate::ledger::Ledger;

pub(crate) const PERIOD_MILLIS: i64 = 500;

#[leader("book", lease = "2s", every = "500ms", misfire = "catch_up", overlap = "queue")]
async fn book(State(ledger): State<Ledger>, execution: Execution, #[lease] lease: Lease) -> Result<()> {
    println!("started {} {} {} {}", lease.token(), Timestamp::now(), execution.scheduled_at(), execution.attempt());
    tokio::time::sleep(Duration::from_millis(200)).await;
    ledger.book(&execution).await?;
    println!("ended {} {}", lease.token(), Timestamp::now());
    Ok(())
}

pub(crate) async fn serve(Setup { url, name, node }: Setup) -> Result<()> {
    let factory = ElectorFactory::builder().node_id(node).namespace(&name).connect(&url).await?;
    let scheduler = Scheduler::builder(&factory).shard_lease(Duration::from_secs(2));
    let scheduler = scheduler.state(Ledger::open(&url, &name).await?).jobs(jobs![book]).start().await?;

    // Our input closes if the demo is interrupted.
    tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    scheduler.shutdown().await;
    Ok(())
}

/// What a replica is told. It goes through the environment, where other users can't read a password.
pub(crate) struct Setup {
    pub(crate) url: String,
    pub(crate) name: String,
    pub(crate) node: String,
}

impl Setup {
    const VARIABLES: [&str; 3] = ["LEADER_DEMO_URL", "LEADER_DEMO_NAME", "LEADER_DEMO_NODE"];

    pub(crate) fn from_env() -> Option<Self> {
        let [url, name, node] = Self::VARIABLES.map(|variable| std::env::var(variable).ok());
        Some(Self { url: url?, name: name?, node: node? })
    }

    pub(crate) fn to_env(&self) -> impl Iterator<Item = (&str, &String)> {
        Self::VARIABLES.into_iter().zip([&self.url, &self.name, &self.node])
    }
}

/// What a replica prints.
pub(crate) enum Report {
    Started { token: u64, at: Timestamp, tick: Timestamp, attempt: u32 },
    Ended { token: u64, at: Timestamp },
}

impl Report {
    pub(crate) fn parse(line: &str) -> Option<Self> {
        let words: Vec<_> = line.split(' ').collect();
        let (token, at) = (words.get(1)?.parse().ok()?, words.get(2)?.parse().ok()?);
        match words[..] {
            ["started", _, _, tick, attempt] => {
                Some(Self::Started { token, at, tick: tick.parse().ok()?, attempt: attempt.parse().ok()? })
            }
            ["ended", _, _] => Some(Self::Ended { token, at }),
            _ => None,
        }
    }
}
