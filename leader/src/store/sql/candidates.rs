//! The candidate registry on SQL.

use super::template::{Query, Table, sql, statements};
use super::wire::{Database, Purpose, Request, Row, last_rows, unexpected};
use crate::error::Error;
use crate::lease::LeaseId;
use crate::store::{Candidate, Registration};

pub(super) const CANDIDATES: Table =
    Table { name: "{candidates}", primary_key: &["namespace", "name", "`key`", "node"] };

const REGISTER: Query =
    Query::new(include_str!("queries/register.sql")).mysql(include_str!("queries/register.mysql.sql"));

/// A candidate with more time left than it asked for was last heard of before the clock went back.
pub(crate) const IS_LIVE: &str = "expires_at > {instant} AND (ttl IS NULL OR expires_at <= {instant} + ttl + 1000000)";

impl Database {
    pub(super) async fn register_candidate(&self, registration: &Registration) -> Result<(), Error> {
        let Registration { id, node, ttl, metadata, run } = registration;
        let metadata = serde_json::to_string(metadata).map_err(|_| unexpected())?;
        let script = statements!(
            self.syntax,
            REGISTER,
            namespace = id.namespace(),
            name = id.name(),
            key = id.key(),
            node = node.id(),
            ttl,
            metadata,
            succeeded = *run == Some(true),
            failed = *run == Some(false),
        );
        self.send(Request::write("register", Purpose::Upkeep, script)).await.map(drop)
    }

    pub(super) async fn live_candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        let query = sql!(
            self.syntax,
            "SELECT node, metadata, registered_at, successes, failures, last_run_at, last_success_at \
             FROM {candidates} WHERE {is_lease} AND {is_live} ORDER BY node",
            is_live = sql!(self.syntax, IS_LIVE),
            is_lease = self.is_lease(id),
        );
        let outputs = self.send(Request::read("candidates", Purpose::Upkeep, vec![query])).await?;
        last_rows(outputs).map(|row| candidate(&row)).collect()
    }
}

fn candidate(row: &Row) -> Result<Candidate, Error> {
    Ok(Candidate {
        node_id: row.get("node")?,
        metadata: serde_json::from_str(&row.get::<String>("metadata")?).map_err(|_| unexpected())?,
        registered_at: row.get("registered_at")?,
        successes: row.get("successes")?,
        failures: row.get("failures")?,
        last_run_at: row.get("last_run_at")?,
        last_success_at: row.get("last_success_at")?,
    })
}
