//! Work keeps to its limits and its order, and finding it costs little: P12.

use std::collections::BTreeMap;

use super::run::{Run, Verdict, ensure};
use crate::scheduler::ExecutionState;
use crate::simulator::faults::Fault;
use crate::simulator::scheduler::tables::Kept;
use crate::simulator::scheduler::trace::{Attempt, Cause, Fact, Id};
use crate::simulator::world::{Machine, SECOND};

/// No node, handler or line has more attempts at once than it may.
pub(super) fn limits(run: &Run) -> Verdict {
    // Each with whether it is known to be going on. One on a frozen machine may have lost its lease.
    let mut running: Vec<(Machine, Attempt, bool)> = Vec::new();
    for entry in &run.trace {
        let attempt = match entry.fact {
            Fact::Began(attempt) | Fact::Woke(attempt) | Fact::Ended(attempt, _) => attempt,
            Fact::Fault { kind: Fault::Pause | Fault::Suspend | Fault::Stall | Fault::Crash, .. } => {
                running.iter_mut().filter(|(machine, ..)| *machine == entry.machine).for_each(|one| one.2 = false);
                continue;
            }
            _ => continue,
        };
        running.retain(|(_, other, _)| *other != attempt);
        if matches!(entry.fact, Fact::Ended(..)) {
            continue;
        }
        let handler = run.scenario.handlers[attempt.line.handler];
        let has_room = |others: usize, limit: Option<u32>| limit.is_none_or(|limit| others < limit as usize);
        let is_kin = |other: &&Attempt| other.line.handler == attempt.line.handler;
        let here = running.iter().filter(|(machine, ..)| *machine == entry.machine).map(|(_, other, _)| other);
        ensure(has_room(here.clone().count(), Some(run.scenario.slots)), "a node has too many attempts", entry)?;
        ensure(has_room(here.filter(is_kin).count(), handler.concurrency), "a handler has too many on a node", entry)?;
        if !run.went_ahead {
            let mut anywhere = running.iter().filter(|(.., is_going)| *is_going).map(|(_, other, _)| other);
            let kin = anywhere.clone().filter(is_kin).count();
            ensure(has_room(kin, handler.max_running), "a handler has too many in the fleet", entry)?;
            ensure(anywhere.all(|other| other.line != attempt.line), "two attempts run in one line", entry)?;
        }
        running.push((entry.machine, attempt, true));
    }
    Ok(())
}

/// No execution is claimed while an older one of its line, which was there before it, is unfinished.
pub(super) fn order(run: &Run) -> Verdict {
    run.replay(|tables, entry| match entry.fact {
        Fact::Execution { id, row: Some(row), cause: Cause::Fire | Cause::Take }
            if row.state == ExecutionState::Claimed && run.is_straight(id.serial) =>
        {
            let stored = tables.executions.get(&id).filter(|kept| !kept.is_pruned);
            // A tick is offered as its job is read, which is no earlier than its time.
            let since = stored.filter(|kept| !kept.is_tick).map_or(id.at, |kept| kept.stored.clock);
            let is_ahead = |(other, kept): (Id, &Kept)| {
                // A one-off may be set for a time before a tick that has been fired, and offered.
                let was_first = stored.is_none_or(|own| kept.stored.at <= own.stored.at);
                let is_older_tick = other.serial == id.serial && !kept.row.is_repair && was_first;
                other < id && kept.is_open() && (kept.stored.clock <= since || is_older_tick)
            };
            ensure(!tables.in_line(row.line).any(is_ahead), "an execution passes another in its line", entry)
        }
        _ => Ok(()),
    })
}

/// What waits behind the head of a line is not read again and again, and no loop spins on what it can't use.
pub(super) fn cost(run: &Run) -> Verdict {
    let (mut offers, mut changes) = (BTreeMap::<_, u32>::new(), 0);
    for entry in &run.trace {
        match entry.fact {
            Fact::OfferedBehind(id) => {
                let count = *offers.entry((id, entry.machine)).and_modify(|count| *count += 1).or_insert(1);
                ensure(count <= 5 || run.may_be_stale(entry), "an execution that must wait keeps being read", entry)?;
            }
            Fact::Execution { .. } | Fact::Job { .. } | Fact::Acted { .. } | Fact::Fault { .. } => changes += 1,
            Fact::Booted { .. } => changes += 5,
            Fact::Finished { requests } => {
                let idle = 25 * run.scenario.nodes as u64 * entry.at / SECOND;
                ensure(requests <= idle + 6 * changes, "the store gets too many requests", entry)?;
            }
            _ => {}
        }
    }
    Ok(())
}
