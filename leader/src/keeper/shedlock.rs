//! Holds a row of a JVM's ShedLock table for as long as a lease.
//!
//! The row is locked and extended after the lease, and for as long. So it outlasts the holder's deadline too.

use std::sync::Arc;
use std::time::Duration;

use super::caller::Caller;
use super::hold::Hold;
use crate::error::Error;
use crate::lease::HolderId;
use crate::store::sql::SharedRow;

impl Caller {
    /// For how long the JVM has the row.
    pub(super) async fn row_held_for(&self, row: &Arc<SharedRow>, lease: Duration) -> Result<Duration, Error> {
        self.ask_for_lease("acquire", lease, |_| {
            let row = Arc::clone(row);
            async move { row.held_by_jvm().await }
        })
        .await
    }

    /// Completes a renewal to which the store gave `answer`. The lease counts as lost if its row is.
    pub(super) async fn extend_row(
        &self,
        hold: &Hold,
        lease: Duration,
        limit: Duration,
        answer: Result<Option<Duration>, Error>,
    ) -> Result<Option<Duration>, Error> {
        let (Some(row), Ok(Some(remaining))) = (hold.row.get().cloned(), &answer) else { return answer };
        let (holder, node) = (hold.holder, self.node.clone());
        let is_ours = self.call_within(limit, async move { row.extend(holder, &node, lease).await }).await?;
        Ok(is_ours.then_some(*remaining))
    }

    /// A row that stays locked expires by itself.
    pub(crate) async fn unlock_row(&self, row: &Arc<SharedRow>, holder: HolderId, limit: Duration) {
        let (row, node) = (Arc::clone(row), self.node.clone());
        if let Err(error) = self.call_within(limit, async move { row.unlock(holder, &node).await }).await {
            tracing::warn!(target: "leader", ?error, "could not unlock a ShedLock row");
        }
    }
}
