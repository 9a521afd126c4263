//! Jobs and executions on SQL.
//!
//! Work is read without locks, and then taken by compare-and-set in a single script. So an idle node only reads, and a
//! node that freezes between the two holds nothing.

mod definitions;
mod firing;
mod outbox;
mod reports;
pub(crate) mod tables;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use self::tables::EXECUTIONS;
use super::{Beat, Change, Claim, Due, Enrolment, Firing, Found, JobStore, Offer, Orders, Outlook, Settlement};
use crate::error::Error;
use crate::event::Sample;
use crate::runtime::Runtime;
use crate::scheduler::job::Definition;
use crate::scheduler::{ExecutionQuery, ExecutionRecord, JobRecord};
use crate::store::sql::{Database, Dialect, Output, Row, Sql, Syntax, Table, sql, unexpected};

const HANDLERS: Table = Table { name: "{handlers}", primary_key: &["namespace", "name"] };
const JOBS: Table = Table { name: "{jobs}", primary_key: &["namespace", "name", "`key`"] };

pub(in crate::scheduler) struct SqlJobs {
    database: Arc<Database>,
    syntax: Syntax,
    runtime: Runtime,
    namespace: Arc<str>,
}

impl SqlJobs {
    pub(super) fn new(database: Arc<Database>, runtime: Runtime, namespace: Arc<str>) -> Self {
        Self { syntax: database.syntax.clone(), database, runtime, namespace }
    }

    async fn read<const N: usize>(&self, statements: [Sql; N]) -> Result<[Vec<Row>; N], Error> {
        let rows: Vec<_> = self.run(false, statements.into()).await?.into_iter().map(|output| output.rows).collect();
        rows.try_into().map_err(|_| unexpected())
    }

    async fn write(&self, statements: Vec<Sql>) -> Result<Vec<Output>, Error> {
        self.run(true, statements).await
    }

    /// On the keeper's thread, so that a runtime that a handler has blocked can't sit on a connection or a lock.
    async fn run(&self, writes: bool, statements: Vec<Sql>) -> Result<Vec<Output>, Error> {
        // These tables go from empty to large faster than PostgreSQL's statistics follow, and then it plans scans.
        let advice = (self.syntax.dialect == Dialect::Postgres).then(|| {
            sql!(
                self.syntax,
                "SELECT set_config(name, 'off', true) FROM unnest(ARRAY['enable_seqscan', 'enable_bitmapscan', \
                 'enable_sort', 'enable_hashjoin', 'enable_mergejoin', 'enable_material', 'jit']) name"
            )
        });
        let (database, skip) = (Arc::clone(&self.database), usize::from(advice.is_some()));
        let statements = advice.into_iter().chain(statements).collect();
        let run =
            async move { if writes { database.write(statements).await } else { database.read(statements).await } };
        Ok(self.runtime.call(run).await?.into_iter().skip(skip).collect())
    }

    /// Tells the planner which index to read a table by, where it takes such advice.
    fn by(&self, index: &'static str) -> Sql {
        let template = match self.syntax.dialect {
            Dialect::Postgres => "",
            Dialect::MySql => "FORCE INDEX ({index})",
            Dialect::Sqlite => "INDEXED BY {prefix}{index}",
        };
        sql!(self.syntax, template, index = sql!(self.syntax, index))
    }

    /// Hints to the nodes that wait on `topic`, where the database can.
    fn notify(&self, topic: &str) -> Option<Sql> {
        let template = "SELECT 1 FROM pg_notify('{prefix}released', json_build_array({namespace}, {topic}, '')::text)";
        (self.syntax.dialect == Dialect::Postgres)
            .then(|| sql!(self.syntax, template, namespace = self.namespace, topic))
    }

    /// Reads the next time that is to come, what is due, and the clock, in that order so that nothing falls between.
    async fn outlook<T>(
        &self,
        upcoming: Sql,
        due: Sql,
        read: fn(Row) -> Result<T, Error>,
    ) -> Result<Outlook<T>, Error> {
        let [upcoming, due, now] = self.read([upcoming, due, sql!(self.syntax, "SELECT {now}")]).await?;
        let upcoming = upcoming.into_iter().next().map(|mut row| row.take()).transpose()?;
        Ok(Outlook { due: due.into_iter().map(read).collect::<Result<_, _>>()?, upcoming, now: only(now)?.take()? })
    }
}

fn only(rows: Vec<Row>) -> Result<Row, Error> {
    rows.into_iter().next().ok_or_else(unexpected)
}

/// Which of `count` numbered requests a script's last statement lists.
fn listed(mut outputs: Vec<Output>, count: usize) -> Result<Vec<bool>, Error> {
    let mut listed = vec![false; count];
    for mut row in outputs.pop().unwrap_or_default().rows {
        *listed.get_mut(row.take::<usize>()?).ok_or_else(unexpected)? = true;
    }
    Ok(listed)
}

/// Reads a column that holds the name of one of our enums' values.
fn named<T>(row: &mut Row, from_name: fn(&str) -> Option<T>) -> Result<T, Error> {
    from_name(&row.take::<String>()?).ok_or_else(unexpected)
}

#[async_trait]
impl JobStore for SqlJobs {
    async fn enrol(&self, shards: u32) -> Result<Enrolment, Error> {
        self.read_enrolment(shards).await
    }

    async fn declare(&self, handlers: &[Arc<Definition>]) -> Result<(), Error> {
        self.write_handlers(handlers).await
    }

    async fn heartbeat(&self, node_id: &str, handlers: &[Beat<'_>], ttl: Duration) -> Result<Option<Orders>, Error> {
        self.check_in(node_id, handlers, ttl).await.map(Some)
    }

    async fn find(&self, name: &str, key: &str) -> Result<Option<Found>, Error> {
        self.find_handler(name, key).await
    }

    async fn apply(&self, change: &Change) -> Result<bool, Error> {
        self.apply_change(change).await
    }

    async fn due(&self, owned: &[u32], shards: u32, limit: u32, horizon: Duration) -> Result<Outlook<Due>, Error> {
        self.read_due(owned, shards, limit, horizon).await
    }

    async fn fire(&self, firings: &[Firing], notify: bool) -> Result<Vec<bool>, Error> {
        listed(self.write(self.firing(firings, notify)).await?, firings.len())
    }

    async fn offers(&self, names: &[&str], limit: usize, horizon: Duration) -> Result<Outlook<Offer>, Error> {
        self.read_offers(names, limit, horizon).await
    }

    async fn claim(&self, offers: Vec<Offer>, number: i64, node: &str) -> Result<Vec<(Offer, Option<String>)>, Error> {
        self.claim_offers(offers, number, node).await
    }

    async fn settle(&self, settlements: &[Settlement]) -> Result<(), Error> {
        self.write(vec![self.settlement(settlements)]).await.map(drop)
    }

    fn completion(&self, claim: Claim) -> Option<Sql> {
        Some(self.mark_done(claim))
    }

    async fn prune(&self, retention: Duration, dead_retention: Duration, limit: u32) -> Result<u64, Error> {
        self.prune_old(retention, dead_retention, limit).await
    }

    async fn jobs(&self, name: &str, after: Option<&str>, limit: u32) -> Result<Vec<JobRecord>, Error> {
        self.list_jobs(name, after, limit).await
    }

    async fn executions(&self, query: &ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error> {
        self.list_executions(query).await
    }

    async fn sample(&self) -> Result<Sample, Error> {
        self.read_sample().await
    }

    fn as_sql(&self) -> Option<&Self> {
        Some(self)
    }
}
