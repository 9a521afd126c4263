//! The application's handlers: they work, fail, hang and crash at random, and record what they do.

use std::future::pending;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::database::{id, line};
use super::link::Link;
use super::scenario::Scenario;
use super::trace::{self, Attempt, Ending, Fact, record};
use crate::runtime::unless;
use crate::scheduler::Execution;
use crate::simulator::faults::Fault;
use crate::simulator::random::chance;
use crate::simulator::world::{self, MILLISECOND, Machine, NEVER};
use crate::store::sql::SimulatedTransaction;
use crate::{ErrorKind, Lease};

/// The key of the task that kills its process at every attempt.
pub(super) const POISON: i64 = 9;

/// What the handlers of one machine share.
#[derive(Clone)]
pub(super) struct Process {
    pub(super) machine: Machine,
    pub(super) scenario: Arc<Scenario>,
    pub(super) link: Link,
    /// Cancelled when a handler has killed it.
    pub(super) killed: CancellationToken,
}

/// Records an attempt from its start to its drop.
struct Working(Machine, Attempt, Ending);

impl Drop for Working {
    fn drop(&mut self) {
        record(self.0, Fact::Ended(self.1, self.2));
    }
}

impl Process {
    pub(super) async fn handle(self, execution: Execution, lease: Lease) -> Result<(), &'static str> {
        let line = line(execution.name(), execution.key());
        let attempt = Attempt { number: trace::position(), id: id(execution.id()), line };
        record(self.machine, Fact::Began(attempt));
        let mut working = Working(self.machine, attempt, Ending::Stopped);
        working.2 = self.work(attempt, &execution, &lease).await;
        match working.2 {
            Ending::Succeeded | Ending::Snoozed => Ok(()),
            Ending::Failed if chance(20) => resume_unwind(Box::new(())),
            _ => Err("the handler failed"),
        }
    }

    async fn work(&self, attempt: Attempt, execution: &Execution, lease: &Lease) -> Ending {
        let (handler, faults) = (self.scenario.handlers[attempt.line.handler], &self.scenario.faults);
        let misbehaves = |percent| !faults.have_healed() && chance(percent);
        let until_healed = faults.heal_at.saturating_sub(world::now());
        let span = if misbehaves(handler.hang_percent) { until_healed } else { fastrand::u64(..handler.span) };
        let wait = self.machine.delay(span.min(until_healed + 5 * MILLISECOND));
        if chance(50) {
            wait.await;
        } else if unless(lease.stopping(), wait).await.is_none() {
            return Ending::Yielded;
        }
        record(self.machine, Fact::Woke(attempt));

        self.crash_if(attempt.line.key == POISON || misbehaves(handler.crash_percent)).await;
        if misbehaves(handler.fail_percent) {
            return Ending::Failed;
        }
        if misbehaves(handler.fail_percent / 5) {
            execution.snooze(Duration::from_millis(200));
            return Ending::Snoozed;
        }
        if handler.completes {
            match execution.complete(SimulatedTransaction(self.link.commit(execution.id(), lease))).await {
                Err(error) if error.kind() == ErrorKind::CommitUnknown => return Ending::LostCommit,
                // A careless handler drops the error, which must not make the execution done.
                Err(_) if chance(50) => return Ending::RefusedCommit,
                _ => {}
            }
            // Nothing that follows `complete` may cause a retry.
            self.crash_if(misbehaves(handler.crash_percent)).await;
            if misbehaves(handler.fail_percent) {
                return Ending::Failed;
            }
        }
        Ending::Succeeded
    }

    async fn crash_if(&self, crashes: bool) {
        if crashes {
            self.machine.pause(NEVER);
            record(self.machine, Fact::Fault { kind: Fault::Crash, until: world::now() });
            self.killed.cancel();
            pending::<()>().await;
        }
    }
}
