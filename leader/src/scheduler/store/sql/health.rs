//! Reading the executions that are watched, and watching no more those that can't keep a job behind.

use std::time::Duration;

use super::link::{JOBS, SqlJobs};
use super::ranges::Ended;
use super::tables::{EXECUTIONS, id, skip, state};
use crate::error::Error;
use crate::event::Sample;
use crate::scheduler::model::{ExecutionState, Health, Watch, Watched, WatchedJob};
use crate::store::sql::{By, Dialect, Order, Part, Position, Purpose, Request, Row, Selection, sql};

const WATCH_ORDER: Order =
    Order { table: EXECUTIONS, by: &[By::Text("name"), By::Number("scheduled_at"), By::Number("serial")] };

const PAGE: u32 = 1_000;

impl SqlJobs {
    /// Shows `health` the earliest watched executions of a handler.
    pub(super) async fn see_watched(&self, name: &str, health: &mut Health) -> Result<(), Error> {
        self.watched(Some(name), None, Sample::MAX_COUNT).await?.iter().for_each(|(_, watched)| health.see(watched));
        Ok(())
    }

    /// Shows `health` the earliest cursors of a handler that are past its horizon.
    pub(super) async fn see_cursors(&self, name: &str, health: &mut Health) -> Result<(), Error> {
        let syntax = &self.syntax;
        let late = self.active_jobs_of(name).when(sql!(syntax, "l.next_at < {horizon}", horizon = health.horizon()));
        let columns = sql!(syntax, "l.`key`, l.next_at");
        let selection =
            Selection { syntax, table: JOBS, namespace: &self.namespace, columns, limit: Sample::MAX_COUNT };
        let [rows] = self.report("unfired", [selection.first([&late])]).await?;
        for row in rows {
            health.see_cursor(&row.get::<String>("key")?, row.get("next_at")?);
        }
        Ok(())
    }

    /// Goes through all that is watched.
    pub(super) async fn settle_watched(&self) -> Result<(), Error> {
        let mut after = None;
        let mut handler = (String::new(), Watch::default());
        loop {
            let page = self.watched(None, after.as_ref(), PAGE).await?;
            let mut settled = self.syntax.batch(EXECUTIONS);
            for (name, watched) in &page {
                if *name != handler.0 {
                    handler = (name.clone(), Watch::default());
                }
                if let Some(id) = handler.1.settle(watched) {
                    settled.push(&[
                        ("namespace", &self.namespace),
                        ("scheduled_at", &id.scheduled_at),
                        ("serial", &id.serial),
                    ]);
                }
            }
            if !settled.is_empty() {
                // A write to one that is running could fail its handler's transaction.
                let script = vec![settled.update_unlocked("l.state <> 'claimed'", &[("watched", "0")])];
                self.send(Request::write("unwatch", Purpose::Listing, script).lazily()).await?;
            }
            let Some((name, Watched { id, .. })) = page.get(PAGE as usize - 1) else { return Ok(()) };
            let Position(id) = Position::at(id.scheduled_at, id.serial);
            after = Some(Position([Part::Text(name.clone())].into_iter().chain(id).collect()));
        }
    }

    /// By their handlers' names, and then oldest first.
    async fn watched(
        &self,
        name: Option<&str>,
        after: Option<&Position>,
        limit: u32,
    ) -> Result<Vec<(String, Watched)>, Error> {
        let syntax = &self.syntax;
        let columns = sql!(
            syntax,
            "l.namespace, l.name, l.`key`, l.scheduled_at, l.serial, l.state, l.reason, l.last_tick, l.ticks"
        );
        let selection = Selection { syntax, table: EXECUTIONS, namespace: &self.namespace, columns, limit };
        // MySQL can't end a subquery's range, so there a bound would only have it pass over the whole history.
        let bound = if syntax.dialect == Dialect::MySql { "TRUE" } else { "e.scheduled_at >= l.scheduled_at" };
        let is_tick = sql!(syntax, "abs(e.serial) = abs(l.serial) AND {bound}", bound = sql!(syntax, bound));
        let query = sql!(
            syntax,
            "SELECT l.*, j.schedule, j.delay, j.paused, CASE WHEN j.serial IS NOT NULL THEN ({done_at}) END AS done_at, \
             (SELECT g.tick_done_at FROM {ledgers} g WHERE g.namespace = j.namespace AND g.name = j.name AND g.`key` = j.`key`) AS pruned_done_at \
             FROM (SELECT * FROM ({rows}) u ORDER BY name, scheduled_at, serial LIMIT {limit}) l \
             LEFT JOIN {jobs} j {by_primary} ON j.namespace = l.namespace AND j.name = l.name AND j.`key` = l.`key` AND j.serial = abs(l.serial)",
            rows = selection.following(&self.watched_of(name), WATCH_ORDER, false, after),
            done_at = self.ended(Ended { filter: Some(is_tick), ..Ended::latest(ExecutionState::Done) }),
            by_primary = syntax.by_primary(JOBS),
            limit,
        );
        let [rows] = self.report("watched", [query]).await?;
        let mut all = rows
            .iter()
            .map(|row| Ok((row.get("name")?, watched(row)?)))
            .collect::<Result<Vec<(String, _)>, Error>>()?;
        all.sort_by(|(a, x), (b, y)| (a, x.id).cmp(&(b, y.id)));
        Ok(all)
    }
}

fn watched(row: &Row) -> Result<Watched, Error> {
    let job = |schedule| {
        let done_at = row.get::<Option<_>>("done_at")?.max(row.get("pruned_done_at")?);
        Ok::<_, Error>(WatchedJob {
            schedule,
            delay: row.get::<Duration>("delay")?,
            is_paused: row.get("paused")?,
            done_at,
        })
    };
    let job = row.get::<Option<String>>("schedule")?.filter(|schedule| !schedule.is_empty()).map(job).transpose()?;
    Ok(Watched { id: id(row)?, key: row.get("key")?, state: state(row)?, skip: skip(row)?, job })
}
