//! Finding due jobs and available executions, which takes no lock.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::link::{SqlJobs, named};
use super::queries::{DUE, IN_THE_WAY, LIVE_HANDLERS, NEXT_JOBS, NEXT_OFFERS, OFFERS};
use crate::error::Error;
use crate::scheduler::model::{ExecutionId, ExecutionState, Load, MAX_BACKLOG, Policy, Source, Spent};
use crate::scheduler::store::work::{Due, Offer, Owned, Page, Pages, Position, Range};
use crate::store::sql::{Column, Dialect, Output, Purpose, Query, Request, Row, Sql, sql, statements, unexpected};

impl SqlJobs {
    pub(super) async fn read_due(
        &self,
        owned: &Owned,
        ranges: &[Range],
        horizon: Duration,
    ) -> Result<(Pages<Due>, Vec<Arc<str>>), Error> {
        let syntax = &self.syntax;
        let namespace = &self.namespace;
        let shards = owned.out_of;
        let head = self.head();
        let in_the_way = Sql::join("", statements!(syntax, IN_THE_WAY, grace = owned.grace));
        let owned = syntax.list(&owned.shards);
        let page = |Range { name, after: Position { due_at, serial }, limit }: &Range| {
            statements!(
                syntax,
                DUE,
                namespace,
                name,
                shards,
                owned,
                due_at,
                serial,
                limit,
                head,
                in_the_way,
                max_backlog = MAX_BACKLOG
            )
        };
        let next_times = self.next_times(NEXT_JOBS, ranges, horizon, (shards, &owned));
        let survey =
            Sql::join(" UNION ALL ", next_times.into_iter().chain(statements!(syntax, LIVE_HANDLERS, namespace)));
        let found = self.search("due", survey, ranges, page).await?;
        let live = found.survey.iter().filter_map(|row| row.get::<Option<String>>("live").transpose());
        let live = live.map(|name| name.map(Arc::from)).collect::<Result<_, _>>()?;
        Ok((found.pages(ranges, due)?, live))
    }

    pub(super) async fn read_offers(&self, ranges: &[Range], horizon: Duration) -> Result<Pages<Offer>, Error> {
        let page = |Range { name, after: Position { due_at, serial }, limit }: &Range| {
            statements!(self.syntax, OFFERS, namespace = self.namespace, name, due_at, serial, limit)
        };
        let survey = self.next_times(NEXT_OFFERS, ranges, horizon, (0, &Sql::default()));
        let survey = survey.unwrap_or_else(|| sql!(self.syntax, "SELECT NULL AS n, NULL AS is_paused"));
        let found = self.search("offers", survey, ranges, page).await?;
        let paused = paused(&found.survey)?;
        let mut found = found.pages(ranges, offer)?;
        // A paused handler has nothing due, so its page is read at most once in vain.
        for n in paused {
            *found.pages.get_mut(n).ok_or_else(unexpected)? = Page::empty();
        }
        Ok(found)
    }

    /// The statement that tells, for each range, whether anything is due and when the next thing will be.
    fn next_times(
        &self,
        query: Query,
        ranges: &[Range],
        horizon: Duration,
        (shards, owned): (u32, &Sql),
    ) -> Option<Sql> {
        let syntax = &self.syntax;
        let namespace = &self.namespace;
        if ranges.is_empty() {
            return None;
        }
        if syntax.dialect == Dialect::MySql {
            let one = |(n, range): (usize, &Range)| {
                statements!(syntax, query, namespace, n, name = range.name, horizon, shards, owned)
            };
            return Some(Sql::join(" UNION ALL ", ranges.iter().enumerate().flat_map(one)));
        }
        let mut rows = syntax.rows();
        for (n, range) in ranges.iter().enumerate() {
            rows.push(&[("n", &n), ("name", &range.name)]);
        }
        statements!(syntax, query, namespace, rows = rows.table(), horizon, shards, owned).pop()
    }

