//! Setting up a factory.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::config::Config;
use super::retention::Retention;
use super::{ElectorFactory, Shared};
use crate::election::held::Recorder;
use crate::error::{Error, ErrorKind, OrInvalid};
use crate::event::{Bus, Listener};
use crate::history::{MemorySink, Sink};
use crate::keeper::{Backend, Caller, Keeper, RetryPolicy};
use crate::lease::{Node, Options};
use crate::runtime::Runtime;
use crate::store::records::Setup;
use crate::store::sql::{self, Connector, Database, Schema, SharedRows, ShedLock, Tuning};
use crate::store::{LeaseStore, MemoryStore, Target};

const DAY: Duration = Duration::from_secs(86_400);
const POOL_SIZE: u32 = 6;

type Decorator = Box<dyn FnOnce(Arc<dyn LeaseStore>) -> Arc<dyn LeaseStore> + Send>;

enum History {
    InStore,
    Sink(Arc<dyn Sink>),
}

/// Sets up an [`ElectorFactory`]. Finish with the method that names its store, such as [`connect`](Self::connect).
///
/// ```no_run
/// # async fn example() -> Result<(), leader::Error> {
/// let factory = leader::ElectorFactory::builder().namespace("billing").connect("postgres://localhost/app").await?;
/// # Ok(()) }
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    config: Config,
    retry: RetryPolicy,
    listeners: Vec<Arc<dyn Listener>>,
    decorators: Vec<Decorator>,
    history: Option<History>,
    /// Those of the configuration, once the database is open.
    shedlock: SharedRows,
}

impl ElectorFactory {
    /// Starts setting up a factory.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Connects with the default settings: see [`Builder::connect`].
    ///
    /// # Errors
    ///
    /// As for [`Builder::connect`].
    pub async fn connect(url: &str) -> Result<Self, Error> {
        Self::builder().connect(url).await
    }

    /// A factory on a new [`MemoryStore`], for tests. To simulate several replicas, see [`testing`](crate::testing).
    pub fn in_memory() -> Self {
        Builder::default_in_memory(MemoryStore::new())
    }
}

impl Builder {
    /// The label that others see for this replica. The default is the host name and the process id.
    pub fn node_id(self, node_id: impl Into<String>) -> Self {
        self.config(Config { node_id: Some(node_id.into()), ..Config::default() })
    }

    /// An address, of up to 200 bytes, that others can read from the [`Holder`](crate::Holder) of a lease.
    pub fn advertise(self, address: impl Into<String>) -> Self {
        self.config(Config { advertise: Some(address.into()), ..Config::default() })
    }

