//! Setting up a scheduler, and declaring its jobs to the store.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::declarations::{declare, run_at_start};
use super::scheduler::Scheduler;
use super::shared::Node;
use super::tuning::Tuning;
use crate::election::ElectorFactory;
use crate::error::{Error, ErrorKind};
use crate::runtime::Host;
use crate::scheduler::api::{
    Client, Definition, Execution, Hook, Job, JobResult, Layer, Next, States, Task, configure,
};
use crate::scheduler::model::Role;
#[cfg(feature = "http")]
use crate::scheduler::remote::{Couriers, Endpoint, Ping};
use crate::scheduler::store::Enrolment;

impl Scheduler {
    /// Starts setting up a scheduler in the factory's store and namespace.
    pub fn builder(factory: &ElectorFactory) -> Builder {
        Builder::new(factory)
    }
}

/// Sets up a [`Scheduler`].
#[must_use]
pub struct Builder {
    factory: ElectorFactory,
    jobs: Vec<Job>,
    states: States,
    layers: Vec<Layer>,
    hooks: Vec<Hook>,
    roles: Vec<Role>,
    #[cfg(feature = "http")]
    endpoints: Vec<(String, Endpoint)>,
    #[cfg(feature = "http")]
    has_default_roles: bool,
    #[cfg(feature = "http")]
    ping: Option<Ping>,
    shards: Option<u32>,
    tuning: Tuning,
}

impl Builder {
    fn new(factory: &ElectorFactory) -> Self {
        let tuning = Tuning::new(factory.0.drain_timeout);
        let (factory, roles) = (factory.clone(), vec![Role::Scheduler, Role::Executor]);
        Self {
            factory,
            jobs: Vec::new(),
            states: States::default(),
            layers: Vec::new(),
            hooks: Vec::new(),
            roles,
            #[cfg(feature = "http")]
            endpoints: Vec::new(),
            #[cfg(feature = "http")]
            has_default_roles: true,
            #[cfg(feature = "http")]
            ping: None,
            shards: None,
            tuning,
        }
    }

    /// Adds jobs, usually from [`jobs!`](crate::jobs).
    pub fn jobs(mut self, jobs: impl IntoIterator<Item = Job>) -> Self {
        self.jobs.extend(jobs);
        self
    }

