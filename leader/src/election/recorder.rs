//! Writes history in batches, off the path of elections, and reads it back.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;

use super::factory::ElectorFactory;
use crate::error::{Error, ErrorKind};
use crate::event::{Event, RunStatus};
use crate::history::{Query, Record, Sink};
use crate::keeper::{Hold, Keeper};
use crate::store::MAX_BATCH;
use crate::time::after;

const CAPACITY: usize = 10_000;

/// Most runs are over within this, and so are written once.
const LINGER: Duration = Duration::from_millis(100);

pub(super) struct Recorder {
    pub(super) sink: Arc<dyn Sink>,
    keeper: Arc<Keeper>,
    /// By serial, so that the end of a run takes the place of its start.
    queue: Mutex<BTreeMap<i64, Record>>,
    /// Keeps batches in order.
    writer: tokio::sync::Mutex<()>,
}

impl Recorder {
    pub(super) fn new(sink: Arc<dyn Sink>, keeper: &Arc<Keeper>) -> Arc<Self> {
        Arc::new(Self { sink, keeper: Arc::clone(keeper), queue: Mutex::default(), writer: ().into() })
    }

    pub(super) fn record(self: &Arc<Self>, hold: &Hold, status: RunStatus, error: Option<Arc<str>>) {
        let (grant, keeper) = (&hold.grant, &self.keeper);
        let finished_at =
            (status != RunStatus::Running).then(|| after(grant.acquired_at, keeper.runtime.now().since(hold.since)));
        let record = Record::new(
            hold.holder.get(),
            grant.id.clone(),
            grant.slot,
            grant.token,
            keeper.node.id(),
            grant.acquired_at,
        );

        let mut queue = self.queue.lock();
        let was_empty = queue.is_empty();
        if queue.len() >= CAPACITY && !queue.contains_key(&record.serial) {
            drop(queue);
            return keeper.bus.emit(&Event::HistoryDropped { count: 1 });
        }
        queue.insert(record.serial, Record { finished_at, status, error, ..record });
        drop(queue);
        if was_empty {
            let recorder = Arc::clone(self);
            keeper.runtime.spawn(async move {
                recorder.keeper.runtime.sleep(LINGER).await;
                recorder.write().await;
            });
        }
    }

    /// Writes what is queued, to the end even if this future is dropped.
    pub(super) async fn flush(self: &Arc<Self>) {
        let recorder = Arc::clone(self);
        let write = async move {
            recorder.write().await;
            Ok(())
        };
        drop(self.keeper.runtime.call(write).await);
    }

    async fn write(&self) {
        let _turn = self.writer.lock().await;
        let records: Vec<_> = std::mem::take(&mut *self.queue.lock()).into_values().collect();
        let panicked = |_| Err(Error::new(ErrorKind::Backend, "the history sink panicked"));
        for batch in records.chunks(MAX_BATCH / 2) {
            let write = |_| {
                let (sink, batch) = (Arc::clone(&self.sink), batch.to_vec());
                async move { AssertUnwindSafe(sink.write(&batch)).catch_unwind().await.unwrap_or_else(panicked) }
            };
            if let Err(error) = self.keeper.ask("history", write).await {
                tracing::warn!(target: "leader", ?error, records = batch.len(), "could not write history");
                self.keeper.bus.emit(&Event::HistoryDropped { count: batch.len() as u64 });
            }
        }
    }
}

impl ElectorFactory {
    /// Reads a page of [history](crate::history), newest first, after writing what this factory has queued.
    ///
    /// A run with no recorded end reads as [expired](RunStatus::Expired) once its lease is over. So may one on another
    /// replica, for the moment until its end is written.
    ///
    /// # Errors
    ///
    /// [`NotConfigured`](ErrorKind::NotConfigured) if history is off, [`InvalidInput`](ErrorKind::InvalidInput) for a
    /// page size outside 1 to 1,000, or the error of the sink or store.
    pub async fn history(&self, query: Query) -> Result<Vec<Record>, Error> {
        let off = || Error::new(ErrorKind::NotConfigured, "history is off; turn it on with the builder's `history()`");
        let recorder = self.0.recorder.as_ref().ok_or_else(off)?;
        if !(1..=1_000).contains(&query.limit) {
            return Err(Error::invalid("a page of history has 1 to 1,000 records"));
        }
        recorder.flush().await;
        let read = |_| {
            let (sink, namespace, query) = (Arc::clone(&recorder.sink), Arc::clone(&self.0.namespace), query.clone());
            async move { sink.query(&namespace, &query).await }
        };
        let mut records = self.0.keeper.ask("history", read).await?;

        let mut holders = BTreeMap::new();
        for record in records.iter_mut().filter(|record| record.status == RunStatus::Running) {
            let live = match holders.entry(record.id.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.elector(record.id.name()).key(record.id.key()).holders().await?),
            };
            if !live.iter().any(|holder| (holder.slot(), holder.token()) == (record.slot, record.token)) {
                record.status = RunStatus::Expired;
            }
        }
        Ok(records)
    }
}
