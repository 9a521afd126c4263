//! Machines, their clocks and their tasks, on one thread and in virtual time.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use crate::runtime::simulated::{self, Driver, Simulated};

/// A time or a span, by the true clock unless it is said to be the store's.
pub(super) type Micros = u64;

pub(super) const MILLISECOND: Micros = 1_000;
pub(super) const SECOND: Micros = 1_000_000;
pub(super) const NEVER: Micros = Micros::MAX;

/// The rate of a clock that keeps true time.
pub(super) const TRUE_RATE: u64 = 1_000;

/// Far more than any seed needs, so that a task that spins is a failure and not a hang.
const MOST_POLLS: u32 = 200_000;

/// The same for a task that spins without yielding: how often it may read its clock in one poll.
const MOST_READINGS: u32 = 200_000;

thread_local!(static WORLD: RefCell<World> = RefCell::default());

#[derive(Default)]
struct World {
    now: Micros,
    machines: Vec<Hardware>,
    /// By id. A task is away while it is polled, and once it has ended.
    tasks: Vec<Option<Task>>,
    /// Sorted, since tokio's `watch` wakes its receivers in an order that no seed decides.
    woken: Vec<usize>,
    current: Option<Machine>,
    timers_made: u64,
    /// Since the last poll began.
    readings: u32,
}

/// When a timer is due, and a number that tells it from others.
type TimerKey = (Micros, u64);

#[derive(Default)]
struct Hardware {
    rate: u64,
    /// How far the timers are behind the clock, from being suspended.
    lag: Micros,
    /// How far the clock is set ahead. Timers don't go by that.
    ahead: Micros,
    ids_made: u32,
    has_keeper_thread: bool,
    /// When each [`Thread`] may run again.
    frozen_until: [Micros; 2],
    /// Sorted. There are so few that a vector beats a tree.
    timers: Vec<(TimerKey, Waker)>,
}

impl Hardware {
    fn local(&self, time: Micros) -> Micros {
        time * self.rate / TRUE_RATE
    }

    fn next_timer(&self) -> Micros {
        match self.timers[..] {
            [((due, _), _), ..] => ((due + self.lag) * TRUE_RATE).div_ceil(self.rate),
            [] => NEVER,
        }
    }

    fn find_timer(&self, key: TimerKey) -> Result<usize, usize> {
        self.timers.binary_search_by_key(&key, |(key, _)| *key)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Thread {
    Application,
    Keeper,
}

struct Task {
    machine: Machine,
    thread: Thread,
    future: LocalBoxFuture<'static, ()>,
    waker: Waker,
}

struct TaskId(usize);

impl Wake for TaskId {
    fn wake(self: Arc<Self>) {
        WORLD.with_borrow_mut(|world| {
            if let Err(place) = world.woken.binary_search(&self.0) {
                world.woken.insert(place, self.0);
            }
        });
    }
}

/// One process on a host of its own. A node that restarts is a new machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Machine(usize);

impl Machine {
    /// Runs the store and the network, and never fails.
    pub(super) const STORE: Self = Self(0);

    /// With a keeper thread it behaves as a factory on a SQL store does, and without as one on the memory store.
    pub(super) fn boot(rate: u64, has_keeper_thread: bool) -> Self {
        WORLD.with_borrow_mut(|world| {
            world.machines.push(Hardware { rate, has_keeper_thread, ..Hardware::default() });
            Self(world.machines.len() - 1)
        })
    }

    /// Makes what needs a machine's clock, outside any task.
    #[cfg(feature = "scheduler")]
    pub(super) fn enter<T>(self, make: impl FnOnce() -> T) -> T {
        WORLD.with_borrow_mut(|world| world.current = Some(self));
        make()
    }

    fn with<T>(self, access: impl FnOnce(&mut Hardware, Micros) -> T) -> T {
        WORLD.with_borrow_mut(|world| access(&mut world.machines[self.0], world.now))
    }

    /// Makes the clock jump, forward or back, to a reading no earlier than the time that has passed.
    #[cfg(feature = "scheduler")]
    pub(super) fn set_clock(self, reading: Micros) {
        self.with(|hardware, now| hardware.ahead = reading - hardware.local(now));
    }

    /// As in tokio, a node's timers round up to a millisecond.
    pub(super) fn delay(self, span: Micros) -> Sleep {
        let grain = if self == Self::STORE { 1 } else { MILLISECOND };
        WORLD.with_borrow_mut(|world| {
            let hardware = &world.machines[self.0];
            let due = (hardware.local(world.now) - hardware.lag + span).next_multiple_of(grain);
            world.timers_made += 1;
            Sleep { machine: self, key: (due, world.timers_made) }
        })
    }

    pub(super) fn spawn(self, task: impl Future<Output = ()> + 'static) {
        self.start(Thread::Application, Box::pin(task));
    }

    fn start(self, thread: Thread, future: LocalBoxFuture<'static, ()>) {
        WORLD.with_borrow_mut(|world| {
            let id = world.tasks.len();
            world.tasks.push(Some(Task { machine: self, thread, future, waker: Arc::new(TaskId(id)).into() }));
            world.woken.push(id);
        });
    }

    /// Stops every task. The clock and the timers go on.
    pub(super) fn pause(self, until: Micros) {
        self.with(|hardware, _| hardware.frozen_until = [until; 2]);
    }

    /// Stops every task and the timers. The clock goes on.
    pub(super) fn suspend(self, until: Micros) {
        self.pause(until);
        self.with(|hardware, now| hardware.lag += hardware.local(until) - hardware.local(now));
    }

    /// Stops the application's tasks, but not the keeper's.
    pub(super) fn stall(self, until: Micros) {
        self.with(|hardware, _| hardware.frozen_until[Thread::Application as usize] = until);
    }
}

impl Driver for Machine {
    fn clock(&self) -> Duration {
        WORLD.with_borrow_mut(|world| {
            world.readings += 1;
            // Only once, since destructors read the clock too.
            assert_ne!(world.readings, MOST_READINGS, "a task is spinning without yielding");
        });
        Duration::from_micros(self.with(|hardware, now| hardware.local(now) + hardware.ahead))
    }

    fn sleep(&self, duration: Duration) -> simulated::Task {
        Box::pin(self.delay(duration.as_nanos().div_ceil(1_000).try_into().unwrap()))
    }

    fn spawn(&self, task: simulated::Task) {
        if let Some(task) = if self.is_dedicated() { Some(task) } else { simulated::begin(task) } {
            self.start(Thread::Keeper, task);
        }
    }

    fn is_dedicated(&self) -> bool {
        self.with(|hardware, _| hardware.has_keeper_thread)
    }
}

impl Simulated for Machine {
    #[cfg(feature = "scheduler")]
    fn spawn_application(&self, task: simulated::Task) {
        self.start(Thread::Application, task);
    }

    /// Counts up from a start of its own, as a process does.
    fn fresh_id(&self) -> i64 {
        self.with(|hardware, _| {
            hardware.ids_made += 1;
            i64::try_from(self.0 ^ 2).unwrap() * 1_000_000 + i64::from(hardware.ids_made)
        })
    }
}

pub(super) struct Sleep {
    machine: Machine,
    key: TimerKey,
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.machine.with(|hardware, now| {
            if hardware.local(now) >= self.key.0 + hardware.lag {
                return Poll::Ready(());
            }
            match hardware.find_timer(self.key) {
                Ok(place) => hardware.timers[place].1.clone_from(cx.waker()),
                Err(place) => hardware.timers.insert(place, (self.key, cx.waker().clone())),
            }
            Poll::Pending
        })
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.machine.with(|hardware, _| hardware.find_timer(self.key).map(|place| hardware.timers.remove(place)).ok());
    }
}

impl World {
    fn thaw(&self, id: usize) -> Micros {
        self.tasks[id].as_ref().map_or(NEVER, |task| self.machines[task.machine.0].frozen_until[task.thread as usize])
    }