    /// Makes `value` available to handlers as [`State<T>`](crate::scheduler::State), in place of any earlier `T`.
    pub fn state<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.states.insert(value);
        self
    }

    /// Runs `middleware` around every attempt on this node, under its lease and timeout. The first one given is the
    /// outermost. What it returns is the attempt's result.
    ///
    /// ```
    /// use leader::scheduler::{Execution, Next, Scheduler};
    /// use tracing::Instrument;
    ///
    /// # let factory = leader::ElectorFactory::in_memory();
    /// let builder = Scheduler::builder(&factory).wrap(async |execution: Execution, next: Next| {
    ///     next.run().instrument(tracing::info_span!("job", tenant = execution.header("tenant"))).await
    /// });
    /// ```
    pub fn wrap<F>(mut self, middleware: impl Fn(Execution, Next) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: JobResult> + Send + 'static,
    {
        self.layers.push(Layer::new(middleware));
        self
    }

    /// Gives the scheduler's client, which handlers get too, a [hook](Client::on_enqueue) for each task.
    pub fn on_enqueue(mut self, hook: impl Fn(Task) -> Task + Send + Sync + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Says where the [remote jobs](Job::remote) of `executor` are delivered. Only a gateway looks at it.
    #[cfg(feature = "http")]
    pub fn endpoint(mut self, executor: impl Into<String>, endpoint: Endpoint) -> Self {
        if self.has_default_roles && self.endpoints.is_empty() {
            self.roles.push(Role::Gateway);
        }
        self.endpoints.push((executor.into(), endpoint));
        self
    }

    /// Sends a `GET` to `url` at each interval, from 100 ms to a day, for a monitor that alerts when the pings stop.
    ///
    /// No ping is sent while a job is behind, a pause has cost a tick, or the store can't be read. Only the owner of
    /// shard 0 pings, so set this on every node that may own shards. A ping that fails is only logged, and the URL never
    /// is. An `https` URL needs the feature `tls-rustls`.
    #[cfg(feature = "http")]
    pub fn ping(self, url: impl Into<String>, every: Duration) -> Self {
        Self { ping: Some(Ping { url: url.into(), every }), ..self }
    }

    /// What this node does. The default is [`Scheduler`](Role::Scheduler) and [`Executor`](Role::Executor), and with an
    /// endpoint also [`Gateway`](Role::Gateway).
    pub fn roles(self, roles: impl IntoIterator<Item = Role>) -> Self {
        Self {
            roles: roles.into_iter().collect(),
            #[cfg(feature = "http")]
            has_default_roles: false,
            ..self
        }
    }

    /// The number of shards, from 1 to 1,024, for a namespace that has none yet. The default is 32. Once the database has a
    /// number, that counts, and a node that sets another logs a warning.
    pub fn shards(self, shards: u32) -> Self {
        Self { shards: Some(shards), ..self }
    }

    /// How long a silent node counts as live and keeps its shards, which is about how late ticks are when it dies. The
    /// default is 10 s.
    pub fn shard_lease(self, shard_lease: Duration) -> Self {
        Self { tuning: Tuning { shard_lease, ..self.tuning }, ..self }
    }

    /// How late a tick may be before it is a [misfire](crate::scheduler::Misfire). It must be longer than the shard lease, and the
    /// default is three of them.
    pub fn misfire_grace(self, grace: Duration) -> Self {
        Self { tuning: Tuning { misfire_grace: Some(grace), ..self.tuning }, ..self }
    }

    /// The most executions that this node runs at once, from 1 to 100,000. The default is 100.
    ///
    /// Each handler that has nothing running has one of these slots kept for it, up to a quarter of them in all.
    pub fn concurrency(self, concurrency: u32) -> Self {
        Self { tuning: Tuning { concurrency, ..self.tuning }, ..self }
    }

    /// How long a [shutdown](Scheduler::shutdown) lets running handlers finish. The default is the factory's.
    pub fn drain_timeout(self, drain_timeout: Duration) -> Self {
        Self { tuning: Tuning { drain_timeout, ..self.tuning }, ..self }
    }

    /// How long finished executions, except the dead, and one-off jobs that have fired are kept. The default is 7 days.
    pub fn retention(self, retention: Duration) -> Self {
        Self { tuning: Tuning { retention, ..self.tuning }, ..self }
    }

    /// How long dead executions are kept. The default is 30 days.
    pub fn dead_retention(self, dead_retention: Duration) -> Self {
        Self { tuning: Tuning { dead_retention, ..self.tuning }, ..self }
    }

    /// Declares the jobs, joins the other nodes, and starts work on the current tokio runtime.
    ///
    /// These definitions replace those of nodes that started earlier. No job is deleted, and no run disturbed.
    ///
    /// # Errors
    ///
    /// If a setting or job is not valid, two jobs share a name, a handler's state or a gateway's endpoint is
    /// missing, or the store fails.
    pub async fn start(self) -> Result<Scheduler, Error> {
        let client = Client::new(&self.factory)?;
        self.start_with(client).await
    }

    pub(crate) async fn start_with(mut self, mut client: Client) -> Result<Scheduler, Error> {
        let host =
            Host::current().ok_or_else(|| Error::new(ErrorKind::Unsupported, "a scheduler needs a tokio runtime"))?;
        configure(&mut self.jobs, &self.factory)?;
        client.hooks = self.hooks.as_slice().into();
        let definitions = self.validate()?;
        #[cfg(feature = "http")]
        let pinger = self.ping.as_ref().map(Ping::check).transpose()?;
        #[cfg(feature = "http")]
        if self.roles.contains(&Role::Gateway) {
            self.states.insert(Couriers::new(&self.endpoints, &self.jobs)?);
        }
        let Enrolment { shards, identities } =
            client.retrying(|| client.store.enrol(self.shards.unwrap_or(32))).await?;
        if let Some(ours) = self.shards.filter(|ours| *ours != shards) {
            tracing::warn!(target: "leader", ours, shards, "this node is set to another number of shards than the database has; using the database's");
        }

        let mut handlers = BTreeMap::new();
        for mut definition in definitions {
            if let Some(known) = definition.names.iter().find_map(|name| identities.get(&**name)) {
                definition.identity = known.as_str().into();
            }
            definition.body = self.layers.iter().rfold(definition.body, |inner, layer| layer.around(inner));
            let name = Arc::clone(&definition.name);
            if let Some(other) = handlers.insert(Arc::clone(&definition.identity), definition) {
                let message = format!("{name:?} and {:?} are one job, since one was renamed to the other", other.name);
                return Err(Error::invalid(message));
            }
        }
        let mut handlers: Vec<_> = handlers.into_values().collect();
        client.retrying(|| declare(&client, &handlers)).await?;

        let names = handlers.iter().map(|job| Arc::clone(&job.name)).collect();
        handlers.retain(|job| self.roles.contains(&job.role));
        for job in handlers.iter().filter(|job| job.run_at_start && job.is_enabled) {
            run_at_start(&client, job).await?;
        }
        let node = Node::new(client, handlers, self.states, self.tuning, shards, host);
        let scheduler = Scheduler::start(node, &self.roles, names).await?;
        #[cfg(feature = "http")]
        if let Some(pinger) = pinger {
            scheduler.ping(pinger);
        }
        Ok(scheduler)
    }

    fn validate(&self) -> Result<Vec<Definition>, Error> {
        self.tuning.check()?;
        let rules = [
            (self.shards.is_none_or(|shards| (1..=1_024).contains(&shards)), "there can be 1 to 1,024 shards"),
            (!self.roles.is_empty(), "a node needs at least one role"),
            (self.jobs.len() <= 1_000, "a node can have at most 1,000 handlers; for many schedules, use keys"),
        ];
        if let Some((_, broken)) = rules.iter().find(|(holds, _)| !holds) {
            return Err(Error::invalid(*broken));
        }
        let mut seen = BTreeSet::new();
        if let Some(name) = self.jobs.iter().flat_map(Job::names).find(|name| !seen.insert(*name)) {
            return Err(Error::invalid(format!("two jobs are named, or renamed from, {name:?}")));
        }
        // A node that runs no handlers needs none of their state.
        let states = self.roles.contains(&Role::Executor).then_some(&self.states);
        let validate = |job: &Job| {
            job.validate(&self.factory, states).map_err(|e| e.context(format_args!("in the job {:?}", job.name())))
        };
        self.jobs.iter().map(validate).collect()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Builder");
        fields.field("factory", &self.factory).field("jobs", &self.jobs).field("roles", &self.roles);
        fields.field("shards", &self.shards).field("tuning", &self.tuning).finish_non_exhaustive()
    }
}
