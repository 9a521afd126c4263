//! One page of a listing.

use std::sync::Arc;

use super::order::Order;
use super::range::{Range, Selection, follows, order_by};
use crate::error::Error;
use crate::store::sql::position::Position;
use crate::store::sql::template::{Query, Sql, Syntax, sql, statements};
use crate::store::sql::wire::{Database, Purpose, Request, Row, last_rows};

const WINDOW: Query = Query::new(include_str!("window.sql"));

/// The most rows that one request looks at in a range.
const MAX_WINDOW: u32 = 5_000;

/// Which rows to read from one of our tables, which conditions and columns call `l`.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    /// For servers' logs.
    pub(crate) name: &'static str,
    pub(crate) order: Order,
    pub(crate) is_descending: bool,
    pub(crate) namespace: Arc<str>,
    /// What the first page follows.
    pub(crate) start: Option<Position>,
    pub(crate) columns: Sql,
    /// What a row must meet. No index is chosen by it.
    pub(crate) filter: Vec<Sql>,
    /// Where to look. Between them they have each match once, and each is in the listing's order.
    pub(crate) ranges: Vec<Range>,
    /// Narrower ranges that have each match once, but in another order. They serve if they fit in one window.
    pub(crate) shortcut: Vec<Range>,
}

/// A page, which may be short or empty though it is not the last.
#[derive(Default)]
pub(crate) struct Listed {
    pub(crate) rows: Vec<Row>,
    /// Where to go on, unless this is the end.
    pub(crate) next: Option<Position>,
}

impl Listing {
    /// Every row of the namespace, lowest first.
    pub(crate) fn new(name: &'static str, order: Order, namespace: &str, columns: Sql) -> Self {
        Self {
            name,
            order,
            is_descending: false,
            namespace: namespace.into(),
            start: None,
            columns,
            filter: Vec::new(),
            ranges: vec![Range::primary()],
            shortcut: Vec::new(),
        }
    }

    /// Keeps to the rows whose `column` has `value`, if one is given.
    pub(crate) fn only(&mut self, syntax: &Syntax, column: &'static str, value: Option<&str>) {
        let column = sql!(syntax, column);
        self.filter.extend(value.map(|value| sql!(syntax, "l.`{column}` = {value}", column, value)));
    }

    /// The filter and `also`, as one condition.
    pub(super) fn condition(&self, syntax: &Syntax, also: Option<Sql>) -> Sql {
        Sql::join(" AND ", [sql!(syntax, "TRUE")].into_iter().chain(self.filter.iter().cloned()).chain(also))
    }

    /// Takes each row's position, and whether it meets the filter and `also`.
    fn selection<'a>(&'a self, syntax: &'a Syntax, also: Option<Sql>, limit: u32) -> Selection<'a> {
        let columns = sql!(
            syntax,
            "{position}, CASE WHEN {condition} THEN 1 ELSE 0 END AS is_match",
            position = syntax.list(self.order.each(syntax, "l.`{column}` AS by_{column}")),
            condition = self.condition(syntax, also),
        );
        Selection { syntax, table: self.order.table, namespace: &self.namespace, columns, limit }
    }

    /// Cuts matches that were read with one to spare down to a page.
    fn page(&self, mut rows: Vec<Row>, limit: u32, edge: Option<Position>) -> Result<Listed, Error> {
        if rows.len() <= limit as usize {
            return Ok(Listed { rows, next: edge });
        }
        rows.truncate(limit as usize);
        let next = rows.last().map(|row| self.order.position(row)).transpose()?;
        Ok(Listed { rows, next })
    }
}

/// What one request found.
#[derive(Default)]
struct Window {
    matches: Vec<Row>,
    /// Whether the ranges may go on past it.
    is_full: bool,
    /// Its last row, if it is full and had fewer matches than were wanted.
    edge: Option<Position>,
}

impl Database {
    /// Up to `limit` rows that follow `after`, from at most three windows.
    pub(crate) async fn list(&self, listing: &Listing, after: Option<Position>, limit: u32) -> Result<Listed, Error> {
        let Listing { order, is_descending, ranges, shortcut, .. } = listing;
        let syntax = &self.syntax;
        let mut after = after.or_else(|| listing.start.clone());
        let wanted = limit.saturating_add(1);
        if ranges.is_empty() || limit == 0 {
            return Ok(Listed::default());
        }
        if !shortcut.is_empty() {
            let is_unread = after.as_ref().map(|after| follows(syntax, *order, *is_descending, after));
            let rows = listing.selection(syntax, is_unread, MAX_WINDOW).first(shortcut);
            let window = self.window(listing, rows, MAX_WINDOW, wanted as usize).await?;
            if !window.is_full {
                return listing.page(window.matches, limit, None);
            }
        }
        let mut matches = Vec::new();
        // Where most rows match, a small window is enough.
        for size in [wanted.saturating_mul(2).min(MAX_WINDOW), MAX_WINDOW] {
            let rows = listing.selection(syntax, None, size).following(ranges, *order, *is_descending, after.as_ref());
            let window = self.window(listing, rows, size, wanted as usize - matches.len()).await?;
            matches.extend(window.matches);
            after = window.edge;
            if after.is_none() || matches.len() > limit as usize {
                break;
            }
        }
        listing.page(matches, limit, after)
    }

    /// Goes on page by page until it has `limit` rows or all that there are, for callers that can't be given a position.
    pub(crate) async fn gather(
        &self,
        listing: &Listing,
        mut after: Option<Position>,
        limit: u32,
    ) -> Result<Vec<Row>, Error> {
        let mut rows = Vec::new();
        loop {
            let found = u32::try_from(rows.len()).unwrap_or(limit);
            let page = self.list(listing, after, limit - found).await?;
            rows.extend(page.rows);
            after = page.next;
            if after.is_none() || rows.len() >= limit as usize {
                return Ok(rows);
            }
        }
    }

    async fn window(&self, listing: &Listing, ranges: Sql, size: u32, wanted: usize) -> Result<Window, Error> {
        let syntax = &self.syntax;
        let ours = sql!(syntax, "l.namespace = {namespace}", namespace = listing.namespace);
        let same_row = [ours].into_iter().chain(listing.order.each(syntax, "l.`{column}` = w.by_{column}"));
        let statements = statements!(
            syntax,
            WINDOW,
            columns = listing.columns,
            order = order_by(syntax, &listing.order.each(syntax, "r.by_{column}"), listing.is_descending),
            found = syntax.found(listing.order.table, &Sql::join(" AND ", same_row)),
            ranges,
            size,
            wanted,
        );
        let outputs = self.send(Request::read(listing.name, Purpose::Listing, statements)).await?;
        let mut window = Window::default();
        for row in last_rows(outputs) {
            window.is_full = row.get::<u32>("seen")? >= size;
            if row.get::<u32>("place")? == size {
                window.edge = Some(listing.order.position(&row)?);
            }
            if row.get("is_match")? {
                window.matches.push(row);
            }
        }
        Ok(window)
    }
}
