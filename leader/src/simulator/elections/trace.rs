//! The record of a run, which is all that the checkers see.

use std::cell::RefCell;

use crate::event::{Event, Grant, Listener, RunStatus};
use crate::lease::{HolderId, LeaseId};
use crate::simulator::faults::Fault;
use crate::simulator::world::{self, Machine, Micros};

thread_local!(static ENTRIES: RefCell<Vec<Entry>> = RefCell::default());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) at: Micros,
    pub(super) machine: Machine,
    pub(super) fact: Fact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    /// A fault struck this machine or one of its calls.
    Fault {
        kind: Fault,
        until: Micros,
    },
    /// The store served a request, and then the slot had this live row.
    Stored {
        slot: Slot,
        row: Option<Row>,
    },
    ReleaseSent {
        holder: HolderId,
    },
    /// A caller started to work under a lease.
    Began(Turn),
    /// It acted as the holder: a body was polled, or the owner of a guard saw `is_held`.
    Acted(Turn),
    Ended(Turn),
    Extended {
        claim: Claim,
        until: Micros,
    },
    /// A call that awaits its release has returned.
    Returned(Claim),
    /// A call that began at `since` found the key held elsewhere.
    Skipped {
        key: usize,
        since: Micros,
    },
    Dropped,
    /// The machine's last call has begun, and will wait for as long as it takes.
    Waiting {
        key: usize,
    },
    Served,
    Bidding {
        key: usize,
        event: Bidding,
    },
    Holding {
        claim: Claim,
        event: Holding,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot {
    pub(super) key: usize,
    pub(super) index: u32,
}

impl Slot {
    pub(super) fn new(id: &LeaseId, index: u32) -> Self {
        Self { key: key(id), index }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Row {
    pub(super) token: u64,
    pub(super) acquired_at: Micros,
    pub(super) expires_at: Micros,
}

/// An acquisition, as its holder knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim {
    pub(super) slot: Slot,
    pub(super) token: u64,
}

impl From<&Grant> for Claim {
    fn from(grant: &Grant) -> Self {
        Self { slot: Slot::new(&grant.id, grant.slot), token: grant.token }
    }
}

/// One caller's use of one acquisition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Turn {
    /// Tells turns apart without trusting tokens or holder ids.
    pub(super) number: usize,
    pub(super) claim: Claim,
    pub(super) holder: HolderId,
    pub(super) usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Usage {
    pub(super) style: Style,
    pub(super) min_lease: Micros,
    pub(super) auto_extend: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Run,
    Guard,
    Campaign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bidding {
    Attempt,
    Skipped,
    BackendFailed,
    Cancelled,
    CampaignStarted,
    CampaignEnded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holding {
    Elected,
    Renewed,
    RenewalFailed,
    Finished(RunStatus),
    Released,
    ReleaseFailed,
    Lost,
}

/// Records a machine's events.
pub(super) struct Witness(pub(super) Machine);

impl Listener for Witness {
    fn on_event(&self, event: &Event) {
        let bidding = |id, event| Fact::Bidding { key: key(id), event };
        let holding = |grant: &Grant, event| Fact::Holding { claim: grant.into(), event };
        let fact = match event {
            Event::Attempt { id, .. } => bidding(id, Bidding::Attempt),
            Event::Skipped { id, .. } => bidding(id, Bidding::Skipped),
            Event::BackendFailed { id, .. } => bidding(id, Bidding::BackendFailed),
            Event::Cancelled { id } => bidding(id, Bidding::Cancelled),
            Event::CampaignStarted { id } => bidding(id, Bidding::CampaignStarted),
            Event::CampaignEnded { id, .. } => bidding(id, Bidding::CampaignEnded),
            Event::Elected { grant, .. } => holding(grant, Holding::Elected),
            Event::Renewed { grant } => holding(grant, Holding::Renewed),
            Event::RenewalFailed { grant, .. } => holding(grant, Holding::RenewalFailed),
            Event::Finished { grant, status, .. } => holding(grant, Holding::Finished(*status)),
            Event::Released { grant } => holding(grant, Holding::Released),
            Event::ReleaseFailed { grant, .. } => holding(grant, Holding::ReleaseFailed),
            Event::Lost { grant } => holding(grant, Holding::Lost),
            _ => return,
        };
        record(self.0, fact);
    }

    fn is_inline(&self) -> bool {
        true
    }
}

pub(super) fn key(id: &LeaseId) -> usize {
    id.key().parse().unwrap()
}

pub(super) fn record(machine: Machine, fact: Fact) {
    ENTRIES.with_borrow_mut(|entries| entries.push(Entry { at: world::now(), machine, fact }));
}

/// The number of entries so far.
pub(super) fn position() -> usize {
    ENTRIES.with_borrow(Vec::len)
}

pub(super) fn take() -> Vec<Entry> {
    ENTRIES.take()
}