    /// Picks at random among the tasks that can run now.
    fn take_runnable(&mut self) -> Option<(usize, Task)> {
        let (mut runnable, mut chosen) = (0, None);
        for (place, id) in self.woken.iter().enumerate() {
            if self.thaw(*id) <= self.now {
                runnable += 1;
                if runnable == 1 || fastrand::u32(..runnable) == 0 {
                    chosen = Some(place);
                }
            }
        }
        let id = self.woken.remove(chosen?);
        let task = self.tasks[id].take()?;
        (self.current, self.readings) = (Some(task.machine), 0);
        Some((id, task))
    }

    /// Moves time on to the next thaw or timer, if there is one by `limit`, and adds the timers that are `due`.
    fn advance(&mut self, limit: Micros, due: &mut Vec<Waker>) -> bool {
        let mut soonest = NEVER;
        for id in &self.woken {
            soonest = soonest.min(self.thaw(*id));
        }
        for hardware in &self.machines {
            soonest = soonest.min(hardware.next_timer());
        }
        if soonest > limit {
            return false;
        }
        self.now = soonest;
        for hardware in &mut self.machines {
            while hardware.next_timer() <= soonest {
                due.push(hardware.timers.remove(0).1);
            }
        }
        true
    }
}

pub(super) fn now() -> Micros {
    WORLD.with_borrow(|world| world.now)
}

/// Runs until nothing is left to happen, or for `span` at most.
pub(super) fn run(span: Micros) {
    let (limit, mut polls, mut due) = (now() + span, 0, Vec::new());
    loop {
        while let Some((id, mut task)) = WORLD.with_borrow_mut(World::take_runnable) {
            let is_pending = task.future.as_mut().poll(&mut Context::from_waker(&task.waker)).is_pending();
            if is_pending {
                WORLD.with_borrow_mut(|world| world.tasks[id] = Some(task));
            }
            polls += 1;
            assert!(polls < MOST_POLLS, "a task is spinning");
        }
        if !WORLD.with_borrow_mut(|world| world.advance(limit, &mut due)) {
            return;
        }
        while let Some(waker) = due.pop() {
            waker.wake();
        }
    }
}

/// Runs until just that time.
#[cfg(feature = "scheduler")]
pub(super) fn run_until(time: Micros) {
    run(time - now());
    WORLD.with_borrow_mut(|world| world.now = time);
}

/// Starts a world that has only [`Machine::STORE`].
pub(super) fn create() {
    simulated::LOOKUP.get_or_init(|| || WORLD.with_borrow(|world| Some(Arc::new(world.current?) as _)));
    Machine::boot(TRUE_RATE, false);
}

/// Ends the applications and lets every keeper finish, even a crashed one, so that a long run leaks nothing.
pub(super) fn wind_down(span: Micros) {
    let applications: Vec<_> = WORLD.with_borrow_mut(|world| {
        world.machines.iter_mut().for_each(|hardware| hardware.frozen_until = [0; 2]);
        world.tasks.iter_mut().filter_map(|task| task.take_if(|task| task.thread == Thread::Application)).collect()
    });
    drop(applications);
    run(span);
    assert!(WORLD.with_borrow(|world| world.tasks.iter().all(Option::is_none)), "a keeper outlives its work");
}

/// Tasks that a failure has left are forgotten, since their destructors would look for their machines.
pub(super) fn destroy() {
    WORLD.take().tasks.into_iter().flatten().for_each(std::mem::forget);
}
