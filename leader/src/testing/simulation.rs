//! Runs a schedule on virtual time, for users' tests.

use std::time::Duration;

use jiff::Timestamp;

use super::Cluster;
use crate::error::Error;
use crate::scheduler::{Builder, Client, ExecutionQuery, ExecutionRecord, Scheduler};

/// One real scheduler on the memory store, set up so that days pass in milliseconds under `tokio::time::pause`.
///
/// For failovers between replicas, start ordinary schedulers on a [`Cluster`] instead.
///
/// ```
/// use std::time::Duration;
///
/// use leader::scheduler::ExecutionState;
/// use leader::testing::Simulation;
///
/// #[leader::leader("report", cron = "0 9-17 * * MON-FRI", tz = "Europe/Berlin")]
/// async fn report() {}
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() -> anyhow::Result<()> {
/// let monday = "2030-01-07T00:00Z".parse()?;
/// let simulation = Simulation::start(monday, |scheduler| scheduler.jobs(leader::jobs![report])).await?;
///
/// let executions = simulation.run_for(Duration::from_secs(24 * 3600)).await?;
/// assert_eq!(executions.len(), 9);
/// assert!(executions.iter().all(|execution| execution.state == ExecutionState::Done));
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Simulation {
    scheduler: Scheduler,
}

impl Simulation {
    /// Starts the scheduler that `configure` sets up, with its clock at `time`.
    ///
    /// # Errors
    ///
    /// As for [`Builder::start`].
    pub async fn start(time: Timestamp, configure: impl FnOnce(Builder) -> Builder) -> Result<Self, Error> {
        let replica = Cluster::starting_at(time).replica("simulation")?;
        // A lone node never fails over, and would spend all its time on heartbeats.
        let builder = Scheduler::builder(&replica).shards(1).shard_lease(Duration::from_secs(86_400));
        Ok(Self { scheduler: configure(builder).start().await? })
    }

    /// The client, to create jobs with.
    pub fn client(&self) -> &Client {
        self.scheduler.client()
    }

    /// Lets `duration` pass, and gives every execution so far, oldest first. Unless time is paused, that is real time.
    ///
    /// # Errors
    ///
    /// If the executions can't be read.
    pub async fn run_for(&self, duration: Duration) -> Result<Vec<ExecutionRecord>, Error> {
        tokio::time::sleep(duration).await;
        let (mut executions, mut query) = (Vec::new(), ExecutionQuery::new().limit(1_000));
        loop {
            let page = self.client().executions(query.clone()).await?;
            let Some(last) = page.last() else { break };
            query = query.after(last);
            executions.extend(page);
        }
        executions.reverse();
        Ok(executions)
    }
}
