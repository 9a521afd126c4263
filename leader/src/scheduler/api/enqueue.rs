//! Turning tasks into executions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::client::{Client, unknown};
use super::task::{Start, Task};
use crate::error::Error;
use crate::keeper::Backend;
use crate::scheduler::model::{ExecutionId, OUTBOX, Source};
use crate::scheduler::store::{Found, Lookup, NewExecution, Unique, needs_sql};
use crate::time::after;

/// The most tasks in one call, and the most bytes in their payloads and headers.
const MAX_TASKS: usize = 100_000;
const MAX_BYTES: usize = 64 << 20;

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Client {
    /// Runs a task once. Without a payload it gets that of the job with its key, so this also runs a job now.
    pub async fn enqueue(&self, task: Task) -> Result<ExecutionId, Error> {
        self.check_store()?;
        self.enqueue_on_any_store(task).await
    }

    fn check_store(&self) -> Result<(), Error> {
        if matches!(self.factory.0.keeper.backend, Backend::Records(_)) { Err(needs_sql("tasks")) } else { Ok(()) }
    }

    pub(in crate::scheduler) async fn enqueue_on_any_store(&self, task: Task) -> Result<ExecutionId, Error> {
        let execution = self.execution(task).await?;
        let id = execution.id;
        // It may have to wait for a transaction that has the same id, and so shares its request with no other.
        if execution.unique.is_some() {
            return Ok(self.add(&[execution]).await?.pop().unwrap_or(id));
        }
        self.retrying(|| self.shared.additions.send(execution.clone())).await?;
        self.wake(OUTBOX);
        Ok(id)
    }

    /// Enqueues all of the tasks or none, and gives their ids in the same order. Those with one key run in that order
    /// too, unless they have [times](Task::at) of their own.
    ///
    /// There can be up to 100,000, with 64 MiB of payloads in all.
    ///
    /// ```
    /// use leader::scheduler::{Payload, Scheduler, Task};
    ///
    /// #[leader::leader("mail", job)]
    /// async fn mail(Payload(customer): Payload<u32>) {}
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
    /// # let factory = leader::ElectorFactory::in_memory();
    /// let scheduler = Scheduler::builder(&factory).jobs(leader::jobs![mail]).start().await?;
    /// let tasks = (0..100).map(|customer| Task::new("mail").payload(&customer).independent());
    /// assert_eq!(scheduler.client().enqueue_all(tasks).await?.len(), 100);
    /// # Ok(()) }
    /// ```
    pub async fn enqueue_all(&self, tasks: impl IntoIterator<Item = Task>) -> Result<Vec<ExecutionId>, Error> {
        self.check_store()?;
        let addition = self.addition(self.bounded(tasks)?).await?;
        Ok(addition.ids(&self.add(&addition.executions).await?))
    }

    /// A client that passes each task through `hook` as it is enqueued, after any earlier hooks. The hook runs in the
    /// caller's task, so it can add [headers](Task::header) from the current span or a task-local value.
    #[must_use]
    pub fn on_enqueue(self, hook: impl Fn(Task) -> Task + Send + Sync + 'static) -> Self {
        Self { hooks: self.hooks.iter().cloned().chain([Arc::new(hook) as _]).collect(), ..self }
    }

    fn hooked(&self, task: Task) -> Task {
        self.hooks.iter().fold(task, |task, hook| hook(task))
    }

    /// Collects tasks, and stops at the first that is past a limit.
    pub(super) fn bounded(&self, tasks: impl IntoIterator<Item = Task>) -> Result<Vec<Task>, Error> {
        let mut bytes = 0;
        let check = |(index, task): (usize, Task)| {
            let payload = task.validate().map_err(|error| error.context(format_args!("in task {index}")))?;
            bytes += payload.map_or(0, str::len) + task.header_bytes();
            if index >= MAX_TASKS || bytes > MAX_BYTES {
                return Err(Error::invalid(
                    "one call can enqueue at most 100,000 tasks, with 64 MiB of payloads in all",
                ));
            }
            Ok(task)
        };
        tasks.into_iter().map(|task| self.hooked(task)).enumerate().map(check).collect()
    }

    pub(super) async fn execution(&self, task: Task) -> Result<NewExecution, Error> {
        let task = self.hooked(task);
        let found = self.look_up(&lookup(&task)?).await?;
        execution(task, &found)
    }

    pub(super) async fn addition(&self, tasks: Vec<Task>) -> Result<Addition, Error> {
        let lookups = tasks.iter().map(lookup).collect::<Result<Vec<_>, _>>()?;
        let distinct = Vec::from_iter(lookups.iter().collect::<HashSet<_>>());
        let ask = || try_join_all(self.shared.lookups.send_all(distinct.iter().copied().cloned().collect()));
        let known = |(lookup, found): (_, Option<Found>)| Ok((lookup, found.ok_or_else(|| unknown(lookup))?));
        let answers = distinct.iter().copied().zip(self.retrying(ask).await?);
        let mut found = answers.map(known).collect::<Result<HashMap<_, _>, Error>>()?;
        // With one time for all, the ids are in the order of the tasks.
        let now = found.values().map(|found| found.now).max().unwrap_or_default();
        for found in found.values_mut() {
            found.now = now;
        }

        let executions = tasks.into_iter().zip(&lookups).map(|(task, lookup)| execution(task, &found[lookup]));
        Ok(Addition::new(executions.collect::<Result<_, _>>()?))
    }

    pub(super) async fn add(&self, executions: &[NewExecution]) -> Result<Vec<ExecutionId>, Error> {
        if executions.is_empty() {
            return Ok(Vec::new());
        }
        self.retrying(|| self.store.enqueue(executions)).await.inspect(|_| self.wake(OUTBOX))
    }
}

