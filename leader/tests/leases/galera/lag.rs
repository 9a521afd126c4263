//! Keeps a member from applying what the others commit.

use futures_util::future::{Either, select};
use xtask::kit::{Session, eventually};

use super::site::Site;

/// The first member lags for as long as this lives.
pub(super) struct Lag(Session);

impl Lag {
    /// The member's applier aborts a session that is in its way, unless that has replication off.
    pub(super) async fn begin(site: &Site) -> Self {
        site.catch_up().await;
        let mut session = site.dbs[0].session().await;
        session.execute("SET wsrep_on = OFF; BEGIN; SELECT n FROM brake FOR UPDATE").await;
        site.dbs[1].execute("UPDATE brake SET n = n + 1").await;
        Self(session)
    }

    /// Runs `call`, and lets the member catch up only once the call waits for that, or is over.
    pub(super) async fn during<T>(mut self, call: impl Future<Output = T>) -> T {
        let start =
            self.0.ints("SELECT query_id FROM information_schema.processlist WHERE id = CONNECTION_ID()").await[0];
        let waiting = format!(
            "SELECT count(*) FROM information_schema.processlist \
             WHERE db = DATABASE() AND command = 'Query' AND query_id > {start} AND time_ms > 200"
        );
        let end = async move {
            eventually("the call waits", async || self.0.ints(&waiting).await[0] > 0).await;
            self.0.execute("ROLLBACK").await;
        };
        match select(Box::pin(call), Box::pin(end)).await {
            Either::Left((answer, _)) => answer,
            Either::Right(((), call)) => call.await,
        }
    }
}
