//! The nodes, and the map of who owns which shard.

use askama::Template;
use leader::admin::ShardRecord;
use leader::scheduler::NodeRecord;

use super::buttons::Button;
use super::show;
use crate::console::refusal::Reply;
use crate::console::visit::Visit;

/// As many as the style sheet has.
const COLOURS: usize = 8;

#[derive(Template)]
#[template(path = "nodes.html")]
struct NodesPage<'a> {
    visit: &'a Visit,
    nodes: Vec<NodeRecord>,
    stopped_drains: Vec<String>,
    shards: Vec<ShardRecord>,
}

impl NodesPage<'_> {
    /// The class for a node's colour. A shard's owner may have died, and then it has none.
    fn colour(&self, node_id: &str) -> String {
        let index = self.nodes.iter().position(|node| node.node_id == node_id);
        index.map(|index| format!("node-{}", index % COLOURS)).unwrap_or_default()
    }
}

pub(in crate::console) async fn nodes(visit: &Visit) -> Reply {
    let mut nodes = visit.admin().nodes().await?;
    nodes.sort_by(|a, b| a.node_id.cmp(&b.node_id));
    visit.render(&NodesPage {
        visit,
        nodes,
        stopped_drains: visit.admin().stopped_drains().await?,
        shards: visit.admin().shards().await?,
    })
}
