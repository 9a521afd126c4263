//! What operators can see and change. The `leader` command and the web console are both thin faces on this.
//! It needs the feature `admin`.
//!
//! ```no_run
//! # async fn example(factory: leader::ElectorFactory) -> Result<(), leader::Error> {
//! use leader::admin::{Action, Admin, Filter};
//!
//! let admin = Admin::new(&factory)?;
//! for execution in admin.executions(&Filter::new().state("dead")).await?.items {
//!     admin.apply("on-call", Action::Requeue { id: execution.id }).await?;
//! }
//! # Ok(()) }
//! ```
//!
//! Nothing here checks who is asking: that is for the face to do, with [`Role`].

mod action;
mod audit;
mod executions;
mod inspect;
mod jobs;
mod leases;
mod nodes;
mod page;
mod password;
mod sessions;
mod shards;
mod users;

use std::fmt;
use std::sync::Arc;

pub use self::action::Action;
pub use self::audit::AuditRecord;
pub use self::inspect::{Check, Inspector, SchemaPlan, Verdict};
pub use self::leases::LeaseRecord;
pub use self::nodes::NodeStatus;
pub use self::page::{Filter, Page};
pub use self::sessions::{Session, SignIn};
pub use self::shards::{Resize, ShardRecord};
pub use self::users::{Role, User, UserChange};
use crate::election::ElectorFactory;
use crate::error::{Error, ErrorKind};
use crate::event::Sample;
use crate::keeper::Backend;
use crate::scheduler::Client;
use crate::store::sql::{Database, Row, Sql, Syntax, sql};

/// Reads and changes one namespace. Clones are cheap.
///
/// # Errors
///
/// Each method fails if the database does. A filter or value that is not valid is
/// [`InvalidInput`](ErrorKind::InvalidInput), a change to something that isn't there is
/// [`NotFound`](ErrorKind::NotFound), and one that the present state doesn't allow is [`Refused`](ErrorKind::Refused).
#[derive(Clone)]
pub struct Admin {
    factory: ElectorFactory,
    client: Client,
    database: Arc<Database>,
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
            return Err(Error::new(ErrorKind::Unsupported, "administration needs a SQL store"));
        };
        Ok(Self { factory: factory.clone(), client: Client::new(factory)?, database: Arc::clone(database) })
    }

    /// The factory that this admin works through.
    pub fn factory(&self) -> &ElectorFactory {
        &self.factory
    }

    /// Sums up each handler's jobs and outbox, the nodes and the shards, as [`Client::sample`] does.
    pub async fn sample(&self) -> Result<Sample, Error> {
        self.client.sample().await
    }

    fn syntax(&self) -> &Syntax {
        &self.database.syntax
    }

    /// The condition that keeps a statement on one table in our namespace.
    fn ours(&self) -> Sql {
        sql!(self.syntax(), "namespace = {namespace}", namespace = self.factory.namespace())
    }

    /// The name on the rows of the handler that is, or once was, called `name`.
    fn stored_name(&self, name: &str) -> Sql {
        let template = "coalesce((SELECT stored_as FROM {handlers} WHERE {ours} AND name = {name}), {name})";
        sql!(self.syntax(), template, ours = self.ours(), name)
    }

    /// Runs `work` on the keeper's thread, so that a stalled caller is never left holding a connection or a lock.
    async fn beside_keeper<T, F>(&self, work: impl FnOnce(Self) -> F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.factory.0.keeper.runtime.call(work(self.clone())).await
    }

    async fn rows(&self, query: Sql) -> Result<Vec<Row>, Error> {
        let once = || {
            self.beside_keeper(|admin| {
                let query = query.clone();
                async move { admin.database.query(query, Ok).await }
            })
        };
        self.client.retrying(once).await
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").field("factory", &self.factory).finish_non_exhaustive()
    }
}

fn not_found(what: impl fmt::Display) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no {what}"))
}

fn refused(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::Refused, reason)
}

/// A name and key as the audit log and messages show them.
fn label(name: &str, key: &str) -> String {
    crate::lease::LeaseId::new("", name, key).to_string()
}