    /// Keeps this service's names apart from those of others on the same database. The default is `default`.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        self.config(Config { namespace: Some(namespace.into()), ..Config::default() })
    }

    /// The options of every election that doesn't set its own.
    pub fn defaults(self, defaults: Options) -> Self {
        self.config(Config { defaults, ..Config::default() })
    }

    /// Options for one name, which beat those in the code.
    pub fn override_name(self, name: impl Into<String>, options: Options) -> Self {
        self.config(Config { overrides: [(name.into(), options)].into(), ..Config::default() })
    }

    /// Where the tables live.
    pub fn schema(self, schema: Schema) -> Self {
        self.config(Config { schema: Some(schema), ..Config::default() })
    }

    /// Has each run of some names also hold a row in a JVM service's ShedLock table, which must be in the same database.
    /// Then the two services never run such a name at once, and each tick of a job runs in only one of them.
    pub fn shedlock(self, shedlock: ShedLock) -> Self {
        self.config(Config { shedlock: Some(shedlock), ..Config::default() })
    }

    /// Whether to create and migrate the tables on connecting, as by default, or only to validate them.
    pub fn migrate(self, migrate: bool) -> Self {
        self.config(Config { migrate: Some(migrate), ..Config::default() })
    }

    /// The most connections to open, from 2 to 64, of which two are kept for renewals. The default is 6.
    pub fn pool_size(self, connections: u32) -> Self {
        self.config(Config { pool_size: Some(connections), ..Config::default() })
    }

    /// The longest that a login or a statement may take, from 10 ms to a day. The default is 5 s. Calls for short
    /// leases get less.
    pub fn statement_timeout(self, timeout: Duration) -> Self {
        self.config(Config { statement_timeout: Some(timeout), ..Config::default() })
    }

    /// How long a [shutdown](ElectorFactory::shutdown) lets running bodies finish. The default is 20 s, with which
    /// a shutdown ends within the 30 s that Kubernetes allows by default.
    pub fn drain_timeout(self, timeout: Duration) -> Self {
        self.config(Config { drain_timeout: Some(timeout), ..Config::default() })
    }

    /// How long history is kept. The default is 14 days.
    pub fn history_retention(self, retention: Duration) -> Self {
        self.config(Config { history_retention: Some(retention), ..Config::default() })
    }

    /// How long the rows of unused keys and dead candidates are kept. The default is an hour.
    pub fn idle_retention(self, retention: Duration) -> Self {
        self.config(Config { idle_retention: Some(retention), ..Config::default() })
    }

    /// Takes every setting that `config` has, in place of what was set before.
    pub fn config(self, config: Config) -> Self {
        Self { config: config.or(self.config), ..self }
    }

    /// When to repeat a call that found the store unavailable.
    pub fn retry(self, retry: RetryPolicy) -> Self {
        Self { retry, ..self }
    }

    /// Adds a listener for [events](crate::event).
    pub fn listener(mut self, listener: impl Listener) -> Self {
        self.listeners.push(Arc::new(listener));
        self
    }

    /// Wraps the store in a decorator. Each one wraps those added before it.
    pub fn decorate<S: LeaseStore>(mut self, wrap: impl FnOnce(Arc<dyn LeaseStore>) -> S + Send + 'static) -> Self {
        self.decorators.push(Box::new(|store| Arc::new(wrap(store))));
        self
    }

    /// Records [history](crate::history) in the database, or in memory if the store isn't one of the SQL stores.
    pub fn history(self) -> Self {
        Self { history: Some(History::InStore), ..self }
    }

    /// Records [history](crate::history) in `sink`.
    pub fn history_sink(self, sink: impl Sink) -> Self {
        Self { history: Some(History::Sink(Arc::new(sink))), ..self }
    }

    /// Connects to the database at a `postgres://`, `mysql://`, `mariadb://` or `sqlite:` URL, and prepares its
    /// tables. A missing SQLite file is created, unless [`migrate`](Self::migrate) is off.
    ///
    /// It also takes `redis://`, `valkey://`, `redis+sentinel://`, `etcd://` and `kubernetes://`, each with the feature
    /// of its name. On a Redis that has just restarted or failed over, it waits up to ten seconds.
    ///
    /// # Errors
    ///
    /// If a setting or the URL is not valid, the driver's feature is off, the database can't be reached or refuses,
    /// or its schema doesn't fit this release. Each has its own [kind](crate::ErrorKind).
    pub async fn connect(self, url: &str) -> Result<ElectorFactory, Error> {
        if let Some(target) = Target::of(url) {
            return self.open_records(target).await;
        }
        let connector = sql::connector(url, self.config.migrate.unwrap_or(true))?;
        self.open(connector).await
    }

    /// Connects as `pool` does, with connections of its own, so that a busy or closed pool can't cost a lease.
    /// Changes to the pool's connect options are followed; its `after_connect` hook is not run.
    ///
    /// # Errors
    ///
    /// As for [`connect`](Self::connect).
    #[cfg(feature = "postgres")]
    pub async fn postgres(self, pool: &impl sql::PostgresPool) -> Result<ElectorFactory, Error> {
        self.open(pool.connector()).await
    }

    /// Connects as `pool` does, with connections of its own, so that a busy or closed pool can't cost a lease.
    /// Changes to the pool's connect options are followed; its `after_connect` hook is not run.
    ///
    /// # Errors
    ///
    /// As for [`connect`](Self::connect).
    #[cfg(feature = "mysql")]
    pub async fn mysql(self, pool: &impl sql::MySqlPool) -> Result<ElectorFactory, Error> {
        self.open(pool.connector()).await
    }

    /// Opens the file of `pool`, with connections of its own, so that a busy or closed pool can't cost a lease.
    ///
    /// # Errors
    ///
    /// As for [`connect`](Self::connect).
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(self, pool: &impl sql::SqlitePool) -> Result<ElectorFactory, Error> {
        self.open(pool.connector()).await
    }

    /// Uses a new [`MemoryStore`], which elects only among callers of this factory.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput), for a setting that is not valid.
    pub fn in_memory(self) -> Result<ElectorFactory, Error> {
        self.store(MemoryStore::new())
    }

    /// Uses a store of your own, or a shared [`MemoryStore`].
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput), for a setting that is not valid.
    pub fn store(mut self, store: impl LeaseStore) -> Result<ElectorFactory, Error> {
        self.validate_without_sql()?;
        let store = Arc::new(store);
        let backend =
            (Arc::clone(&store) as Arc<dyn Any + Send + Sync>).downcast().map_or(Backend::Custom, Backend::Memory);
        let store = self.wrap(store);
        let runtime = if store.is_in_process() { Runtime::borrowed() } else { Runtime::dedicated()? };
        let bus = Bus::new(std::mem::take(&mut self.listeners))?;
        Ok(self.finish(store, backend, runtime, bus))
    }

    /// The default settings need no checking.
    fn default_in_memory(store: MemoryStore) -> ElectorFactory {
        let store = Arc::new(store);
        Self::default().finish(Arc::clone(&store) as _, Backend::Memory(store), Runtime::borrowed(), Bus::default())
    }

    async fn open(mut self, connector: Arc<dyn Connector>) -> Result<ElectorFactory, Error> {
        self.validate()?;
        let tuning = Tuning {
            schema: self.config.schema.clone().unwrap_or_default(),
            migrate: self.config.migrate.unwrap_or(true),
            pool_size: self.config.pool_size.unwrap_or(POOL_SIZE),
            statement_timeout: self.timeout(),
        };
        let runtime = Runtime::dedicated()?;
        let database = Arc::new(runtime.call(Database::open(connector, runtime.clone(), tuning)).await?);
        if let Some(shedlock) = self.config.shedlock.clone() {
            let rows = runtime.call(SharedRows::open(Arc::clone(&database), shedlock)).await;
            self.shedlock = rows.map_err(|error| error.context("for `shedlock`"))?;
        }
        let store = self.wrap(Arc::clone(&database) as _);
        let bus = Bus::new(std::mem::take(&mut self.listeners))?;
        Ok(self.finish(store, Backend::Sql(database), runtime, bus))
    }

    async fn open_records(mut self, target: Target) -> Result<ElectorFactory, Error> {
        self.validate_without_sql()?;
        let runtime = Runtime::dedicated()?;
        let pool_size = self.config.pool_size.unwrap_or(POOL_SIZE) as usize;
        let records = target.open(Setup { runtime: runtime.clone(), pool_size, timeout: self.timeout() }).await?;
        records.settle().await?;
        let records = Arc::new(records);
        let store = self.wrap(Arc::clone(&records) as _);
        let bus = Bus::new(std::mem::take(&mut self.listeners))?;
        Ok(self.finish(store, Backend::Records(records), runtime, bus))
    }

    fn timeout(&self) -> Duration {
        self.config.statement_timeout.unwrap_or(Duration::from_secs(5))
    }

    fn wrap(&mut self, store: Arc<dyn LeaseStore>) -> Arc<dyn LeaseStore> {
        self.decorators.drain(..).fold(store, |store, decorate| decorate(store))
    }

    fn validate_without_sql(&self) -> Result<(), Error> {
        if self.config.shedlock.is_some() {
            let message = "`shedlock` needs the SQL database that has ShedLock's table";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.validate()
    }

    fn validate(&self) -> Result<(), Error> {
        let config = &self.config;
        for (what, text) in
            [("node id", &config.node_id), ("address", &config.advertise), ("namespace", &config.namespace)]
        {
            text.iter().try_for_each(|text| leader_syntax::check_name(what, text)).or_invalid()?;
        }
        config.defaults.settle().map_err(|error| error.context("in the defaults"))?;
        for (name, options) in &config.overrides {
            leader_syntax::check_name("name", name).or_invalid()?;
            options.settle().map_err(|error| error.context(format_args!("in the override for {name:?}")))?;
        }
        if config.pool_size.is_some_and(|size| !(2..=64).contains(&size)) {
            return Err(Error::invalid("the pool size must be from 2 to 64"));
        }
        if !(Duration::from_millis(10)..=DAY).contains(&self.timeout()) {
            return Err(Error::invalid("the statement timeout must be from 10 ms to a day"));
        }
        if [config.history_retention, config.idle_retention, config.drain_timeout]
            .iter()
            .flatten()
            .any(|time| *time > DAY * 36_500)
        {
            return Err(Error::invalid("a retention or drain timeout can be at most 100 years"));
        }
        Ok(())
    }

    fn finish(self, store: Arc<dyn LeaseStore>, backend: Backend, runtime: Runtime, bus: Bus) -> ElectorFactory {
        let (statement_timeout, config) = (self.timeout(), self.config);
        let sink = self.history.map(|history| match (history, &backend) {
            (History::Sink(sink), _) => sink,
            (History::InStore, Backend::Sql(database)) => Arc::clone(database) as _,
            (History::InStore, _) => Arc::new(MemorySink::new()) as _,
        });
        let node = Node::new(&config.node_id.unwrap_or_else(default_node_id), config.advertise.as_deref());
        let Self { retry, shedlock, .. } = self;
        let caller = Caller { store, backend, runtime, bus, node, retry, statement_timeout, work: Arc::default() };
        let keeper = Keeper::new(caller, shedlock);
        let (history, idle) = (config.history_retention.unwrap_or(DAY * 14), config.idle_retention.unwrap_or(DAY / 24));
        ElectorFactory(Arc::new(Shared {
            namespace: config.namespace.as_deref().unwrap_or("default").into(),
            defaults: config.defaults,
            overrides: config.overrides,
            #[cfg(feature = "scheduler")]
            jobs: config.jobs,
            drain_timeout: config.drain_timeout.unwrap_or(Duration::from_secs(20)),
            recorder: sink.map(|sink| Recorder::new(sink, &keeper)),
            retention: Retention::new(history, idle, keeper.runtime.now()),
            keeper,
        }))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("config", &self.config).field("retry", &self.retry).finish_non_exhaustive()
    }
}

fn default_node_id() -> String {
    #[cfg(unix)]
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    #[cfg(not(unix))]
    let host = std::env::var("COMPUTERNAME").unwrap_or_default();
    let host: String = host.chars().filter(char::is_ascii_graphic).take(180).collect();
    format!("{host}:{}", std::process::id())
}
