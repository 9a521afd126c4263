//! Finding jobs and executions for people and programs to read.

use std::sync::Arc;

use jiff::Timestamp;

use super::link::{JOBS, SqlJobs};
use super::tables::{EXECUTION_COLUMNS, EXECUTIONS, JOB_COLUMNS, LIVE_UNTIL, execution, job};
use crate::error::Error;
use crate::scheduler::model::{ExecutionQuery, ExecutionRecord, ExecutionState, JobRecord};
use crate::store::sql::{By, Listing, Order, Part, Position, Purpose, Range, Request, Row, Sql, sql};

pub(super) const JOB_ORDER: Order = Order { table: JOBS, by: &[By::Text("name"), By::Text("key")] };
pub(super) const EXECUTION_ORDER: Order =
    Order { table: EXECUTIONS, by: &[By::Number("scheduled_at"), By::Number("serial")] };

/// Whether nothing has been set that stops the handler of the job `l`.
const FIRES: &str =
    "(SELECT h.disabled + h.paused_all FROM {handlers} h WHERE h.namespace = l.namespace AND h.name = l.name) = 0";

/// Which jobs to list, by name and key. The name is a handler's identity.
#[derive(Default)]
pub(crate) struct JobSearch<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) key: Option<&'a str>,
    pub(crate) state: Option<JobState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "admin"), expect(dead_code, reason = "only operators ask by state"))]
pub(crate) enum JobState {
    Active,
    Paused,
    Orphaned,
}

/// Which executions to list. The name is a handler's identity.
pub(crate) struct ExecutionSearch<'a> {
    pub(crate) scope: Scope,
    pub(crate) name: Option<&'a str>,
    pub(crate) key: Option<&'a str>,
    pub(crate) node: Option<&'a str>,
    pub(crate) state: Option<ExecutionState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "admin"), expect(dead_code, reason = "only operators narrow the scope"))]
pub(crate) enum Scope {
    /// Latest first.
    All,
    /// Oldest first.
    Unfinished,
    /// Those that have had an attempt, latest first.
    Attempted { now: Timestamp },
}

impl SqlJobs {
    pub(crate) fn job_listing(&self, search: &JobSearch<'_>) -> Listing {
        let syntax = &self.syntax;
        let live_until = sql!(syntax, LIVE_UNTIL);
        let mut listing = Listing::new("jobs", JOB_ORDER, &self.namespace, sql!(syntax, JOB_COLUMNS, live_until));
        listing.only(syntax, "name", search.name);
        listing.only(syntax, "key", search.key);
        listing.filter.extend(search.state.map(|state| match state {
            JobState::Active => sql!(
                syntax,
                "l.paused = 0 AND {live_until} > {instant} AND {fires}",
                live_until,
                fires = sql!(syntax, FIRES)
            ),
            JobState::Paused => sql!(syntax, "l.paused = 1"),
            JobState::Orphaned => sql!(syntax, "{live_until} <= {instant}", live_until),
        }));
        if let Some(name) = search.name {
            listing.ranges = vec![Range::primary().pinned("name", name)];
        }
        if let (Some(name), Some(key)) = (search.name, search.key) {
            listing.shortcut =
                vec![Range::primary().when(sql!(syntax, "l.name = {name} AND l.`key` = {key}", name, key))];
        } else if search.state == Some(JobState::Paused) {
            listing.shortcut = vec![self.jobs_by_cursor("l.paused = 1")];
        }
        listing
    }

