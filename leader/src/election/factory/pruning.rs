//! Keeps the tables bounded.

use std::sync::Arc;

use super::ElectorFactory;
use crate::error::Error;
use crate::event::Event;
use crate::runtime::Moment;
use crate::store::LeaseStore;
use crate::time::before;

const BATCH: u32 = 1_000;

impl ElectorFactory {
    /// Removes old history, the rows of unused keys, and dead candidates, a thousand at a time. Tells how many.
    ///
    /// A factory that holds elections does this by itself every few minutes, from about a minute after it starts.
    ///
    /// # Errors
    ///
    /// The error of the store or the sink.
    pub async fn prune(&self) -> Result<u64, Error> {
        let (keeper, retention) = (&self.0.keeper, &self.0.retention);
        let prune = |store: Arc<dyn LeaseStore>| {
            let (namespace, history, idle) = (Arc::clone(&self.0.namespace), retention.history, retention.idle);
            let sink = self.0.recorder.as_ref().map(|recorder| Arc::clone(&recorder.sink));
            async move {
                let rows = store.prune(&namespace, idle, BATCH).await?;
                let Some(sink) = sink else { return Ok(rows) };
                Ok(rows + sink.prune(&namespace, before(store.now().await?, history), BATCH).await?)
            }
        };
        let mut total = 0;
        loop {
            let count = keeper.ask("prune", prune).await?;
            total += count;
            if count > 0 {
                keeper.bus.emit(&Event::Pruned { count });
            }
            if count < u64::from(BATCH) || keeper.closing.is_cancelled() {
                return Ok(total);
            }
        }
    }

    pub(super) fn prune_if_due(&self, now: Moment) {
        if !self.0.retention.take_turn(now) {
            return;
        }
        let factory = self.clone();
        self.0.keeper.runtime.spawn(async move {
            if let Err(error) = factory.prune().await {
                tracing::warn!(target: "leader", ?error, "could not prune old rows");
            }
        });
    }
}
