//! Paging by key, which stays cheap however deep it goes.

use std::time::Duration;

use serde::Serialize;

use super::filter::Filter;
use super::handle::Admin;
use crate::error::Error;
use crate::store::sql::{By, Listed, Listing, Order, Part, Position, Row, sql, unexpected};
use crate::time::before;

/// Part of a listing.
///
/// A page looks at a bounded number of rows. So where few of them match, it may be short or empty and still have a
/// [`next`](Self::next).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// The records.
    pub items: Vec<T>,
    /// If there may be more, what to pass as [`Filter::after`]. It is made of hexadecimal digits.
    pub next: Option<String>,
}

impl Admin {
    /// The page of `listing` that the filter picks. If that is in the order of time, it heeds `since` and `until`.
    pub(super) async fn page<T>(
        &self,
        mut listing: Listing,
        filter: &Filter,
        read: impl Fn(&Row) -> Result<T, Error>,
    ) -> Result<Page<T>, Error> {
        let limit = page_size(filter)?;
        let after = filter.after.as_deref().map(|after| position(after, listing.order)).transpose()?;
        self.keep_between(&mut listing, filter);
        let once = || {
            let listing = listing.clone();
            let after = after.clone();
            self.beside_keeper(|admin| async move { admin.database.list(&listing, after, limit).await })
        };
        let Listed { rows, next } = self.retrying(once).await?;
        Ok(Page {
            items: rows.iter().map(read).collect::<Result<_, _>>()?,
            next: next.filter(|next| !is_past(next, &listing, filter)).as_ref().map(cursor).transpose()?,
        })
    }

    fn keep_between(&self, listing: &mut Listing, filter: &Filter) {
        let [By::Number(column), ..] = listing.order.by else { return };
        let syntax = self.syntax();
        let column = sql!(syntax, *column);
        listing.filter.extend(filter.since.map(|since| sql!(syntax, "l.{column} >= {since}", column, since)));
        listing.filter.extend(filter.until.map(|until| sql!(syntax, "l.{column} <= {until}", column, until)));
        let start = if listing.is_descending {
            filter.until
        } else {
            filter.since.map(|since| before(since, Duration::from_micros(1)))
        };
        listing.start = start.map(|time| Position::at(time, i64::MAX)).or(listing.start.take());
    }
}

pub(super) fn page_size(filter: &Filter) -> Result<u32, Error> {
    let limit = Some(filter.limit.unwrap_or(50)).filter(|limit| (1..=1_000).contains(limit));
    limit.ok_or_else(|| Error::invalid("a page has 1 to 1,000 records"))
}

/// Whether a search has come to the end of the filter's time.
fn is_past(Position(parts): &Position, listing: &Listing, filter: &Filter) -> bool {
    match parts.first() {
        Some(Part::Number(time)) if listing.is_descending => {
            filter.since.is_some_and(|since| *time < since.as_microsecond())
        }
        Some(Part::Number(time)) => filter.until.is_some_and(|until| *time > until.as_microsecond()),
        _ => false,
    }
}

/// A position as JSON in hexadecimal.
pub(super) fn cursor(position: &Position) -> Result<String, Error> {
    serde_json::to_vec(position).map(hex::encode).map_err(|_| unexpected())
}

/// The reverse of [`cursor`].
pub(super) fn position(cursor: &str, order: Order) -> Result<Position, Error> {
    let json = hex::decode(cursor.trim()).ok();
    let position = json.and_then(|json| serde_json::from_slice(&json).ok()).filter(|position| order.admits(position));
    position.ok_or_else(|| Error::invalid("`after` is not the `next` of a page of this listing"))
}
