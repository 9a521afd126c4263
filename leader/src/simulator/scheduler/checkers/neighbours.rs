//! One job can't harm another: P11.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{Run, Verdict, ensure};
use crate::scheduler::ExecutionState;
use crate::simulator::faults::Fault;
use crate::simulator::scheduler::handler::POISON;
use crate::simulator::scheduler::scenario::{BYSTANDER, SHARD_LEASE};
use crate::simulator::scheduler::trace::{Action, Cause, Ending, Entry, Fact, Job};
use crate::simulator::world::{MILLISECOND, Micros, NEVER, SECOND};

/// How late the bystander may be, and how late while shards move.
const ON_TIME: Micros = 100 * MILLISECOND;
const NEARLY: Micros = 1_500 * MILLISECOND;

/// How long after a fault's end its leases have run out, and others have taken over.
const RECOVERY: Micros = 6 * SECOND;

/// The bystander's ticks that no fault excuses, each with the true time by which it or a later one must have begun.
pub(in crate::simulator::scheduler) fn bystanders_ticks(run: &Run) -> Vec<(Micros, Micros)> {
    let declared = run.trace.iter().find_map(|entry| match entry.fact {
        Fact::Job { line, row: Some(Job { rule, .. }), .. } if line.handler == BYSTANDER => {
            Some((entry, rule?.period()?))
        }
        _ => None,
    });
    let (Some((declared, period)), Some(end)) = (declared, run.trace.last()) else { return Vec::new() };
    if declared.clock - declared.at != run.trace[0].clock {
        return Vec::new();
    }
    let offset = declared.clock - declared.at;
    let is_upset = |time: Micros, ends_at: fn(&Entry) -> Option<Micros>| {
        run.trace.iter().any(|entry| entry.at <= time + NEARLY && ends_at(entry).is_some_and(|end| time <= end))
    };
    let fault = |entry: &Entry| match entry.fact {
        Fact::Fault { until, .. } | Fact::Acted { action: Action::Outage, until } => Some(until + RECOVERY),
        // A node that leaves as it registers may count as live for a lease more, and the others for a poll after that.
        Fact::Acted { action: Action::Deploy, .. } => Some(entry.at + SHARD_LEASE * 5 / 4),
        Fact::ClockSet { .. } => Some(NEVER),
        _ => None,
    };
    let change = |entry: &Entry| match entry.fact {
        Fact::Booted { .. } if entry.at > 0 => Some(entry.at + NEARLY),
        Fact::Booted { .. } => Some(entry.at + SECOND * 2 / 3),
        Fact::Acted { action: Action::Reshard, .. } => Some(entry.at + NEARLY),
        Fact::Acted { action: Action::Drain, until } => Some(until + NEARLY),
        _ => None,
    };
    let ticks = (declared.clock / period + 1..).map(|index| (index * period, index * period - offset));
    let ticks = ticks.take_while(|(_, time)| *time < end.at).filter(|(_, time)| !is_upset(*time, fault));
    let ticks = ticks.map(|(tick, time)| (tick, time + if is_upset(time, change) { NEARLY } else { ON_TIME }));
    ticks.filter(|(_, deadline)| *deadline < end.at).collect()
}

/// Whatever the other handlers do, short of killing a process, the bystander is on time.
pub(super) fn bystander(run: &Run) -> Verdict {
    for (tick, deadline) in bystanders_ticks(run) {
        let is_it = |entry: &&Entry| matches!(entry.fact, Fact::Began(attempt) if attempt.line.handler == BYSTANDER && attempt.id.at >= tick);
        let began = run.trace.iter().find(is_it).or(run.trace.last()).unwrap();
        ensure(began.at <= deadline, "the bystander is late", began)?;
    }
    Ok(())
}

/// Locked or bad rows cost no node a claim, and nor does one lost message. An outage costs none that has a result.
pub(super) fn claims(run: &Run) -> Verdict {
    // A node that is replaced gives up on a row that stays locked.
    if run.has(Action::Deploy) || !run.is_steady {
        return Ok(());
    }
    let is_obstructed = run.has(Action::Lock) || run.has(Action::Spoil);
    let (mut claimed_at, mut results) = (BTreeMap::new(), BTreeSet::new());
    run.replay(|tables, entry| {
        if let Fact::Ended(attempt, Ending::Succeeded) = entry.fact {
            results.insert((attempt.id, entry.machine));
        }
        let Fact::Execution { id, row: Some(row), cause: Cause::Fire | Cause::Take } = entry.fact else {
            return Ok(());
        };
        let since = claimed_at.insert(id, entry.at).unwrap_or(0);
        let taken_over =
            tables.executions.get(&id).filter(|kept| !kept.is_pruned && row.interruptions > kept.row.interruptions);
        let Some(claimant) = taken_over.and_then(|kept| kept.claimant) else { return Ok(()) };
        // In lost messages.
        let harm = |fault: &Entry| match fault.fact {
            Fact::Fault { .. } if fault.machine != claimant => 0,
            Fact::Fault { kind: Fault::LostRequest | Fault::LostReply | Fault::HalfDone, .. } => {
                u32::from(fault.at + SECOND > since)
            }
            Fact::Fault { until, .. } => 2 * u32::from(until + SECOND > since),
            _ => 0,
        };
        let harm: u32 = run.trace.iter().take_while(|fault| fault.at <= entry.at).map(harm).sum();
        // The time that a node leaves to others is counted from a failure that it has seen itself, and one that is
        // drained or starting sees none.
        let had_outage = run.has(Action::Outage);
        let has_seen_it = run.scenario.is_calm() && !run.has(Action::Drain) && !run.scenario.has_poison;
        let must_wait = results.contains(&(id, claimant)) && harm == 0 && !is_obstructed && has_seen_it;
        let is_explained = harm > 1 || (harm == 1 && is_obstructed) || (had_outage && !must_wait);
        ensure(is_explained, "a healthy node loses a claim", entry)
    })
}

/// A node runs one suspect at a time, so only the execution that kills its process reaches the limit, and it does.
pub(super) fn crashes(run: &Run) -> Verdict {
    let mut suspects = BTreeMap::new();
    let has_other_causes = run.has(Action::Outage)
        || !run.scenario.faults.of_calls.is_empty()
        || run.scenario.handlers.iter().any(|handler| handler.crash_percent > 0);
    run.replay(|tables, entry| match entry.fact {
        Fact::Began(attempt) => {
            let kept = &tables.executions[&attempt.id];
            // After a jump ahead, the row may already be another attempt's.
            let is_suspect = kept.row.interruptions >= 2 && !run.went_ahead;
            let other = is_suspect.then(|| suspects.insert(entry.machine, attempt.number)).flatten();
            ensure(other.is_none(), "two suspects run on one node", entry)?;
            ensure(kept.row.interruptions <= 10, "an execution is attempted past the limit", entry)
        }
        Fact::Ended(attempt, _) => {
            suspects.retain(|_, number| *number != attempt.number);
            Ok(())
        }
        Fact::Execution { row: Some(row), .. } if row.state == ExecutionState::Dead && row.interruptions > 10 => {
            ensure(row.line.key == POISON || has_other_causes, "another's crashes kill an execution", entry)
        }
        _ => Ok(()),
    })
}
