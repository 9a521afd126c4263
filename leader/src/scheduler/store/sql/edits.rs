//! Changes to jobs: lock and read their rows, work out the change, and write it.
//!
//! The transaction may be the caller's, at any isolation level, and stay open for long. So no statement reads a range
//! of rows or locks a missing one, which on MySQL would lock a gap.

use jiff::Timestamp;

use super::link::{JOBS, SqlJobs};
use super::tables::{EXECUTIONS, PLACEHOLDER, ROW_COLUMNS, id, job_row};
use crate::error::Error;
use crate::lease::HolderId;
use crate::scheduler::model::{
    self, Edit, Edited, ExecutionId, ExecutionState, JobRow, Known, NewPayload, Origin, Skip,
};
use crate::scheduler::store::work::Line;
use crate::store::sql::{Batch, Dialect, Private, Purpose, Request, Row, Sql, Transaction, last_rows, sql, unexpected};

/// The statements that make some edits.
#[derive(Default)]
pub(super) struct Writing {
    pub(super) statements: Vec<Sql>,
    /// Each job as it was.
    pub(super) jobs: Vec<Option<JobRow>>,
    /// The jobs that go, with their serials. Their waiting ticks are still to be skipped.
    removed: Vec<(Line, i64)>,
}

impl SqlJobs {
    pub(super) async fn read_known(&self, lines: &[Line]) -> Result<(Vec<Known>, Timestamp), Error> {
        let script = vec![self.knowing(&self.placeholders(lines))];
        let rows = in_order(last_rows(self.send(Request::read("jobs_known", Purpose::Upkeep, script)).await?))?;
        Ok((rows.iter().map(known).collect::<Result<_, _>>()?, rows.last().ok_or_else(unexpected)?.get("now")?))
    }

    pub(super) async fn edit_jobs(&self, edits: &[(Line, Edit)]) -> Result<Vec<bool>, Error> {
        let edits = edits.to_vec();
        self.beside_keeper(|jobs| async move {
            let (mut tx, rows) = jobs.database.begin("edit", jobs.locking(&edits)).await?;
            let mut writing = jobs.writing(&edits, rows)?;
            writing.statements.extend(writing.removed.iter().map(|(line, serial)| jobs.skipping_ticks(line, *serial)));
            writing.statements.extend(jobs.notify(model::JOBS));
            tx.run(writing.statements).await?;
            tx.commit().await?;
            Ok(writing.jobs.iter().map(Option::is_some).collect())
        })
        .await
    }

    /// It sends no hint, which on PostgreSQL would make commits queue.
    pub(crate) async fn edit_within(&self, tx: &mut impl Transaction, edit: (Line, Edit)) -> Result<bool, Error> {
        let edits = [edit];
        let rows = last_rows(self.database.run_within(tx, vec![self.locking(&edits)]).await?);
        let Writing { mut statements, jobs, removed } = self.writing(&edits, rows)?;
        for (line, serial) in removed {
            if self.syntax.dialect == Dialect::MySql {
                let ticks = self.waiting_ticks(&line, serial).await?;
                statements.extend(ticks.into_iter().map(|id| self.skipping("{by PRIMARY}", &self.has_id(id))));
            } else {
                statements.push(self.skipping_ticks(&line, serial));
            }
        }
        self.database.run_within(tx, vec![statements]).await?;
        Ok(jobs.iter().any(Option::is_some))
    }

    /// Locks the jobs, with a placeholder for each that is missing, and reads them.
    pub(super) fn locking(&self, edits: &[(Line, Edit)]) -> Vec<Sql> {
        let batch = self.placeholders(edits.iter().map(|(line, _)| line));
        let columns = ["hash", "serial", "revision", "schedule", "starts_at", "delay", "declared"];
        vec![batch.upsert(&columns, &["revision"]), self.knowing(&batch)]
    }

