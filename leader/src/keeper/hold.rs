//! One lease, from its grant to its release.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::SetOnce;

use super::caller::Caller;
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::lease::{Grant, HolderId, Step, Term};
use crate::runtime::Moment;
use crate::store::sql::SharedRow;
use crate::store::{Release, Renew};

/// A row that is locked for a moment is no news, as a rival's bid may do that.
const QUIET_SETBACKS: u32 = 4;

pub(crate) struct Hold {
    caller: Arc<Caller>,
    pub(crate) grant: Grant,
    pub(crate) holder: HolderId,
    pub(crate) since: Moment,
    /// Set once the holder may no longer act, for whatever reason.
    pub(crate) over: SetOnce<()>,
    /// Set when the holder is asked to finish soon.
    pub(crate) stopping: SetOnce<()>,
    /// The row of a JVM's ShedLock table that it holds too.
    pub(super) row: OnceLock<Arc<SharedRow>>,
    /// Whether the answer to an earlier try of its bid was lost.
    pub(super) is_unheard: bool,
    wake: bool,
    /// Events about the hold are sent under this lock, which keeps them in order.
    state: Mutex<State>,
    /// How the release went.
    outcome: SetOnce<Result<(), Error>>,
    /// The holds without which the holder may not act.
    needs: OnceLock<Vec<Arc<Self>>>,
    /// The hold that needs this one.
    dependant: OnceLock<Weak<Self>>,
    /// Whether it stays held past the deadline of a shutdown.
    outlasts_shutdown: AtomicBool,
}

struct State {
    term: Term,
    phase: Phase,
    /// Whether the store has refused to renew it, as after a revocation.
    was_refused: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Held,
    /// The holder has been told to stop. The lease is still renewed until it has.
    Dismissed,
    /// The holder has stopped, and a request of its own may have released the lease. Until it says so, that is renewed.
    Leaving,
    Lost,
    Released,
}

/// What is left to do for a hold that has been given up.
pub(super) struct Parting {
    pub(super) request: Release,
    pub(super) lease: Duration,
    pub(super) was_kept: bool,
    pub(super) was_refused: bool,
}

impl State {
    fn is_kept(&self) -> bool {
        matches!(self.phase, Phase::Held | Phase::Dismissed | Phase::Leaving)
    }
}

impl Hold {
    pub(super) fn new(
        caller: &Arc<Caller>,
        grant: Grant,
        holder: HolderId,
        term: Term,
        wake: bool,
        since: Moment,
        is_unheard: bool,
    ) -> Arc<Self> {
        let state = Mutex::new(State { term, phase: Phase::Held, was_refused: false });
        Arc::new(Self {
            caller: Arc::clone(caller),
            grant,
            holder,
            since,
            over: SetOnce::new(),
            stopping: SetOnce::new(),
            row: OnceLock::new(),
            is_unheard,
            wake,
            state,
            outcome: SetOnce::new(),
            needs: OnceLock::new(),
            dependant: OnceLock::new(),
            outlasts_shutdown: AtomicBool::new(false),
        })
    }

