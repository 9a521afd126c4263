//! Cancelling, requeueing and dismissing a batch of executions.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::executions::{CANCEL, REQUEUE};
use super::operator::Operator;
use crate::error::Error;
use crate::scheduler::model::{ExecutionId, ExecutionState};
use crate::scheduler::store::sql::link::{JOBS, SqlJobs};
use crate::scheduler::store::sql::ranges::Ended;
use crate::scheduler::store::sql::tables::{EXECUTIONS, id, line};
use crate::scheduler::store::work::Line;
use crate::store::sql::{Batch, Listing, Row, Sql, sql};

/// What cancelling came to.
pub(crate) struct Cancelled {
    pub(crate) count: usize,
    /// The node, name and key of each that is still being attempted.
    pub(crate) attempts: Vec<[String; 3]>,
}

impl SqlJobs {
    /// Makes a listing of executions give only ids, oldest first, and leave out what has ended since `as_of`.
    pub(crate) fn for_bulk(&self, mut listing: Listing, as_of: Timestamp) -> Listing {
        listing.filter.push(sql!(self.syntax, "coalesce(l.finished_at, 0) <= {as_of}", as_of));
        Listing { columns: sql!(self.syntax, "l.scheduled_at, l.serial"), is_descending: false, ..listing }
    }

    /// The condition that the unfinished execution `l` is not known to have been enqueued or fired after `time`.
    pub(crate) fn was_there(&self, time: Timestamp) -> Sql {
        let template = "CASE WHEN l.source = 'tick' THEN l.scheduled_at WHEN l.failures + l.interruptions + l.snoozes = 0 \
                        THEN coalesce(l.counted_from, 0) ELSE 0 END <= {time}";
        sql!(self.syntax, template, time)
    }

    /// The condition that `l` is no range of ticks, and that its handler is known and not disabled.
    pub(crate) fn may_run_again(&self) -> Sql {
        let template = "l.reason IS NULL \
                        AND (SELECT h.disabled FROM {handlers} h WHERE h.namespace = l.namespace AND h.name = l.name) = 0";
        sql!(self.syntax, template)
    }

    fn by_id(&self, ids: &[ExecutionId]) -> Batch<'_> {
        let mut batch = self.syntax.batch(EXECUTIONS);
        for id in ids {
            batch.push(&[("namespace", &self.namespace), ("scheduled_at", &id.scheduled_at), ("serial", &id.serial)]);
        }
        batch
    }
}

impl Operator<'_, '_> {
    /// Those of a listing's executions that still meet its filter. The other methods here take only these.
    pub(crate) async fn still_listed(
        &mut self,
        listing: &Listing,
        ids: &[ExecutionId],
    ) -> Result<Vec<ExecutionId>, Error> {
        let condition = Sql::join(" AND ", listing.filter.iter().cloned());
        self.reread(ids, &condition, "l.scheduled_at, l.serial").await?.iter().map(id).collect()
    }

    /// The heads of lines that this leaves parked are found by the nodes' sweep.
    pub(crate) async fn cancel_each(
        &mut self,
        ids: &[ExecutionId],
        state: Option<ExecutionState>,
    ) -> Result<Cancelled, Error> {
        let is_still_so = match state {
            Some(ExecutionState::Pending) => "l.state = 'pending'",
            Some(ExecutionState::Claimed) => "l.state = 'claimed'",
            Some(ExecutionState::Retry) => "l.state = 'retry'",
            _ => "l.finished_at IS NULL",
        };
        self.update(ids, is_still_so, CANCEL).await?;
        // Read afterwards, since until the update any of them could be claimed or finished.
        let columns = "l.node, l.name, l.`key`, (SELECT count(*) FROM {leases} s WHERE s.namespace = l.namespace \
                       AND s.name = l.name AND s.`key` = l.`key` AND s.holder = l.claim AND s.holder <> 0) AS has_lease";
        let rows = self.reread(ids, &sql!(self.syntax, "l.state = 'cancelled'"), columns).await?;
        let mut attempts = Vec::new();
        for row in &rows {
            if row.get("has_lease")? {
                attempts.push([row.get("node")?, row.get("name")?, row.get("key")?]);
            }
        }
        Ok(Cancelled { count: rows.len(), attempts })
    }

    pub(crate) async fn requeue_each(&mut self, ids: &[ExecutionId]) -> Result<(), Error> {
        self.update(ids, "l.state IN ('dead', 'cancelled')", REQUEUE).await
    }

    pub(crate) async fn dismiss_each(&mut self, ids: &[ExecutionId]) -> Result<(), Error> {
        self.update(ids, "l.state IN ('dead', 'skipped')", CANCEL).await?;
        let watched = self.reread(ids, &sql!(self.syntax, "l.watched = 1"), "l.name, l.`key`").await?;
        for Line { name, key } in
            self.with_unwatched_lapses(watched.iter().map(line).collect::<Result<_, _>>()?).await?
        {
            self.watch_again(&name, &key).await?;
        }
        Ok(())
    }

    async fn with_unwatched_lapses(&mut self, lines: BTreeSet<Line>) -> Result<Vec<Line>, Error> {
        let syntax = self.syntax;
        let mut batch = syntax.batch(JOBS);
        for Line { name, key } in &lines {
            batch.push(&[("namespace", &self.jobs.namespace), ("name", name), ("key", key)]);
        }
        let [dead, skipped] = [ExecutionState::Dead, ExecutionState::Skipped].map(|state| {
            let filter = Some(sql!(syntax, "e.watched = 0 AND abs(e.serial) = l.serial"));
            self.jobs.ended(Ended { filter, ..Ended::latest(state) })
        });
        let has_any =
            sql!(syntax, "l.serial IS NOT NULL AND coalesce(({dead}), ({skipped})) IS NOT NULL", dead, skipped);
        self.matching(&batch, &has_any, "l.name, l.`key`").await?.iter().map(line).collect()
    }

    async fn reread(&mut self, ids: &[ExecutionId], condition: &Sql, columns: &'static str) -> Result<Vec<Row>, Error> {
        self.matching(&self.jobs.by_id(ids), condition, columns).await
    }

    /// The condition is a column, so that no index is chosen by it.
    async fn matching(&mut self, batch: &Batch<'_>, condition: &Sql, columns: &'static str) -> Result<Vec<Row>, Error> {
        let template = "{columns}, CASE WHEN l.name IS NOT NULL AND {condition} THEN 1 ELSE 0 END AS is_match";
        let mut matches = Vec::new();
        if batch.is_empty() {
            return Ok(matches);
        }
        let query = batch.select(&sql!(self.syntax, template, columns = sql!(self.syntax, columns), condition));
        for row in self.tx.rows(query).await? {
            if row.get("is_match")? {
                matches.push(row);
            }
        }
        Ok(matches)
    }

    async fn update(
        &mut self,
        ids: &[ExecutionId],
        filter: &'static str,
        set: &[(&'static str, &'static str)],
    ) -> Result<(), Error> {
        let update = (!ids.is_empty()).then(|| self.jobs.by_id(ids).update(filter, set));
        self.tx.run(Vec::from_iter(update)).await.map(drop)
    }
}
