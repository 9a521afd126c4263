//! Judges a run by its journal. It uses nothing of the library or the driver.

mod findings;
mod imports;
mod journal;
mod load;
mod progress;
mod records;
mod report;
mod safety;
#[cfg(test)]
mod tests;

use self::findings::{Findings, Flaw};
use self::journal::{Journal, Store};
pub(crate) use self::report::Report;

type Check = fn(&Journal, &mut Findings);

const CHECKS: &[Check] = &[safety::holders, safety::timing, progress::resumed, progress::drained, progress::busy];
const SQL_CHECKS: &[Check] = &[
    safety::writes,
    safety::ticks,
    safety::windows,
    imports::enqueues,
    imports::pages,
    imports::checkpoints,
    load::bystander,
    load::tasks,
    load::lines,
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
