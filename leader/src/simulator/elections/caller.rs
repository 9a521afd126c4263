//! The application: it uses the public API at random, and records what it does under each lease.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::scenario::Scenario;
use super::trace::{self, Claim, Fact, Style, Turn, Usage, record};
use crate::runtime::unless;
use crate::simulator::random::{chance, pick};
use crate::simulator::world::{self, Machine, Micros};
use crate::{Elector, ElectorFactory, Error, ErrorKind, Lease, Outcome, RunError};

/// The panic that bodies make on purpose.
struct Planned;

#[derive(Clone)]
pub(super) struct Caller {
    pub(super) machine: Machine,
    pub(super) scenario: Arc<Scenario>,
    pub(super) factory: ElectorFactory,
}

/// Records a turn from its start to its drop.
struct Working(Machine, Turn);

impl Working {
    fn begin(machine: Machine, lease: &Lease, usage: Usage) -> Self {
        let (claim, holder) = (claim(lease), lease.hold.holder);
        let turn = Turn { number: trace::position(), claim, holder, usage };
        record(machine, Fact::Began(turn));
        Self(machine, turn)
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        record(self.0, Fact::Ended(self.1));
    }
}

fn claim(lease: &Lease) -> Claim {
    Claim::from(&lease.hold.grant)
}

impl Caller {
    /// Makes calls until the faults heal.
    pub(super) async fn compete(self) {
        self.compete_until(self.scenario.faults.heal_at).await;
    }

    /// Makes calls, and then a last one that has to succeed once the faults have healed.
    pub(super) async fn compete_and_finish(self) {
        let (style, heals_at) = (pick([Style::Run, Style::Campaign]), self.scenario.faults.heal_at);
        self.compete_until(if style == Style::Run { heals_at } else { fastrand::u64(..heals_at) }).await;

        let (key, elector) = self.elector();
        let (elector, usage) =
            (elector.wait(Duration::from_secs(600)), Usage { style, min_lease: 0, auto_extend: true });
        let body = |lease| {
            let span = heals_at.saturating_sub(world::now()) + self.scenario.span(pick([10, 10, 150]));
            self.work(lease, usage, span).map(Ok::<(), Error>)
        };
        record(self.machine, Fact::Waiting { key });
        loop {
            let result = match style {
                Style::Campaign => async { elector.campaign()?.run(body).await }.await.map(Some),
                _ => elector.run_if_leader(body).await,
            };
            match result.map_err(RunError::into_inner) {
                Ok(Some(())) => return record(self.machine, Fact::Served),
                // The faults have left a mark, such as a timer that is late.
                Err(error) if error.kind() == ErrorKind::LeaseLost => {}
                _ => return,
            }
        }
    }

    async fn compete_until(&self, end: Micros) {
        loop {
            self.machine.delay(self.scenario.span(pick([0, 50, 150]))).await;
            if world::now() >= end {
                return;
            }
            // A short patience drops the call while its bid is on the way.
            let patience = pick([fastrand::u64(..4_000), self.scenario.span(200), self.scenario.lease * 4]);
            match unless(self.machine.delay(patience), AssertUnwindSafe(self.call()).catch_unwind()).await {
                None => record(self.machine, Fact::Dropped),
                Some(Ok(Err(error))) if error.kind() == ErrorKind::ShutDown => return,
                Some(Err(panic)) if !panic.is::<Planned>() => resume_unwind(panic),
                Some(_) => {}
            }
        }
    }

    fn elector(&self) -> (usize, Elector) {
        let key = fastrand::usize(..self.scenario.groups.len());
        let elector = self.factory.elector("job").key(key).lease(Duration::from_micros(self.scenario.lease));
        (key, elector.max_leaders(self.scenario.groups[key]))
    }

    async fn call(&self) -> Result<(), Error> {
        let sometimes = |percent| if chance(percent) { self.scenario.span(200) } else { 0 };
        let style = pick([Style::Run, Style::Run, Style::Guard, Style::Campaign]);
        let usage = Usage { style, min_lease: sometimes(20), auto_extend: style == Style::Campaign || chance(75) };
        let ((key, elector), since) = (self.elector(), world::now());
        let mut elector = elector
            .wait(Duration::from_micros(sometimes(50)))
            .min_lease(Duration::from_micros(usage.min_lease))
            .auto_extend(usage.auto_extend);
        if chance(10) {
            elector = elector.timeout(Duration::from_micros(self.scenario.span(100) + 1_000));
        }
        let span = self.scenario.span(pick([10, 100, 300]));
        let body = async |lease: Lease| {
            let claim = claim(&lease);
            self.work(lease, usage, span).await;
            match fastrand::u32(..40) {
                0 => resume_unwind(Box::new(Planned)),
                1..5 => Err("the body failed"),
                _ => Ok(claim),
            }
        };

        let skipped = Fact::Skipped { key, since };
        let fact = match style {
            Style::Run => match elector.run(&body).await? {
                Outcome::Elected { value, .. } => Some(Fact::Returned(value)),
                Outcome::Skipped { .. } => Some(skipped),
                Outcome::ActionFailed { .. } => None,
            },
            Style::Campaign => elector.campaign()?.run(&body).await.ok().map(Fact::Returned),
            Style::Guard => match elector.try_acquire().await? {
                Some(guard) => {
                    let lease = guard.lease().clone();
                    unless(lease.lost(), self.work(lease.clone(), usage, span)).await;
                    if chance(50) {
                        return Ok(());
                    }
                    drop(guard.release().await);
                    Some(Fact::Returned(claim(&lease)))
                }
                None => Some(skipped),
            },
        };
        if let Some(fact) = fact {
            record(self.machine, fact);
        }
        Ok(())
    }

    /// Acts at every poll. A body trusts that it is polled only while it holds the lease; a guard's owner asks.
    async fn work(&self, lease: Lease, usage: Usage, span: Micros) {
        let (working, end) = (Working::begin(self.machine, &lease, usage), world::now() + span);
        let mut steps = pin!(async {
            while world::now() < end {
                self.machine.delay(1 + self.scenario.span(60).min(end - world::now())).await;
                if chance(if usage.auto_extend { 10 } else { 40 }) {
                    self.extend(&lease).await;
                }
            }
        });
        poll_fn(|cx| {
            if usage.style != Style::Guard || lease.is_held() {
                record(self.machine, Fact::Acted(working.1));
            }
            steps.as_mut().poll(cx)
        })
        .await;
    }

    async fn extend(&self, lease: &Lease) {
        let (since, span) = (world::now(), self.scenario.span(200).max(100_000));
        if lease.extend(Duration::from_micros(span)).await.is_ok() {
            // `extend` may fall short by the time that it took, here on the fastest clock.
            let slack = (world::now() - since) * 21 / 20;
            record(self.machine, Fact::Extended { claim: claim(lease), until: (since + span).saturating_sub(slack) });
        }
    }
}
