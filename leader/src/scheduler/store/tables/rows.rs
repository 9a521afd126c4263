//! The rows of one namespace, and clients' changes to them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::SkipReason;
use crate::lease::HolderId;
use crate::scheduler::model::{
    Edit, Edited, ExecutionId, ExecutionRecord, ExecutionState, JobRow, Known, Ledger, NewPayload, Policy, Progress,
    Skip, Source,
};
use crate::scheduler::store::change::{Beat, Enrolment, HandlerRow, NewExecution};
use crate::scheduler::store::work::{Claim, Line};
use crate::time::after;

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) shards: Option<u32>,
    /// The latest time that a heartbeat has seen.
    pub(crate) seen_at: Option<Timestamp>,
    pub(crate) identities: BTreeMap<String, String>,
    pub(crate) handlers: BTreeMap<String, Handler>,
    pub(crate) jobs: BTreeMap<Line, Job>,
    pub(crate) open: BTreeMap<ExecutionId, Open>,
    /// The open executions of each name and key.
    pub(crate) lines: BTreeMap<Line, BTreeSet<ExecutionId>>,
    pub(crate) finished: BTreeMap<ExecutionId, ExecutionRecord>,
    /// Here their latest times done are kept up to date, and not only by pruning.
    pub(crate) ledgers: BTreeMap<Line, Ledger>,
    /// By handler and unique id: the execution, and until when it is remembered without that.
    pub(crate) uniques: BTreeMap<Line, (ExecutionId, Timestamp)>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct Handler {
    pub(crate) title: String,
    pub(crate) policy: Policy,
    pub(crate) done_within: Option<Duration>,
    pub(crate) is_disabled: bool,
    pub(crate) enabled_at: Timestamp,
    pub(crate) is_paused: bool,
    pub(crate) resumed_at: Timestamp,
    pub(crate) live_until: Timestamp,
    pub(crate) last_success_at: Option<Timestamp>,
}

