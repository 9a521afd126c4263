//! A shortcut for a batch of bids on MariaDB.
//!
//! The batch's script locks, changes and reads back each row, so that it can pass over any of them. This takes all that
//! look free with one upsert and one token. If any of them can't be had, it changes nothing, and the script decides.

use std::time::Duration;

use super::template::{Query, Rows, Sql, sql, statements};
use super::wire::{Database, unexpected};
use crate::error::Error;
use crate::store::{Acquire, Acquired};

const BID: Query = Query::new(include_str!("bid.sql"));

impl Database {
    /// Takes the leases that are free, and finds the others held. It gives `None` if it has left them to the script.
    pub(super) async fn bid_with_upsert(
        &self,
        requests: &[Acquire],
        rows: &Rows<'_>,
    ) -> Result<Option<Vec<Acquired>>, Error> {
        let syntax = &self.syntax;
        let block = Sql::join("; ", statements!(syntax, BID, rows = rows.table(), is_ahead = syntax.is_ahead()));
        let outputs =
            self.try_shortcut(sql!(syntax, "/* leader:acquire_batch */ {block}", block).checked()?.into()).await?;
        let Some(row) = outputs.iter().find_map(|output| output.rows.first()) else { return Ok(None) };

        let (token, acquired_at) = (row.get("instant")?, row.get("instant")?);
        let grant = |bid: &Acquire| Acquired::Granted { token, acquired_at, remaining: bid.lease.max(bid.min_lease) };
        let mut answers: Vec<_> = requests.iter().map(grant).collect();
        for entry in row.get::<String>("held")?.split_whitespace() {
            let (n, remaining) = held(entry).ok_or_else(unexpected)?;
            *answers.get_mut(n).ok_or_else(unexpected)? = Acquired::Held { remaining };
        }
        Ok(Some(answers))
    }
}

/// Reads the number of a bid, and the time that its lease has left.
fn held(entry: &str) -> Option<(usize, Duration)> {
    let (n, micros) = entry.split_once(':')?;
    Some((n.parse().ok()?, Duration::from_micros(micros.parse().ok()?)))
}
