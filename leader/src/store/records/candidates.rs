//! The candidates of strategic elections and of shards.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::contract::Reading;
use super::path::{Kind, Path};
use super::table::{Change, Table};
use crate::error::Error;
use crate::lease::LeaseId;
use crate::store::{Candidate, Registration};
use crate::time::after;

/// More than two nodes can disagree by about the time of a server that tells it only to the second.
pub(crate) const CLOCK_SLACK: Duration = Duration::from_secs(10);

/// One candidate. Its field names are the stored format.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Standing {
    metadata: BTreeMap<String, String>,
    registered_at: Timestamp,
    written_at: Timestamp,
    pub(super) expires_at: Timestamp,
    successes: u64,
    failures: u64,
    last_run_at: Option<Timestamp>,
    last_success_at: Option<Timestamp>,
}

impl Standing {
    /// One that was written before the clock was set back may be long gone. If it isn't, it will soon register again.
    fn is_live(&self, now: Timestamp) -> bool {
        now < self.expires_at && self.written_at <= after(now, CLOCK_SLACK)
    }
}

pub(super) async fn register(table: &Table, registration: &Registration) -> Result<(), Error> {
    let decide = |standing: Option<Standing>, Reading { now, .. }| {
        let mut standing = standing.unwrap_or_default();
        if !standing.is_live(now) {
            standing.registered_at = now;
        }
        standing.written_at = now;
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
        let (_, node_id) = path.parts().filter(|_| standing.is_live(reading.now))?;
        let Standing { metadata, registered_at, successes, failures, last_run_at, last_success_at, .. } = standing;
        Some(Candidate { node_id, metadata, registered_at, successes, failures, last_run_at, last_success_at })
    };
    Ok(standings.into_iter().filter_map(candidate).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_does_not_come_back_to_life_when_the_clock_is_set_back() {
        let at = |second| Timestamp::constant(second, 0);
        let standing = Standing { written_at: at(3_600), expires_at: at(3_630), ..Standing::default() };
        assert_eq!([0, 3_599, 3_629, 3_630].map(|second| standing.is_live(at(second))), [false, true, true, false]);
    }
}
