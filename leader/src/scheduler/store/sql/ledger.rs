//! Jobs' ledgers, and what is on record of their missed ticks.

use jiff::Timestamp;

use super::link::{JOBS, LEDGERS, SqlJobs, place};
use super::ranges::Ended;
use super::tables::{EXECUTIONS, ROW_COLUMNS, closed, id, job_row, json};
use crate::error::Error;
use crate::scheduler::model::{Account, ExecutionState, Gap, JobRow, Ledger, MAX_BACKLOG, MAX_GAPS, Missing};
use crate::scheduler::store::work::Line;
use crate::store::sql::{Conversation, Output, Purpose, Request, Row, Selection, Sql, sql, unexpected};

/// SQLite allows 500 parts in a union.
const GAPS_AT_ONCE: usize = 100;

/// Where queries go.
pub(super) enum Via<'a, 'tx> {
    Pool,
    Transaction(&'a mut Conversation<'tx>),
}

impl SqlJobs {
    pub(super) async fn read_missing(&self, line: &Line) -> Result<Option<Missing>, Error> {
        let Some(account) = self.account(&mut Via::Pool, line, Timestamp::MIN, Timestamp::MAX).await? else {
            return Ok(None);
        };
        let serial = account.job.serial;
        let gaps: Vec<_> = account.doubtful().into_iter().map(|gap| (line, serial, gap)).collect();
        let mut runs: Vec<_> =
            self.done_within(&mut Via::Pool, &gaps).await?.into_iter().map(|(_, tick)| tick).collect();
        if !gaps.is_empty() {
            let columns = sql!(self.syntax, "l.scheduled_at, l.serial");
            let selection = Selection {
                syntax: &self.syntax,
                table: EXECUTIONS,
                namespace: &self.namespace,
                columns,
                limit: MAX_BACKLOG,
            };
            let [rows] = self.report("missing", [selection.first([&self.line_of(&line.name, &line.key)])]).await?;
            let open = rows.iter().map(id).collect::<Result<Vec<_>, _>>()?;
            runs.extend(open.iter().filter(|id| id.serial.saturating_abs() == serial).map(|id| id.scheduled_at));
        }
        Ok(Some(account.missing(&runs)))
    }

    /// With the lapses that have ticks from `from` to `to`. `None` if there is no such job.
    pub(super) async fn account(
        &self,
        via: &mut Via<'_, '_>,
        line: &Line,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Option<Account>, Error> {
        use ExecutionState::{Dead, Done, Skipped};
        let syntax = &self.syntax;
        let is_tick =
            sql!(syntax, "abs(e.serial) = (SELECT serial FROM {jobs} WHERE {is_line})", is_line = self.is_line(line));
        let in_range = sql!(
            syntax,
            "{is_tick} AND e.scheduled_at <= {to} AND coalesce(e.last_tick, e.scheduled_at) >= {from}",
            is_tick,
            from,
            to
        );
        let lapses = |state| {
            let columns = "e.scheduled_at, e.serial, e.state, e.reason, e.last_tick, e.ticks";
            self.ended(Ended {
                line: Some(line),
                columns,
                filter: Some(in_range.clone()),
                limit: MAX_GAPS + 1,
                ..Ended::latest(state)
            })
        };
        let first = |state| {
            let filter = Some(is_tick.clone());
            self.ended(Ended { line: Some(line), filter, is_earliest_first: true, ..Ended::latest(state) })
        };
        // The ledger comes last, so that a row that is pruned meanwhile is seen in one place or both.
        let mut script = vec![lapses(Dead), lapses(Skipped), first(Done), first(Skipped)];
        script.extend(self.reading_ledgers([line]));
        let mut outputs = self.query(via, script).await?;
        let Some((job, ledger)) = ledgers(&outputs.split_off(4.min(outputs.len())), 1)?.pop().flatten() else {
            return Ok(None);
        };
        let [dead, skipped, first_done, first_skipped] = &outputs[..] else { return Err(unexpected()) };
        let lapses = dead.rows.iter().chain(&skipped.rows).map(closed).collect::<Result<_, _>>()?;
        let firsts = first_done.rows.iter().chain(&first_skipped.rows).map(|row| row.get("scheduled_at"));
        let first_kept = firsts.collect::<Result<Vec<_>, _>>()?.into_iter().min();
        Ok(Some(Account { job, ledger, lapses, first_kept }))
    }

    /// The ticks within these gaps of these jobs that are done, each with the place of its gap.
    pub(super) async fn done_within(
        &self,
        via: &mut Via<'_, '_>,
        gaps: &[(&Line, i64, Gap)],
    ) -> Result<Vec<(usize, Timestamp)>, Error> {
        let syntax = &self.syntax;
        let done = |(n, (line, serial, Gap { first, last, .. })): (usize, &(&Line, i64, Gap))| {
            let filter = sql!(
                syntax,
                "e.scheduled_at BETWEEN {first} AND {last} AND abs(e.serial) = {serial}",
                first,
                last,
                serial
            );
            let ticks = Ended {
                line: Some(line),
                filter: Some(filter),
                limit: MAX_GAPS,
                ..Ended::latest(ExecutionState::Done)
            };
            sql!(syntax, "SELECT {n} AS n, scheduled_at FROM ({ticks}) r", n, ticks = self.ended(ticks))
        };
        let queries: Vec<_> = gaps.iter().enumerate().map(done).collect();
        let mut ticks = Vec::new();
        for queries in queries.chunks(GAPS_AT_ONCE) {
            for output in self.query(via, vec![Sql::join(" UNION ALL ", queries.iter().cloned())]).await? {
                for row in output.rows {
                    ticks.push((row.get("n")?, row.get("scheduled_at")?));
                }
            }
        }
        Ok(ticks)
    }

    /// The queries whose outputs [`ledgers`] reads.
    pub(super) fn reading_ledgers<'a>(&self, lines: impl IntoIterator<Item = &'a Line>) -> [Sql; 2] {
        let lines = Vec::from_iter(lines);
        [(JOBS, ROW_COLUMNS), (LEDGERS, "l.done_at, l.tick_done_at, l.whole_from, l.spent_at, l.gaps")].map(
            |(table, columns)| {
                let mut batch = self.syntax.batch(table);
                for (n, Line { name, key }) in lines.iter().enumerate() {
                    batch.push(&[("n", &n), ("namespace", &self.namespace), ("name", name), ("key", key)]);
                }
                batch.select(&sql!(self.syntax, "r.n, {columns}", columns = sql!(self.syntax, columns)))
            },
        )
    }

