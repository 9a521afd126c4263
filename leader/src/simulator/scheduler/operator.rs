//! Operators and applications: they change jobs, enqueue, deploy and correct the clock at random.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::database::{Database, execution_id, id, key};
use super::handler::POISON;
use super::scenario::{NAMES, ORIGIN, Scenario, recurring, schedule};
use super::tables::Kept;
use super::trace::{self, Action, Cause, Fact, Line, Rule, record};
use crate::error::Error;
use crate::scheduler::{Client, ExecutionId, ExecutionState, Schedule, Task};
use crate::simulator::random::{chance, pick};
use crate::simulator::world::{self, MILLISECOND, Machine, Micros, SECOND};

#[derive(Clone)]
pub(super) struct Operator {
    pub(super) machine: Machine,
    pub(super) scenario: Arc<Scenario>,
    pub(super) database: Arc<Mutex<Database>>,
    pub(super) client: Client,
    /// For each node, the release that it is to run.
    pub(super) releases: Arc<[watch::Sender<usize>]>,
}

impl Operator {
    /// Starts actions, which may overlap, until the faults heal.
    pub(super) async fn operate(self) {
        let scenario = &self.scenario;
        self.machine.delay(50 * MILLISECOND).await;
        if scenario.has_poison {
            drop(self.enqueue(vec![task(Line { handler: 1, key: POISON })]).await);
        }
        while let Some(&action) = fastrand::choice(&scenario.actions) {
            self.machine.delay(fastrand::u64(..scenario.pace)).await;
            if scenario.faults.have_healed() {
                break;
            }
            let operator = self.clone();
            // An error says no more than that the action may not have happened.
            self.machine.spawn(async move { drop(operator.act(action).await) });
            if chance(30) {
                self.database.lock().audit();
            }
        }
        // Without its sender, a node would take the closed channel for one deploy after another.
        std::future::pending::<()>().await;
    }

    async fn act(&self, action: Action) -> Result<(), Error> {
        let line = Line { handler: fastrand::usize(1..self.scenario.handlers.len()), key: pick([0, 0, 1]) };
        let (client, name, until) = (&self.client, NAMES[line.handler], self.scenario.faults.end());
        match action {
            Action::Schedule => client.schedule(task(line), &any_schedule()).await?,
            Action::Reschedule => drop(client.reschedule(name, key(line), &any_schedule()).await?),
            Action::Remove => drop(client.remove(name, key(line)).await?),
            Action::Pause => drop(client.pause(name, key(line)).await?),
            Action::PauseAll => client.pause_all(name).await?,
            Action::RunNow => {
                let delay = Duration::from_micros(pick([0, 0, 300 * MILLISECOND]));
                record(self.machine, Fact::Enqueued(id(client.enqueue(task(line).after(delay)).await?)));
            }
            Action::Burst => self.enqueue(vec![Task::new(name).independent(); self.many()]).await?,
            Action::LongLine if chance(50) => self.enqueue(vec![task(line); self.many()]).await?,
            // One at a time, they are not parked from the start.
            Action::LongLine => {
                for _ in 0..4 {
                    self.enqueue(vec![task(line)]).await?;
                }
            }
            _ => self.intervene(action, line, until),
        }
        record(self.machine, Fact::Acted { action, until });
        self.machine.delay(until.saturating_sub(world::now())).await;
        match action {
            Action::Pause => drop(client.resume(name, key(line)).await?),
            Action::PauseAll => client.resume_all(name).await?,
            Action::Drain => self.database.lock().server.drained = None,
            Action::ClockAhead if chance(70) => self.database.lock().set_clock(ORIGIN + world::now()),
            _ => {}
        }
        Ok(())
    }

    /// Does what takes no client, and so no trip over the wire.
    fn intervene(&self, action: Action, line: Line, until: Micros) {
        let database = &mut *self.database.lock();
        let any = |database: &Database, is_fit: fn(&Kept) -> bool| {
            let fit = |(_, kept): &(_, &Kept)| kept.row.line.handler == line.handler && !kept.is_pruned && is_fit(kept);
            let ids: Vec<_> = database.tables.executions.iter().filter(fit).map(|(id, _)| *id).collect();
            fastrand::choice(ids).map(execution_id)
        };
        let is_dead = |kept: &Kept| kept.row.state == ExecutionState::Dead;
        let jump = pick([1_500 * MILLISECOND, 4 * SECOND, 30 * SECOND]);
        let node = fastrand::usize(..self.scenario.nodes);
        match action {
            Action::Cancel if let Some(id) = any(database, Kept::is_open) => database.server.cancel(id),
            Action::Requeue if let Some(id) = any(database, is_dead) => database.server.requeue(id),
            Action::Deploy => self.releases[node].send_modify(|release| *release = (*release + 1) % 3),
            Action::Reshard => database.server.set_shards(fastrand::u32(1..=4)),
            Action::Drain if self.scenario.nodes > 1 => database.server.drained = Some(node.to_string()),
            Action::Lock => database.locked = Some((line, until)),
            Action::Spoil => database.spoiled = Some((line, until)),
            Action::Outage => database.down_until = database.down_until.max(until),
            Action::ClockAhead => database.set_clock(trace::clock() + jump),
            Action::ClockBack => database.set_clock((trace::clock() - jump).max(ORIGIN / 2)),
            _ => {}
        }
        database.observe(self.machine, Cause::Operator);
    }

    /// Enough tasks to fill a node, and now and then more than it reads at a time.
    fn many(&self) -> usize {
        if chance(2) { 40 } else { self.scenario.slots as usize + fastrand::usize(..3) }
    }

    async fn enqueue(&self, tasks: Vec<Task>) -> Result<(), Error> {
        let note = |new: ExecutionId| record(self.machine, Fact::Enqueued(id(new)));
        self.client.enqueue_all(tasks).await.map(|ids| ids.into_iter().for_each(note))
    }
}

fn task(line: Line) -> Task {
    Task::new(NAMES[line.handler]).key(key(line))
}

/// A one-off's time may have passed.
fn any_schedule() -> Schedule {
    schedule(if chance(25) { Rule::At(trace::clock() + fastrand::u64(..2 * SECOND) - SECOND / 2) } else { recurring() })
}
