//! What must never happen, whatever the faults.

use std::collections::BTreeMap;

use super::run::{Run, Table, Verdict, ensure};
use crate::simulator::elections::trace::{Entry, Fact, Slot, Turn};
use crate::simulator::world::MILLISECOND;

/// Calls `check` at each act, with the other turns that have acted before it and will act again.
fn at_each_act(run: &Run, check: impl Fn(&Entry, Turn, &[Turn]) -> Verdict) -> Verdict {
    let acts = run.trace.iter().enumerate().filter_map(|(position, entry)| match entry.fact {
        Fact::Acted(turn) => Some((position, entry, turn)),
        _ => None,
    });
    let mut last_act = vec![0; run.trace.len()];
    acts.clone().for_each(|(position, _, turn)| last_act[turn.number] = position);
    let mut others: Vec<Turn> = Vec::new();
    for (position, entry, turn) in acts {
        others.retain(|other| other.number != turn.number && last_act[other.number] > position);
        check(entry, turn, &others)?;
        others.push(turn);
    }
    Ok(())
}

pub(super) fn exclusion(run: &Run) -> Verdict {
    at_each_act(run, |entry, turn, others| {
        ensure(others.iter().all(|other| other.claim.slot != turn.claim.slot), "two callers work in one slot", entry)
    })
}

pub(super) fn capacity(run: &Run) -> Verdict {
    at_each_act(run, |entry, turn, others| {
        let (slot, size) = (turn.claim.slot, run.scenario.groups[turn.claim.slot.key]);
        let peers = others.iter().filter(|other| other.claim.slot.key == slot.key).count();
        ensure(slot.index < size && peers < size as usize, "a group has too many members", entry)
    })
}

/// A system that is fenced by tokens would accept every act.
pub(super) fn tokens(run: &Run) -> Verdict {
    let mut latest = BTreeMap::new();
    for entry in &run.trace {
        if let Fact::Acted(turn) = entry.fact
            && let Some(last) = latest.insert(turn.claim.slot, turn)
        {
            let has_risen = turn.claim.token > last.claim.token;
            ensure(has_risen || turn.number == last.number, "a token is no greater than the one before", entry)?;
        }
    }
    Ok(())
}

/// Only the machine that acquired a live row can change it, and nobody can revive it once it has ended.
pub(super) fn ownership(run: &Run) -> Verdict {
    let (mut table, mut owners) = (Table::default(), BTreeMap::new());
    for entry in &run.trace {
        let Fact::Stored { slot, row } = entry.fact else { continue };
        let before = table.0.get(&slot).copied();
        if before.is_some_and(|before| before.expires_at > entry.at) {
            ensure(owners[&slot] == entry.machine || row == before, "a machine changes another's lease", entry)?;
        } else if let Some(row) = row {
            ensure(before.is_none_or(|before| before.token < row.token), "a row comes back with no new token", entry)?;
            owners.insert(slot, entry.machine);
        }
        table.apply(entry);
    }
    Ok(())
}

pub(super) fn holder_stops_first(run: &Run) -> Verdict {
    let mut table = Table::default();
    for entry in &run.trace {
        table.apply(entry);
        if let Fact::Acted(Turn { claim, .. }) = entry.fact {
            let row = table.0.get(&claim.slot).filter(|row| row.token == claim.token && row.expires_at > entry.at);
            ensure(row.is_some(), "a caller acts on a lease that is over in the store", entry)?;
        }
    }
    Ok(())
}

/// The store keeps a row for its minimum lease, and for as long as a successful `extend` asked.
pub(super) fn lease_lasts(run: &Run) -> Verdict {
    let (mut table, mut kept_until) = (Table::default(), BTreeMap::new());
    for entry in &run.trace {
        table.apply(entry);
        let row = |slot, token| table.0.get(&slot).filter(|row| row.token == token);
        match entry.fact {
            Fact::Began(Turn { claim, usage, .. }) => {
                kept_until.extend(
                    row(claim.slot, claim.token)
                        .map(|row| (claim.slot, (row.token, row.acquired_at + usage.min_lease))),
                );
            }
            Fact::Stored { slot, .. } => {
                if let Some(&(token, until)) = kept_until.get(&slot) {
                    let end = row(slot, token).map_or(entry.at, |row| row.expires_at);
                    ensure(end >= until, "a lease ends within its minimum", entry)?;
                }
            }
            Fact::Extended { claim, until } => {
                // The library allows 2 ms for a store that keeps only milliseconds.
                let end = row(claim.slot, claim.token).map_or(entry.at, |row| row.expires_at) + 3 * MILLISECOND;
                ensure(end >= until, "an extension succeeded, but the store has less", entry)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// A call is skipped only if its whole group was held at some instant of it.
pub(super) fn honest_skips(run: &Run) -> Verdict {
    let (mut table, mut was_full_until) = (Table::default(), vec![0; run.scenario.groups.len()]);
    for entry in &run.trace {
        if let Fact::Stored { slot: Slot { key, .. }, .. } | Fact::Skipped { key, .. } = entry.fact {
            was_full_until[key] = table.full_until(key, &run.scenario).min(entry.at).max(was_full_until[key]);
        }
        table.apply(entry);
        if let Fact::Skipped { key, since } = entry.fact {
            ensure(was_full_until[key] >= since, "a call was skipped though a slot was free throughout", entry)?;
        }
    }
    Ok(())
}
