//! The other programs on the database, which order work and hold locks and snapshots.

use anyhow::Result;
use leader::ElectorFactory;
use leader::scheduler::{Client, Task};
use tokio::runtime::Runtime;
use tokio::time::sleep;

use super::plan::{Fault, Load, NODES};
use crate::replica::Ledger;
use crate::workload::{BURST, CONCURRENCY, CRASH, HUNG, LINE, SKIPPING_JOB, micros, now};

const BURST_SIZE: usize = 500;
const LINE_LENGTH: i64 = 100;

pub(super) struct Neighbour {
    url: String,
    client: Client,
    runtime: Runtime,
}

impl Neighbour {
    pub(super) fn connect(url: String) -> Result<Self> {
        let runtime = Runtime::new()?;
        let client = Client::new(&runtime.block_on(ElectorFactory::connect(&url))?)?;
        Ok(Self { url, client, runtime })
    }

    /// Has `note` add the journal's line on the tasks that are accepted.
    pub(super) fn apply(&self, load: Load, fault: &Fault, note: impl Fn(String)) -> Result<()> {
        let both = async { tokio::join!(self.order(load, fault, note), self.hold(load, fault)) };
        let (ordered, held) = self.runtime.block_on(both);
        ordered.and(held)
    }

    async fn order(&self, load: Load, fault: &Fault, note: impl Fn(String)) -> Result<()> {
        let began = now();
        let tasks = match load {
            Load::Burst | Load::OldSnapshot | Load::SlowLink => vec![Task::new(BURST).independent(); BURST_SIZE],
            Load::LongLine => (0..LINE_LENGTH).map(|place| Task::new(LINE).key(began).payload(&place)).collect(),
            Load::Hang => {
                let task = Task::new(HUNG).independent().payload(&(began + micros(fault.length)));
                vec![task; CONCURRENCY as usize * (NODES + 1)]
            }
            Load::Crash => vec![Task::new(CRASH).independent()],
            Load::LockedRows => return Ok(()),
        };
        let name = tasks[0].name().to_owned();
        note(format!("ordered {name} {}", self.client.enqueue_all(tasks).await?.len()));
        Ok(())
    }

    /// Keeps a transaction open for as long as the load lasts, if it has one.
    async fn hold(&self, load: Load, fault: &Fault) -> Result<()> {
        let (level, reads) = match load {
            Load::OldSnapshot => ("REPEATABLE READ", "SELECT count(*) FROM leader_executions".to_owned()),
            Load::LockedRows => {
                let rows = format!("WHERE namespace = 'default' AND name = '{SKIPPING_JOB}' FOR UPDATE");
                // InnoDB would keep the lock on another job's row that the scan had waited for.
                let executions = format!("SELECT 1 FROM leader_executions {rows} SKIP LOCKED");
                ("READ COMMITTED", format!("SELECT 1 FROM leader_jobs {rows}; {executions}"))
            }
            _ => {
                sleep(fault.length).await;
                return Ok(());
            }
        };
        let begin = match self.url.split(':').next() {
            Some("sqlite") => "BEGIN".to_owned(),
            Some("mysql") => format!("SET TRANSACTION ISOLATION LEVEL {level}; BEGIN"),
            _ => format!("BEGIN ISOLATION LEVEL {level}"),
        };
        let mut connection = Ledger::new(&self.url).connection().await?;
        let script = format!("{begin}; {reads}");
        // It may lose a deadlock with a replica.
        if connection.execute(script.clone()).await.is_err() {
            connection.execute(format!("ROLLBACK; {script}")).await?;
        }
        sleep(fault.length).await;
        // Closing the connection rolls back, unless Galera has done so for a write on another member.
        Ok(())
    }
}
