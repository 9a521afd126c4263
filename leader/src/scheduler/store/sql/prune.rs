//! Removing what is past its retention, once the ledgers have what it says.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;

use super::ledger::{Via, ledgers};
use super::link::{LEDGERS, SqlJobs, UNIQUES};
use super::listings::{EXECUTION_ORDER, JOB_ORDER};
use super::ranges::Ended;
use super::tables::{CHECKPOINTS, EXECUTIONS, PROGRESS, closed, id, line};
use crate::error::Error;
use crate::scheduler::model::{Closed, ExecutionState, Schedule};
use crate::scheduler::store::work::Line;
use crate::store::sql::{Conversation, Listing, Order, Purpose, Range, Request, Row, Sql, sql, unexpected};

/// The job of the row `l`.
const ITS_JOB: &str = "FROM {jobs} j WHERE j.namespace = l.namespace AND j.name = l.name AND j.`key` = l.`key`";

/// A job needs the ticks that keep it behind, and the run that its next one is counted from.
const IS_NOT_NEEDED: &str = "(SELECT count(*) {its_job} AND j.serial = abs(l.serial) \
    AND (j.last_tick = l.scheduled_at OR (l.watched = 1 AND l.state IN ('dead', 'skipped')))) = 0";

const HAS_NO_EXECUTION: &str = "(SELECT count(*) FROM {executions} e \
    WHERE e.namespace = l.namespace AND e.scheduled_at = l.scheduled_at AND e.serial = l.serial) = 0";

impl SqlJobs {
    pub(super) async fn prune_old(
        &self,
        retention: Duration,
        dead_retention: Duration,
        limit: u32,
    ) -> Result<u64, Error> {
        self.beside_keeper(|jobs| async move {
            let database = &jobs.database;
            let mut count = 0;
            for listing in [
                jobs.old_executions("prune_executions", "l.state <> 'dead'", Range::primary(), retention),
                jobs.old_executions("prune_dead", "l.state = 'dead'", jobs.all_dead(), dead_retention),
            ] {
                count += database.sweep_with(&listing, limit, |rows| jobs.delete_executions(&listing, rows)).await?;
            }
            let spent = jobs.spent_jobs(retention);
            count += database.sweep_with(&spent, limit, |rows| jobs.delete_jobs(&spent, rows)).await?;
            for listing in jobs.leftovers() {
                count += database.sweep(&listing, limit).await?;
            }
            Ok(count)
        })
        .await
    }

    fn old_executions(&self, name: &'static str, state: &'static str, range: Range, age: Duration) -> Listing {
        let syntax = &self.syntax;
        let its_job = sql!(syntax, ITS_JOB);
        let columns = "coalesce(octet_length(l.payload), 0) AS bytes, l.name, l.`key`, l.scheduled_at, l.serial, \
                       (SELECT count(*) {its_job}) AS has_job";
        // What an earlier release has backfilled must outlast the skipped range that it is in.
        let is_earlier =
            sql!(syntax, "e.serial = -l.serial AND e.scheduled_at <= l.scheduled_at AND e.last_tick >= l.scheduled_at");
        let its_range = self.ended(Ended { filter: Some(is_earlier), ..Ended::latest(ExecutionState::Skipped) });
        let is_due = sql!(
            syntax,
            "CASE WHEN {state} AND l.finished_at < {instant} - {age} \
             THEN {is_not_needed} AND (l.serial > 0 OR ({its_range}) IS NULL) ELSE FALSE END",
            state = sql!(syntax, state),
            is_not_needed = sql!(syntax, IS_NOT_NEEDED, its_job),
            age,
            its_range,
        );
        Listing {
            filter: vec![is_due],
            ranges: vec![range.when(sql!(syntax, "l.scheduled_at < {instant} - {age}", age))],
            ..Listing::new(name, EXECUTION_ORDER, &self.namespace, sql!(syntax, columns, its_job))
        }
    }

    async fn delete_executions(&self, listing: &Listing, rows: Vec<Row>) -> Result<u64, Error> {
        let of_jobs: Vec<_> = rows.iter().filter(|row| row.get("has_job").unwrap_or(true)).collect();
        if of_jobs.is_empty() {
            return self.database.delete(listing, &rows).await;
        }
        let mut tx = self.database.converse(listing.name).await?;
        self.fold(&mut tx, &of_jobs).await?;
        let count = tx.execute(self.database.deleting(listing, &rows)?).await?;
        tx.commit().await.map(|()| count)
    }

    /// Reads the executions again, since an operator may have changed them, and adds them to their jobs' ledgers.
    async fn fold(&self, tx: &mut Conversation<'_>, rows: &[&Row]) -> Result<(), Error> {
        let (executions, now) = self.reread(tx, rows).await?;
        if executions.is_empty() {
            return Ok(());
        }
        let found = ledgers(&tx.run(self.reading_ledgers(executions.keys()).into()).await?, executions.len())?;
        let mut schedules = HashMap::new();
        let mut books = Vec::new();
        let mut skipped = Vec::new();
        for ((line, executions), (job, mut ledger)) in
            executions.iter().zip(found).filter_map(|(ours, found)| Some((ours, found?)))
        {
            let schedule =
                schedules.entry(job.schedule.clone()).or_insert_with(|| Schedule::from_stored(&job.schedule).ok());
            for closed in executions {
                ledger.fold(closed, job.serial, schedule.as_ref());
            }
            let ranges = executions.iter().filter(|closed| closed.skip.is_some() && closed.is_tick_of(job.serial));
            skipped.extend(ranges.filter_map(Closed::gap).map(|gap| (books.len(), (line, job.serial, gap))));
            books.push((line, job.schedule, ledger));
        }
        let (owners, gaps): (Vec<_>, Vec<_>) = skipped.into_iter().unzip();
        for (gap, tick) in self.done_within(&mut Via::Transaction(tx), &gaps).await? {
            let (_, schedule, ledger) =
                owners.get(gap).and_then(|owner| books.get_mut(*owner)).ok_or_else(unexpected)?;
            ledger.fill(schedules.get(schedule).and_then(Option::as_ref), tick);
        }
        for (_, _, ledger) in &mut books {
            ledger.trim(now);
        }
        let writing = self.writing_ledgers(books.iter().map(|(line, _, ledger)| (*line, ledger)))?;
        tx.run(Vec::from_iter(writing)).await.map(drop)
    }

