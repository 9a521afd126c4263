//! Closing a job's gaps, by running their ticks or by dismissing them.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::executions::LockedExecution;
use super::operator::Operator;
use crate::error::Error;
use crate::event::SkipReason;
use crate::scheduler::model::{Account, Cut, Edit, ExecutionId, ExecutionState, Gap, Ledger, Source};
use crate::scheduler::store::sql::ledger::Via;
use crate::scheduler::store::work::Line;
use crate::store::sql::{Sql, sql};

/// A job's gaps in a stretch of time.
pub(crate) struct Gaps {
    line: Line,
    pub(crate) account: Account,
}

impl Operator<'_, '_> {
    /// `None` if there is no such job. Until the end, only firing and failing can add to them.
    pub(crate) async fn gaps(
        &mut self,
        name: &str,
        key: &str,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Option<Gaps>, Error> {
        let line = Line::new(name, key);
        self.edit(line.clone(), Edit::Pass(to)).await?;
        let account = self.jobs.account(&mut Via::Transaction(self.tx), &line, from, to).await?;
        Ok(account.map(|account| Gaps { line, account }))
    }

    /// Requeues the dead ticks of `cut`, and enqueues each of `ticks` that has no execution. Gives all that will run.
    pub(crate) async fn backfill(
        &mut self,
        gaps: &Gaps,
        cut: &Cut,
        mut ticks: BTreeSet<Timestamp>,
    ) -> Result<Vec<Timestamp>, Error> {
        let serial = gaps.account.job.serial;
        self.apply(gaps, cut).await?;
        if !ticks.is_empty() {
            // An earlier release gives a backfilled tick the negative of its job's serial.
            let taken = "SELECT scheduled_at FROM {executions} \
                         WHERE {ours} AND scheduled_at IN ({ticks}) AND serial IN ({serial}, -{serial})";
            let taken = sql!(
                self.syntax,
                taken,
                ours = self.jobs.in_namespace(),
                ticks = self.syntax.list(ticks.iter().copied()),
                serial
            );
            for row in self.tx.rows(taken).await? {
                ticks.remove(&row.get("scheduled_at")?);
            }
        }
        let ids: Vec<_> = ticks.iter().map(|tick| ExecutionId { scheduled_at: *tick, serial }).collect();
        self.enqueue(&gaps.line.name, &gaps.line.key, Source::Repair, &ids).await?;
        if let Some(dead) = self.among(&cut.dead, ExecutionState::Dead) {
            self.requeue_where(dead).await?;
        }
        self.watch_again(&gaps.line.name, &gaps.line.key).await?;
        ticks.extend(cut.dead.iter().map(|id| id.scheduled_at));
        Ok(ticks.into_iter().collect())
    }

    /// What is on record stays there, as cancelled.
    pub(crate) async fn dismiss_gaps(&mut self, gaps: &Gaps, cut: &Cut) -> Result<(), Error> {
        self.apply(gaps, cut).await?;
        let on_record = cut.closed.iter().filter_map(|(gap, reason)| Some((*gap, (*reason)?)));
        self.record(gaps, ExecutionState::Cancelled, on_record).await?;
        if let Some(dead) = self.among(&cut.dead, ExecutionState::Dead) {
            self.cancel_where(dead).await?;
        }
        self.watch_again(&gaps.line.name, &gaps.line.key).await
    }

    /// Ends a dead execution or a skipped range as cancelled.
    pub(crate) async fn dismiss(&mut self, execution: &LockedExecution) -> Result<(), Error> {
        self.cancel_where(self.jobs.has_id(execution.id)).await?;
        self.watch_again(&execution.name, &execution.key).await
    }

    /// Only the first and last of a job's lapses are watched, and either may just have been closed.
    pub(super) async fn watch_again(&mut self, name: &str, key: &str) -> Result<(), Error> {
        let account = self
            .jobs
            .account(&mut Via::Transaction(self.tx), &Line::new(name, key), Timestamp::MIN, Timestamp::MAX)
            .await?;
        let Some(account) = account else { return Ok(()) };
        for state in [ExecutionState::Dead, ExecutionState::Skipped] {
            let ids: Vec<_> =
                account.lapses.iter().filter(|lapse| lapse.state == state).map(|lapse| lapse.id).collect();
            if let Some(which) = self.among(&ids, state) {
                self.tx.execute(sql!(self.syntax, "UPDATE {executions} SET watched = 1 WHERE {which}", which)).await?;
            }
        }
        Ok(())
    }

    /// Takes the closed gaps out of the ledger and the skipped ranges.
    async fn apply(&mut self, gaps: &Gaps, cut: &Cut) -> Result<(), Error> {
        // From now on, the earliest tick on record may be one from before the record was whole.
        let ledger = Ledger { whole_from: Some(gaps.account.whole_from()), ..cut.ledger.clone() };
        let mut script = Vec::from_iter(self.jobs.writing_ledgers([(&gaps.line, &ledger)])?);
        let removed = self.among(&cut.removed, ExecutionState::Skipped);
        script.extend(removed.map(|which| sql!(self.syntax, "DELETE FROM {executions} WHERE {which}", which)));
        self.tx.run(script).await?;
        self.record(gaps, ExecutionState::Skipped, cut.left.iter().copied()).await
    }

    async fn record(
        &mut self,
        gaps: &Gaps,
        state: ExecutionState,
        ranges: impl Iterator<Item = (Gap, SkipReason)>,
    ) -> Result<(), Error> {
        let serial = gaps.account.job.serial;
        let ranges = ranges
            .map(|(gap, reason)| (&gaps.line, ExecutionId { scheduled_at: gap.first, serial }, gap.skipped(reason)));
        let recording = self.jobs.recording(state, ranges);
        self.tx.run(Vec::from_iter(recording)).await.map(drop)
    }

    /// The condition that picks those of one job's ticks that are in `state`, unless there are none. `coalesce` keeps
    /// the planner to the primary key.
    fn among(&self, ids: &[ExecutionId], state: ExecutionState) -> Option<Sql> {
        let syntax = self.syntax;
        Some(sql!(
            syntax,
            "{ours} AND scheduled_at IN ({ticks}) AND serial IN ({serial}, -{serial}) AND coalesce(state, name) = {state}",
            ours = self.jobs.in_namespace(),
            serial = ids.first()?.serial.saturating_abs(),
            ticks = syntax.list(ids.iter().map(|id| id.scheduled_at)),
            state = state.as_str(),
        ))
    }
}
