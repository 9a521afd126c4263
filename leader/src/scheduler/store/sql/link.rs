//! One namespace of a database, and how its statements are sent.

use std::str::FromStr;
use std::sync::Arc;

use crate::error::Error;
use crate::runtime::Runtime;
use crate::store::sql::{Database, Dialect, Output, Request, Row, Sql, Syntax, Table, sql, unexpected};

pub(super) const HANDLERS: Table = Table { name: "{handlers}", primary_key: &["namespace", "name"] };
pub(super) const JOBS: Table = Table { name: "{jobs}", primary_key: &["namespace", "name", "`key`"] };
pub(super) const LEDGERS: Table = Table { name: "{ledgers}", ..JOBS };
pub(super) const UNIQUES: Table = Table { name: "{uniques}", ..JOBS };

#[derive(Clone)]
pub(crate) struct SqlJobs {
    pub(super) database: Arc<Database>,
    pub(super) syntax: Syntax,
    runtime: Runtime,
    pub(super) namespace: Arc<str>,
}

impl SqlJobs {
    pub(crate) fn new(database: Arc<Database>, runtime: Runtime, namespace: Arc<str>) -> Self {
        Self { syntax: database.syntax.clone(), database, runtime, namespace }
    }

    /// Hints to the nodes that wait on `topic`, where the database can.
    pub(super) fn notify(&self, topic: &str) -> Option<Sql> {
        let template = "SELECT 1 FROM pg_notify('{prefix}released', json_build_array({namespace}, {topic}, '')::text)";
        (self.syntax.dialect == Dialect::Postgres)
            .then(|| sql!(self.syntax, template, namespace = self.namespace, topic))
    }

    /// On the keeper's thread, so that a runtime that a handler has blocked can't sit on a connection or a lock.
    pub(super) async fn send(&self, request: Request) -> Result<Vec<Output>, Error> {
        let database = Arc::clone(&self.database);
        self.runtime.call(async move { database.send(request).await }).await
    }

    /// Runs `work` on that thread too, for a transaction that takes several requests.
    pub(super) async fn beside_keeper<T, F>(&self, work: impl FnOnce(Self) -> F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.runtime.call(work(self.clone())).await
    }

    /// The rows of each of a request's statements.
    pub(super) async fn results<const N: usize>(&self, request: Request) -> Result<[Vec<Row>; N], Error> {
        let rows: Vec<_> = self.send(request).await?.into_iter().map(|output| output.rows).collect();
        rows.try_into().map_err(|_| unexpected())
    }
}

pub(super) fn only(rows: Vec<Row>) -> Result<Row, Error> {
    rows.into_iter().next().ok_or_else(unexpected)
}

/// Reads a column that holds the name of one of our enums' values.
pub(super) fn named<T: FromStr>(row: &Row, column: &str) -> Result<T, Error> {
    row.get::<String>(column)?.parse().map_err(|_| unexpected())
}

/// The answer that a row belongs to, by its column `n`.
pub(super) fn place<'a, T>(answers: &'a mut [T], row: &Row) -> Result<&'a mut T, Error> {
    answers.get_mut(row.get::<usize>("n")?).ok_or_else(unexpected)
}
