//! What a seed decides before its run starts.

use std::time::Duration;

use jiff::Timestamp;

use super::trace::{Action, Rule};
use crate::scheduler::{Job, Misfire, Overlap, Schedule};
use crate::simulator::faults::Faults;
use crate::simulator::random::{chance, pick};
use crate::simulator::world::{MILLISECOND, Micros, SECOND};

/// The handlers' names. The first is the bystander's, which behaves, and which operators leave alone.
pub(super) const NAMES: [&str; 3] = ["bystander", "first", "second"];
pub(super) const BYSTANDER: usize = 0;

/// No other lease is longer.
pub(super) const SHARD_LEASE: Micros = 2 * SECOND;

/// Where the store's clock starts, which leaves room to set it back.
pub(super) const ORIGIN: Micros = 1_000 * SECOND;

#[derive(Debug)]
pub(super) struct Scenario {
    pub(super) nodes: usize,
    pub(super) shards: u32,
    /// Of each node. A quarter of them is one for each handler that may hang.
    pub(super) slots: u32,
    pub(super) grace: Micros,
    pub(super) retention: Micros,
    pub(super) handlers: Vec<Handler>,
    /// What each deploy in turn declares for each handler.
    pub(super) releases: [Vec<Declaration>; 3],
    /// Each seed leaves out some kinds, so that the common ones don't always hide the rest.
    pub(super) actions: Vec<Action>,
    /// The longest pause between two actions.
    pub(super) pace: Micros,
    /// Whether there is a task that kills its process at every attempt.
    pub(super) has_poison: bool,
    /// Operators stop, and handlers behave, once these have healed.
    pub(super) faults: Faults,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Handler {
    pub(super) misfire: Misfire,
    pub(super) overlap: Overlap,
    pub(super) backlog: u32,
    pub(super) retries: u32,
    pub(super) lease: Micros,
    pub(super) timeout: Option<Micros>,
    pub(super) done_within: Micros,
    pub(super) concurrency: Option<u32>,
    pub(super) max_running: Option<u32>,
    pub(super) priority: i32,
    /// Whether it commits an effect through `complete`.
    pub(super) completes: bool,
    /// The longest that an attempt takes, unless it hangs.
    pub(super) span: Micros,
    /// The shares of its attempts that do so.
    pub(super) fail_percent: u32,
    pub(super) hang_percent: u32,
    pub(super) crash_percent: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Declaration {
    pub(super) rule: Option<Rule>,
    pub(super) is_enabled: bool,
}

impl Scenario {
    pub(super) fn random() -> Self {
        let mut scenario = Self::mixed();
        if chance(6) {
            scenario.focus();
        }
        scenario
    }

    /// Sets up one of the situations that need too many choices to meet by chance.
    fn focus(&mut self) {
        self.faults.of_calls.clear();
        self.faults.of_machines.clear();
        self.handlers.iter_mut().for_each(|handler| handler.crash_percent = 0);
        (self.nodes, self.pace, self.faults.heal_at) = (2, SECOND, 3 * SECOND);
        let handler = &mut self.handlers[1];
        (handler.lease, handler.timeout) = (SECOND, None);
        match fastrand::u32(..3) {
            // Attempts end while the store is down, and their leases run out.
            0 => {
                self.actions = vec![Action::Burst, Action::Outage];
                (handler.span, handler.hang_percent, handler.completes) = (900 * MILLISECOND, 0, false);
            }
            // An attempt loses its slot in the fleet, and keeps its own lease.
            1 => {
                self.actions = vec![Action::LongLine, Action::Lock];
                (handler.max_running, handler.hang_percent) = (Some(1), 90);
            }
            // A tick waits past its grace for a slot.
            _ => {
                (self.actions, self.nodes, self.faults.heal_at) = (vec![Action::LongLine], 1, 5 * SECOND);
                (handler.concurrency, handler.hang_percent) = (Some(1), 50);
            }
        }
    }

    fn mixed() -> Self {
        // Only in a calm run must the bystander be on time throughout.
        let is_calm = chance(30);
        let heal_at = if chance(2) {
            fastrand::u64(5..=10) * SECOND
        } else {
            fastrand::u64(SECOND..=3 * SECOND) + u64::from(is_calm) * SECOND / 2
        };
        let mut faults = Faults::random(SHARD_LEASE, heal_at, [2, 8, 25]);
        let others = pick([1, 1, 2]);
        let mut handlers = vec![Handler::bystander()];
        handlers.extend((0..others).map(|_| Handler::random(is_calm)));
        let share = pick([20, 45]);
        let mut actions: Vec<_> = Action::ALL.into_iter().filter(|_| chance(share)).collect();
        // An outage holds up all else, so it is rarer.
        actions.retain(|action| !matches!(action, Action::Outage) || chance(30));
        if is_calm {
            faults.of_calls.clear();
            faults.of_machines.clear();
            actions.retain(|action| !matches!(action, Action::ClockAhead | Action::ClockBack));
        }
        let has_deploys = actions.contains(&Action::Deploy);
        let bystander = Declaration { rule: Some(Rule::Every(pick([700 * MILLISECOND, SECOND]))), is_enabled: true };
        let release =
            |()| [bystander].into_iter().chain((0..others).map(|_| Declaration::random(has_deploys))).collect();
        Self {
            nodes: pick([1, 1, 2, 2, 2, 2, 3]),
            shards: pick([1, 2, 2, 3]),
            slots: 4 * others,
            grace: SHARD_LEASE + pick([MILLISECOND, MILLISECOND, 2 * SECOND]),
            retention: pick([SECOND, SECOND, 3_600 * SECOND]),
            handlers,
            releases: [(); 3].map(release),
            actions,
            pace: pick([250, 600, 1_000]) * MILLISECOND,
            has_poison: fastrand::u32(..200) == 0,
            faults,
        }
    }

    /// Whether no call or machine fails at random.
    pub(super) fn is_calm(&self) -> bool {
        let Faults { of_calls, of_machines, .. } = &self.faults;
        of_calls.is_empty() && of_machines.is_empty() && self.handlers.iter().all(|handler| handler.crash_percent == 0)
    }

    /// When all must be well again.
    pub(super) fn deadline(&self) -> Micros {
        self.faults.heal_at + if self.has_poison { 90 * SECOND } else { 15 * SECOND }
    }
}

impl Handler {
    fn bystander() -> Self {
        Self {
            misfire: Misfire::Once,
            overlap: Overlap::Skip,
            backlog: 30,
            retries: 0,
            lease: SECOND,
            timeout: None,
            done_within: SECOND,
            concurrency: None,
            max_running: None,
            priority: 0,
            completes: chance(50),
            span: 5 * MILLISECOND,
            fail_percent: 0,
            hang_percent: 0,
            crash_percent: 0,
        }
    }

    fn random(is_calm: bool) -> Self {
        Self {
            misfire: pick([Misfire::Once, Misfire::Skip, Misfire::CatchUp]),
            overlap: pick([Overlap::Skip, Overlap::Queue]),
            backlog: pick([1, 3, 30]),
            retries: pick([0, 0, 2]),
            lease: pick([SECOND, SHARD_LEASE]),
            timeout: chance(15).then_some(400 * MILLISECOND),
            done_within: pick([300 * MILLISECOND, SECOND]),
            concurrency: chance(15).then(|| pick([1, 2])),
            max_running: chance(15).then(|| pick([1, 2])),
            priority: pick([-1, 0, 0, 1]),
            completes: chance(50),
            span: pick([5, 100, 900]) * MILLISECOND,
            fail_percent: pick([0, 20, 70]),
            hang_percent: pick([0, 0, 20, 90]),
            crash_percent: if is_calm { 0 } else { pick([0, 0, 0, 0, 20]) },
        }
    }

    pub(super) fn configure(self, job: Job, declaration: Declaration) -> Job {
        let span = Duration::from_micros;
        let job = job
            .misfire(self.misfire)
            .overlap(self.overlap)
            .backlog(self.backlog)
            .retries(self.retries)
            .backoff(span(100 * MILLISECOND), span(400 * MILLISECOND))
            .lease(span(self.lease))
            .done_within(span(self.done_within))
            .priority(self.priority)
            .enabled(declaration.is_enabled);
        let job = self.timeout.map(span).into_iter().fold(job, Job::timeout);
        let job = self.concurrency.into_iter().fold(job, Job::concurrency);
        let job = self.max_running.into_iter().fold(job, Job::max_running);
        declaration.rule.map(schedule).into_iter().fold(job, Job::schedule)
    }
}

impl Declaration {
    fn random(has_deploys: bool) -> Self {
        Self { rule: chance(85).then(recurring), is_enabled: chance(if has_deploys { 80 } else { 97 }) }
    }
}

pub(super) fn recurring() -> Rule {
    match fastrand::u32(..20) {
        0 => Rule::Cron,
        1..5 => Rule::Delay(pick([300, 800, 1_500]) * MILLISECOND),
        _ => Rule::Every(pick([400, 600, 1_000, 1_500]) * MILLISECOND),
    }
}

pub(super) fn schedule(rule: Rule) -> Schedule {
    match rule {
        Rule::Every(period) => Schedule::every(Duration::from_micros(period)).unwrap(),
        Rule::Cron => Schedule::cron("* * * * * *", "UTC").unwrap(),
        Rule::Delay(pause) => Schedule::delay(Duration::from_micros(pause)).unwrap(),
        Rule::At(time) => Schedule::at(Timestamp::from_microsecond(time.cast_signed()).unwrap()),
    }
}