impl Handler {
    pub(crate) fn fires(&self, now: Timestamp) -> bool {
        self.live_until > now && !self.is_disabled && !self.is_paused
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct Job {
    pub(crate) row: JobRow,
    pub(crate) payload: Option<String>,
    pub(crate) hash: u32,
    pub(crate) revision: i64,
    pub(crate) updated_at: Timestamp,
}

pub(crate) struct Open {
    pub(crate) record: ExecutionRecord,
    pub(crate) source: Source,
    pub(crate) payload: Option<String>,
    pub(crate) headers: Option<String>,
    pub(crate) checkpoint: Option<String>,
    pub(crate) errors: Option<String>,
    pub(crate) available_at: Timestamp,
    pub(crate) claim: i64,
    pub(crate) is_parked: bool,
}

impl From<NewExecution> for Open {
    fn from(execution: NewExecution) -> Self {
        let NewExecution { id, name, key, source, payload, headers, available_at, is_parked, .. } = execution;
        let record = ExecutionRecord {
            id,
            name,
            key,
            scheduled_at: id.scheduled_at,
            state: ExecutionState::Pending,
            failures: 0,
            interruptions: 0,
            node_id: None,
            next_attempt_at: None,
            started_at: None,
            finished_at: None,
            error: None,
            skip: None,
            errors: Vec::new(),
            snoozes: 0,
            progress: None,
            headers: parse(headers.as_deref()),
        };
        Self { record, source, payload, headers, checkpoint: None, errors: None, available_at, claim: 0, is_parked }
    }
}

pub(crate) fn line_of(record: &ExecutionRecord) -> Line {
    Line::new(&record.name, &record.key)
}

pub(crate) fn parse<T: serde::de::DeserializeOwned + Default>(json: Option<&str>) -> T {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

impl Tables {
    pub(crate) fn enrol(&mut self, shards: u32) -> Enrolment {
        Enrolment { shards: *self.shards.get_or_insert(shards), identities: self.identities.clone() }
    }

    /// Tells whether any of the handlers was an orphan.
    pub(crate) fn beat(&mut self, beats: &[Beat<'_>], ttl: Duration, now: Timestamp) -> bool {
        let mut has_orphan = false;
        for (name, success) in beats {
            if let Some(handler) = self.handlers.get_mut(*name) {
                has_orphan |= handler.live_until <= now;
                handler.live_until = handler.live_until.max(after(now, ttl));
                handler.last_success_at = handler.last_success_at.max(*success);
            }
        }
        has_orphan
    }

    pub(crate) fn pause_all(&mut self, name: &str, is_paused: bool, now: Timestamp) {
        if let Some(handler) = self.handlers.get_mut(name).filter(|handler| handler.is_paused != is_paused) {
            handler.is_paused = is_paused;
            handler.resumed_at = now;
        }
    }

    pub(crate) fn declare(&mut self, row: &HandlerRow, now: Timestamp) {
        let identity = row.identity.to_string();
        for name in &row.names {
            self.identities.entry(name.to_string()).or_insert_with(|| identity.clone());
        }
        let known = self.handlers.get(&identity);
        let handler = Handler {
            title: row.name.to_string(),
            policy: row.policy,
            done_within: row.done_within,
            is_disabled: !row.is_enabled,
            enabled_at: known.map_or(Timestamp::MIN, |known| if known.is_disabled { now } else { known.enabled_at }),
            is_paused: known.is_some_and(|known| known.is_paused),
            resumed_at: known.map_or(Timestamp::MIN, |known| known.resumed_at),
            live_until: known.map_or(Timestamp::MIN, |known| known.live_until),
            last_success_at: known.and_then(|known| known.last_success_at),
        };
        self.handlers.insert(identity, handler);
    }

    pub(crate) fn is_paused(&self, name: &str) -> bool {
        self.handlers.get(name).is_some_and(|handler| handler.is_paused)
    }

    pub(crate) fn known(&self, line: &Line) -> Known {
        Known {
            job: self.jobs.get(line).map(|job| job.row.clone()),
            has_handler: self.handlers.contains_key(&*line.name),
            is_handler_paused: self.is_paused(&line.name),
            spent_at: self.ledgers.get(line).and_then(|ledger| ledger.spent_at),
        }
    }

    /// Tells whether the job existed.
    pub(crate) fn edit(&mut self, line: &Line, edit: &Edit, now: Timestamp) -> bool {
        let known = self.known(line);
        let serial = known.job.as_ref().map(|job| job.serial);
        let Some(Edited { job, payload, skip }) = edit.apply(&known, now) else { return serial.is_some() };
        if let Some((serial, (scheduled_at, skip))) = serial.or(job.as_ref().map(|job| job.serial)).zip(skip) {
            self.skip(line, ExecutionId { scheduled_at, serial }, skip, now);
        }
        let old_payload = self.jobs.remove(line).and_then(|job| job.payload);
        if let Some(row) = job {
            let payload = if let NewPayload::Set(payload) = payload { payload } else { old_payload };
            let job = Job { row, payload, hash: line.hash(), revision: HolderId::fresh().get(), updated_at: now };
            self.jobs.insert(line.clone(), job);
        } else {
            self.forget(line, serial, now);
        }
        serial.is_some()
    }

    /// Skips the waiting ticks of a job that has been removed, and empties its ledger.
    fn forget(&mut self, line: &Line, serial: Option<i64>, now: Timestamp) {
        if let Some(ledger) = self.ledgers.get_mut(line) {
            *ledger = Ledger { done_at: ledger.done_at, ..Ledger::default() };
        }
        for id in self.lines.get(line).cloned().unwrap_or_default() {
            let is_waiting = self.open.get(&id).is_some_and(|open| open.record.state != ExecutionState::Claimed);
            if Some(id.serial) == serial && is_waiting {
                let skip = Skip { reason: SkipReason::Removed, last_tick: id.scheduled_at, ticks: Some(1) };
                self.close(id, ExecutionState::Skipped, Some(skip), now);
            }
        }
    }

    /// Gives the id of the execution that stands for it.
    pub(crate) fn enqueue(&mut self, execution: &NewExecution) -> ExecutionId {
        let owner = execution.unique.as_ref().map_or(execution.id, |unique| {
            self.uniques.entry(Line::new(&execution.name, &unique.id)).or_insert((execution.id, unique.kept_until)).0
        });
        if owner == execution.id {
            self.add(execution.clone());
        }
        owner
    }

    /// Tells whether it is new.
    pub(crate) fn add(&mut self, execution: NewExecution) -> bool {
        let id = execution.id;
        if self.has(id) {
            return false;
        }
        self.lines.entry(Line::new(&execution.name, &execution.key)).or_default().insert(id);
        self.open.insert(id, execution.into());
        true
    }

    pub(crate) fn has(&self, id: ExecutionId) -> bool {
        self.open.contains_key(&id) || self.finished.contains_key(&id)
    }

    /// The execution, while the claim stands.
    pub(crate) fn claimed(&mut self, claim: Claim) -> Option<&mut Open> {
        let stands =
            |open: &&mut Open| open.claim == claim.holder.get() && open.record.state == ExecutionState::Claimed;
        self.open.get_mut(&claim.id).filter(stands)
    }

    /// Tells whether the claim still stood.
    pub(crate) fn checkpoint(&mut self, claim: Claim, content: &str) -> bool {
        self.claimed(claim).map(|open| open.checkpoint = Some(content.to_owned())).is_some()
    }

    pub(crate) fn report(&mut self, claim: Claim, progress: Progress) {
        let open = self.open.get_mut(&claim.id).filter(|open| open.claim == claim.holder.get());
        if let Some(record) = open.map(|open| &mut open.record).or(self.finished.get_mut(&claim.id)) {
            record.progress = Some(progress);
        }
    }

    /// Records a range of ticks that will not run.
    pub(crate) fn skip(&mut self, line: &Line, id: ExecutionId, skip: Skip, now: Timestamp) {
        if self.add(NewExecution::new(id, &line.name, &line.key)) {
            self.close(id, ExecutionState::Skipped, Some(skip), now);
        }
    }

    pub(crate) fn skip_unclaimed_before(&mut self, tick: Timestamp, now: Timestamp) {
        let is_late = |open: &&Open| open.source == Source::Tick && open.claim == 0 && open.record.scheduled_at < tick;
        for id in self.open.values().filter(is_late).map(|open| open.record.id).collect::<Vec<_>>() {
            let skip = Skip { reason: SkipReason::Missed, last_tick: id.scheduled_at, ticks: Some(1) };
            self.close(id, ExecutionState::Skipped, Some(skip), now);
        }
    }

    /// Gives an execution its final state, and unparks the next in its line.
    pub(crate) fn close(&mut self, id: ExecutionId, state: ExecutionState, skip: Option<Skip>, now: Timestamp) {
        let Some(Open { record, source, .. }) = self.open.remove(&id) else { return };
        let line = line_of(&record);
        let ids = self.lines.entry(line.clone()).or_default();
        ids.remove(&id);
        match ids.first().and_then(|head| self.open.get_mut(head)) {
            Some(head) => head.is_parked = false,
            None => drop(self.lines.remove(&line)),
        }
        if state == ExecutionState::Done && source != Source::Independent {
            let is_tick = self.jobs.get(&line).is_some_and(|job| job.row.serial == id.serial);
            let ledger = self.ledgers.entry(line).or_default();
            ledger.done_at = ledger.done_at.max(Some(id.scheduled_at));
            ledger.tick_done_at = ledger.tick_done_at.max(is_tick.then_some(id.scheduled_at));
        }
        self.finished.insert(id, ExecutionRecord { state, skip, finished_at: Some(now), ..record });
    }
}
