//! Keeping a campaign's body running through its failures.

use std::fmt::Display;
use std::time::Duration;

use super::campaign::Campaign;
use crate::election::held::{Ending, Lease, describe};
use crate::keeper::RetryPolicy;
use crate::runtime::{Ticket, unless};

/// Even when jitter halves it, a waiting rival polls within this.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A run that lasts this long starts the pauses afresh.
const STEADY: Duration = Duration::from_secs(60);

/// Keeps a shutdown from ending the term, and resigns when dropped.
struct Supervision<'a> {
    campaign: &'a Campaign,
    _ticket: Ticket,
}

impl Drop for Supervision<'_> {
    fn drop(&mut self) {
        if !self.campaign.is_draining() {
            self.campaign.control().resigned.cancel();
        }
    }
}

impl Campaign {
    /// Keeps `body` running on whichever replica leads, for a consumer that must stay up.
    ///
    /// Like [`run`](Self::run), this starts the body on each election and cancels it on each loss. But after an error,
    /// a panic or a [timeout](crate::Elector::timeout), it releases the lease and pauses before it bids again, so that
    /// a waiting rival tries first. The pause is 1 to 2 s, and doubles up to 30 s until a run has lasted a minute.
    /// Listeners and the log hear of each failure.
    ///
    /// At a shutdown the body is [told](Lease::stopping), and keeps the lease until it returns or the
    /// [drain timeout](crate::Builder::drain_timeout) ends. Go on polling this future meanwhile: dropping it resigns.
    ///
    /// Once the body succeeds, this resigns and gives its value. It gives `None` if the campaign ends first.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() -> Result<(), leader::Error> {
    /// let campaign = leader::ElectorFactory::in_memory().elector("feed").campaign()?;
    ///
    /// let mut replies = [Err("the broker is down"), Ok(7)].into_iter();
    /// let offset = campaign.supervise(|_lease| std::future::ready(replies.next().unwrap())).await;
    /// assert_eq!(offset, Some(7));
    /// # Ok(()) }
    /// ```
    pub async fn supervise<T, E, F>(&self, body: impl FnMut(Lease) -> F) -> Option<T>
    where
        E: Display,
        F: Future<Output = Result<T, E>>,
    {
        let supervision = Supervision { campaign: self, _ticket: self.control().supervisors.ticket() };
        let value = self.run_until_success(body).await;
        drop(supervision);
        if !self.is_draining() {
            // Listeners hear of a failed release. It must not hide the body's result.
            drop(self.resign().await);
        }
        value
    }

    async fn run_until_success<T, E, F>(&self, mut body: impl FnMut(Lease) -> F) -> Option<T>
    where
        E: Display,
        F: Future<Output = Result<T, E>>,
    {
        let keeper = self.elector().keeper();
        let backoff = RetryPolicy::exponential(FIRST_PAUSE, LONGEST_PAUSE).attempts(u32::MAX);
        let mut failures = 0_u32;
        loop {
            let guard = unless(keeper.draining.cancelled(), self.term()).await?.ok()?;
            let started = keeper.runtime.now();
            let ending = guard.run(self.settings.timeout, &mut body, describe).await;
            let lasted = keeper.runtime.now().since(started);
            self.elector().count(ending.verdict()).await;
            if lasted >= STEADY {
                failures = 0;
            }
            if ending.verdict() == Some(false) {
                failures = failures.saturating_add(1);
                // No rival can try until the minimum lease is over.
                let kept = self.settings.min_lease.saturating_sub(lasted);
                let pause = kept + backoff.pause(failures).unwrap_or(LONGEST_PAUSE);
                tracing::warn!(target: "leader", lease = %self.elector().id(), failures, ?pause, "stepping down");
                // The campaign reads this after the release, which waits for the guard.
                *self.control().pause.lock() = Some(pause);
                guard.lease().hold.dismiss();
            }
            if let Ending::Returned(Ok(value)) = ending {
                return Some(value);
            }
        }
    }

    /// Whether a shutdown is waiting for requests, which may need the lease. It ends the campaign after them.
    fn is_draining(&self) -> bool {
        let keeper = self.elector().keeper();
        keeper.draining.is_cancelled() && !keeper.closing.is_cancelled()
    }
}