    /// Those that are still finished, oldest first in each line.
    async fn reread(
        &self,
        tx: &mut Conversation<'_>,
        rows: &[&Row],
    ) -> Result<(BTreeMap<Line, Vec<Closed>>, Timestamp), Error> {
        let mut batch = self.syntax.batch(EXECUTIONS);
        for row in rows {
            let id = id(row)?;
            batch.push(&[("namespace", &self.namespace), ("scheduled_at", &id.scheduled_at), ("serial", &id.serial)]);
        }
        let columns = "l.name, l.`key`, l.scheduled_at, l.serial, l.state, l.reason, l.last_tick, l.ticks, l.finished_at, {instant} AS now";
        let mut lines = BTreeMap::<_, Vec<Closed>>::new();
        let mut now = Timestamp::MIN;
        for row in tx.rows(batch.select(&sql!(self.syntax, columns))).await? {
            now = row.get("now")?;
            if row.get::<Option<Timestamp>>("finished_at")?.is_some() {
                lines.entry(line(&row)?).or_default().push(closed(&row)?);
            }
        }
        for executions in lines.values_mut() {
            executions.sort_by_key(|closed| closed.id);
        }
        Ok((lines, now))
    }

    fn spent_jobs(&self, retention: Duration) -> Listing {
        let filter = "CASE WHEN l.next_at IS NULL AND l.declared = 0 AND l.declaration IS NULL \
                      AND l.updated_at < {instant} - {retention} THEN ({head}) IS NULL ELSE FALSE END";
        let columns = "coalesce(octet_length(l.payload), 0) AS bytes, l.name, l.`key`, l.schedule";
        let without_cursor = ["l.paused = 0 AND l.next_at IS NULL", "l.paused = 1 AND l.next_at IS NULL"];
        Listing {
            filter: vec![sql!(self.syntax, filter, retention, head = self.head())],
            shortcut: without_cursor.map(|condition| self.jobs_by_cursor(condition)).into(),
            ..Listing::new("prune_jobs", JOB_ORDER, &self.namespace, sql!(self.syntax, columns))
        }
    }

    /// A one-off job leaves its time, so that to schedule it again for that time does nothing.
    async fn delete_jobs(&self, listing: &Listing, rows: Vec<Row>) -> Result<u64, Error> {
        let mut spent = self.syntax.batch(LEDGERS);
        for row in &rows {
            let Line { name, key } = line(row)?;
            let one_off =
                Schedule::from_stored(&row.get::<String>("schedule")?).ok().filter(|schedule| !schedule.recurs());
            if let Some(time) = one_off.and_then(|schedule| schedule.first(Timestamp::MIN)) {
                spent.push(&[("namespace", &self.namespace), ("name", &name), ("key", &key), ("spent_at", &time)]);
            }
        }
        let mut script = Vec::from_iter((!spent.is_empty()).then(|| spent.upsert(&["spent_at"], &["spent_at"])));
        script.push(self.database.deleting(listing, &rows)?);
        Ok(self.send(Request::write(listing.name, Purpose::Listing, script)).await?.pop().unwrap_or_default().affected)
    }

    /// The rows of executions and jobs that are gone, whoever removed those.
    fn leftovers(&self) -> [Listing; 4] {
        let syntax = &self.syntax;
        let listing = |name, order: Order, table, bytes, filter: Vec<Sql>| Listing {
            filter,
            ..Listing::new(
                name,
                Order { table, ..order },
                &self.namespace,
                sql!(syntax, "{bytes} AS bytes", bytes = sql!(syntax, bytes)),
            )
        };
        let is_gone = || sql!(syntax, HAS_NO_EXECUTION);
        let has_no_job =
            sql!(syntax, "l.spent_at IS NULL AND (SELECT count(*) {its_job}) = 0", its_job = sql!(syntax, ITS_JOB));
        [
            listing(
                "prune_checkpoints",
                EXECUTION_ORDER,
                CHECKPOINTS,
                "coalesce(octet_length(l.content), 0)",
                vec![is_gone()],
            ),
            listing("prune_progress", EXECUTION_ORDER, PROGRESS, "0", vec![is_gone()]),
            listing(
                "prune_uniques",
                JOB_ORDER,
                UNIQUES,
                "0",
                vec![sql!(syntax, "l.kept_until < {instant}"), is_gone()],
            ),
            listing("prune_ledgers", JOB_ORDER, LEDGERS, "coalesce(octet_length(l.gaps), 0)", vec![has_no_job]),
        ]
    }
}
