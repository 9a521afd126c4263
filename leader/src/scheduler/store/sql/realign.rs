//! Putting stored times right after zone rules have changed, or the database's clock has been set back.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::link::{SqlJobs, only};
use super::listings::{EXECUTION_ORDER, JOB_ORDER};
use super::tables::{EXECUTIONS, ROW_COLUMNS, closed, id, job_row, line};
use crate::error::Error;
use crate::lease::LeaseId;
use crate::scheduler::model::{Edit, ExecutionState, Known, OUTBOX, Schedule};
use crate::store::sql::{LEASE_ORDER, Listed, Listing, Position, Purpose, Range, Request, Row, Selection, Sql, sql};
use crate::time::after;

const PAGE: u32 = 200;

/// More than two readings of a steady clock can be out of order by.
const SLACK: Duration = Duration::from_secs(1);

/// The reading of the clock that the time of the execution `l` was counted from.
const COUNTED_FROM: &str = "CASE WHEN l.state = 'claimed' THEN l.started_at ELSE l.counted_from END";

impl SqlJobs {
    /// Each step can be made again, and the sign that the clock went back is cleared last.
    pub(super) async fn realign_all(&self, token: u64) -> Result<(), Error> {
        let query =
            sql!(self.syntax, "SELECT {now} AS now, {is_behind} AS is_behind", is_behind = self.is_clock_behind());
        let [clock] = self.report("clock", [query]).await?;
        let clock = only(clock)?;
        let now = clock.get("now")?;
        let has_early_token = token > after(now, SLACK).as_microsecond().unsigned_abs();
        let has_gone_back = self.advance_executions(now).await? || has_early_token || clock.get("is_behind")?;
        self.realign_jobs(has_gone_back).await?;
        if !has_gone_back {
            return Ok(());
        }
        self.shorten_leases().await?;
        self.shorten_ranges(now).await?;
        let reset = "UPDATE {handlers} SET live_until = live_until - (seen_at - {instant}), seen_at = {instant}, \
                     enabled_at = {least}(enabled_at, {instant}) WHERE namespace = {namespace} AND seen_at > {instant}";
        self.write([sql!(self.syntax, reset, namespace = self.namespace)].into_iter().chain(self.notify(OUTBOX))).await
    }

    /// Brings forward the executions whose time was counted from a later one than it is, and tells whether any was.
    async fn advance_executions(&self, mut from: Timestamp) -> Result<bool, Error> {
        let syntax = &self.syntax;
        let columns = "l.scheduled_at, l.serial, l.available_at, coalesce({counted_from}, 0) - {now} AS lead_time";
        let columns = sql!(syntax, columns, counted_from = sql!(syntax, COUNTED_FROM));
        let selection = Selection { syntax, table: EXECUTIONS, namespace: &self.namespace, columns, limit: PAGE * 5 };
        let mut has_any = false;
        loop {
            let later = Range::new("{by executions_due}")
                .when(sql!(syntax, "l.available_at > {from}", from))
                .by(&["available_at"]);
            let [rows] = self.report("realign", [selection.first([&later])]).await?;
            let mut batch = syntax.batch(EXECUTIONS);
            for row in &rows {
                let lead: Duration = row.get("lead_time")?;
                if lead > SLACK {
                    let id = id(row)?;
                    let was: Timestamp = row.get("available_at")?;
                    batch.push(&[
                        ("namespace", &self.namespace),
                        ("scheduled_at", &id.scheduled_at),
                        ("serial", &id.serial),
                        ("was", &was),
                        ("lead_time", &lead),
                    ]);
                }
            }
            if !batch.is_empty() {
                has_any = true;
                let set = [
                    ("available_at", "l.available_at - r.lead_time"),
                    ("counted_from", "{least}(l.counted_from, {now})"),
                    ("started_at", "CASE WHEN l.started_at > {now} THEN {now} ELSE l.started_at END"),
                ];
                self.write([batch.update("l.available_at = r.was", &set)]).await?;
            } else if let Some(last) = rows.get(selection.limit as usize - 1) {
                from = last.get("available_at")?;
            } else {
                return Ok(has_any);
            }
        }
    }

    async fn realign_jobs(&self, rewinds: bool) -> Result<(), Error> {
        let syntax = &self.syntax;
        let columns = sql!(syntax, "l.name, l.`key`, {columns}, {now} AS now", columns = sql!(syntax, ROW_COLUMNS));
        let mut listing = Listing::new("realign", JOB_ORDER, &self.namespace, columns);
        let has_zone = "l.schedule LIKE 'cron %' AND l.schedule NOT LIKE 'cron UTC %'";
        listing.filter.extend((!rewinds).then(|| sql!(syntax, has_zone)));
        let edit = Edit::Realign { rewinds };
        let mut pages = Pages::of(listing);
        while let Some(rows) = pages.next(self).await? {
            let mut edits = Vec::new();
            for row in rows {
                if edit.apply(&Known { job: job_row(&row)?, ..Known::default() }, row.get("now")?).is_some() {
                    edits.push((line(&row)?, edit.clone()));
                }
            }
            if !edits.is_empty() {
                self.edit_jobs(&edits).await?;
            }
        }
        Ok(())
    }

