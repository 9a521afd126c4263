//! Keeps reading the jobs' records, which hold only their last few executions and gaps.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use leader::ElectorFactory;
use leader::scheduler::{Client, ExecutionQuery, JobQuery};
use tokio::runtime::Runtime;
use tokio::time::sleep;

use crate::driver::lock::lock;
use crate::workload::{JOBS, LEASE, PERIOD, now};

/// How often the last reading is tried.
const TRIES: u32 = 20;

pub(super) struct Observer {
    reader: Reader,
    runtime: Runtime,
}

#[derive(Clone)]
struct Reader {
    client: Client,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    /// Each finished execution and each gap, and when it was first read.
    ends: BTreeMap<String, i64>,
    first_ticks: BTreeMap<&'static str, i64>,
}

impl Observer {
    pub(super) fn start(url: &str) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let factory = runtime.block_on(ElectorFactory::builder().statement_timeout(LEASE * 2).connect(url))?;
        let reader = Reader { client: Client::new(&factory)?, seen: Arc::default() };
        let watcher = reader.clone();
        runtime.spawn(async move {
            loop {
                // What a fault hides now, a later reading finds.
                drop(watcher.read().await);
                sleep(PERIOD / 2).await;
            }
        });
        Ok(Self { reader, runtime })
    }

    pub(super) fn dump(&self) -> Result<Vec<String>> {
        let read = || self.runtime.block_on(self.reader.dump());
        (1..TRIES).find_map(|_| read().ok()).map_or_else(read, Ok)
    }
}

impl Reader {
    /// Notes what has ended, and gives the lines for what has not.
    async fn read(&self) -> Result<Vec<String>> {
        let mut unfinished = Vec::new();
        for record in self.client.executions(ExecutionQuery::new()).await? {
            let [first, last] = [record.scheduled_at, record.skip.map_or(record.scheduled_at, |skip| skip.last_tick)]
                .map(leader::Timestamp::as_microsecond);
            let line = format!("{} {first} {last} {} {}", record.name, record.state, record.interruptions);
            match record.finished_at {
                Some(_) => self.note(line),
                None => unfinished.push(format!("execution {line}")),
            }
        }
        for job in JOBS {
            let missing = self.client.missing(job, "").await?.context("the job is not there")?;
            lock(&self.seen).first_ticks.entry(job).or_insert(missing.whole_from.as_microsecond());
            for gap in missing.gaps {
                self.note(format!("{job} {} {} gap 0", gap.first.as_microsecond(), gap.last.as_microsecond()));
            }
        }
        Ok(unfinished)
    }

    fn note(&self, end: String) {
        lock(&self.seen).ends.entry(end).or_insert_with(now);
    }

    async fn dump(&self) -> Result<Vec<String>> {
        // The cursors come first, so that every tick before them is in what is read next.
        let mut cursors = Vec::new();
        for job in JOBS {
            let record = self.client.jobs(JobQuery::new(job)).await?.pop();
            cursors.push(record.and_then(|record| record.next_at).context("the job has no cursor")?.as_microsecond());
        }
        let mut lines = self.read().await?;
        let seen = lock(&self.seen);
        lines.extend(JOBS.iter().zip(cursors).map(|(job, at)| format!("job {job} {} {at}", seen.first_ticks[job] - 1)));
        lines.extend(seen.ends.iter().map(|(end, at)| format!("ended {end} {at}")));
        Ok(lines)
    }
}
