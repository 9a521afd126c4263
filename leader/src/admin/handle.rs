//! The handle on one namespace, to which the other files add their methods.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use crate::election::ElectorFactory;
use crate::error::{Error, ErrorKind};
use crate::event::Sample;
use crate::keeper::Backend;
use crate::scheduler::{Client, SqlJobs};
use crate::store::sql::{Database, Purpose, Request, Row, Sql, Syntax, last_rows, sql, unexpected};

/// Reads and changes one namespace. Clones are cheap.
///
/// # Errors
///
/// Each method fails if the database does. A filter or value that is not valid is
/// [`InvalidInput`](ErrorKind::InvalidInput), a change to something that isn't there is
/// [`NotFound`](ErrorKind::NotFound), and one that the present state doesn't allow is [`Refused`](ErrorKind::Refused).
#[derive(Clone)]
pub struct Admin {
    pub(super) factory: ElectorFactory,
    pub(super) client: Client,
    pub(super) database: Arc<Database>,
    pub(super) jobs: Arc<SqlJobs>,
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// An admin for the factory's namespace.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported), unless the factory has one of the SQL stores.
    pub fn new(factory: &ElectorFactory) -> Result<Self, Error> {
        let Backend::Sql(database) = &factory.0.keeper.backend else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the console and operators' actions need a SQL store; on others, `leader doctor` and `leader leases` work",
            ));
        };
        let jobs = SqlJobs::new(Arc::clone(database), factory.0.keeper.runtime.clone(), factory.namespace().into());
        Ok(Self {
            factory: factory.clone(),
            client: Client::new(factory)?,
            database: Arc::clone(database),
            jobs: Arc::new(jobs),
        })
    }

    /// The factory that this admin works through.
    pub fn factory(&self) -> &ElectorFactory {
        &self.factory
    }

    /// Sums up each handler's jobs and outbox, the nodes and the shards, as [`Client::sample`] does.
    pub async fn sample(&self) -> Result<Sample, Error> {
        self.client.sample().await
    }

    pub(super) fn syntax(&self) -> &Syntax {
        &self.database.syntax
    }

    /// The database's time.
    pub(super) async fn now(&self) -> Result<Timestamp, Error> {
        self.rows("now", sql!(self.syntax(), "SELECT {now} AS now")).await?.first().ok_or_else(unexpected)?.get("now")
    }

    /// The condition that keeps a statement on one table in our namespace.
    pub(super) fn ours(&self) -> Sql {
        sql!(self.syntax(), "namespace = {namespace}", namespace = self.factory.namespace())
    }

    /// The name on the rows of the handler that is, or once was, called `name`, if one is given.
    pub(super) async fn stored_name(&self, name: Option<&str>) -> Result<Option<String>, Error> {
        let Some(name) = name else { return Ok(None) };
        self.identity(name).await.map(Some)
    }

    pub(super) async fn identity(&self, name: &str) -> Result<String, Error> {
        self.retrying(|| self.jobs.stored_name(name)).await
    }

    /// Runs `work` on the keeper's thread, so that a stalled caller is never left holding a connection or a lock.
    pub(super) async fn beside_keeper<T, F>(&self, work: impl FnOnce(Self) -> F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.factory.0.keeper.runtime.call(work(self.clone())).await
    }

    /// Repeats a read through passing faults.
    pub(super) async fn retrying<T, F>(&self, read: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        self.client.retrying(read).await
    }

    /// The rows of a query, which servers' logs show under `name`.
    pub(super) async fn rows(&self, name: &'static str, query: Sql) -> Result<Vec<Row>, Error> {
        let once = || {
            let request = Request::read(name, Purpose::Listing, vec![query.clone()]);
            self.beside_keeper(|admin| async move { Ok(last_rows(admin.database.send(request).await?).collect()) })
        };
        self.retrying(once).await
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").field("factory", &self.factory).finish_non_exhaustive()
    }
}
