//! Reading records as tables, and writing back what has changed.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::format::{StoredJob, StoredNamespace};
use crate::error::Error;
use crate::lease::LeaseId;
use crate::scheduler::store::tables::Tables;
use crate::store::records::{Change, Kind, Path, Reading, RecordStore};

pub(super) struct Shelf {
    pub(super) store: Arc<RecordStore>,
    pub(super) namespace: Arc<str>,
}

impl Shelf {
    pub(super) fn id(&self, name: &str) -> LeaseId {
        LeaseId::new(&self.namespace, name, "")
    }

    /// The namespace's own record has the name that no job can have.
    fn path(&self, name: &str) -> Path {
        Path::member(Kind::Job, &self.id(name), "")
    }

    /// Only the handlers.
    pub(super) async fn handlers(&self) -> Result<(Tables, Timestamp), Error> {
        let (stored, reading) = self.store.table.get::<StoredNamespace>(&[self.path("")]).await?;
        let mut tables = Tables::default();
        stored.into_iter().flatten().for_each(|stored| stored.unpack(&mut tables));
        Ok((tables, reading.now))
    }

    /// The handlers and every job, except one whose record can't be read.
    pub(super) async fn all(&self) -> Result<(Tables, Timestamp), Error> {
        let (records, reading) = self.store.table.all::<Value>(&Path::all(Kind::Job, &self.namespace)).await?;
        let mut tables = Tables::default();
        for (id, record) in records.iter().filter_map(|(path, record)| Some((path.parts()?.0, record))) {
            let unpacked = match id.name() {
                "" => StoredNamespace::deserialize(record).map(|stored| stored.unpack(&mut tables)),
                name => StoredJob::deserialize(record).map(|stored| stored.unpack(name, &mut tables)),
            };
            if let Err(error) = unpacked {
                tracing::warn!(target: "leader", job = id.name(), %error, "passed over a job's record that can't be read");
            }
        }
        Ok((tables, reading.now))
    }

    /// `change` may be called more than once.
    pub(super) async fn change_handlers<T>(
        &self,
        topic: Option<&str>,
        change: impl Fn(&mut Tables, Timestamp) -> T,
    ) -> Result<T, Error> {
        let decide = |stored: Option<StoredNamespace>, Reading { now, .. }| {
            let (before, mut tables) = (stored.unwrap_or_default(), Tables::default());
            before.clone().unpack(&mut tables);
            let answer = change(&mut tables, now);
            (self.difference(&before, StoredNamespace::pack(tables), topic), answer)
        };
        self.store.table.update_one(self.path(""), decide).await
    }

    /// `change` gets the rows of that job alone, and may be called more than once.
    pub(super) async fn change_job<T>(
        &self,
        name: &str,
        topic: Option<&str>,
        change: impl Fn(&mut Tables, Timestamp) -> T,
    ) -> Result<T, Error> {
        let decide = |stored: Option<StoredJob>, Reading { now, .. }| {
            let (before, mut tables) = (stored.unwrap_or_default(), Tables::default());
            before.clone().unpack(name, &mut tables);
            let answer = change(&mut tables, now);
            (self.difference(&before, StoredJob::pack(tables, now), topic), answer)
        };
        self.store.table.update_one(self.path(name), decide).await
    }

    /// A change wakes the loops that wait on `topic`.
    fn difference<R: PartialEq>(&self, before: &R, record: R, topic: Option<&str>) -> Change<R> {
        if record == *before {
            return Change::Keep;
        }
        Change::Put { record, holder: None, wakes: topic.map(|topic| self.id(topic)) }
    }
}