    async fn shorten_leases(&self) -> Result<(), Error> {
        let columns = sql!(self.syntax, "l.name, l.`key`, l.slot");
        let listing = Listing::new("realign", LEASE_ORDER, &self.namespace, columns);
        let mut pages = Pages::of(Listing { filter: vec![self.database.syntax.is_ahead()], ..listing });
        while let Some(rows) = pages.next(self).await? {
            let slot = |row: &Row| {
                Ok((
                    LeaseId::new(&self.namespace, &row.get::<String>("name")?, &row.get::<String>("key")?),
                    row.get("slot")?,
                ))
            };
            let slots = rows.iter().map(slot).collect::<Result<Vec<(_, u32)>, Error>>()?;
            self.beside_keeper(|jobs| async move {
                jobs.database.shorten_leases(&slots.iter().map(|(id, slot)| (id, *slot)).collect::<Vec<_>>()).await
            })
            .await?;
        }
        Ok(())
    }

    /// Ticks that were skipped while the clock was ahead are still to come, from where their cursors were taken back to.
    async fn shorten_ranges(&self, now: Timestamp) -> Result<(), Error> {
        let syntax = &self.syntax;
        let its_job = "FROM {jobs} j WHERE j.namespace = l.namespace AND j.name = l.name AND j.`key` = l.`key` AND j.serial = l.serial";
        let columns = "l.scheduled_at, l.serial, l.state, l.reason, l.last_tick, l.ticks, \
                       (SELECT j.schedule {its_job}) AS schedule, (SELECT j.starts_at {its_job}) AS starts_at";
        let mut pages = Pages::of(Listing {
            filter: vec![sql!(syntax, "l.finished_at > {instant}")],
            ranges: vec![self.executions_in(ExecutionState::Skipped)],
            ..Listing::new(
                "realign",
                EXECUTION_ORDER,
                &self.namespace,
                sql!(syntax, columns, its_job = sql!(syntax, its_job)),
            )
        });
        while let Some(rows) = pages.next(self).await? {
            let script = rows.iter().filter_map(|row| self.shortening(row, now).transpose());
            self.write(script.collect::<Result<Vec<_>, _>>()?).await?;
        }
        Ok(())
    }

    fn shortening(&self, row: &Row, now: Timestamp) -> Result<Option<Sql>, Error> {
        let closed = closed(row)?;
        let schedule = row.get::<Option<String>>("schedule")?.and_then(|text| Schedule::from_stored(&text).ok());
        let Some((gap, schedule)) = closed.gap().zip(schedule.filter(Schedule::recurs)) else { return Ok(None) };
        let which = self.has_id(closed.id);
        Ok(match gap.split(Some(&schedule), Timestamp::MIN, now.max(row.get("starts_at")?)) {
            Some([_, Some(past), Some(_)]) => {
                let template =
                    "UPDATE {executions} SET last_tick = {last}, ticks = {ticks} WHERE {which} AND state = 'skipped'";
                Some(sql!(self.syntax, template, last = past.last, ticks = past.ticks, which))
            }
            Some([_, None, _]) => {
                Some(sql!(self.syntax, "DELETE FROM {executions} WHERE {which} AND state = 'skipped'", which))
            }
            _ => None,
        })
    }

    async fn write(&self, script: impl IntoIterator<Item = Sql>) -> Result<(), Error> {
        let script = Vec::from_iter(script);
        if script.is_empty() {
            return Ok(());
        }
        self.send(Request::write("realign", Purpose::Change, script)).await.map(drop)
    }
}

/// A walk through a whole listing.
struct Pages {
    listing: Arc<Listing>,
    after: Option<Position>,
    has_ended: bool,
}

impl Pages {
    fn of(listing: Listing) -> Self {
        Self { listing: Arc::new(listing), after: None, has_ended: false }
    }

    async fn next(&mut self, jobs: &SqlJobs) -> Result<Option<Vec<Row>>, Error> {
        if self.has_ended {
            return Ok(None);
        }
        let listing = Arc::clone(&self.listing);
        let after = self.after.take();
        let Listed { rows, next } =
            jobs.beside_keeper(|jobs| async move { jobs.database.list(&listing, after, PAGE).await }).await?;
        self.has_ended = next.is_none();
        self.after = next;
        Ok(Some(rows))
    }
}
