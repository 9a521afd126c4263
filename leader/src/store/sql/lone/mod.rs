//! Shortcuts for a bid or a release that is alone in its batch.
//!
//! A batch's joins cost a server more than one row's change does. These statements have none, stay prepared, and
//! settle only the usual cases. In any other they change nothing, and the batch's script decides.

use std::time::Duration;

use jiff::Timestamp;

use super::template::{Dialect, Named, Query, Syntax};
use super::wire::{Access, Database, Output, Part, Statement, unexpected};
use crate::error::Error;
use crate::store::{Acquire, Acquired, Release};

const IS_AHEAD: &[Part] = &[("is_ahead", Syntax::is_ahead)];

const LOOK: Statement = Statement {
    name: "read_lease",
    query: Query::new(include_str!("look.sqlite.sql")),
    access: Access::Read,
    parts: IS_AHEAD,
};
const BID: Statement = Statement {
    name: "acquire",
    query: Query::new(include_str!("bid.sqlite.sql"))
        .postgres(include_str!("bid.postgres.sql"))
        .mysql(include_str!("bid.mariadb.sql")),
    access: Access::Write,
    parts: IS_AHEAD,
};
const RELEASE: Statement = Statement {
    name: "release",
    query: Query::new(include_str!("release.sqlite.sql"))
        .postgres(include_str!("release.postgres.sql"))
        .mysql(include_str!("release.mariadb.sql")),
    access: Access::LazyWrite,
    parts: &[],
};

impl Database {
    /// Takes a lease that is free, or finds it held by another. It gives `None` if the row is locked, is the bidder's
    /// own from a try whose reply was lost, or was written while the clock was ahead.
    pub(super) async fn bid_alone(&self, request: &Acquire) -> Result<Option<Acquired>, Error> {
        let Acquire { id, slot, holder, node, lease, min_lease } = request;
        let term = *lease.max(min_lease);
        let row: &Named<'_> = &[
            ("namespace", &id.namespace()),
            ("name", &id.name()),
            ("key", &id.key()),
            ("slot", slot),
            ("holder", holder),
            ("node", &node.id()),
            ("address", &node.address()),
            ("lease", &term),
            ("min_lease", min_lease),
        ];
        // A follower must not need the write lock, which the leader's own work may be holding.
        if self.syntax.dialect == Dialect::Sqlite
            && let Some(held) = answer(&self.shortcut(&LOOK, row).await?, term)?
        {
            return Ok(Some(held));
        }
        answer(&self.shortcut(&BID, row).await?, term)
    }

    /// Tells whether it has released the lease. It has not if the row is locked, or has passed on.
    pub(super) async fn release_alone(&self, request: &Release) -> Result<bool, Error> {
        let Release { id, slot, holder, keep_min_lease, wake } = request;
        let row: &Named<'_> = &[
            ("namespace", &id.namespace()),
            ("name", &id.name()),
            ("key", &id.key()),
            ("slot", slot),
            ("holder", holder),
            ("keep", keep_min_lease),
            ("wake", wake),
        ];
        Ok(self.shortcut(&RELEASE, row).await?.iter().any(|output| output.affected == 1))
    }
}

/// Reads a token and its time for a win, or the time left for a loss. They are in one column, since PostgreSQL takes
/// longer to make a table of a function's result than to change the row.
fn answer(outputs: &[Output], term: Duration) -> Result<Option<Acquired>, Error> {
    let row = outputs.iter().find_map(|output| output.rows.first());
    let Some(answer) = row.map_or(Ok(None), |row| row.get::<Option<String>>("answer"))? else { return Ok(None) };
    let acquired = match answer.split_once(' ') {
        Some((token, micros)) => granted(token, micros, term),
        None => answer.parse().ok().map(|micros| Acquired::Held { remaining: Duration::from_micros(micros) }),
    };
    acquired.map(Some).ok_or_else(unexpected)
}

fn granted(token: &str, micros: &str, remaining: Duration) -> Option<Acquired> {
    let acquired_at = Timestamp::from_microsecond(micros.parse().ok()?).ok()?;
    Some(Acquired::Granted { token: token.parse().ok()?, acquired_at, remaining })
}
