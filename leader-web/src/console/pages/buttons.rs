//! The actions that each record offers.

use leader::admin::{Action, AuditRecord, Bulk, Filter, LeaseRecord, Selection, Terms};
use leader::event::HandlerSample;
use leader::scheduler::{ExecutionRecord, ExecutionState, Gap, JobRecord, NodeRecord};
use serde_json::{Value, json};

use super::show;

pub(super) struct Button {
    pub(super) label: &'static str,
    /// What to ask first, if the action stops or removes something.
    pub(super) question: Option<String>,
    pub(super) route: &'static str,
    pub(super) request: Value,
}

impl Button {
    pub(super) fn new(label: &'static str, action: &Action) -> Self {
        Self { label, question: None, route: "/actions", request: json!(action) }
    }

    pub(super) fn asking(self, question: String) -> Self {
        Self { question: Some(question), ..self }
    }

    /// Leads to a page that tells what it would do.
    pub(super) fn previewed(self) -> Self {
        Self { route: "/preview", ..self }
    }

    /// Is refused once `seen` is no longer as it is on this page.
    fn only_for(mut self, seen: impl Into<Terms>) -> Self {
        self.request["expect"] = json!(seen.into().expect);
        self
    }

    /// Is refused unless it finds what its preview did.
    pub(super) fn confirming(action: &Action, preview: &AuditRecord) -> Self {
        Self::new("Confirm", action).only_for(Terms::new().expect(preview.before.clone()))
    }

    pub(super) fn for_handler(handler: &HandlerSample) -> Self {
        let name = handler.name.clone();
        if handler.is_paused {
            return Self::new("Resume all", &Action::resume_all(name));
        }
        let question = format!("Hold every job, task and retry of {name}? Attempts that are running go on.");
        Self::new("Pause all", &Action::pause_all(name)).asking(question)
    }

    pub(super) fn for_job(job: &JobRecord) -> Self {
        let (name, key) = (job.name.clone(), job.key.clone());
        if job.is_paused {
            Self::new("Resume", &Action::resume(name, key))
        } else {
            Self::new("Pause", &Action::pause(name, key))
        }
    }

    pub(super) fn for_gap(job: &JobRecord, gap: &Gap) -> [Self; 2] {
        let (name, key, from, to) = (job.name.clone(), job.key.clone(), gap.first, gap.last);
        let backfill = Action::backfill(&name, &key, from, to);
        [Self::new("Backfill", &backfill), Self::new("Dismiss", &Action::dismiss_gaps(name, key, from, to))]
            .map(Self::previewed)
    }

    pub(super) fn for_execution(execution: &ExecutionRecord) -> Vec<Self> {
        let (id, label) = (execution.id, show::label(&execution.name, &execution.key));
        let requeue = || Self::new("Requeue", &Action::requeue(id)).only_for(execution);
        let dismiss = || {
            let question = format!("Close this execution of {label} without running it?");
            Self::new("Dismiss", &Action::dismiss(id)).only_for(execution).asking(question)
        };
        match execution.state {
            // One that is failing passes between these states too fast for anyone to name the right one.
            ExecutionState::Pending | ExecutionState::Claimed | ExecutionState::Retry => {
                vec![Self::new("Cancel", &Action::cancel(id)).asking(format!("Cancel this execution of {label}?"))]
            }
            ExecutionState::Dead => vec![requeue(), dismiss()],
            ExecutionState::Skipped => vec![dismiss()],
            ExecutionState::Cancelled if execution.skip.is_none() => vec![requeue()],
            _ => Vec::new(),
        }
    }

    /// Leads to a count of what `filter` picks, on all its pages.
    pub(super) fn counting(label: &'static str, bulk: Bulk, filter: &Filter) -> Self {
        Self { label, question: None, route: "/select", request: json!({ "bulk": bulk, "filter": filter }) }
    }

    /// For all that `filter` picks, which are in its state or else in `state`.
    pub(super) fn for_all(filter: &Filter, state: &str) -> Vec<Self> {
        let requeue = || Self::counting("Requeue all…", Bulk::Requeue, filter);
        let dismiss = || Self::counting("Dismiss all…", Bulk::Dismiss, filter);
        match filter.state.as_deref().unwrap_or(state) {
            "pending" | "claimed" | "retry" => vec![Self::counting("Cancel all…", Bulk::Cancel, filter)],
            "dead" => vec![requeue(), dismiss()],
            "cancelled" => vec![requeue()],
            "skipped" => vec![dismiss()],
            _ => Vec::new(),
        }
    }

    pub(super) fn for_selection(selection: &Selection) -> Self {
        Self { label: "Confirm", question: None, route: "/bulk", request: json!(selection) }
    }

    pub(super) fn for_lease(lease: &LeaseRecord) -> Self {
        let action = Action::revoke_slot(&lease.name, &lease.key, lease.slot);
        let (label, node) = (show::label(&lease.name, &lease.key), &lease.node_id);
        let question = format!("Revoke {label} from {node}? It will stop at its next renewal.");
        Self::new("Revoke", &action).only_for(lease).asking(question)
    }

    pub(super) fn for_node(status: &NodeRecord) -> Self {
        if status.is_drained {
            return Self::undrain(&status.node_id);
        }
        Self::new("Drain", &Action::drain(&status.node_id)).previewed()
    }

    pub(super) fn undrain(node: &str) -> Self {
        Self::new("Undrain", &Action::undrain(node))
    }
}