    pub(crate) fn execution_listing(&self, search: &ExecutionSearch<'_>) -> Listing {
        let syntax = &self.syntax;
        let mut listing = Listing::new("executions", EXECUTION_ORDER, &self.namespace, sql!(syntax, EXECUTION_COLUMNS));
        listing.is_descending = search.scope != Scope::Unfinished;
        listing.only(syntax, "name", search.name);
        listing.only(syntax, "key", search.key);
        listing.only(syntax, "node", search.node);
        listing.only(syntax, "state", search.state.map(ExecutionState::as_str));
        match search.scope {
            Scope::All => {}
            Scope::Unfinished => listing.filter.push(sql!(syntax, "l.available_at IS NOT NULL")),
            Scope::Attempted { now } => {
                listing.filter.push(sql!(syntax, "l.scheduled_at <= {now} AND l.started_at IS NOT NULL", now));
                // Passes over whatever is enqueued for later.
                listing.start = Some(Position::at(now, i64::MAX));
            }
        }
        (listing.ranges, listing.shortcut) = self.execution_ranges(search);
        listing
    }

    /// The narrowest ranges that are in the order of ids, and any that are narrower for this name and key.
    fn execution_ranges(&self, search: &ExecutionSearch<'_>) -> (Vec<Range>, Vec<Range>) {
        use ExecutionState::{Cancelled, Claimed, Dead, Done, Pending, Retry, Skipped};
        let of_name = || search.name.map(|name| self.executions_of(name));
        let unfinished = || match (search.name, search.key) {
            (Some(name), Some(key)) => vec![self.line_of(name, key)],
            (Some(name), None) => self.unfinished_of(name).into(),
            (None, _) => Vec::new(),
        };
        match (search.scope, search.state, search.name) {
            (Scope::Unfinished, None, _) => {
                ([Pending, Claimed, Retry].map(|state| self.executions_in(state)).into(), unfinished())
            }
            (_, Some(state @ (Pending | Claimed | Retry)), _) => (vec![self.executions_in(state)], unfinished()),
            (Scope::Unfinished, Some(_), _) => (Vec::new(), Vec::new()),
            (_, Some(Dead), Some(name)) => (vec![self.dead_of(name)], Vec::new()),
            (_, Some(state @ (Dead | Cancelled | Skipped)), _) => {
                (vec![self.executions_in(state)], of_name().into_iter().collect())
            }
            (_, Some(Done) | None, _) => (vec![of_name().unwrap_or_else(Range::primary)], Vec::new()),
        }
    }

    pub(super) async fn list_jobs(&self, name: &str, after: Option<&str>, limit: u32) -> Result<Vec<JobRecord>, Error> {
        let listing = self.job_listing(&JobSearch { name: Some(name), ..JobSearch::default() });
        let after = after.map(|key| Position(vec![Part::Text(name.to_owned()), Part::Text(key.to_owned())]));
        self.gather(listing, after, limit).await?.iter().map(job).collect()
    }

    pub(super) async fn list_executions(&self, query: &ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error> {
        let listing = self.execution_listing(&ExecutionSearch {
            scope: Scope::All,
            name: query.name.as_deref(),
            key: query.key.as_deref(),
            node: None,
            state: query.state,
        });
        let after = query.before.map(|id| Position::at(id.scheduled_at, id.serial));
        self.gather(listing, after, query.limit).await?.iter().map(execution).collect()
    }

    /// The node ids that are drained, whether or not they are live.
    pub(crate) async fn drained(&self) -> Result<Vec<String>, Error> {
        let [rows] = self.results(Request::read("drains", Purpose::Listing, vec![self.drains()])).await?;
        rows.iter().map(|row| row.get("node")).collect()
    }

    /// The query for them, which has the column `node`.
    pub(crate) fn drains(&self) -> Sql {
        let query = "SELECT node FROM {drains} WHERE namespace = {namespace} ORDER BY node";
        sql!(self.syntax, query, namespace = self.namespace)
    }

    /// On the keeper's thread, so that a stalled caller is never left holding a connection.
    async fn gather(&self, listing: Listing, after: Option<Position>, limit: u32) -> Result<Vec<Row>, Error> {
        let database = Arc::clone(&self.database);
        self.database.runtime.call(async move { database.gather(&listing, after, limit).await }).await
    }
}
