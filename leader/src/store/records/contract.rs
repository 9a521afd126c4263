//! What each server does for a [`RecordStore`](super::RecordStore).

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::path::Path;
use crate::error::Error;
use crate::lease::{Holder, LeaseId};
use crate::runtime::Runtime;
use crate::store::Releases;

/// What the builder can set.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub(crate) runtime: Runtime,
    /// The most requests at a time.
    pub(crate) pool_size: usize,
    pub(crate) timeout: Duration,
}

/// Texts by path. A call names no path twice, and may be dropped half-way.
#[async_trait]
pub(crate) trait Records: Send + Sync + 'static {
    /// Answers for each path, in order. There is at least one.
    async fn read(&self, paths: &[Path]) -> Result<(Vec<Entry>, Reading), Error>;

    /// One page of the records under a prefix, from the [`next`](Listing::next) of the page before.
    async fn list(&self, prefix: &Path, from: Option<&str>) -> Result<Listing, Error>;

    /// Makes each write whose record still has its version, and tells which it made.
    async fn write(&self, writes: &[Write]) -> Result<Vec<bool>, Error>;

    /// The server's name and version, and then what an operator should know of how it is set up.
    async fn examine(&self) -> Result<(String, Vec<Finding>), Error>;

    /// The leases that writes [wake](Content::wakes), if the server tells.
    async fn hints(&self) -> Result<Releases, Error> {
        Ok(Box::pin(futures_util::stream::pending()))
    }

    /// As for [`LeaseStore::max_silence`](crate::store::LeaseStore::max_silence).
    fn max_silence(&self) -> Option<Duration> {
        None
    }

    fn close(&self) {}
}

/// A record, or its absence, as it was read.
pub(crate) struct Entry {
    pub(crate) text: Option<String>,
    /// Means something only to the server that gave it.
    pub(crate) version: String,
}

pub(crate) struct Listing {
    pub(crate) entries: Vec<(Path, Entry)>,
    pub(crate) next: Option<String>,
    pub(crate) reading: Reading,
}

/// The server's clock, read together with some records.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) now: Timestamp,
    /// A lease that expired by this time is over, whoever wrote it. It is `now` if the server tells the exact time.
    pub(crate) surely_past: Timestamp,
    /// For how long leases that the server has lost may still be in use.
    pub(crate) doubt: Duration,
}

pub(crate) struct Write {
    pub(crate) path: Path,
    pub(crate) version: String,
    /// `None` removes the record.
    pub(crate) content: Option<Content>,
}

pub(crate) struct Content {
    pub(crate) text: String,
    /// Whom the server's own tools should show.
    #[cfg_attr(not(feature = "kubernetes"), allow(dead_code))]
    pub(crate) holder: Option<Holder>,
    /// The lease whose waiters should hear of it.
    pub(crate) wakes: Option<LeaseId>,
}

/// One line of the doctor's report.
pub(crate) struct Finding {
    pub(crate) name: &'static str,
    pub(crate) text: String,
    /// What to do, if it is a risk.
    pub(crate) remedy: Option<&'static str>,
}
