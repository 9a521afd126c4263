//! What an attempt achieves is kept, once: P10.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{Run, Verdict, ensure};
use crate::scheduler::ExecutionState;
use crate::simulator::scheduler::trace::{Cause, Ending, Fact};

/// An effect is committed at most once, and exactly once if its execution ends done. What has ended stays so.
pub(super) fn effects(run: &Run) -> Verdict {
    let (mut committed, mut succeeded) = (BTreeSet::new(), BTreeSet::new());
    run.replay(|tables, entry| match entry.fact {
        Fact::Effect(id) => ensure(committed.insert(id), "an effect is committed twice", entry),
        Fact::Ended(attempt, Ending::Succeeded) => {
            succeeded.insert(attempt.id);
            Ok(())
        }
        // Whether it comes again is for the checker of ticks to say.
        Fact::Execution { id, row: None, .. } => {
            committed.remove(&id);
            Ok(())
        }
        Fact::Execution { id, row: Some(row), cause } => {
            let has_ended = tables.executions.get(&id).is_some_and(|kept| !kept.is_open() && !kept.is_pruned);
            let may_change = matches!(cause, Cause::Operator | Cause::Realign);
            ensure(!has_ended || may_change, "an execution changes after its end", entry)?;
            let is_done = row.state == ExecutionState::Done;
            let earned = if run.scenario.handlers[row.line.handler].completes { &committed } else { &succeeded };
            ensure(!is_done || earned.contains(&id), "an execution is done without its effect", entry)?;
            ensure(is_done || !committed.contains(&id), "an execution has its effect, and is not done", entry)
        }
        Fact::Began(attempt) => {
            ensure(!committed.contains(&attempt.id) || run.went_ahead, "an attempt follows `complete`", entry)
        }
        _ => Ok(()),
    })
}

/// A result is not thrown away, and only a handler's own failures spend its retries.
pub(super) fn results(run: &Run) -> Verdict {
    let (mut finishers, mut faults) = (BTreeMap::new(), BTreeMap::<_, u32>::new());
    run.replay(|tables, entry| match entry.fact {
        Fact::Ended(attempt, ending) => {
            let handler = run.scenario.handlers[attempt.line.handler];
            if ending == Ending::Succeeded
                && !handler.completes
                && tables.executions[&attempt.id].claimant == Some(entry.machine)
                && !tables.executions[&attempt.id].is_pruned
            {
                finishers.insert(attempt.id, entry.machine);
            }
            let is_own_fault = match ending {
                Ending::Failed | Ending::RefusedCommit => true,
                Ending::Succeeded => handler.completes,
                Ending::Stopped => handler.timeout.is_some(),
                Ending::Snoozed | Ending::LostCommit | Ending::Yielded => false,
            };
            *faults.entry(attempt.id).or_default() += u32::from(is_own_fault);
            Ok(())
        }
        Fact::Began(attempt) => {
            ensure(finishers.get(&attempt.id) != Some(&entry.machine), "a node repeats what it has a result for", entry)
        }
        Fact::Execution { id, row, cause } => {
            if row.is_none() || cause == Cause::Operator || finishers.get(&id) != Some(&entry.machine) {
                finishers.remove(&id);
            }
            let Some(row) = row else { return Ok(()) };
            ensure(row.failures <= faults.get(&id).copied().unwrap_or(0), "a retry is spent without a failure", entry)?;
            let is_spent = row.failures > run.scenario.handlers[row.line.handler].retries || row.interruptions > 10;
            let has_died = row.state == ExecutionState::Dead && tables.executions[&id].is_open();
            ensure(!has_died || is_spent, "an execution is dead with attempts left", entry)
        }
        _ => Ok(()),
    })
}
