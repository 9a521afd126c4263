//! The store that all machines share. It records each row that a request changes.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;

use super::scenario::{NAMES, SHARD_LEASE};
use super::tables::Tables;
use super::trace::{self, Cause, Execution, Fact, Handler, Id, Job, Line, Rule, Skip, record};
use crate::error::{Error, ErrorKind};
use crate::scheduler::model::{JobRow, Source};
use crate::scheduler::store::{self, JobStore, Row, Server};
use crate::scheduler::{ExecutionId, ExecutionRecord};
use crate::simulator::world::{self, MILLISECOND, Machine, Micros, SECOND};
use crate::store::MemoryStore;

pub(super) struct Database {
    pub(super) server: Server,
    /// The rows, as they have been recorded.
    pub(super) tables: Tables,
    /// Lines, and until when they are so.
    pub(super) locked: Option<(Line, Micros)>,
    pub(super) spoiled: Option<(Line, Micros)>,
    pub(super) down_until: Micros,
    /// Of the clock.
    pub(super) jumps: u32,
    pub(super) was_set_back: bool,
    pub(super) requests: u64,
}

impl Database {
    pub(super) fn new() -> Self {
        let leases = MemoryStore::starting_at(Timestamp::UNIX_EPOCH);
        let server = Server::new(leases, Duration::from_micros(SHARD_LEASE));
        Self {
            server,
            tables: Tables::default(),
            locked: None,
            spoiled: None,
            down_until: 0,
            jumps: 0,
            was_set_back: false,
            requests: 0,
        }
    }

    pub(super) fn is_locked(&self, name: &str, key: &str) -> bool {
        self.locked.is_some_and(|(locked, until)| world::now() < until && locked == line(name, key))
    }

    /// Fails if one of these lines is spoiled.
    pub(super) fn accept<'a>(&self, mut lines: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), Error> {
        match self.spoiled {
            Some((spoiled, until)) if world::now() < until && lines.any(|(name, key)| line(name, key) == spoiled) => {
                Err(Error::new(ErrorKind::Backend, "a row was refused"))
            }
            _ => Ok(()),
        }
    }

    /// A correction is noticed only if a heartbeat has seen the wrong time, so the clock is not set back before that.
    pub(super) fn set_clock(&mut self, to: Micros) {
        if to < trace::clock() && !self.server.has_seen_clock() {
            return;
        }
        self.jumps += 1;
        self.was_set_back |= to < trace::clock();
        self.note(Machine::STORE, Fact::ClockSet { to });
        Machine::STORE.set_clock(to);
    }

    /// Records how the rows differ from what has been recorded.
    pub(super) fn observe(&mut self, machine: Machine, cause: Cause) {
        let (tables, mut facts, mut executions, mut jobs) = (&self.tables, Vec::new(), Vec::new(), Vec::new());
        self.server.each_row(|row| match row {
            Row::Handler { name, is_paused, is_disabled } => {
                let (handler, row) = (line(name, "").handler, Handler { is_paused, is_disabled });
                facts.extend((tables.handlers[handler] != row).then_some(Fact::Handler { handler, row }));
            }
            Row::Execution(record, source) => {
                let (id, row) = (id(record.id), execution(record, source));
                if tables.executions.get(&id).is_none_or(|kept| kept.is_pruned || kept.row != row) {
                    facts.push(Fact::Execution { id, row: Some(row), cause });
                }
                executions.push(id);
            }
            Row::Job(key, row) => jobs.push((line(&key.name, &key.key), job(row))),
        });
        let kept = tables.executions.iter().filter(|(_, kept)| !kept.is_pruned).map(|(id, _)| *id);
        if matches!(cause, Cause::Prune | Cause::Realign) {
            let left = BTreeSet::from_iter(executions);
            facts.extend(kept.filter(|id| !left.contains(id)).map(|id| Fact::Execution { id, row: None, cause }));
        }
        let gone = tables.jobs.keys().filter(|line| jobs.iter().all(|(other, _)| other != *line));
        facts.extend(gone.map(|&line| Fact::Job { line, row: None, cause }));
        let changed = jobs.into_iter().filter(|(line, row)| tables.jobs.get(line) != Some(row));
        facts.extend(changed.map(|(line, row)| Fact::Job { line, row: Some(row), cause }));
        for fact in facts {
            self.note(machine, fact);
        }
    }

    pub(super) fn note(&mut self, machine: Machine, fact: Fact) {
        self.tables.apply(&trace::entry(machine, fact));
        record(machine, fact);
    }

    /// Records which jobs the store reports as behind, and their gaps.
    pub(super) fn audit(&self) {
        let jobs = &self.server.jobs;
        for handler in at_once(jobs.sample()).handlers {
            for behind in &handler.behind_keys {
                record(Machine::STORE, Fact::Behind(line(&handler.name, &behind.key)));
            }
        }
        for &line in self.tables.jobs.keys() {
            let missing = at_once(jobs.missing(&store::Line::new(NAMES[line.handler], &key(line))));
            for gap in missing.into_iter().flat_map(|missing| missing.gaps) {
                record(Machine::STORE, Fact::Gap { line, first: micros(gap.first), last: micros(gap.last) });
            }
        }
        record(Machine::STORE, Fact::Audited);
    }
}

