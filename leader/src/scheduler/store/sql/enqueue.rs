//! Storing tasks, in a transaction of our own or in the caller's.

use std::collections::BTreeMap;

use super::link::{SqlJobs, UNIQUES, place};
use super::queries::ENQUEUE;
use super::tables::id;
use crate::error::Error;
use crate::scheduler::model::{ExecutionId, OUTBOX};
use crate::scheduler::store::batcher::Budget;
use crate::scheduler::store::change::NewExecution;
use crate::store::sql::{Dialect, Output, Private, Purpose, Request, Sql, Transaction, sql, statements};

/// How many budgets of executions go in one statement, and in one request.
const CHUNK: usize = 4;

/// An execution is left out if its unique id is another's.
const IS_WANTED: &str = "r.unique_id IS NULL OR r.serial = (\
    SELECT u.serial FROM {uniques} u WHERE u.namespace = {namespace} AND u.name = r.name AND u.`key` = r.unique_id)";

impl SqlJobs {
    pub(super) async fn add_executions(&self, executions: &[NewExecution]) -> Result<Vec<ExecutionId>, Error> {
        let hint = Vec::from_iter(self.notify(OUTBOX));
        let mut outputs = match <[_; 1]>::try_from(self.enqueueing(executions)) {
            Ok([script]) => {
                // A unique id may be in a transaction that is still open, and that must hold up no work.
                let may_wait = executions.iter().any(|execution| execution.unique.is_some());
                let purpose = if may_wait { Purpose::Change } else { Purpose::Work };
                self.send(Request::write("enqueue", purpose, [script, hint.clone()].concat()).patiently()).await?
            }
            Err(scripts) => self.send_each(scripts.into_iter().chain([hint.clone()]).collect()).await?,
        };
        outputs.truncate(outputs.len().saturating_sub(hint.len()));
        ids(executions, &outputs)
    }

    /// It sends no hint, which on PostgreSQL would make commits queue.
    pub(crate) async fn enqueue_within(
        &self,
        tx: &mut impl Transaction,
        executions: &[NewExecution],
    ) -> Result<Vec<ExecutionId>, Error> {
        ids(executions, &self.database.run_within(tx, self.enqueueing(executions)).await?)
    }

    /// Runs scripts in one transaction, with a request and a timeout for each.
    async fn send_each(&self, scripts: Vec<Vec<Sql>>) -> Result<Vec<Output>, Error> {
        self.beside_keeper(|jobs| async move {
            let (mut tx, _) = jobs.database.begin("enqueue", Vec::new()).await?;
            let mut outputs = Vec::new();
            for script in scripts {
                outputs.extend(tx.run(script).await?);
            }
            tx.commit().await.map(|()| outputs)
        })
        .await
    }

    /// One script for each request.
    fn enqueueing(&self, executions: &[NewExecution]) -> Vec<Vec<Sql>> {
        let mut scripts = Vec::new();
        let mut start = 0;
        while start < executions.len() {
            let count = Budget::FULL.times(CHUNK).fit(executions[start..].iter().map(NewExecution::bytes));
            scripts.push(self.enqueueing_chunk(start, &executions[start..start + count]));
            start += count;
        }
        scripts
    }

    fn enqueueing_chunk(&self, start: usize, chunk: &[NewExecution]) -> Vec<Sql> {
        let syntax = &self.syntax;
        let namespace = &self.namespace;
        let mut rows = syntax.rows();
        // In order, so that transactions that want the same ones can't deadlock.
        let mut by_id = BTreeMap::new();
        for (execution, n) in chunk.iter().zip(start..) {
            rows.push(&[
                ("scheduled_at", &execution.id.scheduled_at),
                ("serial", &execution.id.serial),
                ("name", &execution.name),
                ("key", &execution.key),
                ("source", &execution.source.as_str()),
                ("payload", &Private(execution.payload.as_deref())),
                ("headers", &Private(execution.headers.as_deref())),
                ("available_at", &execution.available_at),
                ("counted_from", &execution.counted_from),
                ("parked", &execution.is_parked),
                ("unique_id", &execution.unique.as_ref().map(|unique| unique.id.as_str())),
            ]);
            by_id.extend(
                execution
                    .unique
                    .iter()
                    .map(|unique| ((&execution.name, &unique.id), (n, execution.id, unique.kept_until))),
            );
        }
        let is_wanted = sql!(syntax, if by_id.is_empty() { "TRUE" } else { IS_WANTED }, namespace);
        let mut script = statements!(syntax, ENQUEUE, namespace, is_wanted, rows = rows.table());

        let mut uniques = syntax.batch(UNIQUES);
        for ((name, key), (n, id, kept_until)) in by_id {
            uniques.push(&[
                ("n", &n),
                ("namespace", namespace),
                ("name", name),
                ("key", key),
                ("scheduled_at", &id.scheduled_at),
                ("serial", &id.serial),
                ("kept_until", &kept_until),
            ]);
        }
        if !uniques.is_empty() {
            // Setting the name changes nothing, but keeps the row from being pruned before it is read.
            script.insert(0, uniques.upsert(&["scheduled_at", "serial", "kept_until"], &["name"]));
            // On MySQL only a locking read sees a row that is newer than the caller's snapshot.
            let template = if syntax.dialect == Dialect::MySql { "{owners} FOR UPDATE" } else { "{owners}" };
            script.push(sql!(
                syntax,
                template,
                owners = uniques.select(&sql!(syntax, "r.n, l.scheduled_at, l.serial"))
            ));
        }
        script
    }
}

/// The only rows in `outputs` are those that name the execution of a unique id.
fn ids(executions: &[NewExecution], outputs: &[Output]) -> Result<Vec<ExecutionId>, Error> {
    let mut ids: Vec<_> = executions.iter().map(|execution| execution.id).collect();
    for row in outputs.iter().flat_map(|output| &output.rows) {
        *place(&mut ids, row)? = id(row)?;
    }
    Ok(ids)
}