    fn placeholders<'a>(&self, lines: impl IntoIterator<Item = &'a Line>) -> Batch<'_> {
        let revision = HolderId::fresh();
        let mut batch = self.syntax.batch(JOBS);
        for (n, line) in lines.into_iter().enumerate() {
            batch.push(&[
                ("n", &n),
                ("namespace", &self.namespace),
                ("name", &line.name),
                ("key", &line.key),
                ("hash", &line.hash()),
                ("serial", &PLACEHOLDER),
                ("revision", &revision),
                ("schedule", &""),
                ("starts_at", &0),
                ("delay", &0),
                ("declared", &0),
            ]);
        }
        batch
    }

    fn knowing(&self, batch: &Batch<'_>) -> Sql {
        let ledger = sql!(
            self.syntax,
            "FROM {ledgers} g WHERE g.namespace = r.namespace AND g.name = r.name AND g.`key` = r.`key`"
        );
        batch.select(&sql!(
            self.syntax,
            "r.n, {columns}, (SELECT g.spent_at {ledger}) AS spent_at, (SELECT count(*) {ledger}) AS has_ledger, \
             (SELECT h.paused_all FROM {handlers} h WHERE h.namespace = r.namespace AND h.name = r.name) AS paused_all, {now} AS now",
            columns = sql!(self.syntax, ROW_COLUMNS),
            ledger,
        ))
    }

    /// `rows` are what [`locking`](Self::locking) read.
    pub(super) fn writing(
        &self,
        edits: &[(Line, Edit)],
        rows: impl IntoIterator<Item = Row>,
    ) -> Result<Writing, Error> {
        let mut writing = Writing::default();
        let mut changed = self.syntax.batch(JOBS);
        let mut ranges = Vec::new();
        let deleting = |table, line| {
            sql!(
                self.syntax,
                "DELETE FROM {table} WHERE {is_line}",
                table = sql!(self.syntax, table),
                is_line = self.is_line(line)
            )
        };
        for ((line, edit), row) in edits.iter().zip(in_order(rows)?) {
            let known = known(&row)?;
            let serial = known.job.as_ref().map(|job| job.serial);
            match edit.apply(&known, row.get("now")?) {
                None => writing.statements.extend(serial.is_none().then(|| deleting("{jobs}", line))),
                Some(Edited { job, payload, skip }) => {
                    ranges.extend(
                        serial
                            .or(job.as_ref().map(|job| job.serial))
                            .zip(skip)
                            .map(|(serial, (scheduled_at, skip))| (line, ExecutionId { scheduled_at, serial }, skip)),
                    );
                    if let Some(job) = job {
                        self.push_job(&mut changed, line, &job, &payload);
                    } else {
                        writing.statements.push(deleting("{jobs}", line));
                        writing.statements.extend(row.get::<bool>("has_ledger")?.then(|| deleting("{ledgers}", line)));
                        writing.removed.extend(serial.map(|serial| (line.clone(), serial)));
                    }
                }
            }
            writing.jobs.push(known.job);
        }
        writing.statements.extend((!changed.is_empty()).then(|| changed.update("TRUE", JOB_CHANGES)));
        writing.statements.extend(self.recording(ExecutionState::Skipped, ranges));
        Ok(writing)
    }

    fn push_job(&self, batch: &mut Batch<'_>, line: &Line, job: &JobRow, payload: &NewPayload) {
        let declaration =
            if let Origin::Overridden(declaration) = &job.origin { Some(declaration.as_str()) } else { None };
        let new_payload = if let NewPayload::Set(payload) = payload { Some(payload.as_deref()) } else { None };
        batch.push(&[
            ("namespace", &self.namespace),
            ("name", &line.name),
            ("key", &line.key),
            ("serial", &job.serial),
            ("schedule", &job.schedule),
            ("starts_at", &job.starts_at),
            ("next_at", &job.next_at),
            ("local_at", &job.local_at),
            ("last_tick", &job.last_tick),
            ("delay", &job.jitter.delay),
            ("jitter", &job.jitter.most),
            ("declared", &(job.origin == Origin::Declared)),
            ("declaration", &declaration),
            ("paused", &job.is_paused),
            ("resumed_at", &job.resumed_at),
            ("sets_payload", &new_payload.is_some()),
            ("payload", &Private(new_payload.flatten())),
        ]);
    }

    /// Writes ranges of ticks that will not run, unless there are none.
    pub(super) fn recording<'a>(
        &self,
        state: ExecutionState,
        ranges: impl IntoIterator<Item = (&'a Line, ExecutionId, Skip)>,
    ) -> Option<Sql> {
        let mut batch = self.syntax.batch(EXECUTIONS);
        for (line, id, skip) in ranges {
            batch.push(&[
                ("namespace", &self.namespace),
                ("scheduled_at", &id.scheduled_at),
                ("serial", &id.serial),
                ("name", &line.name),
                ("key", &line.key),
                ("state", &state.as_str()),
                ("reason", &skip.reason.as_str()),
                ("last_tick", &skip.last_tick),
                ("ticks", &skip.ticks),
            ]);
        }
        let set = [
            ("name", "r.name"),
            ("`key`", "r.`key`"),
            ("source", "'tick'"),
            ("state", "r.state"),
            ("finished_at", "{now}"),
            ("reason", "r.reason"),
            ("last_tick", "r.last_tick"),
            ("ticks", "r.ticks"),
        ];
        (!batch.is_empty()).then(|| batch.insert_or_keep(&set))
    }

    pub(super) fn is_line(&self, Line { name, key }: &Line) -> Sql {
        let template = "namespace = {namespace} AND name = {name} AND `key` = {key}";
        sql!(self.syntax, template, namespace = self.namespace, name, key)
    }

    pub(super) fn has_id(&self, ExecutionId { scheduled_at, serial }: ExecutionId) -> Sql {
        let template = "namespace = {namespace} AND scheduled_at = {scheduled_at} AND serial = {serial}";
        sql!(self.syntax, template, namespace = self.namespace, scheduled_at, serial)
    }

    fn skipping_ticks(&self, line: &Line, serial: i64) -> Sql {
        self.skipping(
            "{by executions_open}",
            &sql!(self.syntax, "{is_line} AND serial = {serial}", is_line = self.is_line(line), serial),
        )
    }

    fn skipping(&self, index: &'static str, which: &Sql) -> Sql {
        sql!(
            self.syntax,
            "UPDATE {executions} {index} SET state = 'skipped', reason = 'removed', ticks = 1, \
             last_tick = scheduled_at, available_at = NULL, finished_at = {now}, parked = 0 \
             WHERE {which} AND finished_at IS NULL AND state <> 'claimed'",
            index = sql!(self.syntax, index),
            which,
        )
    }

    /// On a connection of our own, since the caller's snapshot may be older than the job's latest firing.
    async fn waiting_ticks(&self, line: &Line, serial: i64) -> Result<Vec<ExecutionId>, Error> {
        let template = "SELECT scheduled_at, serial FROM {executions} {by executions_open} \
                        WHERE {is_line} AND serial = {serial} AND finished_at IS NULL AND state <> 'claimed'";
        let query = sql!(self.syntax, template, is_line = self.is_line(line), serial);
        last_rows(self.send(Request::read("waiting_ticks", Purpose::Work, vec![query])).await?)
            .map(|row| id(&row))
            .collect()
    }
}

