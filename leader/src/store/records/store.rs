//! The [`LeaseStore`] that the parts make up.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::candidates;
use super::contract::{Reading, Records, Setup};
use super::leases::Leases;
use super::path::{Kind, Path};
use super::pruning::Pruner;
use super::table::Table;
use crate::error::Error;
use crate::lease::{Holder, LeaseId};
use crate::store::{Acquire, Acquired, Candidate, LeaseStore, Registration, Release, Released, Releases, Renew};

pub(crate) struct RecordStore {
    pub(crate) table: Table,
    pub(crate) leases: Leases,
    pruner: Pruner,
}

impl RecordStore {
    pub(crate) fn new(records: Arc<dyn Records>, setup: Setup) -> Self {
        let table = Table { records, setup };
        Self { leases: Leases::new(table.clone()), table, pruner: Pruner::default() }
    }

    /// Reads the clock, by a listing that finds nothing, as no namespace has an empty name.
    pub(crate) async fn reading(&self) -> Result<Reading, Error> {
        Ok(self.table.page(&Path::all(Kind::Lease, ""), None).await?.reading)
    }

    /// Waits while the server can grant no lease.
    pub(crate) async fn settle(&self) -> Result<(), Error> {
        let doubt = self.reading().await?.doubt;
        if !doubt.is_zero() {
            tracing::warn!(target: "leader", ?doubt, "the server may have lost leases; waiting until they have run out");
            self.table.setup.runtime.sleep(doubt + Duration::from_millis(10)).await;
        }
        Ok(())
    }
}

#[async_trait]
impl LeaseStore for RecordStore {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        self.leases.acquire(requests).await
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.leases.renew(requests).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        self.leases.release(requests).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        Ok(self.leases.of(id).await?.into_iter().map(|live| live.holder).collect())
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        candidates::register(&self.table, registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        candidates::live(&self.table, id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.pruner.prune(&self.table, namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        Ok(self.reading().await?.now)
    }

    async fn releases(&self) -> Result<Releases, Error> {
        self.table.call(|records| async move { records.hints().await }).await
    }

    fn max_silence(&self) -> Option<Duration> {
        self.table.records.max_silence()
    }

    async fn close(&self) {
        self.table.records.close();
    }
}
