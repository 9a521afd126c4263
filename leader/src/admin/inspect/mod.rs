//! Looking at a database that may not be fit for a factory yet.

mod access;
mod check;
mod clock;
mod cluster;
mod doctor;
mod grants;
mod plan;
mod probe;
mod records;
mod settings;

use std::fmt;
use std::time::Duration;

pub use self::check::{Check, Verdict};
pub use self::plan::SchemaPlan;
use super::filter::Filter;
use super::leases::LeaseRecord;
use super::page::Page;
use crate::error::{Error, ErrorKind};
use crate::runtime::Runtime;
use crate::store::records::{RecordStore, Setup};
use crate::store::sql::{Database, Schema, Tuning, connector};
use crate::store::{LeaseStore, Target};

/// Examines a database without changing it. Unlike an [`Admin`](super::Admin), it needs no tables there.
///
/// ```
/// # #[cfg(feature = "sqlite")]
/// # leader::block_on(async {
/// use leader::admin::internal::{Inspector, Verdict};
///
/// let inspector = Inspector::new("sqlite::memory:");
/// assert_eq!(inspector.plan().await?.from_version, 0);
///
/// let checks = inspector.doctor().await;
/// let failed = checks.iter().find(|check| check.verdict == Verdict::Failed);
/// assert_eq!(failed.map(|check| check.name), Some("schema"));
/// # Ok::<(), leader::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
#[must_use]
pub struct Inspector {
    url: String,
    schema: Schema,
    timeout: Duration,
}

impl Inspector {
    /// For a URL as [`connect`](crate::Builder::connect) takes it. Each call makes its own connection.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), schema: Schema::new(), timeout: Duration::from_secs(5) }
    }

    /// Where the tables live.
    pub fn schema(self, schema: Schema) -> Self {
        Self { schema, ..self }
    }

    /// The longest wait for a connection or an answer, kept between 10 ms and a day. The default is 5 s.
    pub fn statement_timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.clamp(Duration::from_millis(10), Duration::from_secs(86_400)), ..self }
    }

    /// What this database needs to fit this release. A missing SQLite file needs everything.
    ///
    /// # Errors
    ///
    /// If the URL or schema is not valid, or the installed version can't be read.
    pub async fn plan(&self) -> Result<SchemaPlan, Error> {
        if !self.is_sql() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only a SQL store has a schema; this one needs no migration",
            ));
        }
        let read = |database: Database, schema: Schema| async move {
            let installed = database.installed().await;
            database.close().await;
            SchemaPlan::new(&schema, database.syntax.dialect, installed?.version)
        };
        self.visit(read).await
    }

    /// Checks the connection, the schema's version, its tables and indexes, this role's grants, the clock, who
    /// can write the tables, and the server's settings. A check that an earlier failure rules out is left out.
    ///
    /// On Redis, etcd or Kubernetes, it tries the grants by writing a record and removing it.
    pub async fn doctor(&self) -> Vec<Check> {
        if !self.is_sql() {
            let examine = async { records::examine(&self.records().await?).await };
            return examine.await.unwrap_or_else(|error| vec![doctor::no_connection(&error)]);
        }
        let examine = |database: Database, schema: Schema| async move {
            let checks = doctor::examine(&database, &schema).await;
            database.close().await;
            checks
        };
        self.visit(examine).await.unwrap_or_else(|error| vec![doctor::no_connection(&error)])
    }

    /// Whether the URL is not that of Redis, etcd or Kubernetes, on which there can be no [`Admin`](super::Admin).
    pub fn is_sql(&self) -> bool {
        Target::of(&self.url).is_none()
    }

    /// [`Admin::leases`](super::Admin::leases), for a store that is not SQL.
    ///
    /// # Errors
    ///
    /// If the store can't be read, or the filter is not valid.
    pub async fn leases(&self, namespace: &str, filter: &Filter) -> Result<Page<LeaseRecord>, Error> {
        records::leases(&self.records().await?, namespace, filter).await
    }

    async fn records(&self) -> Result<RecordStore, Error> {
        let target = Target::of(&self.url).ok_or_else(|| Error::invalid("a SQL store is read through an `Admin`"))?;
        target.open(Setup { runtime: Runtime::dedicated()?, pool_size: 2, timeout: self.timeout }).await
    }

    /// On a thread of its own, as for a factory, so that the caller needs no runtime.
    async fn visit<T, F>(&self, work: impl FnOnce(Database, Schema) -> F + Send + 'static) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send,
    {
        let (connector, runtime) = (connector(&self.url, false)?, Runtime::dedicated()?);
        let tuning =
            Tuning { schema: self.schema.clone(), migrate: false, pool_size: 2, statement_timeout: self.timeout };
        let reach = Database::reach(connector, runtime.clone(), tuning);
        let visit = async move {
            let (database, schema) = reach.await?;
            work(database, schema).await
        };
        runtime.call(visit).await
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspector").field("schema", &self.schema).finish_non_exhaustive()
    }
}