const JOB_CHANGES: &[(&str, &str)] = &[
    ("serial", "r.serial"),
    ("schedule", "r.schedule"),
    ("starts_at", "r.starts_at"),
    ("next_at", "r.next_at"),
    ("local_at", "r.local_at"),
    ("local_for", "r.next_at"),
    ("last_tick", "r.last_tick"),
    ("delay", "r.delay"),
    ("jitter", "r.jitter"),
    ("declared", "r.declared"),
    ("declaration", "r.declaration"),
    ("paused", "r.paused"),
    ("resumed_at", "r.resumed_at"),
    ("payload", "CASE WHEN r.sets_payload = 1 THEN r.payload ELSE l.payload END"),
    ("updated_at", "{now}"),
];

fn in_order(rows: impl IntoIterator<Item = Row>) -> Result<Vec<Row>, Error> {
    let mut rows = rows.into_iter().map(|row| Ok((row.get::<usize>("n")?, row))).collect::<Result<Vec<_>, Error>>()?;
    rows.sort_by_key(|(n, _)| *n);
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}

fn known(row: &Row) -> Result<Known, Error> {
    let paused_all: Option<bool> = row.get("paused_all")?;
    Ok(Known {
        job: job_row(row)?,
        has_handler: paused_all.is_some(),
        is_handler_paused: paused_all == Some(true),
        spent_at: row.get("spent_at")?,
    })
}
