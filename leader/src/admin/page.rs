//! Filters, and paging by key, which stays cheap however deep it goes.

use std::fmt::{Display, Write};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Admin;
use crate::error::Error;
use crate::store::sql::{Row, Sql, sql};

/// Narrows a listing, and picks its page. Each listing says which fields it heeds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Filter {
    /// Only this name.
    pub name: Option<String>,
    /// Only this key.
    pub key: Option<String>,
    /// Only this state, in any case.
    pub state: Option<String>,
    /// Only this node id.
    pub node: Option<String>,
    /// The [`next`](Page::next) of the previous page.
    pub after: Option<String>,
    /// The size of the page, from 1 to 1,000. The default is 50.
    pub limit: Option<u32>,
}

impl Filter {
    /// The first page of everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only this key.
    pub fn key(self, key: impl Display) -> Self {
        Self { key: Some(key.to_string()), ..self }
    }

    /// Only this state.
    pub fn state(self, state: impl Display) -> Self {
        Self { state: Some(state.to_string()), ..self }
    }

    /// Only this node id.
    pub fn node(self, node: impl Into<String>) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    /// The page that follows the one whose [`next`](Page::next) this is.
    pub fn after(self, next: impl Into<String>) -> Self {
        Self { after: Some(next.into()), ..self }
    }

    /// The size of the page.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Which of `known` the state is, if one was given.
    pub(super) fn state_among<'a>(&self, known: &[&'a str]) -> Result<Option<&'a str>, Error> {
        let find = |state: &String| {
            let state = state.trim().replace(['-', ' '], "_");
            let found = known.iter().copied().find(|known| known.eq_ignore_ascii_case(&state));
            found.ok_or_else(|| Error::invalid(format!("the state must be one of: {}", known.join(", "))))
        };
        self.state.as_ref().map(find).transpose()
    }
}

/// Part of a listing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// The records.
    pub items: Vec<T>,
    /// If there are more, what to pass as [`Filter::after`]. It is made of hexadecimal digits.
    pub next: Option<String>,
}

/// A column that a listing is ordered by.
#[derive(Clone, Copy)]
pub(super) enum By {
    Text(&'static str),
    Number(&'static str),
}

/// A query on one of our tables, as `l`.
pub(super) struct Listing<T> {
    pub(super) columns: Sql,
    pub(super) from: &'static str,
    pub(super) conditions: Vec<Option<Sql>>,
    /// Together they tell every row apart.
    pub(super) order: &'static [By],
    pub(super) descending: bool,
    pub(super) read: fn(&mut Row) -> Result<T, Error>,
}

impl Admin {
    pub(super) async fn page<T>(&self, listing: Listing<T>, filter: &Filter) -> Result<Page<T>, Error> {
        let (syntax, limit) = (self.syntax(), filter.limit.unwrap_or(50));
        if !(1..=1_000).contains(&limit) {
            return Err(Error::invalid("a page has 1 to 1,000 records"));
        }
        let (beyond, direction) = if listing.descending { ("<", "{column} DESC") } else { (">", "{column}") };
        let each = |template| {
            let column =
                |(By::Text(column) | By::Number(column)): &By| sql!(syntax, template, column = sql!(syntax, column));
            syntax.list(listing.order.iter().map(column))
        };
        let after = filter.after.as_deref().map(|after| self.position(after, listing.order)).transpose()?;
        // MySQL can't seek by comparing rows, so the first column is also compared by itself.
        let after = after.zip(listing.order.first()).map(|(after, By::Text(first) | By::Number(first))| {
            sql!(
                syntax,
                "{first} {beyond}= {start} AND ({keys}) {beyond} ({after})",
                first = sql!(syntax, first),
                start = after.first().cloned().unwrap_or_default(),
                keys = each("{column}"),
                beyond = sql!(syntax, beyond),
                after = syntax.list(&after),
            )
        });
        let conditions =
            [Some(sql!(syntax, "l.{ours}", ours = self.ours())), after].into_iter().chain(listing.conditions);
        let query = sql!(
            syntax,
            "SELECT {columns}, {keys} FROM {from} WHERE {conditions} ORDER BY {order} LIMIT {limit} ",
            columns = listing.columns,
            keys = each("{column}"),
            from = sql!(syntax, listing.from),
            conditions = Sql::join(" AND ", conditions.flatten()),
            order = each(direction),
            limit = limit + 1,
        );
        let mut rows = self.rows(query).await?;
        let has_more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        let items = rows.iter_mut().map(listing.read).collect::<Result<_, _>>()?;
        let next = rows.last_mut().filter(|_| has_more).map(|row| cursor(row, listing.order)).transpose()?;
        Ok(Page { items, next })
    }

    /// The condition that `column` has `value`, if one was given.
    pub(super) fn equals(&self, column: &'static str, value: Option<&str>) -> Option<Sql> {
        value.map(|value| sql!(self.syntax(), "{column} = {value}", column = sql!(self.syntax(), column), value))
    }

    /// The condition that `l.name` is the handler or lease called `name`.
    pub(super) fn named(&self, filter: &Filter) -> Option<Sql> {
        // The second half is the condition of PostgreSQL's index by name.
        let template = "l.name = {name} AND l.name <> {none}";
        filter.name.as_ref().map(|name| sql!(self.syntax(), template, name = self.stored_name(name), none = ""))
    }

    /// The reverse of [`cursor`].
    fn position(&self, cursor: &str, order: &[By]) -> Result<Vec<Sql>, Error> {
        let value = |(by, value): (&By, &Value)| match by {
            By::Text(_) => value.as_str().map(|value| sql!(self.syntax(), "{value}", value)),
            By::Number(_) => value.as_i64().map(|value| sql!(self.syntax(), "{value}", value)),
        };
        let read = || {
            let byte = |digits| u8::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok();
            let json = cursor.trim().as_bytes().chunks(2).map(byte).collect::<Option<Vec<_>>>()?;
            let values =
                serde_json::from_slice::<Vec<Value>>(&json).ok().filter(|values| values.len() == order.len())?;
            order.iter().zip(&values).map(value).collect::<Option<Vec<_>>>()
        };
        read().ok_or_else(|| Error::invalid("`after` is not the `next` of a page of this listing"))
    }
}

/// The columns that a row is ordered by, as JSON in hexadecimal.
fn cursor(row: &mut Row, order: &[By]) -> Result<String, Error> {
    let value = |by: &By| match by {
        By::Text(_) => row.take::<String>().map(Value::from),
        By::Number(_) => row.take::<i64>().map(Value::from),
    };
    Ok(hex(order.iter().map(value).collect::<Result<Value, _>>()?.to_string().as_bytes()))
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _infallible = write!(text, "{byte:02x}");
        text
    })
}
