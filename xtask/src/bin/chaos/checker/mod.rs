//! Judges a run by its journal. It uses nothing of the library or the driver.

mod imports;
mod journal;
mod progress;
mod records;
mod report;
mod safety;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::journal::{Journal, Store};
pub(crate) use self::report::Report;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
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
struct Findings(BTreeMap<Flaw, Vec<String>>);

impl Findings {
    fn require(&mut self, holds: bool, flaw: Flaw, detail: impl FnOnce() -> String) {
        if !holds {
            self.0.entry(flaw).or_default().push(detail());
        }
    }
}

type Check = fn(&Journal, &mut Findings);

const CHECKS: &[Check] = &[safety::holders, safety::timing, progress::resumed, progress::drained, progress::busy];
const SQL_CHECKS: &[Check] = &[
    safety::writes,
    safety::ticks,
    safety::windows,
    imports::enqueues,
    imports::pages,
    imports::checkpoints,
    progress::committed,
];
const RECORD_CHECKS: &[Check] = &[records::ticks, records::ends, progress::recorded];

pub(crate) fn check(journal: &str) -> anyhow::Result<Report<'_>> {
    let (journal, mut findings) = (Journal::parse(journal)?, Findings::default());
    let checks = if journal.store == Store::Sql { SQL_CHECKS } else { RECORD_CHECKS };
    for check in CHECKS.iter().chain(checks) {
        check(&journal, &mut findings);
    }
    for breakdown in &journal.breakdowns {
        findings.require(false, Flaw::ReplicaBroke, || (*breakdown).to_owned());
    }
    Ok(Report { journal, findings })
}
