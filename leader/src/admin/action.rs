//! The changes that an operator can make.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::audit::{Asked, AuditRecord, Edit, Effect};
use super::bulk::{Bulk, Selection};
use super::filter::Filter;
use super::handle::Admin;
use super::terms::Terms;
use crate::error::{Error, OrInvalid};
use crate::scheduler::ExecutionId;
use crate::store::sql::unexpected;

/// A change to make with [`Admin::apply`]. Build one with its function, such as [`Action::pause`]. A job or lease that
/// has no key takes `""`.
///
/// With serde, the field `action` has the variant in `snake_case`, and a missing key is the empty one.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Action {
    /// Stops a job from firing, across deploys too.
    #[non_exhaustive]
    Pause {
        name: String,
        #[serde(default)]
        key: String,
    },
    /// Lets it fire again. Its `misfire` option decides about the ticks in between.
    #[non_exhaustive]
    Resume {
        name: String,
        #[serde(default)]
        key: String,
    },
    /// Holds a whole handler, as [`Client::pause_all`](crate::scheduler::Client::pause_all) does.
    #[non_exhaustive]
    PauseAll { name: String },
    /// Undoes that. A job that was paused by itself stays so.
    #[non_exhaustive]
    ResumeAll { name: String },
    /// Enqueues one execution of a handler, with the payload of its job for the key. If the handler has jobs, the key
    /// must be one of theirs.
    #[non_exhaustive]
    RunNow {
        name: String,
        #[serde(default)]
        key: String,
    },
    /// Runs the [missing](Admin::missing) ticks of a job from `from` to `to`, both included, up to 1,000. So no tick
    /// runs twice, and it can be repeated.
    ///
    /// It is refused if the range has ticks from before the job's record is whole. With `force` those run too, unless
    /// they have an execution. Gaps of an earlier schedule are left, as their ticks aren't known.
    #[non_exhaustive]
    Backfill {
        name: String,
        #[serde(default)]
        key: String,
        from: Timestamp,
        to: Timestamp,
        #[serde(default)]
        force: bool,
    },
    /// Closes a job's gaps from `from` to `to` without running them.
    #[non_exhaustive]
    DismissGaps {
        name: String,
        #[serde(default)]
        key: String,
        from: Timestamp,
        to: Timestamp,
    },
    /// Ends a dead execution or a skipped range as cancelled, so that it needs attention no more.
    #[non_exhaustive]
    Dismiss { id: ExecutionId },
    /// Ends an unfinished execution for good. A running handler can no longer complete it, and is stopped at its
    /// lease's next renewal.
    #[non_exhaustive]
    Cancel { id: ExecutionId },
    /// Gives a dead or cancelled execution all its attempts again.
    #[non_exhaustive]
    Requeue { id: ExecutionId },
    /// Does so for every dead execution of a handler, in [batches](Admin::apply_all).
    #[non_exhaustive]
    RequeueDead { name: String },
    /// Forgets a handler that no live node has, with all its jobs, and cancels its unfinished executions. It is
    /// refused while a live executor or gateway is drained, since that node may have the handler.
    #[non_exhaustive]
    RemoveOrphan { name: String },
    /// Makes the live nodes with this id give up their shards, and claim only what no other node can run. It holds
    /// through a restart under the same id.
    #[non_exhaustive]
    Drain { node: String },
    /// Undoes a drain.
    #[non_exhaustive]
    Undrain { node: String },
    /// Refuses the next renewal of a lease, in one slot or in all. The name comes free once its holder has stopped,
    /// or the lease has expired.
    #[non_exhaustive]
    Revoke {
        name: String,
        #[serde(default)]
        key: String,
        #[serde(default)]
        slot: Option<u32>,
    },
}

impl Action {
    /// [Pauses](Self::Pause) a job.
    pub fn pause(name: impl Into<String>, key: impl Display) -> Self {
        Self::Pause { name: name.into(), key: key.to_string() }
    }

    /// [Resumes](Self::Resume) a job.
    pub fn resume(name: impl Into<String>, key: impl Display) -> Self {
        Self::Resume { name: name.into(), key: key.to_string() }
    }

