//! The client: its store, and its reads of the whole namespace. Other files add its methods on jobs and tasks.

use std::fmt;
use std::sync::Arc;

use super::task::Task;
use crate::election::ElectorFactory;
use crate::error::{Error, ErrorKind};
use crate::event::Sample;
use crate::keeper::Backend;
use crate::lease::LeaseId;
use crate::scheduler::model::{ExecutionQuery, ExecutionRecord, NodeRecord, Progress, SHARDS};
use crate::scheduler::store::{Batcher, Claim, Found, JobStore, Lookup, MemoryJobs, NewExecution, RecordJobs, SqlJobs};

pub(crate) type Hook = Arc<dyn Fn(Task) -> Task + Send + Sync>;

/// Creates, changes and reads the jobs of a namespace. It needs no scheduler in this process, and clones are cheap.
///
/// ```
/// use leader::scheduler::{Payload, Schedule, Scheduler, Task};
///
/// #[leader::leader("digest", job)]
/// async fn digest(Payload(address): Payload<String>) {}
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
/// # let factory = leader::ElectorFactory::in_memory();
/// let scheduler = Scheduler::builder(&factory).jobs(leader::jobs![digest]).start().await?;
/// let client = scheduler.client();
///
/// let task = Task::new("digest").key("acme").payload(&"ops@example.com");
/// client.schedule(task, &Schedule::cron("0 7 * * MON", "Asia/Tokyo")?).await?;
/// assert!(client.remove("digest", "acme").await?);
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// Each method fails if the store does, and with [`InvalidInput`](crate::ErrorKind::InvalidInput) for a value past its
/// limit, or a handler that no node has ever started with.
#[derive(Clone)]
pub struct Client {
    pub(crate) factory: ElectorFactory,
    pub(crate) store: Arc<dyn JobStore>,
    /// The same store, if it can share a transaction with the caller.
    pub(crate) sql: Option<Arc<SqlJobs>>,
    pub(super) shared: Arc<Shared>,
    pub(crate) hooks: Arc<[Hook]>,
}

/// The requests that callers share.
pub(super) struct Shared {
    pub(super) lookups: Arc<Batcher<Lookup, Option<Found>>>,
    pub(super) additions: Arc<Batcher<NewExecution, ()>>,
    pub(super) progress: Arc<Batcher<(Claim, Progress), ()>>,
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Client {
    /// A client for the factory's namespace.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for a custom store.
    pub fn new(factory: &ElectorFactory) -> Result<Self, Error> {
        let keeper = &factory.0.keeper;
        let namespace = Arc::clone(&factory.0.namespace);
        let (store, sql): (Arc<dyn JobStore>, _) = match &keeper.backend {
            Backend::Sql(database) => {
                let store = Arc::new(SqlJobs::new(Arc::clone(database), keeper.runtime.clone(), namespace));
                (Arc::clone(&store) as _, Some(store))
            }
            Backend::Memory(leases) => (Arc::new(MemoryJobs::new(leases.as_ref().clone(), namespace)), None),
            Backend::Records(store) => (Arc::new(RecordJobs::new(Arc::clone(store), namespace)), None),
            Backend::Custom => {
                return Err(Error::new(ErrorKind::Unsupported, "the scheduler can't run on a custom store"));
            }
        };
        Ok(Self { sql, ..Self::on(factory, store) })
    }

    /// The factory that this client works through.
    pub fn factory(&self) -> &ElectorFactory {
        &self.factory
    }

    pub(crate) fn on(factory: &ElectorFactory, store: Arc<dyn JobStore>) -> Self {
        let keeper = &factory.0.keeper;
        let shared = Shared {
            lookups: Batcher::on(keeper, &store, |_| 0, |store, lookups| store.find(lookups)),
            additions: Batcher::on(keeper, &store, NewExecution::bytes, |store, executions| {
                Box::pin(async move { store.enqueue(executions).await.map(|_| vec![(); executions.len()]) })
            }),
            progress: Batcher::on(
                keeper,
                &store,
                |_| 0,
                |store, reports| {
                    Box::pin(async move { store.progress(reports).await.map(|()| vec![(); reports.len()]) })
                },
            ),
        };
        Self { factory: factory.clone(), store, sql: None, shared: Arc::new(shared), hooks: Arc::default() }
    }

    /// A page of executions and skipped ticks, latest first. It is short only if it is the last.
    ///
    /// No index has finished executions by key, so a search for a rare one goes on, 5,000 rows to a request.
    pub async fn executions(&self, mut query: ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error> {
        check_page(query.limit)?;
        if let Some(name) = query.name.take() {
            query.name = Some(self.find(&Task::new(name)).await?.identity);
        }
        self.retrying(|| self.store.executions(&query)).await
    }

    /// The live nodes, oldest first, and each node id once.
    pub async fn nodes(&self) -> Result<Vec<NodeRecord>, Error> {
        let shards = self.factory.elector(SHARDS);
        let drained = match &self.sql {
            Some(sql) => self.retrying(|| sql.drained()).await?,
            None => Vec::new(),
        };
        Ok(NodeRecord::list(shards.candidates().await?, &drained, &shards.holders().await?))
    }

    /// Sums up the jobs, the outbox, the nodes and the shards. Counts may stop at [`Sample::MAX_COUNT`].
    pub async fn sample(&self) -> Result<Sample, Error> {
        let (shards, mut sample) = (self.factory.elector(SHARDS), self.retrying(|| self.store.sample()).await?);
        sample.nodes = shards.candidates().await?.len();
        sample.owned_shards = shards.holders().await?.len().try_into().unwrap_or(u32::MAX);
        sample.handlers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(sample)
    }

    /// Checks the task, and finds its handler.
    pub(super) async fn find(&self, task: &Task) -> Result<Found, Error> {
        task.validate()?;
        self.look_up(&Lookup { name: task.name.clone(), key: None }).await
    }

    pub(super) async fn look_up(&self, lookup: &Lookup) -> Result<Found, Error> {
        self.retrying(|| self.shared.lookups.send(lookup.clone())).await?.ok_or_else(|| unknown(lookup))
    }

    /// Every change can be made twice, so a lost reply is retried like any other fault.
    pub(crate) async fn retrying<T, F>(&self, call: impl FnMut() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        self.factory.0.keeper.retrying("scheduler", call).await
    }

    pub(crate) fn topic(&self, name: &str) -> LeaseId {
        LeaseId::new(&self.factory.0.namespace, name, "")
    }

    /// Wakes the loops in this process that wait on `topic`.
    pub(crate) fn wake(&self, topic: &str) {
        self.factory.0.keeper.hints.wake(&self.topic(topic));
    }
}

pub(super) fn unknown(lookup: &Lookup) -> Error {
    Error::invalid(format!("no scheduler has ever started with a job named {:?}", lookup.name))
}

pub(super) fn check_page(limit: u32) -> Result<(), Error> {
    if (1..=1_000).contains(&limit) { Ok(()) } else { Err(Error::invalid("a page has 1 to 1,000 records")) }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("factory", &self.factory).finish_non_exhaustive()
    }
}
