//! The work: 10,000 held leases whose keys keep changing, and 10,000 scheduled jobs.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use leader::ElectorFactory;
use leader::event::{AttemptOutcome, Event, Listener};
use leader::scheduler::{Job, Schedule, Scheduler, Task};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

const KEYS: usize = 10_000;
const NEW_KEYS_A_SECOND: usize = 50;
const PERIOD: Duration = Duration::from_secs(120);
const RETENTION: Duration = Duration::from_secs(20);

#[derive(Default)]
struct Counts {
    elected: AtomicU64,
    executed: AtomicU64,
    lost: AtomicU64,
    keeper: OnceLock<Handle>,
}

struct Counter(Arc<Counts>);

impl Listener for Counter {
    fn on_event(&self, event: &Event) {
        let count = match event {
            Event::Elected { .. } => &self.0.elected,
            Event::AttemptEnded { outcome: AttemptOutcome::Done, .. } => &self.0.executed,
            Event::Lost { .. } => &self.0.lost,
            // This one is sent from the keeper's runtime, whose tasks are to be counted too.
            Event::Released { .. } => return drop(self.0.keeper.get_or_init(Handle::current).clone()),
            _ => return,
        };
        count.fetch_add(1, Ordering::Relaxed);
    }

    fn is_inline(&self) -> bool {
        true
    }
}

pub(crate) struct Load {
    scheduler: Scheduler,
    churn: JoinHandle<anyhow::Result<()>>,
    counts: Arc<Counts>,
}

impl Load {
    pub(crate) async fn start(url: &str) -> anyhow::Result<Self> {
        let counts = Arc::<Counts>::default();
        let builder = ElectorFactory::builder().listener(Counter(Arc::clone(&counts)));
        let factory = builder.history().history_retention(RETENTION).idle_retention(RETENTION).connect(url).await?;
        let scheduler =
            Scheduler::builder(&factory).jobs([Job::new("job", async || {})]).retention(RETENTION).start().await?;
        let schedule = Schedule::every(PERIOD)?;
        for key in 0..KEYS {
            scheduler.client().schedule(Task::new("job").key(key).jitter(PERIOD * 9 / 10), &schedule).await?;
        }
        Ok(Self { scheduler, churn: tokio::spawn(churn(factory)), counts })
    }

    pub(crate) fn tasks(&self) -> usize {
        let runtimes = [Some(Handle::current()), self.counts.keeper.get().cloned()];
        runtimes.into_iter().flatten().map(|runtime| runtime.metrics().num_alive_tasks()).sum()
    }

    /// Fails unless the work went on to the end, so that an idle process can't pass for a level one.
    pub(crate) async fn finish(self) -> anyhow::Result<String> {
        self.churn.abort();
        self.churn.await.unwrap_or(Ok(()))?;
        self.scheduler.shutdown().await;
        let Counts { elected, executed, lost, .. } = &*self.counts;
        let [elected, executed, lost] = [elected, executed, lost].map(|count| count.load(Ordering::Relaxed));
        let summary = format!("{elected} acquisitions, {executed} executions, {lost} leases lost");
        ensure!(lost == 0 && executed >= 3 * KEYS as u64, "{summary}");
        Ok(summary)
    }
}

async fn churn(factory: ElectorFactory) -> anyhow::Result<()> {
    let (mut held, mut second) = (VecDeque::new(), tokio::time::interval(Duration::from_secs(1)));
    let acquire =
        async |key: usize| factory.elector("held").key(key).try_acquire().await?.context("a new key was held");
    for first in (0..).step_by(NEW_KEYS_A_SECOND) {
        held.extend(try_join_all((first..first + NEW_KEYS_A_SECOND).map(acquire)).await?);
        if held.len() > KEYS {
            held.drain(..NEW_KEYS_A_SECOND);
            second.tick().await;
            second.reset();
        }
    }
    Ok(())
}
