//! What must happen in time, unless a fault explains why not.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{Run, Table, Verdict, ensure};
use crate::simulator::elections::trace::{Bidding, Fact, Holding};
use crate::simulator::faults::Fault;
use crate::simulator::world::{MILLISECOND, Micros, SECOND};

/// Waiters ask at least once a second.
const POLL: Micros = SECOND;

/// The longest that a call which hung before the faults healed is waited for, on a slow clock.
const HANG: Micros = 1_100 * MILLISECOND;

/// For how long a node whose lease was taken from it leaves the first try to others, on a slow clock.
const COURTESY: Micros = 2_100 * MILLISECOND;

/// Work on a machine that is running ends by the store's expiry, even if nothing else would wake it.
pub(super) fn prompt_stop(run: &Run) -> Verdict {
    let mut expiries = BTreeMap::new();
    for entry in &run.trace {
        match entry.fact {
            Fact::Stored { slot, row: Some(row) } => drop(expiries.insert((slot, row.token), row.expires_at)),
            Fact::Ended(turn) => {
                // Timers round up, and the slowest clock leaves none of the margin for that.
                let is_prompt = entry.at <= expiries[&(turn.claim.slot, turn.claim.token)] + 3 * MILLISECOND;
                let froze = |fault| matches!(fault, Fault::Pause | Fault::Suspend | Fault::Stall);
                ensure(is_prompt || run.is_explained(entry, froze), "a holder is told of its loss late", entry)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Only a machine's own faults cost it a lease or fail its calls. Drift and a blocked application never do.
pub(super) fn health(run: &Run) -> Verdict {
    let mut renewed = BTreeSet::new();
    for entry in &run.trace {
        let is_trouble = match entry.fact {
            Fact::Began(turn) if turn.usage.auto_extend => {
                renewed.insert(turn.claim);
                false
            }
            Fact::Holding { claim, event: Holding::Lost } => renewed.contains(&claim),
            Fact::Holding { event: Holding::RenewalFailed | Holding::ReleaseFailed, .. }
            | Fact::Bidding { event: Bidding::BackendFailed, .. } => true,
            _ => false,
        };
        let harms = |fault| !matches!(fault, Fault::Drift | Fault::Stall | Fault::Shutdown | Fault::Reordered);
        ensure(!is_trouble || run.is_explained(entry, harms), "a healthy machine has trouble", entry)?;
    }
    Ok(())
}

/// Once the faults have healed, no slot stays free while someone waits for it, and every node gets its turn.
pub(super) fn progress(run: &Run) -> Verdict {
    let (mut table, mut waiting, mut gone, mut served) = (Table::default(), BTreeMap::new(), BTreeSet::new(), 0);
    let mut yields_until = BTreeMap::new();
    for entry in &run.trace {
        if matches!(entry.fact, Fact::Stored { .. }) && entry.at > run.scenario.faults.heal_at {
            for (machine, &(key, since)) in &waiting {
                let since = yields_until.get(machine).copied().unwrap_or(0).max(since);
                let free_since = table.full_until(key, &run.scenario).max(run.scenario.faults.heal_at + HANG);
                ensure(entry.at <= free_since.max(since) + POLL, "a slot stayed free while a caller waited", entry)?;
            }
        }
        table.apply(entry);
        match entry.fact {
            _ if gone.contains(&entry.machine) => {}
            Fact::Waiting { key } => {
                waiting.insert(entry.machine, (key, entry.at));
            }
            Fact::Holding { event: Holding::Lost, .. } => drop(yields_until.insert(entry.machine, entry.at + COURTESY)),
            Fact::Began(_) => drop(waiting.remove(&entry.machine)),
            Fact::Fault { kind: Fault::Crash | Fault::Shutdown, .. } => {
                gone.insert(entry.machine);
                waiting.remove(&entry.machine);
            }
            Fact::Served => served += 1,
            _ => {}
        }
    }
    ensure(served >= run.scenario.nodes, "a node never got its turn", run.trace.last().unwrap())
}
