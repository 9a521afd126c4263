//! Listing shards, and changing their number.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::audit::{Asked, AuditRecord, Edit, Effect};
use super::handle::Admin;
use super::refusal::{not_found, refused};
use crate::error::Error;
use crate::scheduler::SHARDS;

/// One shard, and its owner if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ShardRecord {
    /// Its number, from 0.
    pub shard: u32,
    /// How many jobs it has, among the first [`MAX_COUNT`](crate::event::Sample::MAX_COUNT) by name and key.
    pub jobs: u64,
    /// The node that owns it.
    pub node_id: Option<String>,
    /// The owner's fencing token.
    pub token: Option<u64>,
    /// Since when it has owned it.
    pub since: Option<Timestamp>,
}

/// A new number of shards, from 1 to 1,024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resize {
    /// Raises the number.
    Expand(u32),
    /// Raises or lowers it.
    Reshard(u32),
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// Every shard, in order. There are none until a scheduler has started in the namespace.
    pub async fn shards(&self) -> Result<Vec<ShardRecord>, Error> {
        let sizes = self.retrying(|| self.jobs.shard_sizes()).await?;
        let mut shards: Vec<_> =
            (0..).zip(sizes).map(|(shard, jobs)| ShardRecord { shard, jobs, ..ShardRecord::default() }).collect();
        for holder in self.factory.elector(SHARDS).holders().await? {
            if let Some(shard) = shards.get_mut(holder.slot() as usize) {
                shard.node_id = Some(holder.node_id().to_owned());
                shard.token = Some(holder.token());
                shard.since = Some(holder.acquired_at());
            }
        }
        Ok(shards)
    }

    /// Changes the number of shards, while every node runs. Each adopts it at its next heartbeat.
    #[doc(hidden)]
    pub async fn resize(&self, actor: &str, resize: Resize) -> Result<AuditRecord, Error> {
        let verb = if matches!(resize, Resize::Expand(_)) { "expand_shards" } else { "reshard" };
        self.audited(Asked::new(actor, verb)?, move |edit| Box::pin(edit.resize(resize))).await
    }
}

impl Edit<'_> {
    async fn resize(&mut self, resize: Resize) -> Result<Effect, Error> {
        let (Resize::Expand(wanted) | Resize::Reshard(wanted)) = resize;
        if !(1..=1_024).contains(&wanted) {
            return Err(Error::invalid("there can be 1 to 1,024 shards"));
        }
        let count = self.jobs().set_shards(wanted).await?.ok_or_else(|| not_found("scheduler in this namespace"))?;
        if wanted < count && matches!(resize, Resize::Expand(_)) {
            return Err(refused(format!(
                "{wanted} is lower than the present {count} shards; only a reshard can shrink"
            )));
        }
        Ok(Effect {
            target: "shards".to_owned(),
            before: json!({ "shards": count }),
            after: json!({ "shards": wanted }),
        })
    }
}
