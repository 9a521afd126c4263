//! Events, and the listeners that receive them.
//!
//! An event is a report of the past, and **no proof of ownership**: by the time you read [`Event::Elected`], the lease
//! may have passed on. Ask the [`Lease`](crate::Lease), or fence your write with its token.
//!
//! # Order
//!
//! Each [`Attempt`](Event::Attempt) ends in exactly one of [`Elected`](Event::Elected), [`Skipped`](Event::Skipped),
//! [`BackendFailed`](Event::BackendFailed) and [`Cancelled`](Event::Cancelled).
//!
//! Each `Elected` is followed by any number of [`Renewed`](Event::Renewed) and
//! [`RenewalFailed`](Event::RenewalFailed), and then by exactly one of [`Released`](Event::Released),
//! [`ReleaseFailed`](Event::ReleaseFailed) and [`Lost`](Event::Lost).
//!
//! A body reports [`Finished`](Event::Finished) once it has stopped: before the release, or after `Lost`.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
//! use leader::event::Event;
//!
//! let factory = leader::ElectorFactory::in_memory();
//! let mut events = factory.subscribe();
//! factory.elector("report").run_infallible(|_| async {}).await?;
//!
//! assert!(matches!(events.recv().await, Some(Event::Attempt { .. })));
//! assert!(matches!(events.recv().await, Some(Event::Elected { .. })));
//! # Ok(()) }
//! ```

mod bus;
mod log;
mod scheduler;
mod status;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::bus::Bus;
pub use self::bus::Events;
pub use self::scheduler::{AttemptOutcome, Behind, HandlerSample, Lapse, Sample, SkipReason};
pub use self::status::RunStatus;
pub(crate) use self::status::bounded;
use crate::error::Error;
pub use crate::lease::Grant;
use crate::lease::LeaseId;

