//! The record of a run, which is all that the checkers see. Times in rows are on the store's clock.

use std::cell::RefCell;

use crate::runtime::simulated::Driver;
use crate::scheduler::{ExecutionState, SkipReason};
use crate::simulator::faults::Fault;
use crate::simulator::world::{self, Machine, Micros, SECOND};

thread_local!(static ENTRIES: RefCell<Vec<Entry>> = RefCell::default());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) at: Micros,
    /// The same instant on the store's clock.
    pub(super) clock: Micros,
    pub(super) machine: Machine,
    pub(super) fact: Fact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    /// A fault struck this machine or one of its calls.
    Fault {
        kind: Fault,
        until: Micros,
    },
    Booted {
        release: usize,
    },
    /// An operator's action has been carried out. Some go on for a while.
    Acted {
        action: Action,
        until: Micros,
    },
    /// The store's clock is about to jump.
    ClockSet {
        to: Micros,
    },
    /// The store has found that its clock went back, and puts times right.
    Realigned,
    /// A request of this machine has changed a row. Those of one request come in this order.
    Handler {
        handler: usize,
        row: Handler,
    },
    Execution {
        id: Id,
        row: Option<Execution>,
        cause: Cause,
    },
    Job {
        line: Line,
        row: Option<Job>,
        cause: Cause,
    },
    /// The store has committed a handler's transaction.
    Effect(Id),
    /// The store has offered an execution that is not at the head of its line.
    OfferedBehind(Id),
    /// A call that enqueues has returned this id.
    Enqueued(Id),
    Began(Attempt),
    /// A handler has gone on after a wait.
    Woke(Attempt),
    Ended(Attempt, Ending),
    /// What the store reports, in the audit that the next [`Audited`](Self::Audited) ends.
    Behind(Line),
    Gap {
        line: Line,
        first: Micros,
        last: Micros,
    },
    Audited,
    /// The run is over, and the job store has had so many requests.
    Finished {
        requests: u64,
    },
}

/// What operators, applications and other sessions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    Schedule,
    Reschedule,
    Remove,
    Pause,
    PauseAll,
    RunNow,
    /// Many tasks, each in a line of its own.
    Burst,
    /// Many tasks in one line.
    LongLine,
    Cancel,
    Requeue,
    Deploy,
    Reshard,
    Drain,
    /// Another session locks the rows of one line, and with the empty key its handler's slots in the fleet.
    Lock,
    /// The store refuses every request that has a row of one line.
    Spoil,
    /// No machine can reach the store.
    Outage,
    ClockAhead,
    ClockBack,
}

impl Action {
    pub(super) const ALL: [Self; 18] = [
        Self::Schedule,
        Self::Reschedule,
        Self::Remove,
        Self::Pause,
        Self::PauseAll,
        Self::RunNow,
        Self::Burst,
        Self::LongLine,
        Self::Cancel,
        Self::Requeue,
        Self::Deploy,
        Self::Reshard,
        Self::Drain,
        Self::Lock,
        Self::Spoil,
        Self::Outage,
        Self::ClockAhead,
        Self::ClockBack,
    ];
}

/// The kind of request that changed a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Edit,
    Enqueue,
    Fire,
    Take,
    Finish,
    Complete,
    Prune,
    Realign,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    pub(super) handler: usize,
    /// Zero for the empty key.
    pub(super) key: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id {
    pub(super) at: Micros,
    pub(super) serial: i64,
}

/// A schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Every(Micros),
    /// Each second.
    Cron,
    Delay(Micros),
    At(Micros),
}

impl Rule {
    /// The time between its ticks, if they come at a fixed rate.
    pub(super) fn period(self) -> Option<Micros> {
        match self {
            Self::Every(period) => Some(period),
            Self::Cron => Some(SECOND),
            Self::Delay(_) | Self::At(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Handler {
    pub(super) is_paused: bool,
    pub(super) is_disabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Job {
    pub(super) serial: i64,
    pub(super) rule: Option<Rule>,
    pub(super) starts_at: Micros,
    pub(super) cursor: Option<Micros>,
    pub(super) is_paused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Execution {
    pub(super) line: Line,
    pub(super) state: ExecutionState,
    /// Whether it is unfinished, and an operator has requeued it.
    pub(super) is_repair: bool,
    pub(super) failures: u32,
    pub(super) interruptions: u32,
    pub(super) claimed_at: Option<Micros>,
    pub(super) finished_at: Option<Micros>,
    pub(super) skip: Option<Skip>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Skip {
    pub(super) reason: SkipReason,
    pub(super) last: Micros,
    pub(super) ticks: Option<u64>,
}

/// One call of a handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Attempt {
    /// Tells calls apart without trusting the scheduler's count.
    pub(super) number: usize,
    pub(super) id: Id,
    pub(super) line: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Succeeded,
    Snoozed,
    /// By its own fault: an error or a panic.
    Failed,
    /// It passed on the error of a commit whose connection was lost.
    LostCommit,
    /// The store refused its commit.
    RefusedCommit,
    /// It was told of a shutdown, and returned an error.
    Yielded,
    /// It was dropped half-way.
    Stopped,
}

pub(super) fn clock() -> Micros {
    Machine::STORE.clock().as_micros().try_into().unwrap()
}

pub(super) fn entry(machine: Machine, fact: Fact) -> Entry {
    Entry { at: world::now(), clock: clock(), machine, fact }
}

pub(super) fn record(machine: Machine, fact: Fact) {
    ENTRIES.with_borrow_mut(|entries| entries.push(entry(machine, fact)));
}

/// The number of entries so far.
pub(super) fn position() -> usize {
    ENTRIES.with_borrow(Vec::len)
}

pub(super) fn take() -> Vec<Entry> {
    ENTRIES.take()
}
