//! The one driver that talks to the store: it batches acquisitions and releases, and renews what is held.

mod bid;
mod caller;
mod courtesy;
mod hints;
mod hold;
mod lane;
mod renewer;
mod retry;
mod shedlock;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub(crate) use self::bid::Verdict;
pub(crate) use self::caller::{Backend, Caller};
use self::courtesy::Courtesy;
use self::hints::Hints;
pub(crate) use self::hints::Waiter;
pub(crate) use self::hold::Hold;
pub(crate) use self::lane::Start;
use self::lane::{Exit, Lane};
use self::renewer::Renewer;
pub use self::retry::RetryPolicy;
#[cfg(feature = "scheduler")]
pub(crate) use self::retry::Tries;
pub(crate) use self::retry::jitter;
use crate::store::sql::SharedRows;

/// Its tasks start when there is work and end when there is none, so it lives only as long as it is in use.
pub(crate) struct Keeper {
    caller: Arc<Caller>,
    /// Cancelled when a shutdown begins, and holders are told.
    pub(crate) draining: CancellationToken,
    /// Cancelled when it stops elections.
    pub(crate) closing: CancellationToken,
    /// Cancelled when it has ended.
    pub(crate) closed: CancellationToken,
    pub(crate) shedlock: SharedRows,
    pub(crate) courtesy: Courtesy,
    pub(crate) renewer: Arc<Renewer>,
    pub(crate) hints: Arc<Hints>,
    lane: Arc<Lane>,
    max_silence: Option<Duration>,
}

impl Keeper {
    pub(crate) fn new(caller: Caller, shedlock: SharedRows) -> Arc<Self> {
        let (caller, draining, closing) = (Arc::new(caller), CancellationToken::new(), CancellationToken::new());
        Arc::new(Self {
            renewer: Renewer::new(&caller),
            hints: Hints::new(&caller, &closing),
            lane: Lane::new(&caller, &draining),
            max_silence: caller.store.max_silence(),
            caller,
            draining,
            closing,
            closed: CancellationToken::new(),
            shedlock,
            courtesy: Courtesy::default(),
        })
    }

    /// Keeps a new hold until it is released or lost.
    pub(crate) fn keep(&self, hold: &Arc<Hold>) {
        self.renewer.keep(hold);
        if self.draining.is_cancelled() {
            hold.ask_to_stop();
        }
    }

    /// Starts the release. Call it once, when nothing works under the lease any more.
    pub(crate) fn release(&self, hold: &Arc<Hold>, start: Start) {
        if hold.is_settled() {
            return;
        }
        self.renewer.forget(hold);
        let parting = hold.give_up();
        if parting.was_refused {
            self.courtesy.begin(&hold.grant.id, self.runtime.now());
        }
        // A lost lease may still be ours in the store, so it is released too, but nobody waits for that.
        let waiting = parting.was_kept.then(|| Arc::clone(hold));
        let row = hold.row.get().cloned();
        let exit = Exit { request: parting.request, row, lease: parting.lease, is_unheard: hold.is_unheard };
        self.lane.depart(exit, waiting, start);
        if !parting.was_kept {
            hold.settle_as_lost();
        }
    }

    /// Says that a request of the scheduler's own has released a hold that was [leaving](Hold::leave).
    #[cfg(feature = "scheduler")]
    pub(crate) fn released(&self, hold: &Hold) {
        self.renewer.forget(hold);
        hold.left();
    }
}

impl Deref for Keeper {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
