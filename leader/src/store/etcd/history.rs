//! Keeps etcd from filling up. It stores every version of every key until someone compacts it, and by default nobody does.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;

use super::gateway::Gateway;
use super::wire::Status;
use crate::error::Error;
use crate::store::records::Finding;

/// Half of etcd's default quota. Compacting takes other programs' history too, so it is a last resort.
const COMPACT_ABOVE_MB: u32 = 1_024;
/// A revision may have a hundred renewals, and some 50 kB.
const KEPT_REVISIONS: u64 = 2_000;
const REVISIONS_BETWEEN_CHECKS: u64 = 2_000;
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct History {
    gateway: Arc<Gateway>,
    compact_above_mb: u32,
    check_at: AtomicU64,
}

impl History {
    pub(super) fn new(gateway: Arc<Gateway>, compact_above_mb: Option<u32>) -> Self {
        Self { gateway, compact_above_mb: compact_above_mb.unwrap_or(COMPACT_ABOVE_MB), check_at: AtomicU64::new(0) }
    }

    /// Hears of each write, and now and then checks the size in the background.
    pub(super) fn note(&self, revision: u64) {
        if revision < self.check_at.load(Ordering::Relaxed) {
            return;
        }
        self.check_at.store(revision.saturating_add(REVISIONS_BETWEEN_CHECKS), Ordering::Relaxed);
        let (gateway, most) = (Arc::clone(&self.gateway), u64::from(self.compact_above_mb) << 20);
        self.gateway.runtime.spawn(async move {
            match gateway.runtime.deadline(PATIENCE, compact(&gateway, most, revision)).await {
                Err(error) if !error.to_string().contains("has been compacted") => {
                    tracing::warn!(target: "leader", ?error, "could not keep etcd's history short");
                }
                _ => {}
            }
        });
    }

    pub(super) fn finding(&self, status: &Status) -> Finding {
        let (used, most) = (status.db_size_in_use >> 20, self.compact_above_mb);
        let remedy = "Run etcd with `--auto-compaction-retention=1h`, or raise `compact_above_mb` in the URL.";
        Finding {
            name: "settings",
            text: format!("etcd uses {used} MB; above {most} MB, leader compacts its history"),
            remedy: (used * 2 > most.into()).then_some(remedy),
        }
    }
}

pub(super) async fn status(gateway: &Gateway) -> Result<Status, Error> {
    Ok(gateway.call("maintenance/status", &json!({})).await?.0)
}

async fn compact(gateway: &Gateway, most: u64, revision: u64) -> Result<(), Error> {
    if status(gateway).await?.db_size_in_use > most {
        let up_to = revision - KEPT_REVISIONS.min(revision / 2);
        gateway.call::<IgnoredAny>("kv/compaction", &json!({ "revision": up_to.to_string() })).await?;
    }
    Ok(())
}
