//! What a factory does for each lease that it asks for and wins, whichever way it asked.

use std::sync::Arc;
use std::time::Duration;

use super::ElectorFactory;
use crate::election::held::Guard;
use crate::event::Event;
use crate::keeper::Hold;
use crate::lease::LeaseId;
use crate::runtime::Moment;

impl ElectorFactory {
    /// Takes charge of a lease that was won without an elector. It is kept, and reported, like any other.
    #[cfg(feature = "scheduler")]
    pub(crate) fn adopt(&self, hold: Arc<Hold>) -> Guard {
        self.open_bid(&hold.grant.id, false, hold.since);
        let mut guard = self.win_bid(hold, Duration::ZERO, 1);
        guard.is_attempt = true;
        guard
    }

    pub(in crate::election) fn open_bid(&self, id: &LeaseId, campaign: bool, now: Moment) {
        self.prune_if_due(now);
        self.0.keeper.bus.emit(&Event::Attempt { id: id.clone(), campaign });
    }

    pub(in crate::election) fn win_bid(&self, hold: Arc<Hold>, waited: Duration, max_leaders: u32) -> Guard {
        self.0.keeper.bus.emit(&Event::Elected { grant: hold.grant.clone(), waited, max_leaders });
        Guard::new(&self.0.keeper, hold, self.0.recorder.clone())
    }
}
