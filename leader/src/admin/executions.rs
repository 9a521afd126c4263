//! Listing, cancelling and requeueing executions.

use serde_json::json;

use super::audit::{Edit, Effect};
use super::filter::Filter;
use super::handle::Admin;
use super::page::Page;
use super::refusal::{label, not_found, refused};
use super::terms::Terms;
use crate::error::Error;
use crate::scheduler::{ExecutionId, ExecutionRecord, ExecutionSearch, ExecutionState, Scope, tables};
use crate::store::sql::Listing;

/// Expects its state.
impl From<&ExecutionRecord> for Terms {
    fn from(execution: &ExecutionRecord) -> Self {
        Self::new().expect(json!({ "state": execution.state }))
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// Executions and skipped ticks, latest first. It heeds the filter's name, key, search, node, error and
    /// [state](ExecutionState), and its times as scheduled ones.
    pub async fn executions(&self, filter: &Filter) -> Result<Page<ExecutionRecord>, Error> {
        self.executions_in(Scope::All, filter).await
    }

    /// The unfinished executions, oldest first. It heeds the same filters.
    pub async fn outbox(&self, filter: &Filter) -> Result<Page<ExecutionRecord>, Error> {
        self.executions_in(Scope::Unfinished, filter).await
    }

    /// The executions that have had an attempt, latest tick first. It heeds the same filters.
    #[doc(hidden)]
    pub async fn runs(&self, filter: &Filter) -> Result<Page<ExecutionRecord>, Error> {
        self.executions_in(Scope::Attempted { now: self.now().await? }, filter).await
    }

    /// One execution, with its payload as JSON text.
    pub async fn execution(&self, id: ExecutionId) -> Result<(ExecutionRecord, Option<String>), Error> {
        self.retrying(|| self.jobs.execution(id)).await?.ok_or_else(|| no_execution(id))
    }

    async fn executions_in(&self, scope: Scope, filter: &Filter) -> Result<Page<ExecutionRecord>, Error> {
        self.page(self.execution_listing(scope, filter).await?, filter, tables::execution).await
    }

    pub(super) async fn execution_listing(&self, scope: Scope, filter: &Filter) -> Result<Listing, Error> {
        let states: Vec<_> = ExecutionState::ALL.iter().map(|state| state.as_str()).collect();
        let state = filter.state_among(&states)?.and_then(|name| name.parse().ok());
        let name = self.stored_name(filter.name.as_deref()).await?;
        let search = ExecutionSearch {
            scope,
            name: name.as_deref(),
            key: filter.key.as_deref(),
            node: filter.node.as_deref(),
            state,
        };
        let mut listing = self.jobs.execution_listing(&search);
        listing.filter.extend(self.containing("key", filter.search.as_deref()));
        listing.filter.extend(self.containing("error", filter.error.as_deref()));
        Ok(listing)
    }
}

impl Edit<'_> {
    pub(super) async fn cancel(&mut self, id: ExecutionId) -> Result<Effect, Error> {
        let execution = self.jobs().lock_execution(id).await?.ok_or_else(|| no_execution(id))?;
        let state = execution.state;
        if !matches!(state, ExecutionState::Pending | ExecutionState::Claimed | ExecutionState::Retry) {
            return Err(refused(format!("the execution {id} is already {state}")));
        }
        self.jobs().cancel(&execution).await?;
        // Only the lease of the node that claimed it: after a crash, another caller may hold the name.
        if let (ExecutionState::Claimed, Some(node)) = (state, &execution.node) {
            self.revoke_from(node, &execution.name, &execution.key).await?;
        }
        let target = format!("{id} of {}", label(&execution.name, &execution.key));
        Ok(Effect { target, before: json!({ "state": state }), after: json!({ "state": ExecutionState::Cancelled }) })
    }

    pub(super) async fn requeue(&mut self, id: ExecutionId) -> Result<Effect, Error> {
        let execution = self.jobs().lock_execution(id).await?.ok_or_else(|| no_execution(id))?;
        let state = execution.state;
        if !matches!(state, ExecutionState::Dead | ExecutionState::Cancelled) {
            return Err(refused(format!(
                "the execution {id} is {state}, and only a dead or cancelled one can be requeued"
            )));
        }
        if execution.is_range {
            return Err(refused(format!("{id} stands for skipped ticks that were dismissed, and is no execution")));
        }
        // With its handler removed it would wait for ever, and no status would show it.
        self.runnable(&execution.name).await?;
        self.jobs().requeue(&execution).await?;
        let target = format!("{id} of {}", label(&execution.name, &execution.key));
        Ok(Effect { target, before: json!({ "state": state }), after: json!({ "state": ExecutionState::Pending }) })
    }

    pub(super) async fn dismiss(&mut self, id: ExecutionId) -> Result<Effect, Error> {
        let execution = self.jobs().lock_execution(id).await?.ok_or_else(|| no_execution(id))?;
        let state = execution.state;
        if !matches!(state, ExecutionState::Dead | ExecutionState::Skipped) {
            return Err(refused(format!(
                "the execution {id} is {state}, and only a dead or skipped one can be dismissed"
            )));
        }
        self.jobs().dismiss(&execution).await?;
        let target = format!("{id} of {}", label(&execution.name, &execution.key));
        Ok(Effect { target, before: json!({ "state": state }), after: json!({ "state": ExecutionState::Cancelled }) })
    }
}

fn no_execution(id: ExecutionId) -> Error {
    not_found(format_args!("execution {id}"))
}
