//! What a check can find.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flaw {
    OverlappingHolders,
    OverfullGroup,
    TokenDidNotRise,
    StaleWrite,
    /// A commit's answer disagrees with the ledger.
    WrongAnswer,
    TickNotRecordedOnce,
    TickNotBookedOnce,
    /// A tick is done though no attempt succeeded, or dead with retries left.
    UnfoundedEnd,
    AttemptAfterEnd,
    WindowsDoNotTile,
    NotEnqueuedOnce,
    /// An import's pages are not those that its checkpoint counts, each once.
    PagesApartFromCheckpoint,
    /// A checkpoint was accepted, and a later attempt began from before it.
    StaleCheckpoint,
    ImportAbandoned,
    /// Load alone held up a job that has no part in it.
    BystanderLate,
    TaskLost,
    LineOutOfOrder,
    FiredEarly,
    FiredInOutage,
    ReplicaBroke,
    /// Work went on too late after a fault.
    Stalled,
    NotDrained,
    /// Too little happened for the other checks to mean anything.
    Idle,
}

#[derive(Default)]
pub(super) struct Findings(pub(super) BTreeMap<Flaw, Vec<String>>);

impl Findings {
    pub(super) fn require(&mut self, holds: bool, flaw: Flaw, detail: impl FnOnce() -> String) {
        if !holds {
            self.0.entry(flaw).or_default().push(detail());
        }
    }
}