    /// Locks the state, having first applied the deadline. So once anyone has seen the lease lost, it stays lost.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if state.is_kept() && state.term.remaining(self.caller.runtime.now()).is_zero() {
            self.mark_lost(&mut state);
        }
        state
    }

    fn mark_lost(&self, state: &mut State) {
        if state.is_kept() {
            state.phase = Phase::Lost;
            self.caller.bus.emit(&Event::Lost { grant: self.grant.clone() });
            self.end();
        }
    }

    fn end(&self) {
        let _was_over = self.over.set(());
        self.ask_to_stop();
        if let Some(dependant) = self.dependant.get().and_then(Weak::upgrade) {
            dependant.dismiss();
        }
    }

    /// The phase, having first applied the deadlines of the holds that this one needs.
    fn phase(&self) -> Phase {
        if !self.needs.get().into_iter().flatten().all(|needed| needed.is_held()) {
            self.dismiss();
        }
        self.state().phase
    }

    pub(crate) fn is_held(&self) -> bool {
        self.phase() == Phase::Held
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.state().phase == Phase::Lost
    }

    /// Whether a body may take another step, and if not, why.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.phase() {
            Phase::Held => Ok(()),
            Phase::Dismissed => {
                Err(Error::new(ErrorKind::Cancelled, format!("the run of {} was cancelled", self.grant.id)))
            }
            Phase::Leaving | Phase::Lost | Phase::Released => Err(self.lost_error()),
        }
    }

    pub(crate) fn lost_error(&self) -> Error {
        let Grant { id, token, .. } = &self.grant;
        Error::new(ErrorKind::LeaseLost, format!("the lease {id} is no longer held with token {token}"))
    }

    /// The store says that the lease has passed on.
    pub(crate) fn lose(&self) {
        self.mark_lost(&mut self.state());
    }

    pub(crate) fn ask_to_stop(&self) {
        let _was_asked = self.stopping.set(());
    }

    /// Tells the holder to stop, without yet giving up the lease.
    pub(crate) fn dismiss(&self) {
        let mut state = self.state();
        if state.phase == Phase::Held {
            state.phase = Phase::Dismissed;
            self.end();
        }
    }

    /// For a holder that can't be cancelled, or that asked for the shutdown. To dismiss it would only void its result.
    pub(crate) fn outlast_shutdown(&self) {
        self.outlasts_shutdown.store(true, Ordering::SeqCst);
        self.needs.get().into_iter().flatten().for_each(|needed| needed.outlast_shutdown());
    }

    /// Dismisses the holder because a shutdown has run out of time.
    pub(crate) fn cut_off(&self) {
        if !self.outlasts_shutdown.load(Ordering::SeqCst) {
            self.dismiss();
        }
    }

    /// Stops the holder for good.
    pub(super) fn give_up(&self) -> Parting {
        let mut state = self.state();
        let (was_kept, was_refused, lease) = (state.is_kept(), state.was_refused, state.term.lease());
        state.phase = if was_kept { Phase::Released } else { state.phase };
        drop(state);
        self.end();
        let Grant { ref id, slot, .. } = self.grant;
        let request = Release { id: id.clone(), slot, holder: self.holder, keep_min_lease: true, wake: self.wake };
        Parting { request, lease, was_kept, was_refused }
    }

    pub(super) fn settle(&self, outcome: Result<(), Error>) {
        let grant = self.grant.clone();
        self.caller.bus.emit(&match outcome.clone() {
            Ok(()) => Event::Released { grant },
            Err(error) => Event::ReleaseFailed { grant, error },
        });
        drop(self.outcome.set(outcome));
    }

    pub(super) fn settle_as_lost(&self) {
        drop(self.outcome.set(Err(self.lost_error())));
    }

    pub(super) fn is_settled(&self) -> bool {
        self.outcome.initialized()
    }

    /// Waits for the release, and tells how it went.
    pub(crate) async fn released(&self) -> Result<(), Error> {
        self.outcome.wait().await.clone()
    }

    pub(super) fn step(&self, now: Moment) -> Step {
        let state = self.state();
        if state.is_kept() { state.term.step(now) } else { Step::Stop }
    }

    pub(super) fn due(&self) -> Moment {
        self.state.lock().term.due()
    }

    pub(super) fn renewal(&self, lease: Option<Duration>) -> Renew {
        let lease = lease.unwrap_or_else(|| self.state.lock().term.renewal());
        Renew { id: self.grant.id.clone(), slot: self.grant.slot, holder: self.holder, lease }
    }

    /// Takes in the answer to a renewal that was sent at `sent` and asked for `asked`.
    pub(super) fn renewed(
        &self,
        sent: Moment,
        asked: Duration,
        answer: Result<Option<Duration>, Error>,
    ) -> Result<(), Error> {
        let (mut state, now) = (self.state(), self.caller.runtime.now());
        if matches!(answer, Ok(None)) {
            if state.phase == Phase::Leaving {
                state.term.set_back(now);
                return Err(self.lost_error());
            }
            state.was_refused = true;
            self.mark_lost(&mut state);
        }
        if !state.is_kept() {
            return Err(self.lost_error());
        }
        let (grant, failed) = (self.grant.clone(), answer.is_err());
        let extended = answer.and_then(|remaining| {
            let remaining = remaining.unwrap_or_default();
            state.term.confirm(sent, remaining.min(asked));
            if !remaining.is_zero() {
                state.term.hear(sent);
            }
            // A row that was locked comes back with the time that it had before.
            let was_extended = !remaining.is_zero() && remaining + now.since(sent) + Duration::from_millis(2) >= asked;
            was_extended.then_some(()).ok_or_else(|| Error::unavailable("another session has the lease's row locked"))
        });
        match extended.clone() {
            Ok(()) => {
                state.term.renewed();
                self.caller.bus.emit(&Event::Renewed { grant });
            }
            Err(error) => {
                if state.term.set_back(now) > QUIET_SETBACKS || failed {
                    self.caller.bus.emit(&Event::RenewalFailed { grant, error });
                }
            }
        }
        extended
    }
}

/// For the leases of executions, which the scheduler's own requests acquire and release.
#[cfg(feature = "scheduler")]
impl Hold {
    /// Dismisses the holder as soon as any of `others` is no longer held. Call it once.
    pub(crate) fn tie(self: &Arc<Self>, others: impl IntoIterator<Item = Arc<Self>>) {
        for other in self.needs.get_or_init(|| others.into_iter().collect()) {
            other.dependant.get_or_init(|| Arc::downgrade(self));
        }
    }

    /// Says that nothing works under the lease any more, and that a request to release it is about to be sent.
    pub(crate) fn leave(&self) {
        let mut state = self.state();
        if state.is_kept() {
            state.phase = Phase::Leaving;
            self.end();
        }
    }

    /// Says that this request has released it.
    pub(super) fn left(&self) {
        let mut state = self.state();
        if state.is_kept() {
            state.phase = Phase::Released;
            drop(state);
            self.settle(Ok(()));
        } else {
            self.settle_as_lost();
        }
    }
}
