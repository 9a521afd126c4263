//! Cuts short the leases that a clock which was set back has made longer than their holders asked for.

use std::time::Duration;

use jiff::Timestamp;

use super::template::{Sql, Syntax, Table, sql};
use super::wire::{Database, Purpose, Request, Row, unexpected};
use crate::error::Error;
use crate::lease::LeaseId;
use crate::time::{after, before, until};

pub(super) const LEASES: Table = Table { name: "{leases}", primary_key: &["namespace", "name", "`key`", "slot"] };

/// The most that the lease `l` can have left on a steady clock. That is unknown while an earlier release holds it.
const MOST_LEFT: &str = "CASE WHEN l.holder <> 0 THEN CASE WHEN l.term_token = l.token THEN l.term + {slack} END \
                         WHEN l.expires_at > l.kept_until THEN 0 ELSE l.kept_until - l.acquired_at END";

/// Added to a holder's term, for a renewal that finds the row locked while it is being cut short.
const SLACK: Duration = Duration::from_secs(1);

impl Syntax {
    /// The condition that the lease `l` seems to have been written while the clock was ahead.
    pub(crate) fn is_ahead(&self) -> Sql {
        sql!(self, "l.expires_at - {instant} > {most}", most = sql!(self, MOST_LEFT, slack = SLACK))
    }
}

impl Database {
    /// Leaves each of these slots with no more time than it can have, and tells whether any had more.
    ///
    /// The clock is read after the row, and the row is changed only at once, and if it has not been renewed since. So
    /// the new expiry is later than any deadline that the holder has.
    pub(crate) async fn shorten_leases(&self, slots: &[(&LeaseId, u32)]) -> Result<bool, Error> {
        if slots.is_empty() {
            return Ok(false);
        }
        let syntax = &self.syntax;
        let mut wanted = syntax.batch(LEASES);
        for (n, (id, slot)) in slots.iter().enumerate() {
            wanted.push(&[
                ("n", &n),
                ("namespace", &id.namespace()),
                ("name", &id.name()),
                ("key", &id.key()),
                ("slot", slot),
            ]);
        }
        let most = sql!(syntax, MOST_LEFT, slack = SLACK);
        let columns =
            sql!(syntax, "r.n, l.holder, l.acquired_at, l.kept_until, l.expires_at, {most} AS most_left", most);
        let script = vec![wanted.select(&columns), sql!(syntax, "SELECT {now} AS now")];
        let outputs = self.send(Request::read("lease_times", Purpose::Bid, script)).await?;
        let [leases, clock] = &outputs[..] else { return Err(unexpected()) };
        let now = clock.rows.first().ok_or_else(unexpected)?.get("now")?;

        let mut changes = syntax.batch(LEASES);
        for row in &leases.rows {
            let (id, slot) = slots.get(row.get::<usize>("n")?).ok_or_else(unexpected)?;
            let Some([acquired_at, kept_until, expires_at]) = shortened(row, now)? else { continue };
            changes.push(&[
                ("namespace", &id.namespace()),
                ("name", &id.name()),
                ("key", &id.key()),
                ("slot", slot),
                ("holder", &row.get::<i64>("holder")?),
                ("was", &row.get::<i64>("expires_at")?),
                ("stale_at", &after(now, SLACK / 2)),
                ("acquired_at", &acquired_at),
                ("kept_until", &kept_until),
                ("expires_at", &expires_at),
            ]);
        }
        if changes.is_empty() {
            return Ok(false);
        }
        let set = [("acquired_at", "r.acquired_at"), ("kept_until", "r.kept_until"), ("expires_at", "r.expires_at")];
        let change =
            changes.update_unlocked("l.holder = r.holder AND l.expires_at = r.was AND {now} < r.stale_at", &set);
        // Lazily, so that the rows aren't kept locked by a slow disk.
        self.send(Request::write("shorten_leases", Purpose::Bid, vec![change]).lazily()).await.map(|_| true)
    }
}

/// When a lease was acquired, is kept until and expires, on the clock as it now is. `None` if nothing is amiss.
fn shortened(row: &Row, now: Timestamp) -> Result<Option<[Timestamp; 3]>, Error> {
    let Some(most_left) = row.get("most_left")? else { return Ok(None) };
    let expires_at = after(now, most_left);
    if row.get::<Timestamp>("expires_at")? <= expires_at {
        return Ok(None);
    }
    let acquired_at: Timestamp = row.get("acquired_at")?;
    let kept_until = before(row.get("kept_until")?, until(now, acquired_at));
    Ok(Some([acquired_at.min(now), kept_until.min(expires_at), expires_at]))
}