    /// Runs `survey`, which has a row with the time for each range, and reads the page of each range that has a limit.
    async fn search(
        &self,
        name: &'static str,
        survey: Sql,
        ranges: &[Range],
        page: impl Fn(&Range) -> Vec<Sql>,
    ) -> Result<Found, Error> {
        let mut script = vec![survey];
        script.extend(ranges.iter().filter(|range| range.limit > 0).flat_map(page));
        // The last statement reads the clock, so that no row was due later than it says.
        if script.len() > 1 || ranges.is_empty() {
            script.push(sql!(self.syntax, "SELECT {now} AS now"));
        }
        let outputs = self.send(Request::read(name, Purpose::Work, script)).await?;
        let now = outputs.last().and_then(|output| output.rows.last()).ok_or_else(unexpected)?.get("now")?;
        let mut outputs = outputs.into_iter();
        Ok(Found { survey: outputs.next().ok_or_else(unexpected)?.rows, outputs, now })
    }
}

/// The answer to a search.
struct Found {
    survey: Vec<Row>,
    /// First those of the ranges that have a limit.
    outputs: std::vec::IntoIter<Output>,
    now: Timestamp,
}

impl Found {
    fn pages<T>(self, ranges: &[Range], read: fn(&Arc<str>, &Row) -> Result<T, Error>) -> Result<Pages<T>, Error> {
        let mut pages: Vec<_> = ranges.iter().map(|_| Page::empty()).collect();
        for row in self.survey {
            let Some(n) = row.get::<Option<usize>>("n")? else { continue };
            let page = pages.get_mut(n).ok_or_else(unexpected)?;
            page.is_due = row.get::<Option<i64>>("due_at")?.is_some();
            page.next_at = row.get("next_at")?;
        }
        let wanted = ranges.iter().zip(&mut pages).filter(|(range, _)| range.limit > 0);
        for ((range, page), output) in wanted.zip(self.outputs) {
            page.rows = output.rows.iter().map(|row| read(&range.name, row)).collect::<Result<_, _>>()?;
        }
        Ok(Pages { pages, now: self.now })
    }
}

/// The places of the ranges whose handlers are paused.
fn paused(next_times: &[Row]) -> Result<Vec<usize>, Error> {
    let mut places = Vec::new();
    for row in next_times {
        if row.get::<Option<bool>>("is_paused")? == Some(true) {
            places.push(row.get("n")?);
        }
    }
    Ok(places)
}

fn due(name: &Arc<str>, row: &Row) -> Result<Due, Error> {
    let unfinished: Option<u32> = row.get("unfinished")?;
    Ok(Due {
        name: Arc::clone(name),
        key: row.get("key")?,
        title: row.get("title")?,
        hash: row.get("hash")?,
        serial: row.get("serial")?,
        revision: row.get("revision")?,
        schedule: row.get("schedule")?,
        starts_at: row.get("starts_at")?,
        next_at: row.get("next_at")?,
        delay: row.get("delay")?,
        payload_bytes: row.get("payload_bytes")?,
        policy: Policy {
            misfire: named(row, "misfire")?,
            overlap: named(row, "overlap")?,
            backlog: row.get("backlog")?,
        },
        load: Load { has_any: unfinished.is_some(), unfinished: unfinished.unwrap_or(0) },
        local_at: row.get("local_at")?,
        resumed_at: row.get("resumed_at")?,
        enabled_at: row.get("enabled_at")?,
        last: row.get::<Option<Timestamp>>("last_tick")?.zip(row.get("ended_at")?),
    })
}

fn offer(name: &Arc<str>, row: &Row) -> Result<Offer, Error> {
    let id = ExecutionId { scheduled_at: row.get("scheduled_at")?, serial: row.get("serial")? };
    let is_abandoned = named::<ExecutionState>(row, "state")? == ExecutionState::Claimed;
    let interruptions = row.get::<u32>("interruptions")?.saturating_add(is_abandoned.into());
    Ok(Offer {
        id,
        name: Arc::clone(name),
        key: row.get::<String>("key")?.into(),
        available_at: row.get("available_at")?,
        claim: row.get("claim")?,
        is_abandoned,
        spent: Spent { failures: row.get("failures")?, interruptions },
        source: Source::from_name(&row.get::<String>("source")?),
        payload_bytes: row.get("payload_bytes")?,
        other_bytes: row.get("other_bytes")?,
        behind: row.get::<Option<ExecutionId>>("ahead")?.filter(|ahead| *ahead < id),
    })
}

/// A subquery has only one column, so it gives both numbers, with a space between.
impl Column for ExecutionId {
    fn read(text: Option<&str>) -> Option<Self> {
        let (time, serial) = text?.split_once(' ')?;
        Some(Self { scheduled_at: Timestamp::read(Some(time))?, serial: serial.parse().ok()? })
    }
}