/// The executions of one call, in the order in which they are stored.
pub(super) struct Addition {
    pub(super) executions: Vec<NewExecution>,
    /// For each task, the id of the first in the call that has the same unique id, or else its own.
    wanted: Vec<ExecutionId>,
}

impl Addition {
    fn new(mut executions: Vec<NewExecution>) -> Self {
        let mut firsts = HashMap::new();
        let mut wanted = Vec::with_capacity(executions.len());
        executions.retain(|NewExecution { id, name, unique, .. }| {
            let first =
                unique.as_ref().map_or(*id, |unique| *firsts.entry((name.clone(), unique.id.clone())).or_insert(*id));
            wanted.push(first);
            first == *id
        });
        executions.sort_by(|a, b| (&a.name, &a.key, a.id).cmp(&(&b.name, &b.key, b.id)));
        for line in executions.chunk_by_mut(|a, b| (&a.name, &a.key) == (&b.name, &b.key)) {
            // One with a unique id may not be stored, and then would never unpark the next.
            let followers = line.iter_mut().skip_while(|execution| execution.unique.is_some()).skip(1);
            followers.for_each(|execution| execution.is_parked = true);
        }
        // By their unique ids, so that calls that want the same ones can't deadlock.
        executions.sort_by(|a, b| {
            (&a.name, a.unique.as_ref().map(|u| &u.id)).cmp(&(&b.name, b.unique.as_ref().map(|u| &u.id)))
        });
        Self { executions, wanted }
    }

    /// The id for each task, from the store's answer for each execution.
    pub(super) fn ids(&self, stored: &[ExecutionId]) -> Vec<ExecutionId> {
        let answers = self.executions.iter().map(|execution| execution.id).zip(stored);
        let replaced: HashMap<_, _> = answers.filter(|(ours, stored)| ours != *stored).collect();
        self.wanted.iter().map(|id| *replaced.get(id).copied().unwrap_or(id)).collect()
    }
}

/// A task with no payload of its own gets that of the job with its key.
fn lookup(task: &Task) -> Result<Lookup, Error> {
    let needs_payload = task.validate()?.is_none() && !task.is_independent;
    Ok(Lookup { name: task.name.clone(), key: needs_payload.then(|| task.key.clone()) })
}

fn execution(mut task: Task, found: &Found) -> Result<NewExecution, Error> {
    let (scheduled_at, counted_from) = match task.start.unwrap_or(Start::After(Duration::ZERO)) {
        Start::At(time) => (time, None),
        Start::After(delay) => (after(found.now, delay), Some(found.now)),
    };
    let id = ExecutionId::fresh(scheduled_at);
    if task.is_independent {
        task.key = id.to_string();
    }
    let headers = (!task.headers.is_empty()).then(|| serde_json::to_string(&task.headers)).transpose();
    Ok(NewExecution {
        source: if task.is_independent { Source::Independent } else { Source::Task },
        payload: task.validate()?.or(found.payload.as_deref()).map(str::to_owned),
        headers: headers.map_err(|cause| Error::invalid("the headers can't be stored").caused_by(cause))?,
        available_at: after(id.scheduled_at, task.spread().delay),
        counted_from,
        unique: task.unique.map(|(id, period)| Unique { id, kept_until: after(found.now, period) }),
        ..NewExecution::new(id, &found.identity, &task.key)
    })
}
