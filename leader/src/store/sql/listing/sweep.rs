//! Pruning: deletes what a listing finds, and keeps its place from one call to the next.

use std::sync::Arc;

use super::page::Listing;
use crate::error::Error;
use crate::store::sql::position::{Part, Position, Progress};
use crate::store::sql::template::{Literal, Sql};
use crate::store::sql::wire::{Database, Purpose, Request, Row};

/// A call ends after this many pages that were short of rows to delete, so rows that are kept cost it a bounded read.
const MAX_SHORT_PAGES: u32 = 3;

/// The most that one transaction deletes, unless a single row is larger.
const MAX_BYTES: usize = 1 << 20;

/// The most rows that one page asks for.
const MAX_BATCH: u32 = 1_000;

impl Database {
    /// Deletes up to `limit` of the listing's rows, passing over locked ones, and tells how many. The listing has one
    /// column, `bytes`: the size of a row's large values.
    pub(crate) async fn sweep(&self, listing: &Listing, limit: u32) -> Result<u64, Error> {
        self.sweep_with(listing, limit, |rows| async move { self.delete(listing, &rows).await }).await
    }

    /// Like [`sweep`](Self::sweep), but leaves it to `delete` to remove each batch of rows, and to tell how many went.
    pub(crate) async fn sweep_with<F>(
        &self,
        listing: &Listing,
        limit: u32,
        delete: impl Fn(Vec<Row>) -> F,
    ) -> Result<u64, Error>
    where
        F: Future<Output = Result<u64, Error>>,
    {
        let id = (listing.name, Arc::clone(&listing.namespace));
        let mut progress = self.sweeps.lock().get(&id).cloned().unwrap_or(Progress { after: None, batch: MAX_BATCH });
        let mut may_start_over = progress.after.is_some();
        let mut deleted = 0;
        let mut short_pages = 0;
        while deleted < limit && short_pages < MAX_SHORT_PAGES {
            let wanted = progress.batch.min(limit - deleted);
            // Stands if this batch fails or is given up on, so that the next is smaller.
            self.sweeps.lock().insert(id.clone(), Progress { batch: wanted.div_ceil(8), ..progress.clone() });
            let page = self.list(listing, progress.after, wanted).await?;
            let mut count = 0;
            for rows in batches(listing, page.rows)? {
                count += u32::try_from(delete(rows).await?).unwrap_or(0);
            }
            progress = Progress { after: page.next, batch: MAX_BATCH.min(2 * progress.batch) };
            self.sweeps.lock().insert(id.clone(), progress.clone());
            deleted += count;
            short_pages += u32::from(count < wanted);
            if progress.after.is_none() && !std::mem::take(&mut may_start_over) {
                break;
            }
        }
        Ok(deleted.into())
    }

    /// Deletes some of the listing's rows, and tells how many.
    pub(crate) async fn delete(&self, listing: &Listing, rows: &[Row]) -> Result<u64, Error> {
        let request = Request::write(listing.name, Purpose::Listing, vec![self.deleting(listing, rows)?]);
        Ok(self.send(request).await?.iter().map(|output| output.affected).sum())
    }

    /// The statement for that. It tests the filter again, since a row may have changed since it was found.
    pub(crate) fn deleting(&self, listing: &Listing, rows: &[Row]) -> Result<Sql, Error> {
        let mut batch = self.syntax.batch(listing.order.table);
        for row in rows {
            let Position(parts) = listing.order.position(row)?;
            let mut row: Vec<(_, &dyn Literal)> = vec![("namespace", &listing.namespace)];
            row.extend(listing.order.by.iter().zip(&parts).map(|(by, part)| (by.column(), part as &dyn Literal)));
            batch.push(&row);
        }
        Ok(batch.delete_unlocked(&listing.condition(&self.syntax, None)))
    }
}

fn batches(listing: &Listing, rows: Vec<Row>) -> Result<Vec<Vec<Row>>, Error> {
    let mut batches: Vec<Vec<Row>> = Vec::new();
    let mut total = 0;
    for row in rows {
        let bytes = row.get::<usize>("bytes")? + listing.order.position(&row)?.0.iter().map(Part::bytes).sum::<usize>();
        total += bytes;
        match batches.last_mut() {
            Some(batch) if total <= MAX_BYTES => batch.push(row),
            _ => {
                batches.push(vec![row]);
                total = bytes;
            }
        }
    }
    Ok(batches)
}
