//! Finding, firing, taking and finishing.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::rows::{Job, Open, Tables, line_of, parse};
use crate::event::AttemptOutcome;
use crate::lease::{HolderId, LeaseId, Node};
use crate::scheduler::model::{ExecutionId, ExecutionState, Load, MAX_BACKLOG, Policy, SHARDS, Skip, Source, Spent};
use crate::scheduler::store::change::NewExecution;
use crate::scheduler::store::work::{
    Due, End, Extras, Firing, Line, Offer, Owned, Page, Pages, Position, Range, Standing, Take, Taken,
};
use crate::store::Acquired;
use crate::time::after;

/// The token and expiry of a slot, if it is live.
type Live<'a> = &'a dyn Fn(&LeaseId, u32) -> Option<(u64, Timestamp)>;

/// The tables and the leases of one namespace, at one instant.
pub(crate) struct Work<'a> {
    pub(crate) tables: &'a mut Tables,
    pub(crate) live: Live<'a>,
    pub(crate) namespace: &'a str,
    pub(crate) now: Timestamp,
}

impl Work<'_> {
    /// Also gives the handlers that fire.
    pub(crate) fn due(&self, owned: &Owned, ranges: &[Range]) -> (Pages<Due>, Vec<Arc<str>>) {
        let pages = ranges.iter().map(|range| self.due_in(owned, range)).collect();
        let live = self.tables.handlers.iter().filter(|(_, handler)| handler.fires(self.now));
        (Pages { pages, now: self.now }, live.map(|(name, _)| name.as_str().into()).collect())
    }

    fn due_in(&self, owned: &Owned, range: &Range) -> Page<Due> {
        let is_ours = |(line, job): &(&Line, &Job)| {
            line.name == range.name && !job.row.is_paused && owned.shards.contains(&(job.hash % owned.out_of))
        };
        let handler = self.tables.handlers.get(&*range.name).filter(|handler| handler.fires(self.now));
        let position = |job: &Job| Some(Position { due_at: job.row.next_at?, serial: job.row.serial });
        let jobs =
            self.tables.jobs.iter().filter(is_ours).filter_map(|(line, job)| Some((position(job)?, (line, job))));
        self.page(jobs.collect(), range, |(line, Job { row, payload, hash, revision, .. })| {
            let handler = handler?;
            Some(Due {
                name: range.name.clone(),
                key: line.key.to_string(),
                title: handler.title.clone(),
                hash: *hash,
                serial: row.serial,
                revision: *revision,
                schedule: row.schedule.clone(),
                starts_at: row.starts_at,
                next_at: row.next_at?,
                delay: row.jitter.delay,
                payload_bytes: payload.as_ref().map_or(0, String::len),
                policy: handler.policy,
                load: self.load(line, handler.policy, owned.grace),
                local_at: row.local_at,
                resumed_at: row.resumed_at.max(handler.resumed_at),
                enabled_at: handler.enabled_at,
                last: row.last_tick.and_then(|tick| {
                    Some((tick, self.end_of(ExecutionId { scheduled_at: tick, serial: row.serial })?))
                }),
            })
        })
    }

    /// The executions of a line that are due and unfinished.
    fn unfinished(&self, line: &Line) -> impl Iterator<Item = &Open> {
        let ids = self.tables.lines.get(line).into_iter().flatten().take_while(|id| id.scheduled_at <= self.now);
        ids.filter_map(|id| self.tables.open.get(id))
    }

    fn load(&self, line: &Line, policy: Policy, grace: Duration) -> Load {
        let gives_way = |open: &Open| {
            policy.gives_way()
                && open.source == Source::Tick
                && open.claim == 0
                && after(open.available_at, grace) < self.now
        };
        let in_the_way = self
            .unfinished(line)
            .filter(|open| open.source != Source::Repair && !gives_way(open))
            .zip(1..=MAX_BACKLOG)
            .last();
        Load { has_any: self.unfinished(line).next().is_some(), unfinished: in_the_way.map_or(0, |(_, count)| count) }
    }

    fn end_of(&self, id: ExecutionId) -> Option<Timestamp> {
        let finished = || self.tables.finished.get(&id)?.finished_at;
        self.tables.open.get(&id).map(|_| Timestamp::MAX).or_else(finished)
    }

    pub(crate) fn standing(&self, id: ExecutionId, line: &Line) -> Standing {
        let skip = self.tables.finished.get(&id).and_then(|record| record.skip);
        Standing {
            has_job: self.tables.jobs.get(line).is_some_and(|job| job.row.serial == id.serial),
            has_successor: self.unfinished(line).any(|open| open.record.id.serial == id.serial && open.record.id > id),
            is_disabled: self.tables.handlers.get(&*line.name).is_some_and(|handler| handler.is_disabled),
            last_tick: self.tables.has(id).then(|| skip.map_or(id.scheduled_at, |skip| skip.last_tick)),
        }
    }

    pub(crate) fn offers(&self, ranges: &[Range]) -> Pages<Offer> {
        Pages { pages: ranges.iter().map(|range| self.offers_in(range)).collect(), now: self.now }
    }

    fn offers_in(&self, range: &Range) -> Page<Offer> {
        if self.tables.is_paused(&range.name) {
            return Page::empty();
        }
        let ours = || self.tables.open.values().filter(|open| *open.record.name == *range.name && !open.is_parked);
        let held_until = |open: &Open| {
            let lease = (self.live)(&self.id(&open.record.name, &open.record.key), 0);
            lease.filter(|_| open.record.state == ExecutionState::Claimed).map(|(_, expiry)| expiry)
        };
        let position = |open: &Open| Position { due_at: open.available_at, serial: open.record.id.serial };
        let page = self.page(ours().map(|open| (position(open), open)).collect(), range, |open| {
            let record = &open.record;
            let is_abandoned = record.state == ExecutionState::Claimed;
            let ahead = self.tables.lines.get(&line_of(record))?.range(..record.id).next_back();
            held_until(open).is_none().then(|| Offer {
                id: record.id,
                name: range.name.clone(),
                key: record.key.as_str().into(),
                available_at: open.available_at,
                claim: open.claim,
                is_abandoned,
                spent: Spent {
                    failures: record.failures,
                    interruptions: record.interruptions + u32::from(is_abandoned),
                },
                source: open.source,
                payload_bytes: open.payload.as_ref().map_or(0, String::len),
                other_bytes: [&open.headers, &open.checkpoint, &open.errors]
                    .into_iter()
                    .flatten()
                    .map(String::len)
                    .sum(),
                behind: ahead.copied(),
            })
        });
        // Nodes on this store poll seldom, so they are told when a takeover may be due.
        Page { next_at: ours().filter_map(held_until).chain(page.next_at).min(), ..page }
    }

    fn page<R, T>(&self, mut rows: Vec<(Position, R)>, range: &Range, read: impl Fn(R) -> Option<T>) -> Page<T> {
        rows.sort_by_key(|(position, _)| *position);
        let later = rows.split_off(rows.partition_point(|(position, _)| position.due_at <= self.now));
        let is_due = !rows.is_empty();
        let in_range = rows.into_iter().filter(|(position, _)| *position > range.after);
        let rows = in_range.filter_map(|(_, row)| read(row)).take(range.limit as usize).collect();
        Page { rows, is_due, next_at: later.first().map(|(position, _)| position.due_at) }
    }

    pub(crate) fn fire(&mut self, Firing { job: due, plan, shard, token }: &Firing) -> bool {
        let is_owner = (self.live)(&self.id(SHARDS, ""), *shard).is_some_and(|(live, _)| live == *token);
        let line = Line::new(&due.name, &due.key);
        let job = self.tables.jobs.get_mut(&line);
        let Some(job) = job.filter(|job| is_owner && job.revision == due.revision) else { return false };
        job.row.next_at = plan.next_at;
        job.row.local_at = plan.local_at;
        job.row.last_tick = plan.last_tick;
        job.revision = HolderId::fresh().get();
        job.updated_at = self.now;
        let payload = job.payload.clone();
        let id = |scheduled_at| ExecutionId { scheduled_at, serial: due.serial };
        plan.skips.iter().for_each(|(first, skip)| self.tables.skip(&line, id(*first), *skip, self.now));
        for tick in &plan.runs {
            self.tables.add(NewExecution {
                source: Source::Tick,
                payload: payload.clone(),
                available_at: after(*tick, due.delay),
                ..NewExecution::new(id(*tick), &due.name, &due.key)
            });
        }
        true
    }

    /// `bid` asks for the lease, if the execution is as it was offered.
    pub(crate) fn take(&mut self, take: &Take, node: &Node, bid: impl FnOnce() -> Option<Acquired>) -> Option<Taken> {
        let Take { offer, holder, .. } = take;
        let open = self.tables.open.get_mut(&offer.id)?;
        let is_repeat = open.claim == holder.get() && open.record.state == ExecutionState::Claimed;
        let is_as_offered = open.claim == offer.claim
            && open.available_at == offer.available_at
            && open.payload.is_some() == (offer.payload_bytes > 0);
        if !is_repeat && !is_as_offered {
            return None;
        }
        let Acquired::Granted { token, acquired_at, remaining } = bid()? else { return None };
        if !is_repeat {
            open.record.interruptions += u32::from(open.record.state == ExecutionState::Claimed);
            open.record.state = ExecutionState::Claimed;
            open.record.node_id = Some(node.id().to_owned());
            open.record.started_at = Some(self.now);
            open.claim = holder.get();
            open.available_at = after(self.now, take.window());
        }
        let extras = take.reads_extras.then(|| Extras {
            payload: open.payload.clone(),
            headers: open.headers.clone(),
            checkpoint: open.checkpoint.clone(),
            errors: open.errors.clone(),
        });
        let done_at = self.tables.ledgers.get(&offer.line()).and_then(|ledger| ledger.done_at);
        Some(Taken { token, acquired_at, remaining, done_at, extras: extras.unwrap_or_default() })
    }

    pub(crate) fn finish(&mut self, End { claim, verdict, errors, .. }: &End) {
        if let Some(open) = self.tables.claimed(*claim) {
            open.errors = errors.clone().or(open.errors.take());
            open.record.errors = parse(open.errors.as_deref());
            open.record.snoozes += u32::from(verdict.outcome == AttemptOutcome::Snoozed);
            open.record.state = verdict.state();
            open.record.failures = verdict.spent.failures;
            open.record.interruptions = verdict.spent.interruptions;
            open.record.error = verdict.error.as_deref().map(str::to_owned).or(open.record.error.take());
            open.available_at = after(self.now, verdict.delay);
            open.is_parked = false;
            if verdict.is_final() {
                let skip = verdict.skip.map(|reason| Skip { reason, last_tick: claim.id.scheduled_at, ticks: Some(1) });
                self.tables.close(claim.id, verdict.state(), skip, self.now);
            }
        }
    }

    pub(crate) fn park(&mut self, offer: &Offer) -> bool {
        let is_behind = offer.behind.is_some_and(|ahead| self.tables.open.contains_key(&ahead));
        let open = self.tables.open.get_mut(&offer.id).filter(|open| is_behind && open.claim == offer.claim);
        open.map(|open| open.is_parked = true).is_some()
    }

    fn id(&self, name: &str, key: &str) -> LeaseId {
        LeaseId::new(self.namespace, name, key)
    }
}