    /// [Pauses](Self::PauseAll) a whole handler.
    pub fn pause_all(name: impl Into<String>) -> Self {
        Self::PauseAll { name: name.into() }
    }

    /// [Resumes](Self::ResumeAll) a whole handler.
    pub fn resume_all(name: impl Into<String>) -> Self {
        Self::ResumeAll { name: name.into() }
    }

    /// [Runs](Self::RunNow) a job now.
    pub fn run_now(name: impl Into<String>, key: impl Display) -> Self {
        Self::RunNow { name: name.into(), key: key.to_string() }
    }

    /// [Runs](Self::Backfill) the ticks of a job that are known to be missing.
    pub fn backfill(name: impl Into<String>, key: impl Display, from: Timestamp, to: Timestamp) -> Self {
        Self::Backfill { name: name.into(), key: key.to_string(), from, to, force: false }
    }

    /// The same, and also runs ticks from before the job's record.
    pub fn force_backfill(name: impl Into<String>, key: impl Display, from: Timestamp, to: Timestamp) -> Self {
        Self::Backfill { name: name.into(), key: key.to_string(), from, to, force: true }
    }

    /// [Closes](Self::DismissGaps) a job's gaps.
    pub fn dismiss_gaps(name: impl Into<String>, key: impl Display, from: Timestamp, to: Timestamp) -> Self {
        Self::DismissGaps { name: name.into(), key: key.to_string(), from, to }
    }

    /// [Closes](Self::Dismiss) a dead execution or a skipped range.
    pub fn dismiss(id: ExecutionId) -> Self {
        Self::Dismiss { id }
    }

    /// [Cancels](Self::Cancel) an execution.
    pub fn cancel(id: ExecutionId) -> Self {
        Self::Cancel { id }
    }

    /// [Requeues](Self::Requeue) an execution.
    pub fn requeue(id: ExecutionId) -> Self {
        Self::Requeue { id }
    }

    /// [Requeues](Self::RequeueDead) a handler's dead executions.
    pub fn requeue_dead(name: impl Into<String>) -> Self {
        Self::RequeueDead { name: name.into() }
    }

    /// [Forgets](Self::RemoveOrphan) a handler that no live node has.
    pub fn remove_orphan(name: impl Into<String>) -> Self {
        Self::RemoveOrphan { name: name.into() }
    }

    /// [Drains](Self::Drain) a node.
    pub fn drain(node: impl Into<String>) -> Self {
        Self::Drain { node: node.into() }
    }

    /// [Undoes](Self::Undrain) a drain.
    pub fn undrain(node: impl Into<String>) -> Self {
        Self::Undrain { node: node.into() }
    }

    /// [Revokes](Self::Revoke) a lease, in every slot.
    pub fn revoke(name: impl Into<String>, key: impl Display) -> Self {
        Self::Revoke { name: name.into(), key: key.to_string(), slot: None }
    }

    /// The same, in one slot.
    pub fn revoke_slot(name: impl Into<String>, key: impl Display, slot: u32) -> Self {
        Self::Revoke { name: name.into(), key: key.to_string(), slot: Some(slot) }
    }

