//! The calls, as ranges and transactions.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::gateway::Gateway;
use super::history::{History, status};
use super::wire::{Pair, Range, Transaction, bytes};
use crate::error::{Error, ErrorKind};
use crate::store::records::{Address, Entry, Finding, Kind, Listing, Path, Reading, Records, Setup, Write};

const PREFIX: &str = "/leader/";
const PAGE: u32 = 500;
/// By default, a transaction takes 128 operations, those of one nested in it included.
const OPERATIONS: usize = 100;

pub(in crate::store) struct Etcd {
    gateway: Arc<Gateway>,
    history: History,
}

impl Etcd {
    pub(in crate::store) async fn connect(mut address: Address, has_tls: bool, setup: &Setup) -> Result<Self, Error> {
        if !address.path.is_empty() {
            return Err(Error::invalid("an etcd URL looks like etcd://USER:PASSWORD@HOST:PORT,HOST:PORT,HOST:PORT"));
        }
        let members = address.endpoints(2_379)?;
        let gateway = Arc::new(Gateway::new(&members, address.login.take(), address.tls(has_tls)?, setup)?);
        let etcd = Self { history: History::new(Arc::clone(&gateway), address.number("compact_above_mb")?), gateway };
        address.finish()?;
        // Each failure moves on to the next member.
        let (nothing, mut untried) = (Path::all(Kind::Lease, ""), members.len());
        loop {
            untried -= 1;
            match setup.runtime.deadline(setup.timeout, etcd.list(&nothing, None)).await {
                Err(error) if error.is_transient() && untried > 0 => {}
                outcome => return outcome.map(|_| etcd),
            }
        }
    }

    async fn transact(&self, operations: Vec<Value>) -> Result<(Transaction, Reading), Error> {
        let count = operations.len();
        let (reply, reading) = self.gateway.call::<Transaction>("kv/txn", &json!({ "success": operations })).await?;
        if reply.responses.len() != count {
            return Err(Error::new(ErrorKind::Backend, "etcd did not answer each operation of a transaction"));
        }
        Ok((reply, reading))
    }
}

fn key(path: &Path) -> String {
    bytes(&format!("{PREFIX}{path}"))
}

/// A key that isn't there compares as of revision 0.
fn entry(pair: Option<Pair>) -> Entry {
    let version = pair.as_ref().map_or(0, |pair| pair.mod_revision).to_string();
    Entry { text: pair.map(|pair| pair.value), version }
}

fn swap(Write { path, version, content }: &Write) -> Value {
    let key = key(path);
    let change = match content {
        Some(content) => json!({ "request_put": { "key": key, "value": bytes(&content.text) } }),
        None => json!({ "request_delete_range": { "key": key } }),
    };
    let unchanged = json!({ "key": key, "target": "MOD", "result": "EQUAL", "mod_revision": version });
    json!({ "request_txn": { "compare": [unchanged], "success": [change] } })
}

#[async_trait]
impl Records for Etcd {
    async fn read(&self, paths: &[Path]) -> Result<(Vec<Entry>, Reading), Error> {
        let (mut entries, mut first) = (Vec::new(), None);
        for paths in paths.chunks(OPERATIONS) {
            let reads = paths.iter().map(|path| json!({ "request_range": { "key": key(path) } })).collect();
            let (reply, reading) = self.transact(reads).await?;
            entries.extend(reply.responses.into_iter().map(|mut response| entry(response.response_range.kvs.pop())));
            first.get_or_insert(reading);
        }
        Ok((entries, first.ok_or_else(|| Error::invalid("no record was asked for"))?))
    }

    async fn list(&self, prefix: &Path, from: Option<&str>) -> Result<Listing, Error> {
        let start = from.map_or_else(|| key(prefix), |last| bytes(&format!("{last}\0")));
        let request = json!({ "key": start, "range_end": bytes(&format!("{PREFIX}{prefix}~")), "limit": PAGE });
        let (Range { kvs, more }, reading) = self.gateway.call("kv/range", &request).await?;
        let next = kvs.last().filter(|_| more).map(|pair| pair.key.clone());
        let found = |pair: Pair| Some((Path::stored(pair.key.strip_prefix(PREFIX)?.to_owned()), entry(Some(pair))));
        Ok(Listing { entries: kvs.into_iter().filter_map(found).collect(), next, reading })
    }

    async fn write(&self, writes: &[Write]) -> Result<Vec<bool>, Error> {
        let mut written = Vec::new();
        for writes in writes.chunks(OPERATIONS) {
            let (reply, _) = self.transact(writes.iter().map(swap).collect()).await?;
            self.history.note(reply.header.revision);
            written.extend(reply.responses.iter().map(|response| response.response_txn.succeeded));
        }
        Ok(written)
    }

    async fn examine(&self) -> Result<(String, Vec<Finding>), Error> {
        match status(&self.gateway).await {
            Ok(status) => Ok((format!("etcd {}", status.version), vec![self.history.finding(&status)])),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let text = "this user may not read etcd's size, so leader can't compact its history".to_owned();
                let remedy = Some("Run etcd with `--auto-compaction-retention=1h`.");
                Ok(("etcd".to_owned(), vec![Finding { name: "settings", text, remedy }]))
            }
            Err(error) => Err(error),
        }
    }
}