pub(super) fn at_once<T>(call: impl Future<Output = Result<T, Error>>) -> T {
    call.now_or_never().unwrap().unwrap()
}

fn micros(time: Timestamp) -> Micros {
    time.as_microsecond().cast_unsigned()
}

pub(super) fn id(id: ExecutionId) -> Id {
    Id { at: micros(id.scheduled_at), serial: id.serial }
}

pub(super) fn execution_id(id: Id) -> ExecutionId {
    ExecutionId { scheduled_at: Timestamp::from_microsecond(id.at.cast_signed()).unwrap(), serial: id.serial }
}

/// A key is empty, a digit, or the id of an independent task, which ends in its serial.
pub(super) fn line(name: &str, key: &str) -> Line {
    let digits = &key[key.len().saturating_sub(8)..];
    Line {
        handler: NAMES.iter().position(|known| *known == name).unwrap(),
        key: if key.len() > 1 { -1 } else { 1 } * i64::from_str_radix(digits, 16).unwrap_or(0),
    }
}

/// The key of a line that is not an independent task's.
pub(super) fn key(line: Line) -> String {
    if line.key == 0 { String::new() } else { line.key.to_string() }
}

fn execution(record: &ExecutionRecord, source: Option<Source>) -> Execution {
    Execution {
        line: line(&record.name, &record.key),
        state: record.state,
        is_repair: source == Some(Source::Repair),
        failures: record.failures,
        interruptions: record.interruptions,
        claimed_at: record.started_at.map(micros),
        finished_at: record.finished_at.map(micros),
        skip: record.skip.map(|skip| Skip { reason: skip.reason, last: micros(skip.last_tick), ticks: skip.ticks }),
    }
}

fn job(row: &JobRow) -> Job {
    let span = |text: &str| match text.strip_suffix("ms") {
        Some(millis) => millis.parse::<Micros>().unwrap() * MILLISECOND,
        None => text.trim_end_matches('s').parse::<Micros>().unwrap() * SECOND,
    };
    let rule = row.schedule.split_once(' ').map(|(kind, rest)| match kind {
        "every" => Rule::Every(span(rest)),
        "delay" => Rule::Delay(span(rest)),
        "at" => Rule::At(micros(rest.parse().unwrap())),
        _ => Rule::Cron,
    });
    let (starts_at, cursor) = (micros(row.starts_at), row.next_at.map(micros));
    Job { serial: row.serial, rule, starts_at, cursor, is_paused: row.is_paused }
}
