//! Removing the records of unused keys and dead candidates.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

use super::candidates::Standing;
use super::contract::{Entry, Listing, Reading, Write};
use super::expiry::Row;
use super::leases::micros;
use super::path::{Kind, Path};
use super::table::Table;
use crate::error::Error;
use crate::time::after;

/// Goes on from where it stopped, so that a search which outlasts its deadline still gets to the end.
#[derive(Default)]
pub(super) struct Pruner {
    places: Mutex<HashMap<Path, String>>,
}

impl Pruner {
    pub(super) async fn prune(&self, table: &Table, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        let is_unused = |path: &Path, text: &str, Reading { surely_past, .. }| {
            // The next token starts from the clock, which must therefore have passed this one.
            let is_old = |row: Row| after(row.expires_at, idle) < surely_past && row.token < micros(surely_past);
            path.parts().is_some_and(|(id, _)| !id.key().is_empty()) && serde_json::from_str(text).is_ok_and(is_old)
        };
        let is_dead = |_: &Path, text: &str, reading: Reading| {
            serde_json::from_str(text).is_ok_and(|standing: Standing| after(standing.expires_at, idle) < reading.now)
        };
        let leases = self.sweep(table, Path::all(Kind::Lease, namespace), limit as usize, is_unused).await?;
        let candidates = self.sweep(table, Path::all(Kind::Candidate, namespace), limit as usize, is_dead).await?;
        Ok((leases + candidates) as u64)
    }

    async fn sweep(
        &self,
        table: &Table,
        prefix: Path,
        limit: usize,
        is_old: impl Fn(&Path, &str, Reading) -> bool,
    ) -> Result<usize, Error> {
        let mut count = 0;
        loop {
            // Taken out, since a place that the server no longer knows would fail every time.
            let place = self.places.lock().remove(&prefix);
            let Listing { entries, next, reading } = table.page(&prefix, place.clone()).await?;
            let removal = |(path, Entry { text, version })| {
                is_old(&path, &text?, reading).then_some(Write { path, version, content: None })
            };
            let removals: Vec<_> = entries.into_iter().filter_map(removal).take(limit - count).collect();
            let is_last = count + removals.len() == limit || next.is_none();
            let place = if count + removals.len() == limit { place } else { next };
            self.places.lock().extend(place.map(|place| (prefix.clone(), place)));
            count += table.write(removals).await?.into_iter().filter(|was_removed| *was_removed).count();
            if is_last {
                return Ok(count);
            }
        }
    }
}