/// Something that happened in one factory. The [module](self) gives the order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A caller has started to bid. A wait is one attempt, however often it asks the store.
    #[non_exhaustive]
    Attempt {
        /// What it bids for.
        id: LeaseId,
        /// Whether the caller is a campaign, which expects the name always to have a leader.
        campaign: bool,
    },
    /// The lease was acquired.
    #[non_exhaustive]
    Elected {
        /// The acquisition.
        grant: Grant,
        /// The time since the attempt began.
        waited: Duration,
        /// The size of the group, as this node has it.
        max_leaders: u32,
    },
    /// The lease is held elsewhere, or a strategy chose another node.
    #[non_exhaustive]
    Skipped {
        /// What was bid for.
        id: LeaseId,
        /// The time since the attempt began.
        waited: Duration,
    },
    /// The attempt failed, after any retries.
    #[non_exhaustive]
    BackendFailed {
        /// What was bid for.
        id: LeaseId,
        /// The cause.
        error: Error,
    },
    /// The attempt was dropped, interrupted or shut down before it had a result.
    #[non_exhaustive]
    Cancelled {
        /// What was bid for.
        id: LeaseId,
    },
    /// The lease was extended.
    #[non_exhaustive]
    Renewed {
        /// The acquisition.
        grant: Grant,
    },
    /// A renewal failed. The lease is still held, and an automatic renewal will be tried again.
    #[non_exhaustive]
    RenewalFailed {
        /// The acquisition.
        grant: Grant,
        /// The cause.
        error: Error,
    },
    /// The lease ran out or passed on while it was in use.
    #[non_exhaustive]
    Lost {
        /// The acquisition.
        grant: Grant,
    },
    /// The body has stopped.
    #[non_exhaustive]
    Finished {
        /// The acquisition.
        grant: Grant,
        /// Whether the action succeeded, failed or was stopped.
        status: RunStatus,
        /// The time since the lease was acquired.
        elapsed: Duration,
        /// The text of the body's error or panic, cut to 2,000 bytes.
        error: Option<Arc<str>>,
        /// Whether the body was a job's handler, for which [`AttemptEnded`](Self::AttemptEnded) follows.
        is_attempt: bool,
    },
    /// The lease was given back.
    #[non_exhaustive]
    Released {
        /// The acquisition.
        grant: Grant,
    },
    /// The lease could not be given back, so it will expire by itself.
    #[non_exhaustive]
    ReleaseFailed {
        /// The acquisition.
        grant: Grant,
        /// The cause.
        error: Error,
    },
    /// A [campaign](crate::Campaign) has started, so the name should have a leader from now on.
    #[non_exhaustive]
    CampaignStarted {
        /// What it stands for.
        id: LeaseId,
    },
    /// It has ended, after its last attempt and release.
    #[non_exhaustive]
    CampaignEnded {
        /// What it stood for.
        id: LeaseId,
        /// Whether the body of [`run`](crate::Campaign::run) ended it by an error, a panic or a timeout, so that the
        /// name should still have a leader.
        failed: bool,
    },
    /// A call to the store failed, and will be made again.
    #[non_exhaustive]
    Retried {
        /// The name of the [`LeaseStore`](crate::store::LeaseStore) method, or `history` or `scheduler`.
        operation: &'static str,
        /// The cause.
        error: Error,
    },
    /// History records were dropped, because their queue was full or their sink failed.
    #[non_exhaustive]
    HistoryDropped {
        /// How many.
        count: u64,
    },
    /// Retention removed old rows.
    #[non_exhaustive]
    Pruned {
        /// How many.
        count: u64,
    },
    /// A scheduler has started on this factory.
    #[non_exhaustive]
    SchedulerStarted {
        /// The factory's namespace.
        namespace: Arc<str>,
        /// The names of its jobs.
        jobs: Vec<Arc<str>>,
    },
    /// It has stopped.
    #[non_exhaustive]
    SchedulerStopped {},
    /// This node recorded ticks as skipped.
    #[non_exhaustive]
    TicksSkipped {
        /// The job's name and key.
        id: LeaseId,
        /// Why.
        reason: SkipReason,
        /// How many. A long gap in a cron schedule counts as 1,001.
        count: u64,
        /// Whether a later tick runs in their place. If not, they leave the job [behind](Behind), unless it is
        /// disabled or a JVM ran them.
        is_superseded: bool,
    },
    /// This node has the job's lease, and is starting a handler.
    #[non_exhaustive]
    AttemptStarted {
        /// The job's name and key.
        id: LeaseId,
        /// The number of the attempt, from 1.
        attempt: u32,
        /// The time since it was due: for a first attempt its tick plus any jitter.
        lateness: Duration,
    },
    /// This node has decided what becomes of an execution. It comes between `Finished` and the release.
    #[non_exhaustive]
    AttemptEnded {
        /// The job's name and key.
        id: LeaseId,
        /// What becomes of it.
        outcome: AttemptOutcome,
    },
    /// The scheduler's state was read, because a listener [asked](Listener::sample_interval).
    #[non_exhaustive]
    Sampled {
        /// What was read.
        sample: Arc<Sample>,
    },
}

/// Receives a factory's events. Any `Fn(&Event)` is one.
///
/// Each listener is called on a thread of its own, so a slow or panicking one can't cost a lease or change a result.
/// One that falls 16,384 events behind misses the next ones, with a warning in the log.
pub trait Listener: Send + Sync + 'static {
    /// Handles one event.
    fn on_event(&self, event: &Event);

    /// Return `true` to be called where the event happens instead: at once, and with none missed.
    ///
    /// This is for listeners as quick as a counter. One that blocks there stalls renewals, and one that calls back
    /// into this crate may deadlock.
    fn is_inline(&self) -> bool {
        false
    }

    /// How often a running scheduler should send [`Event::Sampled`], if at all. The shortest that any listener asks
    /// for counts, down to 100 ms.
    fn sample_interval(&self) -> Option<Duration> {
        None
    }
}

impl<F: Fn(&Event) + Send + Sync + 'static> Listener for F {
    fn on_event(&self, event: &Event) {
        self(event);
    }
}
