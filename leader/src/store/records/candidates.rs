//! The candidates of strategic elections and of shards.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::contract::Reading;
use super::path::{Kind, Path};
use super::table::{Change, Table};
use crate::error::Error;
use crate::lease::LeaseId;
use crate::store::{Candidate, Registration};
use crate::time::after;

/// One candidate. Its field names are the stored format.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Standing {
    metadata: BTreeMap<String, String>,
    registered_at: Timestamp,
    pub(super) expires_at: Timestamp,
    successes: u64,
    failures: u64,
    last_run_at: Option<Timestamp>,
    last_success_at: Option<Timestamp>,
}

pub(super) async fn register(table: &Table, registration: &Registration) -> Result<(), Error> {
    let decide = |standing: Option<Standing>, Reading { now, .. }| {
        let mut standing = standing.unwrap_or_default();
        if standing.expires_at <= now {
            standing.registered_at = now;
        }
        standing.expires_at = after(now, registration.ttl);
        standing.metadata.clone_from(&registration.metadata);
        if let Some(succeeded) = registration.run {
            standing.last_run_at = Some(now);
            standing.last_success_at = succeeded.then_some(now).or(standing.last_success_at);
            standing.successes = standing.successes.saturating_add(succeeded.into());
            standing.failures = standing.failures.saturating_add((!succeeded).into());
        }
        (Change::put(standing), ())
    };
    table.update_one(Path::member(Kind::Candidate, &registration.id, registration.node.id()), decide).await
}

pub(super) async fn live(table: &Table, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
    let (standings, reading) = table.all::<Standing>(&Path::group(Kind::Candidate, id)).await?;
    let candidate = |(path, standing): (Path, Standing)| {
        let Standing { metadata, registered_at, expires_at, successes, failures, last_run_at, last_success_at } =
            standing;
        let (_, node_id) = path.parts().filter(|_| expires_at > reading.now)?;
        Some(Candidate { node_id, metadata, registered_at, successes, failures, last_run_at, last_success_at })
    };
    Ok(standings.into_iter().filter_map(candidate).collect())
}
