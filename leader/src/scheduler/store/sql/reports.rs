//! Reads that no running job waits for.

use super::link::SqlJobs;
use crate::error::Error;
use crate::store::sql::{Purpose, Request, Row, Sql};

impl SqlJobs {
    /// The rows of each query.
    pub(super) async fn report<const N: usize>(
        &self,
        name: &'static str,
        queries: [Sql; N],
    ) -> Result<[Vec<Row>; N], Error> {
        self.results(Request::read(name, Purpose::Listing, queries.into())).await
    }
}
