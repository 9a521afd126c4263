//! Listing and draining nodes.

use serde_json::json;

use super::audit::{Edit, Effect};
use super::handle::Admin;
use super::refusal::{not_found, refused};
use crate::error::Error;
use crate::scheduler::{NodeRecord, Role, SHARDS};
use crate::store::Candidate;
use crate::store::sql::{IS_LIVE, Row, sql, unexpected};

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// The live nodes, as [`Client::nodes`](crate::scheduler::Client::nodes) gives them.
    pub async fn nodes(&self) -> Result<Vec<NodeRecord>, Error> {
        self.client.nodes().await
    }

    /// The drained node ids that no live node has. A node that starts under one is drained.
    #[doc(hidden)]
    pub async fn stopped_drains(&self) -> Result<Vec<String>, Error> {
        let live = NodeRecord::list(self.factory.elector(SHARDS).candidates().await?, &[], &[]);
        let mut drained = self.retrying(|| self.jobs.drained()).await?;
        drained.retain(|id| live.iter().all(|node| node.node_id != *id));
        Ok(drained)
    }
}

fn member(row: &Row) -> Result<Candidate, Error> {
    let mut member = Candidate::new(row.get::<String>("node")?, row.get("registered_at")?);
    member.metadata = serde_json::from_str(&row.get::<String>("metadata")?).map_err(|_| unexpected())?;
    Ok(member)
}

impl Edit<'_> {
    /// The live nodes as this transaction sees them, without their shards.
    pub(super) async fn nodes(&mut self) -> Result<Vec<NodeRecord>, Error> {
        let syntax = self.admin.syntax();
        let query =
            "SELECT node, registered_at, metadata FROM {candidates} WHERE {ours} AND name = {shards} AND {is_live}";
        let query = sql!(syntax, query, ours = self.admin.ours(), shards = SHARDS, is_live = sql!(syntax, IS_LIVE));
        let members = self.tx.rows(query).await?.map(|row| member(&row)).collect::<Result<_, _>>()?;
        let drains = self.tx.rows(self.admin.jobs.drains()).await?;
        let drained: Vec<String> = drains.map(|row| row.get("node")).collect::<Result<_, _>>()?;
        Ok(NodeRecord::list(members, &drained, &[]))
    }

    pub(super) async fn drain(&mut self, node: &str) -> Result<Effect, Error> {
        let nodes = self.nodes().await?;
        let live = nodes.iter().find(|live| live.node_id == node);
        let live = live.ok_or_else(|| not_found(format_args!("live node {node:?}")))?;
        let was = live.is_drained;
        if !was {
            let insert = "INSERT INTO {drains} (namespace, node) VALUES ({namespace}, {node})";
            self.tx
                .execute(sql!(self.admin.syntax(), insert, namespace = self.admin.factory.namespace(), node))
                .await?;
        }
        let others = || nodes.iter().filter(|other| other.node_id != node && !other.is_drained);
        let any_other_has = |roles: &[Role]| others().flat_map(|other| &other.roles).any(|role| roles.contains(role));
        let runs_jobs = [Role::Executor, Role::Gateway];
        let is_last = !any_other_has(&[Role::Scheduler, Role::Standby])
            || (live.roles.iter().any(|role| runs_jobs.contains(role)) && !any_other_has(&runs_jobs));
        let after = if is_last { json!({ "drained": true, "is_last": true }) } else { json!({ "drained": true }) };
        Ok(Effect { target: format!("{node:?}"), before: json!({ "drained": was, "is_last": is_last }), after })
    }

    pub(super) async fn undrain(&mut self, node: &str) -> Result<Effect, Error> {
        let delete = sql!(
            self.admin.syntax(),
            "DELETE FROM {drains} WHERE {ours} AND node = {node}",
            ours = self.admin.ours(),
            node
        );
        let was = self.tx.execute(delete).await? > 0;
        if !was && self.nodes().await?.iter().all(|live| live.node_id != node) {
            return Err(refused(format!("the node {node:?} is not drained, nor live")));
        }
        Ok(Effect {
            target: format!("{node:?}"),
            before: json!({ "drained": was }),
            after: json!({ "drained": false }),
        })
    }
}
