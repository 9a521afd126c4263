//! Shutting a factory down.

use std::sync::Arc;

use super::ElectorFactory;
use crate::election::held::Lease;
use crate::store::LeaseStore;

impl ElectorFactory {
    /// Stops elections, lets running bodies finish, and waits for their leases to be released.
    ///
    /// New and waiting calls fail with [`ShutDown`](crate::ErrorKind::ShutDown), and campaigns resign, unless they
    /// [supervise](crate::Campaign::supervise) a body. Running bodies are [told](crate::Lease::stopping), and keep
    /// their leases for up to the [drain timeout](crate::Builder::drain_timeout). Then async bodies are cancelled. A
    /// blocking body can't be, and nor can the holder of a [`Guard`](crate::Guard), which is not waited for: their
    /// leases are renewed until they let go, or the process ends.
    ///
    /// Whatever hangs, this returns within the drain timeout and one and a half
    /// [statement timeouts](crate::Builder::statement_timeout), which is 27.5 s by default.
    ///
    /// A body may call this. It then waits for every body but those that are waiting here too, and is not
    /// cancelled itself.
    pub async fn shutdown(&self) {
        // Elections close before holders are told, or a waiter could win the lease of one that stops at once. Whoever
        // is woken by that must find the factory draining.
        self.0.keeper.draining.cancel();
        self.0.keeper.closing.cancel();
        self.shutdown_after(async {}).await;
    }

    /// Like [`shutdown`](Self::shutdown), but first waits for `drain`, such as a web server that finishes its requests.
    ///
    /// Holders are told at once. Until `drain` ends, elections stay open and campaigns keep their leases. One drain
    /// timeout covers both steps, and drops `drain` if it is still going.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let factory = leader::ElectorFactory::in_memory();
    ///
    /// let last_request = async {
    ///     let ran = factory.elector("import").run_infallible(async |lease| lease.is_stopping()).await;
    ///     assert_eq!(ran.ok(), Some(Some(true)));
    /// };
    /// factory.shutdown_after(last_request).await;
    /// assert!(factory.elector("import").try_acquire().await.is_err());
    /// # }
    /// ```
    pub async fn shutdown_after(&self, drain: impl Future<Output = ()>) {
        let keeper = &self.0.keeper;
        let runtime = &keeper.runtime;
        let drained_by = runtime.now() + self.0.drain_timeout;
        Lease::spare_callers(keeper);
        keeper.draining.cancel();
        keeper.renewer.holds().iter().for_each(|hold| hold.ask_to_stop());
        runtime.timeout(self.0.drain_timeout, drain).await;
        keeper.closing.cancel();
        if runtime.timeout(drained_by.since(runtime.now()), keeper.work.drained()).await.is_none() {
            keeper.renewer.holds().iter().for_each(|hold| hold.cut_off());
            runtime.timeout(keeper.statement_timeout, keeper.work.drained()).await;
        }
        // Releases get a whole statement timeout. What follows matters less than ending before the process is killed.
        let closed_by = drained_by + keeper.statement_timeout * 3 / 2;
        let left = || closed_by.since(runtime.now()).min(keeper.statement_timeout);
        runtime.timeout(left(), self.flush()).await;
        let close = async |store: Arc<dyn LeaseStore>| {
            store.close().await;
            Ok(())
        };
        runtime.timeout(left(), keeper.ask_once(close)).await;
        keeper.closed.cancel();
    }

    async fn flush(&self) {
        if let Some(recorder) = &self.0.recorder {
            recorder.flush().await;
        }
        self.0.keeper.bus.flush().await;
    }
}
