//! The verdict on a run, and its figures.

use std::collections::BTreeMap;
use std::fmt;

use super::findings::{Findings, Flaw};
use super::journal::{Fault, Holder, Journal, Store};
use super::{load, progress, records};
use crate::workload::{CAMPAIGN, LEASE, STEP, UNKNOWN, micros};

pub(crate) struct Report<'a> {
    pub(super) journal: Journal<'a>,
    pub(super) findings: Findings,
}

impl Report<'_> {
    pub(crate) fn passed(&self) -> bool {
        self.findings.0.is_empty()
    }

    /// Whether nothing is wrong that more time could put right.
    pub(crate) fn is_settled(&self) -> bool {
        !self.findings.0.contains_key(&Flaw::NotDrained) && !self.findings.0.contains_key(&Flaw::Idle)
    }

    fn write_faults(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let leaders = self.journal.successions().remove(&(CAMPAIGN, 0)).unwrap_or_default();
        let mut kinds = BTreeMap::<_, (usize, Vec<_>)>::new();
        for fault in &self.journal.faults {
            let (count, failovers) = kinds.entry(fault.kind).or_default();
            *count += 1;
            failovers.extend(failover(fault, &leaders));
        }
        writeln!(f, "  {:<18}{:>6}{:>11}{:>11}{:>11}", "fault", "count", "failovers", "median ms", "worst ms")?;
        for (kind, (count, mut failovers)) in kinds {
            failovers.sort_unstable();
            write!(f, "  {kind:<18}{count:>6}")?;
            if let Some((median, worst)) = failovers.get(failovers.len() / 2).zip(failovers.last()) {
                write!(f, "{:>11}{:>11}{:>11}", failovers.len(), median / 1_000, worst / 1_000)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    fn write_tables(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Journal { steps, writes, refused, attempts, executions, .. } = &self.journal;
        let in_state = |state| executions.iter().filter(|execution| execution.state == state).count();
        writeln!(f, "  {} holders, {} fenced writes, {} refused", steps.len(), writes.len(), refused.len())?;
        let (attempts, done, skipped, dead) = (attempts.len(), in_state("done"), in_state("skipped"), in_state("dead"));
        writeln!(f, "  {attempts} attempts, {done} ticks done, {dead} dead, {skipped} records of skipped ticks")?;
        let Journal { imports, enqueued, resumptions, saved, .. } = &self.journal;
        let (calls, saves) = (enqueued.values().flatten().count(), saved.values().flatten().count());
        let (imports, attempts) = (imports.len(), resumptions.len());
        writeln!(
            f,
            "  {calls} racing enqueues made {imports} imports, with {attempts} attempts and {saves} checkpoints"
        )?;
        let Journal { ordered, crashes, bookings, .. } = &self.journal;
        let (tasks, late) = (ordered.values().sum::<i64>(), load::lateness(&self.journal).filter_map(|(_, late)| late));
        writeln!(f, "  {tasks} tasks of load, {crashes} processes killed by handlers")?;
        let by_last_release = bookings.iter().filter(|(.., since)| *since == UNKNOWN).count();
        if by_last_release > 0 {
            writeln!(f, "  {by_last_release} ticks booked by the last release")?;
        }
        writeln!(f, "  under load alone, the bystander was at most {} ms late", late.max().unwrap_or(0) / 1_000)
    }

    fn write_records(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Journal { steps, failovers, attempts, jobs, ends, .. } = &self.journal;
        writeln!(f, "  {} holders, {} changes of the cluster's leader", steps.len(), failovers.len())?;
        let (attempts, ticks) = (attempts.len(), jobs.values().flat_map(|life| life.ticks()).count());
        let done = ends.iter().filter(|(end, _)| end.state == "done").count();
        let repeats = records::repeats(&self.journal).len();
        writeln!(f, "  {attempts} attempts at {ticks} ticks, {done} seen done, {repeats} attempted again after an end")
    }
}

/// If the fault took out the campaign's leader, the time from it to the first step of the next.
fn failover(fault: &Fault, leaders: &[Holder]) -> Option<i64> {
    let struck = fault.span.from;
    let next = leaders.partition_point(|leader| leader.steps.from <= struck);
    let (leader, next) = (leaders.get(next.checked_sub(1)?)?, leaders.get(next)?);
    let ends = struck - micros(STEP * 3)..fault.span.until.min(struck + micros(LEASE));
    let was_hit = ["kill", "freeze", "swallow"].contains(&fault.kind) && leader.node == fault.node;
    (was_hit && ends.contains(&leader.steps.until)).then_some(next.steps.from - struck)
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Journal { database, store, began, healed, faults, .. } = &self.journal;
        let verdict = if self.passed() { "survived" } else { "FAILED under" };
        writeln!(f, "{database}: {verdict} {} faults in {} s", faults.len(), (healed - began) / 1_000_000)?;
        self.write_faults(f)?;
        if *store == Store::Sql { self.write_tables(f) } else { self.write_records(f) }?;
        let worst = progress::resumptions(&self.journal).map(|(_, wait)| wait).max().unwrap_or(0);
        write!(f, "  work went on at most {} ms after a fault", worst / 1_000)?;
        for (flaw, details) in &self.findings.0 {
            write!(f, "\n  {flaw:?}: {}", details.len())?;
            details.iter().take(3).try_for_each(|detail| write!(f, "\n    {detail}"))?;
        }
        Ok(())
    }
}
