//! Listing shards, and changing their number.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::audit::{AuditRecord, Edit, Effect};
use super::{Admin, not_found, refused};
use crate::error::Error;
use crate::lease::HolderId;
use crate::scheduler::{Role, SHARDS};
use crate::store::sql::{sql, unexpected};

/// The jobs are rewritten in this many statements, to report progress between them.
const STEPS: u32 = 10;

/// One shard, and its owner if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ShardRecord {
    /// Its number, from 0.
    pub shard: u32,
    /// How many jobs it has.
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
    /// Raises the number. Executor-only and gateway-only nodes may stay online, and all others must be drained. Every
    /// execution must have finished.
    Expand(u32),
    /// Raises or lowers it. Every node must be offline.
    Reshard(u32),
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// Every shard, in order. There are none until a scheduler has started in the namespace.
    pub async fn shards(&self) -> Result<Vec<ShardRecord>, Error> {
        let query = |template| self.rows(sql!(self.syntax(), template, ours = self.ours()));
        let count = query("SELECT shards FROM {shard_counts} WHERE {ours}")
            .await?
            .pop()
            .map(|mut row| row.take())
            .transpose()?;
        let mut shards: Vec<_> =
            (0..count.unwrap_or(0)).map(|shard| ShardRecord { shard, ..ShardRecord::default() }).collect();
        let jobs = "SELECT hash % (SELECT shards FROM {shard_counts} WHERE {ours}), count(*) FROM {jobs} WHERE {ours} GROUP BY 1";
        for mut row in query(jobs).await? {
            if let Some(shard) = shards.get_mut(row.take::<usize>()?) {
                shard.jobs = row.take()?;
            }
        }
        for holder in self.factory.elector(SHARDS).holders().await? {
            if let Some(shard) = shards.get_mut(holder.slot() as usize) {
                (shard.node_id, shard.token, shard.since) =
                    (Some(holder.node_id().to_owned()), Some(holder.token()), Some(holder.acquired_at()));
            }
        }
        Ok(shards)
    }

    /// Everything that would keep [`resize`](Self::resize) from going ahead now, each as a sentence. It changes nothing.
    pub async fn resize_blockers(&self, resize: Resize) -> Result<Vec<String>, Error> {
        self.beside_keeper(|admin| async move {
            let mut edit = Edit { admin: &admin, tx: admin.database.converse().await?, now: Timestamp::UNIX_EPOCH };
            Ok(edit.blockers(resize).await?.1)
        })
        .await
    }

    /// Changes the number of shards, in one transaction under the migration lock. Every job gets its new shard and a
    /// new revision, and the old shard leases end. Drained nodes adopt the number without a restart.
    ///
    /// `progress` hears how many jobs are done and how many there are. It must not block. If anything stands in the
    /// way, the error is [`Refused`](crate::ErrorKind::Refused) and names it all.
    pub async fn resize(
        &self,
        actor: &str,
        resize: Resize,
        progress: impl FnMut(u64, u64) + Send + 'static,
    ) -> Result<AuditRecord, Error> {
        let verb = if matches!(resize, Resize::Expand(_)) { "expand_shards" } else { "reshard" };
        self.audited(actor, verb, move |edit| Box::pin(edit.resize(resize, progress))).await
    }
}

impl Edit<'_> {
    /// Locks the number of shards, and gives it with the blockers.
    async fn blockers(&mut self, resize: Resize) -> Result<(u32, Vec<String>), Error> {
        let (Resize::Expand(wanted) | Resize::Reshard(wanted), admin) = (resize, self.admin);
        if !(1..=1_024).contains(&wanted) {
            return Err(Error::invalid("there can be 1 to 1,024 shards"));
        }
        let query = |template| sql!(admin.syntax(), template, ours = admin.ours());
        let count = self.tx.lock(query("SELECT shards FROM {shard_counts} WHERE {ours}")).await?;
        let count: u32 = count.ok_or_else(|| not_found("scheduler in this namespace"))?.take()?;
        let (nodes, mut blockers) = (self.nodes().await?, Vec::new());
        if wanted == count {
            blockers.push(format!("there are already {count} shards"));
        }
        if matches!(resize, Resize::Reshard(_)) {
            blockers.extend(nodes.iter().map(|node| format!("the node {:?} is online; stop it", node.node_id)));
            return Ok((count, blockers));
        }

        if wanted < count {
            blockers.push(format!("{wanted} is lower than the present {count} shards; only a reshard can shrink"));
        }
        for node in nodes.iter().filter(|node| !node.is_drained) {
            if let Some(role) =
                node.roles.iter().find(|role| matches!(role, Role::Scheduler | Role::Standby | Role::Api))
            {
                blockers.push(format!("the {role} node {:?} is live and not drained", node.node_id));
            }
        }
        let open = "SELECT state, count(*) FROM {executions} WHERE {ours} AND available_at IS NOT NULL GROUP BY state ORDER BY state";
        for mut row in self.tx.rows(query(open)).await? {
            blockers.push(match (row.take::<String>()?, row.take::<u64>()?) {
                (state, count) if state == "claimed" => format!("{count} execution(s) are active"),
                (state, count) => {
                    format!("{count} outbox record(s) are in the state {state}; let them finish, or cancel them")
                }
            });
        }
        Ok((count, blockers))
    }

    async fn resize(&mut self, resize: Resize, mut progress: impl FnMut(u64, u64) + Send) -> Result<Effect, Error> {
        let (Resize::Expand(wanted) | Resize::Reshard(wanted), (count, blockers)) =
            (resize, self.blockers(resize).await?);
        if !blockers.is_empty() {
            return Err(refused(format!("the shards can't be changed now: {}", blockers.join("; "))));
        }
        let (syntax, ours, revision) = (self.admin.syntax(), self.admin.ours(), HolderId::fresh());
        let statement =
            |template, step: u32| sql!(syntax, template, ours, wanted, revision, step, steps = STEPS, name = SHARDS);
        let jobs = self
            .tx
            .rows(statement("SELECT count(*) FROM {jobs} WHERE {ours}", 0))
            .await?
            .next()
            .ok_or_else(unexpected)?
            .take()?;
        // A job's shard is its hash modulo this number. The new revision voids any firing planned under the old one.
        self.tx.execute(statement("UPDATE {shard_counts} SET shards = {wanted} WHERE {ours}", 0)).await?;
        let mut done = 0;
        for step in 0..STEPS {
            done += self
                .tx
                .execute(statement(
                    "UPDATE {jobs} SET revision = {revision} WHERE {ours} AND hash % {steps} = {step}",
                    step,
                ))
                .await?;
            progress(done, jobs);
        }
        // The rows stay, so that their tokens go on rising.
        let clear =
            "UPDATE {leases} SET holder = 0, expires_at = {now} WHERE {ours} AND name = {name} AND expires_at > {now}";
        self.tx.execute(statement(clear, 0)).await?;
        Ok(Effect {
            target: "shards".to_owned(),
            before: json!({ "shards": count }),
            after: json!({ "shards": wanted, "jobs": done }),
        })
    }
}
