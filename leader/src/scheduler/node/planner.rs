//! Plans the ticks of the jobs that one request has found due.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;

use super::scan::Reading;
use super::shared::Node;
use crate::election::Lease;
use crate::error::Error;
use crate::event::SkipReason;
use crate::scheduler::model::{Cursor, ExecutionId, Plan, Schedule};
use crate::scheduler::store::{Due, Firing, Line};
use crate::time::before;

/// The server copies the job's payload into each execution. This much of it counts as one more row.
const ROW_BYTES: usize = 8 << 10;

pub(super) struct Planner<'a> {
    node: &'a Node,
    shards: BTreeMap<u32, Lease>,
    out_of: u32,
    reading: Reading,
    /// By their text. One may be unreadable here, as with a time zone that this host lacks, and then its jobs stay due.
    schedules: HashMap<String, Option<Schedule>>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(node: &'a Node, shards: BTreeMap<u32, Lease>, out_of: u32, reading: Reading) -> Self {
        Self { node, shards, out_of, reading, schedules: HashMap::new() }
    }

    /// Takes jobs until it has about `rows` executions or has spent `time`, and tells whether any was unreadable.
    pub(super) fn plan(&mut self, jobs: impl Iterator<Item = Due>, rows: u32, time: Duration) -> (Vec<Firing>, bool) {
        let began = self.node.now();
        let mut firings = Vec::new();
        let mut room = rows as usize;
        let mut unreadable = false;
        for job in jobs {
            let Some(firing) = self.firing(job) else {
                unreadable = true;
                continue;
            };
            room = room.saturating_sub(firing.plan.runs.len().max(1) * (1 + firing.job.payload_bytes / ROW_BYTES));
            firings.push(firing);
            if room == 0 || self.node.now().since(began) > time {
                break;
            }
        }
        (firings, unreadable)
    }

    /// Stops each plan at a range that would not be stored, since its first tick has a record and so its id is taken.
    ///
    /// That comes of a cursor that has gone back, as with the clock. The ticks that follow are left to the next round.
    /// So is a job whose records can't be read, and the names of those jobs are returned.
    pub(super) async fn avoid_records(&self, batches: &mut [Vec<Firing>]) -> Vec<Arc<str>> {
        let ranges = |Firing { job, plan, .. }: &Firing| {
            let long = plan.skips.iter().filter(|(first, skip)| *first < skip.last_tick);
            long.map(|(first, skip)| (ExecutionId { scheduled_at: *first, serial: job.serial }, *skip))
                .collect::<Vec<_>>()
        };
        let questions = batches.iter().flatten().flat_map(|firing| {
            ranges(firing).into_iter().map(|(id, _)| (id, Line::new(&firing.job.name, &firing.job.key)))
        });
        let questions: Vec<_> = questions.collect();
        let mut left_out = Vec::new();
        if questions.is_empty() {
            return left_out;
        }
        let answers = join_all(self.node.standings.send_all(questions.clone())).await;
        let mut recorded = HashMap::new();
        for ((id, line), answer) in questions.into_iter().zip(answers) {
            match answer {
                Ok(standing) => recorded.extend(standing.last_tick.map(|last| (id, last))),
                Err(error) => {
                    tracing::warn!(target: "leader", job = &*line.name, ?error, "could not read a job's records");
                    for firings in &mut *batches {
                        firings.retain(|firing| firing.job.serial != id.serial);
                    }
                    left_out.push(line.name);
                }
            }
        }
        for firing in batches.iter_mut().flatten() {
            let in_the_way = ranges(firing).into_iter().find_map(|(id, skip)| {
                recorded.get(&id).filter(|last| **last < skip.last_tick).map(|last| id.scheduled_at..=*last)
            });
            let Firing { job, plan, .. } = firing;
            if let Some((ticks, Some(schedule))) = in_the_way.zip(self.schedules.get(&job.schedule)) {
                *plan = Cursor { schedule, next_at: job.next_at, starts_at: job.starts_at }.stop_after(plan, ticks);
            }
        }
        left_out
    }

    fn firing(&mut self, job: Due) -> Option<Firing> {
        let warn =
            |error: &Error| tracing::warn!(target: "leader", job = &*job.name, ?error, "can't read a job's schedule");
        let parse = || Schedule::from_stored(&job.schedule).inspect_err(warn).ok();
        let schedule = self.schedules.entry(job.schedule.clone()).or_insert_with(parse).as_ref()?;
        let shard = self.shards.get(&(job.hash % self.out_of))?;
        let plan = plan(&job, schedule, self.reading.store, self.node.tuning.grace());
        Some(Firing { shard: shard.slot(), token: shard.token(), job, plan })
    }
}

fn plan(job: &Due, schedule: &Schedule, now: Timestamp, grace: Duration) -> Plan {
    let stored = Cursor { schedule, next_at: job.next_at, starts_at: job.starts_at };
    let cursor = Cursor { next_at: stored.anchor(job.local_at), ..stored };
    let on_time = before(now, grace).max(job.resumed_at);
    if cursor.next_at > now {
        cursor.move_to(Some(cursor.next_at))
    } else if let Some(pause) = schedule.pause() {
        cursor.pace(pause, job.last, now, on_time)
    } else if cursor.next_at.max(job.starts_at) < job.enabled_at {
        cursor.pass(job.enabled_at.min(now), SkipReason::Disabled)
    } else {
        cursor.plan(job.policy, job.load, now, on_time)
    }
}
