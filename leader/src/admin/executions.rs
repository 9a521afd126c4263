//! Listing, cancelling and requeueing executions.

use serde_json::json;

use super::audit::{Edit, Effect};
use super::page::{By, Filter, Listing, Page};
use super::{Admin, label, not_found, refused};
use crate::error::Error;
use crate::scheduler::{ExecutionId, ExecutionRecord, ExecutionState, tables};
use crate::store::sql::{Sql, sql, unexpected};

const REQUEUE: &str = "UPDATE {executions} SET state = 'pending', failures = 0, interruptions = 0, \
                       finished_at = NULL, available_at = {now} WHERE {which}";

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// Executions and skipped ticks, latest first. It heeds the filter's name, key, node and [state](ExecutionState).
    pub async fn executions(&self, filter: &Filter) -> Result<Page<ExecutionRecord>, Error> {
        self.page(self.execution_listing(filter, None, true)?, filter).await
    }

    /// The unfinished executions, oldest first. It heeds the same filters.
    pub async fn outbox(&self, filter: &Filter) -> Result<Page<ExecutionRecord>, Error> {
        let unfinished = sql!(self.syntax(), "l.available_at IS NOT NULL");
        self.page(self.execution_listing(filter, Some(unfinished), false)?, filter).await
    }

    /// The executions that have had an attempt, latest tick first. It heeds the same filters.
    pub async fn runs(&self, filter: &Filter) -> Result<Page<ExecutionRecord>, Error> {
        // The first condition lets the index pass over whatever is enqueued for later.
        let attempted = sql!(self.syntax(), "l.scheduled_at <= {instant} AND l.started_at IS NOT NULL");
        self.page(self.execution_listing(filter, Some(attempted), true)?, filter).await
    }

    /// One execution, with its payload as JSON text.
    pub async fn execution(&self, id: ExecutionId) -> Result<(ExecutionRecord, Option<String>), Error> {
        let (syntax, which) = (self.syntax(), self.is_execution(id));
        let query = "SELECT {columns}, l.payload FROM {executions} l WHERE {which}";
        let rows = self.rows(sql!(syntax, query, columns = sql!(syntax, tables::EXECUTION_COLUMNS), which)).await?;
        let mut row = rows.into_iter().next().ok_or_else(|| not_found(format_args!("execution {id}")))?;
        Ok((tables::execution(&mut row)?, row.take()?))
    }

    fn execution_listing(
        &self,
        filter: &Filter,
        only: Option<Sql>,
        descending: bool,
    ) -> Result<Listing<ExecutionRecord>, Error> {
        let states: Vec<_> = ExecutionState::ALL.iter().map(|state| state.as_str()).collect();
        Ok(Listing {
            columns: sql!(self.syntax(), tables::EXECUTION_COLUMNS),
            from: "{executions} l",
            conditions: vec![
                only,
                self.named(filter),
                self.equals("l.`key`", filter.key.as_deref()),
                self.equals("l.node", filter.node.as_deref()),
                self.equals("l.state", filter.state_among(&states)?),
            ],
            order: &[By::Number("l.scheduled_at"), By::Number("l.serial")],
            descending,
            read: tables::execution,
        })
    }

    fn is_execution(&self, ExecutionId { scheduled_at, serial }: ExecutionId) -> Sql {
        sql!(
            self.syntax(),
            "{ours} AND scheduled_at = {scheduled_at} AND serial = {serial}",
            ours = self.ours(),
            scheduled_at,
            serial
        )
    }
}

impl Edit<'_> {
    /// Locks an execution, and gives its state, stored name and key.
    async fn execution(&mut self, id: ExecutionId) -> Result<(ExecutionState, String, String), Error> {
        let query = "SELECT state, name, `key` FROM {executions} WHERE {which}";
        let row = self.tx.lock(sql!(self.admin.syntax(), query, which = self.admin.is_execution(id))).await?;
        let mut row = row.ok_or_else(|| not_found(format_args!("execution {id}")))?;
        Ok((ExecutionState::from_name(&row.take::<String>()?).ok_or_else(unexpected)?, row.take()?, row.take()?))
    }

    pub(super) async fn cancel(&mut self, id: ExecutionId) -> Result<Effect, Error> {
        let (state, name, key) = self.execution(id).await?;
        if !matches!(state, ExecutionState::Pending | ExecutionState::Claimed | ExecutionState::Retry) {
            return Err(refused(format!("the execution {id} is already {state}")));
        }
        let update =
            "UPDATE {executions} SET state = 'cancelled', available_at = NULL, finished_at = {now} WHERE {which}";
        self.tx.execute(sql!(self.admin.syntax(), update, which = self.admin.is_execution(id))).await?;
        if state == ExecutionState::Claimed {
            // Only the lease of the node that claimed it: after a crash, another caller may hold the name.
            let which = "{is_job} AND node = (SELECT node FROM {executions} WHERE {execution})";
            let which = sql!(
                self.admin.syntax(),
                which,
                is_job = self.is_job(&name, &key),
                execution = self.admin.is_execution(id)
            );
            self.refuse_renewals(&which).await?;
        }
        let target = format!("{id} of {}", label(&name, &key));
        Ok(Effect { target, before: json!({ "state": state }), after: json!({ "state": ExecutionState::Cancelled }) })
    }

    pub(super) async fn requeue(&mut self, id: ExecutionId) -> Result<Effect, Error> {
        let (state, name, key) = self.execution(id).await?;
        if !matches!(state, ExecutionState::Dead | ExecutionState::Cancelled) {
            return Err(refused(format!(
                "the execution {id} is {state}, and only a dead or cancelled one can be requeued"
            )));
        }
        // With its handler removed it would wait for ever, and no status would show it.
        self.handler(&name).await?;
        self.tx.execute(sql!(self.admin.syntax(), REQUEUE, which = self.admin.is_execution(id))).await?;
        let target = format!("{id} of {}", label(&name, &key));
        Ok(Effect { target, before: json!({ "state": state }), after: json!({ "state": ExecutionState::Pending }) })
    }

    pub(super) async fn requeue_dead(&mut self, name: &str) -> Result<Effect, Error> {
        let (syntax, stored_name) = (self.admin.syntax(), self.handler(name).await?);
        let which =
            sql!(syntax, "{ours} AND state = 'dead' AND name = {stored_name}", ours = self.admin.ours(), stored_name);
        let count = self.tx.execute(sql!(syntax, REQUEUE, which)).await?;
        Ok(Effect { target: label(name, ""), before: json!({ "dead": count }), after: json!({ "requeued": count }) })
    }
}
