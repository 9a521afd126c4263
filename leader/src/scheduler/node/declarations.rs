//! Telling the store what the code declares, at the start and whenever some of it has gone missing.

use std::sync::Arc;

use jiff::Timestamp;

use crate::error::Error;
use crate::scheduler::api::{Client, Definition, Task};
use crate::scheduler::model::{Edit, ExecutionId, ExecutionQuery, ExecutionState, JOBS, JobRow, Known, OUTBOX};
use crate::scheduler::store::{HandlerRow, Line};

/// `jobs` are in the order of their identities. Only what differs is written.
pub(super) async fn declare(client: &Client, jobs: &[Definition]) -> Result<(), Error> {
    let rows: Vec<_> = jobs.iter().map(handler_row).collect();
    client.store.declare(&rows).await?;
    let (known, now) = known(client, jobs).await?;
    let edit = |(job, known): (&Definition, &Known)| {
        let edit = Edit::Declare(job.schedule.clone());
        edit.apply(known, now).is_some().then(|| (line(job), edit))
    };
    apply(client, jobs.iter().zip(&known).filter_map(edit).collect()).await?;
    client.wake(JOBS);
    Ok(())
}

/// Enqueues an execution, unless the job is paused or has one that is due and unfinished.
pub(super) async fn run_at_start(client: &Client, job: &Definition) -> Result<(), Error> {
    // Of the nodes that start together, one looks at a time.
    let Some(turn) = client.factory.elector(OUTBOX).key(&job.identity).bid(&job.settings).await? else { return Ok(()) };
    let (known, now) = client.retrying(|| known(client, std::slice::from_ref(job))).await?;
    let mut is_wanted = !known.iter().flat_map(|known| &known.job).any(|job| job.is_paused);
    let due = ExecutionQuery { before: Some(ExecutionId::fresh(now)), ..ExecutionQuery::new() };
    let due = due.name(&*job.name).key("").limit(1);
    for state in [ExecutionState::Pending, ExecutionState::Retry, ExecutionState::Claimed] {
        is_wanted = is_wanted && client.executions(due.clone().state(state)).await?.is_empty();
    }
    if is_wanted {
        client.enqueue_on_any_store(Task::new(&*job.name)).await?;
    }
    // Listeners and the log hear of a release that fails.
    drop(turn.release().await);
    Ok(())
}

/// Brings back the rows of a node's handlers and declared jobs.
pub(super) struct Restorer {
    /// Each handler's job, as it was last seen.
    last: Vec<Option<JobRow>>,
}

impl Restorer {
    pub(super) fn new(jobs: &[Definition]) -> Self {
        Self { last: vec![None; jobs.len()] }
    }

    pub(super) async fn restore(&mut self, client: &Client, jobs: &[Definition]) -> Result<(), Error> {
        let mut handlers = Vec::new();
        let mut edits = Vec::new();
        let (known, now) = known(client, jobs).await?;
        for ((job, known), last) in jobs.iter().zip(known).zip(&mut self.last) {
            handlers.extend((!known.has_handler).then(|| handler_row(job)));
            if known.job.is_some() {
                *last = known.job;
            } else if let Some(schedule) = job.schedule.clone() {
                let edit = Edit::Restore { schedule, last: last.clone() };
                if edit.apply(&known, now).is_some() {
                    tracing::warn!(target: "leader", job = &*job.name, "a declared job was removed; restoring it");
                    edits.push((line(job), edit));
                }
            }
        }
        if !handlers.is_empty() {
            client.store.declare(&handlers).await?;
        }
        apply(client, edits).await
    }
}

async fn known(client: &Client, jobs: &[Definition]) -> Result<(Vec<Known>, Timestamp), Error> {
    if jobs.is_empty() {
        return Ok(Default::default());
    }
    client.store.known(&jobs.iter().map(line).collect::<Vec<_>>()).await
}

async fn apply(client: &Client, edits: Vec<(Line, Edit)>) -> Result<(), Error> {
    if !edits.is_empty() {
        client.store.edit(&edits).await?;
        client.wake(JOBS);
    }
    Ok(())
}

fn line(job: &Definition) -> Line {
    Line::new(&job.identity, "")
}

fn handler_row(job: &Definition) -> HandlerRow {
    HandlerRow {
        identity: Arc::clone(&job.identity),
        name: Arc::clone(&job.name),
        names: job.names.clone(),
        policy: job.policy,
        done_within: job.done_within,
        is_enabled: job.is_enabled,
    }
}
