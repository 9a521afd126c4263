//! History in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Query, Record, RunStatus, Sink};
use crate::error::Error;

const CAPACITY: usize = 100_000;

/// A [`Sink`] that keeps the latest 100,000 records in memory. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemorySink(Arc<Mutex<BTreeMap<(Timestamp, i64), Record>>>);

impl MemorySink {
    /// An empty sink.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl Sink for MemorySink {
    async fn write(&self, records: &[Record]) -> Result<(), Error> {
        let mut kept = self.0.lock();
        for record in records {
            if kept.get(&record.position()).is_none_or(|earlier| earlier.status == RunStatus::Running) {
                kept.insert(record.position(), record.clone());
            }
            if kept.len() > CAPACITY {
                kept.pop_first();
            }
        }
        Ok(())
    }

    async fn query(&self, namespace: &str, query: &Query) -> Result<Vec<Record>, Error> {
        let wanted = |record: &&Record| {
            record.id.namespace() == namespace
                && query.name.as_deref().is_none_or(|name| name == record.id.name())
                && query.key.as_deref().is_none_or(|key| key == record.id.key())
        };
        let kept = self.0.lock();
        let older = kept.range(..query.before.unwrap_or((Timestamp::MAX, i64::MAX)));
        Ok(older.rev().map(|(_, record)| record).filter(wanted).take(query.limit as usize).cloned().collect())
    }

    async fn prune(&self, namespace: &str, cutoff: Timestamp, limit: u32) -> Result<u64, Error> {
        let mut kept = self.0.lock();
        let old = kept.extract_if(..(cutoff, i64::MIN), |_, record| record.id.namespace() == namespace);
        Ok(old.take(limit as usize).count() as u64)
    }
}
