//! Listing, pausing, running and removing jobs.

use serde::Serialize;
use serde_json::json;

use super::audit::{Edit, Effect};
use super::filter::Filter;
use super::handle::Admin;
use super::page::Page;
use super::refusal::{label, no_job, not_found, refused};
use crate::error::Error;
use crate::event::Behind;
use crate::scheduler::{ExecutionId, JobRecord, JobSearch, JobState, Role, tables};
use crate::store::sql::Range;

/// One job, with what a listing leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct JobStatus {
    /// What a listing has.
    pub job: JobRecord,
    /// Its payload, as JSON text.
    pub payload: Option<String>,
    /// Since when it is behind, if it is.
    pub behind: Option<Behind>,
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// The jobs, by name and key. It heeds the filter's name, key, search and state: `active`, `paused`, `orphaned`,
    /// or `behind`, which may also be called `failing`.
    pub async fn jobs(&self, filter: &Filter) -> Result<Page<JobRecord>, Error> {
        let wanted = filter.state_among(&["active", "paused", "orphaned", "behind", "failing"])?;
        let state = match wanted {
            Some("active") => Some(JobState::Active),
            Some("paused") => Some(JobState::Paused),
            Some("orphaned") => Some(JobState::Orphaned),
            _ => None,
        };
        let name = self.stored_name(filter.name.as_deref()).await?;
        let mut listing =
            self.jobs.job_listing(&JobSearch { name: name.as_deref(), key: filter.key.as_deref(), state });
        listing.filter.extend(self.containing("key", filter.search.as_deref()));
        if wanted.is_some() && state.is_none() {
            listing.ranges = self.ranges_behind(name.as_deref()).await?;
            listing.shortcut.clear();
        }
        self.page(listing, filter, tables::job).await
    }

    /// One job.
    #[doc(hidden)]
    pub async fn job(&self, name: &str, key: &str) -> Result<JobStatus, Error> {
        let identity = self.identity(name).await?;
        let (job, payload) = self.retrying(|| self.jobs.job(&identity, key)).await?.ok_or_else(|| no_job(name, key))?;
        let behind = self.retrying(|| self.jobs.behind(&identity)).await?.into_iter().find(|behind| behind.key == key);
        Ok(JobStatus { job, payload, behind })
    }

    /// The jobs of a handler that are behind, furthest first. Where a sample names 100, this has all that it counts.
    #[doc(hidden)]
    pub async fn behind(&self, name: &str) -> Result<Vec<Behind>, Error> {
        let identity = self.identity(name).await?;
        self.retrying(|| self.jobs.behind(&identity)).await
    }

    async fn ranges_behind(&self, only: Option<&str>) -> Result<Vec<Range>, Error> {
        let mut ranges = Vec::new();
        for handler in self.sample().await?.handlers.iter().filter(|handler| handler.behind > 0) {
            let identity = self.identity(&handler.name).await?;
            if only.is_none_or(|only| only == identity) {
                ranges.extend(self.jobs.jobs_among(&identity, &self.retrying(|| self.jobs.behind(&identity)).await?));
            }
        }
        Ok(ranges)
    }
}

impl Edit<'_> {
    /// The name on a handler's rows.
    pub(super) async fn identity(&mut self, name: &str) -> Result<String, Error> {
        self.jobs().identity(name).await?.ok_or_else(|| not_found(format_args!("job named {name:?}")))
    }

    /// The same, unless nodes would cancel whatever is enqueued for the handler.
    pub(super) async fn runnable(&mut self, name: &str) -> Result<String, Error> {
        let identity = self.identity(name).await?;
        if self.jobs().is_disabled(&identity).await? {
            return Err(refused(format!("{name:?} is disabled in the configuration, so nothing of it can run")));
        }
        Ok(identity)
    }

    pub(super) async fn set_paused(&mut self, name: &str, key: &str, paused: bool) -> Result<Effect, Error> {
        let target = label(name, key);
        let identity = self.identity(name).await?;
        let was_paused = self.jobs().set_paused(&identity, key, paused).await?;
        let was_paused = was_paused.ok_or_else(|| no_job(name, key))?;
        Ok(Effect { target, before: json!({ "paused": was_paused }), after: json!({ "paused": paused }) })
    }

    pub(super) async fn set_paused_all(&mut self, name: &str, paused: bool) -> Result<Effect, Error> {
        let identity = self.identity(name).await?;
        let was_paused = paused != self.jobs().set_paused_all(&identity, paused).await?;
        Ok(Effect {
            target: label(name, ""),
            before: json!({ "paused": was_paused }),
            after: json!({ "paused": paused }),
        })
    }

    pub(super) async fn run_now(&mut self, name: &str, key: &str) -> Result<Effect, Error> {
        let id = ExecutionId::fresh(self.now);
        let identity = self.runnable(name).await?;
        // The key is mistyped, and the handler would run with no payload.
        if self.jobs().lacks_job(&identity, key).await? {
            return Err(no_job(name, key));
        }
        self.jobs().run_now(&identity, key, id).await?;
        Ok(Effect { target: label(name, key), before: json!(null), after: json!({ "execution": id }) })
    }

    pub(super) async fn remove_orphan(&mut self, name: &str) -> Result<Effect, Error> {
        let identity = self.identity(name).await?;
        if self.jobs().is_live(&identity).await? {
            return Err(refused(format!("{name:?} is no orphan: a live node has its handler")));
        }
        // A drained node stops vouching for its handlers, so that they look like orphans.
        let runs_jobs = |role: &Role| matches!(role, Role::Executor | Role::Gateway);
        if let Some(node) = self.nodes().await?.iter().find(|node| node.is_drained && node.roles.iter().any(runs_jobs))
        {
            let node = &node.node_id;
            return Err(refused(format!(
                "the drained node {node:?} may have the handler {name:?}; undrain or stop it"
            )));
        }
        let now = self.now;
        let jobs = self.jobs().remove_jobs(&identity, now).await?;
        let unfinished = self.jobs().cancel_all(&identity).await?;
        self.jobs().remove_handler(&identity).await?;
        Ok(Effect {
            target: label(name, ""),
            before: json!({ "jobs": jobs, "unfinished": unfinished }),
            after: json!(null),
        })
    }
}
