//! Batches of bids and releases on PostgreSQL, which takes each column as an array, and what all rows share only once.

use super::template::{Named, Query, array};
use super::wire::{Access, Database, Output, Purpose, Request, Statement};
use crate::error::Error;
use crate::store::{Acquire, Release};

const BID: Statement =
    Statement { name: "acquire_batch", query: Query::new(include_str!("bid.sql")), access: Access::Write, parts: &[] };
const RELEASE: Statement = Statement {
    name: "release_batch",
    query: Query::new(include_str!("release.sql")),
    access: Access::LazyWrite,
    parts: &[],
};

impl Database {
    /// Takes bids of one node in one namespace, and gives the rows of the function `bid`.
    pub(super) async fn bid_with_arrays(&self, requests: &[Acquire]) -> Result<Vec<Output>, Error> {
        let [Acquire { id, node, .. }, ..] = requests else { return Ok(Vec::new()) };
        let row: &Named<'_> = &[
            ("namespace", &id.namespace()),
            ("node", &node.id()),
            ("address", &node.address()),
            ("names", &array(requests, |bid| bid.id.name())),
            ("keys", &array(requests, |bid| bid.id.key())),
            ("slots", &array(requests, |bid| bid.slot)),
            ("holders", &array(requests, |bid| bid.holder)),
            ("spans", &array(requests, |bid| bid.lease.max(bid.min_lease))),
            ("min_leases", &array(requests, |bid| bid.min_lease)),
        ];
        let outputs = self.shortcut(&BID, row).await?;
        if !outputs.is_empty() {
            return Ok(outputs);
        }
        self.send(Request::write(BID.name, Purpose::Bid, self.syntax.with_literals(BID.query, row))).await
    }

    /// Tells whether it has released them all. It tries only the usual kind, of one namespace and with nobody to wake.
    pub(super) async fn release_with_arrays(&self, requests: &[Release]) -> Result<bool, Error> {
        let [Release { id, .. }, ..] = requests else { return Ok(true) };
        let is_usual = |other: &Release| other.keep_min_lease && !other.wake && other.id.namespace() == id.namespace();
        if !requests.iter().all(is_usual) {
            return Ok(false);
        }
        let row: &Named<'_> = &[
            ("namespace", &id.namespace()),
            ("names", &array(requests, |release| release.id.name())),
            ("keys", &array(requests, |release| release.id.key())),
            ("slots", &array(requests, |release| release.slot)),
            ("holders", &array(requests, |release| release.holder)),
        ];
        Ok(self.shortcut(&RELEASE, row).await?.iter().any(|output| output.affected == requests.len() as u64))
    }
}
