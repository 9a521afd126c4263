//! One attempt to be elected: the search for a free slot, and the wait.

use std::sync::Arc;
use std::time::Duration;

use super::interrupt::Interrupt;
use super::{Elector, free_slots};
use crate::election::held::Guard;
use crate::error::Error;
use crate::event::Event;
use crate::keeper::{Hold, Keeper, Verdict, Waiter, jitter};
use crate::lease::{Holder, LeaseId, Settings};
use crate::runtime::{Moment, unless};
use crate::store::sql::SharedRow;
use crate::time::until;

/// With the time that a try takes, this keeps waiters polling at least once a second.
pub(super) const LONGEST_POLL: Duration = Duration::from_millis(900);

/// The wait of a campaign.
pub(super) const FOREVER: Duration = Duration::MAX;

/// Reports an attempt as cancelled, unless it comes to another end.
struct Attempt<'a> {
    keeper: &'a Keeper,
    id: Option<&'a LeaseId>,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            self.keeper.bus.emit(&Event::Cancelled { id: id.clone() });
        }
    }
}

impl Elector {
    /// Acquires the lease until the guard is dropped, or gives `None` if it is still held elsewhere after the
    /// [wait](Self::wait).
    ///
    /// Nothing stops your code if the lease is lost: watch [`Lease::lost`](crate::Lease::lost), or prefer [`run`](Self::run).
    ///
    /// # Errors
    ///
    /// If the election failed.
    pub async fn try_acquire(&self) -> Result<Option<Guard>, Error> {
        self.bid(&self.settings()?).await
    }

    pub(crate) async fn bid(&self, settings: &Settings) -> Result<Option<Guard>, Error> {
        let (keeper, id) = (self.keeper(), &self.id);
        if let Some(refusal) = self.refusal() {
            return Err(refusal);
        }
        let started = keeper.runtime.now();
        self.factory.open_bid(id, settings.wait == FOREVER, started);
        let mut attempt = Attempt { keeper, id: Some(id) };

        let interrupted = async {
            match &self.interrupt {
                Some(interrupt) => interrupt.0.cancelled().await,
                None => std::future::pending().await,
            }
        };
        let stop = unless(keeper.closing.cancelled(), interrupted);
        // A win has been checked against the refusal already, and must not be dropped.
        let was_decided = |result: &Result<_, _>| matches!(result, Ok(Some(_))) || self.refusal().is_none();
        let Some(result) = unless(stop, self.try_until_elected(settings, started)).await.filter(was_decided) else {
            return Err(self.refusal().unwrap_or_else(Error::shut_down));
        };

        attempt.id = None;
        match result {
            Ok(Some(hold)) => {
                let waited = hold.since.since(started);
                Ok(Some(self.factory.win_bid(hold, waited, settings.max_leaders)))
            }
            Ok(None) => {
                let waited = keeper.runtime.now().since(started);
                keeper.bus.emit(&Event::Skipped { id: id.clone(), waited });
                Ok(None)
            }
            Err(error) => {
                keeper.bus.emit(&Event::BackendFailed { id: id.clone(), error: error.clone() });
                Err(error.context(format_args!("could not acquire {id}")))
            }
        }
    }

    /// For another name of a job whose attempt sees to the ShedLock row.
    #[cfg(feature = "scheduler")]
    pub(crate) fn alias(self) -> Self {
        Self { is_alias: true, ..self }
    }

    fn shedlock_row(&self, settings: &Settings) -> Result<Option<&Arc<SharedRow>>, Error> {
        let row = self.keeper().shedlock.get(self.id.name()).filter(|_| !self.is_alias);
        if row.is_some() && (!self.id.key().is_empty() || settings.max_leaders > 1) {
            return Err(Error::invalid(
                "a name that is shared with ShedLock has one row, so it can have no key or group",
            ));
        }
        Ok(row)
    }

    fn refusal(&self) -> Option<Error> {
        if self.interrupt.as_ref().is_some_and(Interrupt::is_interrupted) {
            return Some(Interrupt::error(&self.id));
        }
        self.keeper().closing.is_cancelled().then(Error::shut_down)
    }

    async fn try_until_elected(&self, settings: &Settings, started: Moment) -> Result<Option<Arc<Hold>>, Error> {
        let keeper = self.keeper();
        let waiter = (!settings.wait.is_zero()).then(|| keeper.hints.waiter(&self.id));
        let (mut poll, mut slept) = (Duration::from_millis(20), Duration::ZERO);
        loop {
            let released = waiter.as_ref().map(Waiter::released);
            // Sleep counts too, for a blocking caller under a paused clock.
            let left = || settings.wait.saturating_sub(keeper.runtime.now().since(started).max(slept));
            let courtesy = if waiter.is_some() {
                keeper.courtesy.remaining(&self.id, keeper.runtime.now())
            } else {
                Duration::ZERO
            };
            let verdict = if courtesy.is_zero() || left().is_zero() {
                self.try_slots(settings).await?
            } else {
                Verdict::Lost(courtesy)
            };
            let expiry = match verdict {
                Verdict::Won(hold) => return Ok(Some(hold)),
                Verdict::Lost(expiry) => expiry,
            };
            let left = left();
            let (Some(waiter), Some(released), false) = (&waiter, released, left.is_zero()) else { return Ok(None) };
            waiter.subscribe();
            let pause = jitter(poll).min(expiry).min(left).max(Duration::from_millis(1));
            if keeper.runtime.timeout(pause, released).await.is_none() {
                slept += pause;
            }
            poll = (poll * 2).min(LONGEST_POLL);
        }
    }

    /// Loses only once every slot has been seen held at one instant.
    async fn try_slots(&self, settings: &Settings) -> Result<Verdict, Error> {
        if let Some(standing) = &self.standing
            && !standing.is_chosen(settings).await?
        {
            return Ok(Verdict::Lost(LONGEST_POLL));
        }
        // Replicas run the same code, so if this caller would wait, others may be waiting.
        let wake = !settings.wait.is_zero() || settings.slot.is_some();
        let row = self.shedlock_row(settings)?;
        let acquire = |slot| self.keeper().acquire(&self.id, slot, settings, wake, row, || self.refusal());
        if let Some(slot) = settings.slot {
            return acquire(slot).await;
        }
        let first = match acquire(0).await? {
            Verdict::Lost(expiry) if settings.max_leaders > 1 => expiry,
            verdict => return Ok(verdict),
        };
        // Each round that is lost is another's win, so only churn or a faulty store can use them all up.
        for round in 0..settings.max_leaders + 1_000 {
            let holders = self.holders().await?;
            let free = free_slots(settings.max_leaders, &holders);
            // The lowest slot, unless that has just meant a collision.
            let Some(&slot) = (if round == 0 { free.first() } else { fastrand::choice(&free) }) else {
                // Slot 0's expiry is known in local terms, and the others' in relation to it.
                let sooner = |other: &Holder| until(other.expires_at(), holders[0].expires_at());
                return Ok(Verdict::Lost(first.saturating_sub(holders.iter().map(sooner).max().unwrap_or_default())));
            };
            if let won @ Verdict::Won(_) = acquire(slot).await? {
                return Ok(won);
            }
        }
        Ok(Verdict::Lost(Duration::ZERO))
    }
}
