//! Ticks run and are skipped as their jobs' options and operators say: P9 and P13. All this needs a steady clock.

use std::collections::BTreeMap;

use super::run::{Run, Verdict, ensure};
use crate::scheduler::{ExecutionState, Misfire, Overlap, SkipReason};
use crate::simulator::scheduler::scenario::NAMES;
use crate::simulator::scheduler::tables::{Kept, Tables};
use crate::simulator::scheduler::trace::{Cause, Entry, Execution, Fact, Id, Line, Rule};
use crate::simulator::world::{MILLISECOND, Micros};

/// How old a healthy machine's reading of the store can be when it acts on it.
const LAG: Micros = 100 * MILLISECOND;

/// When things were last switched, on the store's clock.
#[derive(Default)]
struct Switches {
    jobs_paused_or_resumed: BTreeMap<Line, Micros>,
    paused_or_resumed: [Micros; NAMES.len()],
    disabled: [Micros; NAMES.len()],
    enabled: [Micros; NAMES.len()],
    removed: BTreeMap<i64, Micros>,
}

impl Switches {
    fn resumed_at(&self, line: Line) -> Micros {
        self.jobs_paused_or_resumed.get(&line).copied().unwrap_or(0).max(self.paused_or_resumed[line.handler])
    }
}

fn replay(run: &Run, check: impl Fn(&Tables, &Switches, &Entry) -> Verdict) -> Verdict {
    if !run.is_steady {
        return Ok(());
    }
    let mut switches = Switches::default();
    run.replay(|tables, entry| {
        check(tables, &switches, entry)?;
        match entry.fact {
            Fact::Handler { handler, row } if row.is_paused != tables.handlers[handler].is_paused => {
                switches.paused_or_resumed[handler] = entry.clock;
            }
            Fact::Handler { handler, row } if row.is_disabled => switches.disabled[handler] = entry.clock,
            Fact::Handler { handler, .. } => switches.enabled[handler] = entry.clock,
            Fact::Job { line, row, .. } => match (tables.jobs.get(&line), row) {
                (Some(old), None) => drop(switches.removed.insert(old.serial, entry.clock)),
                (Some(old), Some(new)) if old.is_paused != new.is_paused => {
                    switches.jobs_paused_or_resumed.insert(line, entry.clock);
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    })
}

/// The reason on each skipped tick is true.
pub(super) fn honest_skips(run: &Run) -> Verdict {
    replay(run, |tables, switches, entry| {
        let Fact::Execution { id, row: Some(Execution { line, skip: Some(skip), .. }), cause } = entry.fact else {
            return Ok(());
        };
        let (handler, job) = (run.scenario.handlers[line.handler], tables.job_of(id, line));
        let is_true = match skip.reason {
            // A machine may tell the lateness by its own clock, which runs a little fast.
            SkipReason::Missed => {
                let is_late = skip.last + run.scenario.grace * 9 / 10 < entry.clock;
                let is_of_old_schedule = job.is_none_or(|job| skip.last <= job.starts_at);
                (is_late || skip.last <= switches.resumed_at(line) || run.restored.contains(&id.serial))
                    && (handler.misfire != Misfire::CatchUp || is_of_old_schedule)
            }
            SkipReason::Overlap => {
                let was_in_the_way = |(other, kept): (Id, &Kept)| {
                    let was_open = kept.row.finished_at.is_none_or(|time| time >= skip.last);
                    let was_repair = kept.row.is_repair && kept.stored.clock < skip.last;
                    let gives_way = handler.misfire != Misfire::CatchUp
                        && (kept.is_tick && kept.claims == 0 && other.at + run.scenario.grace < skip.last);
                    was_open && !was_repair && !gives_way
                };
                let is_one_off = job.is_some_and(|job| matches!(job.rule, Some(Rule::At(_))));
                handler.overlap == Overlap::Skip && !is_one_off && tables.in_line(line).any(was_in_the_way)
            }
            SkipReason::Backlog => {
                let firing = run.trace.iter().filter(|other| other.at == entry.at && is_new_tick(other, line));
                tables.in_line(line).count() + firing.count() >= handler.backlog as usize
            }
            SkipReason::Removed => cause == Cause::Edit || switches.removed.contains_key(&id.serial),
            SkipReason::Rescheduled => cause == Cause::Edit,
            SkipReason::Disabled => skip.last <= switches.enabled[line.handler],
            SkipReason::ShedLock => false,
        };
        ensure(is_true, "a tick is skipped for a reason that is not true", entry)
    })
}

fn is_new_tick(entry: &Entry, line: Line) -> bool {
    matches!(entry.fact, Fact::Execution { row: Some(row), cause: Cause::Fire, .. } if row.line == line && row.skip.is_none())
}

/// No tick is fired to run that should have been skipped, or should have waited.
pub(super) fn wanted_ticks(run: &Run) -> Verdict {
    replay(run, |tables, switches, entry| {
        let Fact::Execution { id, row: Some(Execution { line, skip: None, .. }), cause: Cause::Fire } = entry.fact
        else {
            return Ok(());
        };
        if tables.executions.contains_key(&id) || !run.is_straight(id.serial) {
            return Ok(());
        }
        let (handler, job) = (run.scenario.handlers[line.handler], tables.jobs[&line]);
        ensure(!job.is_paused, "a paused job fires", entry)?;
        let ticks = tables.in_line(line).filter(|(other, _)| other.serial == id.serial);
        if let Some(Rule::Delay(pause)) = job.rule {
            let mut runs = ticks.filter(|(other, kept)| other.at >= job.starts_at && kept.stored.clock != entry.clock);
            let has_rested = |(_, kept): (Id, &Kept)| {
                let is_requeued = matches!(kept.stored.fact, Fact::Execution { cause: Cause::Operator, .. });
                is_requeued || kept.row.finished_at.is_some_and(|time| time + pause <= id.at)
            };
            return ensure(runs.all(has_rested), "a job does not wait between its runs", entry);
        }
        if job.rule.and_then(Rule::period).is_none() {
            return Ok(());
        }
        let mut open = ticks.filter(|(_, kept)| kept.is_open() && !kept.row.is_repair);
        if handler.overlap == Overlap::Skip && handler.misfire != Misfire::CatchUp {
            let was_running = |(_, kept): (Id, &Kept)| kept.row.claimed_at.is_some_and(|time| time < id.at);
            ensure(!open.any(was_running), "a tick overlaps the one before it", entry)?;
        } else {
            ensure(open.count() < handler.backlog as usize, "a job has more ticks than its backlog", entry)?;
        }
        if run.may_be_stale(entry) {
            return Ok(());
        }
        let resumed_at = switches.resumed_at(line);
        let is_from_pause = id.at < resumed_at && resumed_at + LAG < entry.clock
            || switches.jobs_paused_or_resumed.get(&line).is_some_and(|time| id.at < *time);
        let is_misfire = is_from_pause || id.at + run.scenario.grace + LAG < entry.clock;
        ensure(
            !is_misfire || handler.misfire != Misfire::Skip,
            "a misfire is fired, though such are to be skipped",
            entry,
        )?;
        let is_outdated = is_misfire && id.at <= job.starts_at;
        ensure(!is_outdated, "a late tick of a schedule that has been replaced runs", entry)?;
        let disabled = switches.disabled[line.handler].max(job.starts_at) + LAG..switches.enabled[line.handler];
        ensure(!disabled.contains(&id.at), "a tick runs that fell while its job was off", entry)
    })
}

/// No attempt is made at what is paused, off or removed, or has waited too long.
pub(super) fn wanted_attempts(run: &Run) -> Verdict {
    replay(run, |tables, switches, entry| {
        let Fact::Began(attempt) = entry.fact else { return Ok(()) };
        let (kept, handler) = (&tables.executions[&attempt.id], attempt.line.handler);
        let is_held_back =
            tables.handlers[handler].is_paused && switches.paused_or_resumed[handler] + LAG < entry.clock;
        ensure(!is_held_back || run.may_be_stale(entry), "a paused handler is called", entry)?;
        let is_off_here = |boot: &Entry| {
            matches!(boot.fact, Fact::Booted { release }
                if boot.machine == entry.machine && !run.scenario.releases[release][handler].is_enabled)
        };
        ensure(!run.trace.iter().any(is_off_here), "a node calls a handler that it has switched off", entry)?;
        if !kept.is_tick || kept.row.is_repair || kept.row.state != ExecutionState::Claimed {
            return Ok(());
        }
        let was_removed =
            switches.removed.get(&attempt.id.serial).is_some_and(|time| Some(*time) < kept.row.claimed_at);
        ensure(!was_removed || !run.is_straight(attempt.id.serial), "a removed job's tick is retried", entry)?;
        let is_late = kept.claims == 1 && attempt.id.at + run.scenario.grace + LAG < entry.clock;
        let skips_late = run.scenario.handlers[handler].misfire == Misfire::Skip;
        ensure(!is_late || !skips_late || run.may_be_stale(entry), "a tick is begun past its grace", entry)
    })
}