    fn verb(&self) -> &'static str {
        match self {
            Self::Pause { .. } => "pause",
            Self::Resume { .. } => "resume",
            Self::PauseAll { .. } => "pause_all",
            Self::ResumeAll { .. } => "resume_all",
            Self::RunNow { .. } => "run_now",
            Self::Backfill { .. } => "backfill",
            Self::DismissGaps { .. } => "dismiss_gaps",
            Self::Dismiss { .. } => "dismiss",
            Self::Cancel { .. } => "cancel",
            Self::Requeue { .. } => "requeue",
            Self::RequeueDead { .. } => "requeue_dead",
            Self::RemoveOrphan { .. } => "remove_orphan",
            Self::Drain { .. } => "drain",
            Self::Undrain { .. } => "undrain",
            Self::Revoke { .. } => "revoke",
        }
    }

    fn validate(&self) -> Result<(), Error> {
        match self {
            Self::Pause { name, key }
            | Self::Resume { name, key }
            | Self::RunNow { name, key }
            | Self::Backfill { name, key, .. }
            | Self::DismissGaps { name, key, .. }
            | Self::Revoke { name, key, .. } => {
                leader_syntax::check_name("name", name).and_then(|()| leader_syntax::check_key(key))
            }
            Self::PauseAll { name }
            | Self::ResumeAll { name }
            | Self::RequeueDead { name }
            | Self::RemoveOrphan { name } => leader_syntax::check_name("name", name),
            Self::Drain { node } | Self::Undrain { node } => leader_syntax::check_name("node id", node),
            Self::Cancel { .. } | Self::Requeue { .. } | Self::Dismiss { .. } => Ok(()),
        }
        .or_invalid()
    }

    async fn make(self, edit: &mut Edit<'_>) -> Result<Effect, Error> {
        match self {
            Self::Pause { name, key } => edit.set_paused(&name, &key, true).await,
            Self::Resume { name, key } => edit.set_paused(&name, &key, false).await,
            Self::PauseAll { name } => edit.set_paused_all(&name, true).await,
            Self::ResumeAll { name } => edit.set_paused_all(&name, false).await,
            Self::RunNow { name, key } => edit.run_now(&name, &key).await,
            Self::Backfill { name, key, from, to, force } => edit.backfill(&name, &key, from, to, force).await,
            Self::DismissGaps { name, key, from, to } => edit.dismiss_gaps(&name, &key, from, to).await,
            Self::Dismiss { id } => edit.dismiss(id).await,
            Self::Cancel { id } => edit.cancel(id).await,
            Self::Requeue { id } => edit.requeue(id).await,
            // It is made in batches, each with a transaction of its own.
            Self::RequeueDead { .. } => Err(unexpected()),
            Self::RemoveOrphan { name } => edit.remove_orphan(&name).await,
            Self::Drain { node } => edit.drain(&node).await,
            Self::Undrain { node } => edit.undrain(&node).await,
            Self::Revoke { name, key, slot } => edit.revoke(&name, &key, slot).await,
        }
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// Makes a change in the name of `actor`, and gives the audit record that was committed with it.
    ///
    /// Nodes notice within 2.5 s, or for a drain within a quarter of their shard lease.
    pub async fn apply(&self, actor: &str, action: Action) -> Result<AuditRecord, Error> {
        self.apply_with(actor, action, &Terms::new()).await
    }

    /// The same, on terms: only from the state that its author saw, or only once.
    pub async fn apply_with(&self, actor: &str, action: Action, terms: &Terms) -> Result<AuditRecord, Error> {
        action.validate()?;
        if let Action::RequeueDead { name } = &action {
            return self.in_batches(actor, action.verb(), &self.dead_of(name).await?, terms).await;
        }
        let asked = Asked::new(actor, action.verb())?.on(terms, &json!(action))?;
        self.audited(asked, |edit| Box::pin(action.make(edit))).await
    }

    /// Gives the record that [`apply`](Self::apply) would, or its refusal, and changes nothing.
    pub async fn preview(&self, actor: &str, action: Action) -> Result<AuditRecord, Error> {
        self.preview_with(actor, action, &Terms::new()).await
    }

    /// The same, for [`apply_with`](Self::apply_with).
    #[doc(hidden)]
    pub async fn preview_with(&self, actor: &str, action: Action, terms: &Terms) -> Result<AuditRecord, Error> {
        action.validate()?;
        let asked = Asked::new(actor, action.verb())?.for_preview();
        if let Action::RequeueDead { name } = &action {
            let dead = self.dead_of(name).await?;
            return self.preview_all(asked.on(terms, &json!(dead.filter))?, dead).await;
        }
        self.audited(asked.on(terms, &json!(action))?, |edit| Box::pin(action.make(edit))).await
    }

    async fn dead_of(&self, name: &str) -> Result<Selection, Error> {
        self.select(Bulk::Requeue, &Filter::new().name(name)).await
    }
}
