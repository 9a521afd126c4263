//! What must hold for unique tasks and their checkpoints, whatever the faults.

use std::collections::BTreeMap;

use super::findings::{Findings, Flaw};
use super::journal::{Import, Journal};
use super::safety::MAX_INTERRUPTIONS;
use crate::workload::{PAGES, writes_pages};

/// A round has at most one execution, and every call that succeeded was given its id.
pub(super) fn enqueues(journal: &Journal, findings: &mut Findings) {
    let mut stored = BTreeMap::new();
    for Import { round, id, .. } in &journal.imports {
        let is_first = stored.insert(round, id.as_str()).is_none();
        findings.require(is_first, Flaw::NotEnqueuedOnce, || format!("round {round} has another execution, {id}"));
    }
    for (round, ids) in &journal.enqueued {
        let stored = stored.get(round);
        let detail = || format!("round {round} has {stored:?}, and its calls were given {ids:?}");
        findings.require(ids.iter().all(|id| Some(id) == stored), Flaw::NotEnqueuedOnce, detail);
    }
}

/// A page and its checkpoint are committed together, and an import ends only at its last page.
pub(super) fn pages(journal: &Journal, findings: &mut Findings) {
    for &Import { round, state, interruptions, checkpoint: (_, last), .. } in &journal.imports {
        let pages = journal.pages.get(&round).map_or(&[][..], Vec::as_slice);
        let agrees = !writes_pages(round) || pages.iter().copied().eq(1..=last);
        let detail = || format!("round {round} is at page {last}, and has {pages:?}");
        findings.require(agrees, Flaw::PagesApartFromCheckpoint, detail);

        let is_abandoned =
            (state == "done" && last != PAGES) || (state == "dead" && interruptions <= MAX_INTERRUPTIONS);
        findings.require(!is_abandoned, Flaw::ImportAbandoned, || format!("round {round} is {state} at page {last}"));
    }
}

/// Each attempt finds all that earlier ones were told is saved, and so does the end of the run.
pub(super) fn checkpoints(journal: &Journal, findings: &mut Findings) {
    let at_the_end = journal.imports.iter().map(|import| (import.round, i64::MAX, import.checkpoint));
    for (round, token, found) in journal.resumptions.iter().copied().chain(at_the_end) {
        let latest = journal.saved.get(&round).into_iter().flatten().filter(|(saver, _)| *saver < token).max();
        let detail = || format!("in round {round}, {token} found {found:?}, though {latest:?} was accepted");
        findings.require(latest <= Some(&found), Flaw::StaleCheckpoint, detail);
    }
}