    /// Whoever changes a ledger's gaps must have the migration lock from before reading it.
    pub(super) fn writing_ledgers<'a>(
        &self,
        ledgers: impl IntoIterator<Item = (&'a Line, &'a Ledger)>,
    ) -> Result<Option<Sql>, Error> {
        let mut batch = self.syntax.batch(LEDGERS);
        for (Line { name, key }, ledger) in ledgers {
            let gaps = (!ledger.gaps.is_empty())
                .then(|| serde_json::to_string(&ledger.gaps))
                .transpose()
                .map_err(|_| unexpected())?;
            batch.push(&[
                ("namespace", &self.namespace),
                ("name", name),
                ("key", key),
                ("done_at", &ledger.done_at),
                ("tick_done_at", &ledger.tick_done_at),
                ("whole_from", &ledger.whole_from),
                ("gaps", &gaps.as_deref()),
            ]);
        }
        let columns = ["done_at", "tick_done_at", "whole_from", "gaps"];
        Ok((!batch.is_empty()).then(|| batch.upsert(&columns, &columns)))
    }

    async fn query(&self, via: &mut Via<'_, '_>, script: Vec<Sql>) -> Result<Vec<Output>, Error> {
        match via {
            Via::Pool => self.send(Request::read("missing", Purpose::Listing, script)).await,
            Via::Transaction(tx) => tx.run(script).await,
        }
    }
}

/// For each of `count` lines, its job and ledger, if it has a job.
pub(super) fn ledgers(outputs: &[Output], count: usize) -> Result<Vec<Option<(JobRow, Ledger)>>, Error> {
    let [jobs, ledgers] = outputs else { return Err(unexpected()) };
    let mut all = vec![None; count];
    for row in &jobs.rows {
        *place(&mut all, row)? = job_row(row)?.map(|job| (job, Ledger::default()));
    }
    for row in &ledgers.rows {
        if let Some((_, found)) = place(&mut all, row)? {
            *found = ledger(row)?;
        }
    }
    Ok(all)
}

fn ledger(row: &Row) -> Result<Ledger, Error> {
    Ok(Ledger {
        done_at: row.get("done_at")?,
        tick_done_at: row.get("tick_done_at")?,
        whole_from: row.get("whole_from")?,
        gaps: json(row, "gaps")?,
        spent_at: row.get("spent_at")?,
    })
}
