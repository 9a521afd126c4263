//! One try at one slot, through any faults on the way.

use std::sync::Arc;
use std::time::Duration;

use super::Keeper;
use super::hold::Hold;
use super::lane::Bid;
use crate::error::Error;
use crate::lease::{Grant, HolderId, LeaseId, Settings, Term};
use crate::store::sql::{Lock, Locked, SharedRow};
use crate::store::{Acquire, Acquired};

/// How a try ended.
pub(crate) enum Verdict {
    Won(Arc<Hold>),
    /// The slot is another's, for at least this long unless they release it.
    Lost(Duration),
}

impl Keeper {
    /// Tries for one slot. With `wake`, its release will be announced to waiters. With a `row`, it wins both or neither.
    ///
    /// `refusal` tells why the caller may no longer win. It is asked after a grant, since a shutdown or an interrupt
    /// that came first may be what freed the lease.
    pub(crate) async fn acquire(
        &self,
        id: &LeaseId,
        slot: u32,
        settings: &Settings,
        wake: bool,
        row: Option<&Arc<SharedRow>>,
        refusal: impl Fn() -> Option<Error>,
    ) -> Result<Verdict, Error> {
        let Settings { lease, min_lease, auto_extend, .. } = *settings;
        // So that a caller who waits for the JVM writes nothing.
        if let Some(row) = row
            && let held_for = self.row_held_for(row, lease).await?
            && !held_for.is_zero()
        {
            return Ok(Verdict::Lost(held_for));
        }
        // Every repeat has the same holder id, so it recognises a grant whose reply was lost.
        let request =
            Acquire { id: id.clone(), slot, holder: HolderId::fresh(), node: self.node.clone(), lease, min_lease };
        let mut bid = Bid::new(&self.lane, request, wake);
        let (mut failures, mut locked_since) = (0, None);
        loop {
            let (sent, answer);
            (bid, sent, answer) = self.lane.submit(bid).await?;
            let now = self.runtime.now();
            let pause = match answer {
                Ok(Acquired::Held { remaining }) => return Ok(Verdict::Lost(remaining)),
                Ok(Acquired::Locked) => self.pause_for_lock(now.since(*locked_since.get_or_insert(now)))?,
                // Dropping the bid gives the lease back.
                Ok(Acquired::Granted { .. }) if let Some(refusal) = refusal() => return Err(refusal),
                Ok(Acquired::Granted { token, acquired_at, remaining }) => {
                    if let Some(row) = row {
                        let locked;
                        (bid, locked) = self.lock_row_for(bid, row).await?;
                        match locked {
                            Ok(Locked::Held(remaining)) => {
                                // Those whom it woke could only lose too, and would wake it in turn.
                                bid.wake = false;
                                return Ok(Verdict::Lost(remaining));
                            }
                            Ok(_) => {}
                            Err(error) => {
                                self.runtime.sleep(self.pause_after("acquire", &mut failures, error)?).await;
                                continue;
                            }
                        }
                    }
                    let now = if row.is_some() { self.runtime.now() } else { now };
                    let term = Term::new(lease, auto_extend, sent, remaining).heard_within(self.max_silence, sent);
                    if term.is_fresh(now) {
                        let grant = Grant { id: id.clone(), slot, token, acquired_at };
                        bid.exposed = false;
                        let hold = Hold::new(&self.caller, grant, bid.request.holder, term, wake, now, bid.is_unheard);
                        if let Some(row) = bid.row.take() {
                            hold.row.get_or_init(|| row);
                        }
                        return Ok(Verdict::Won(hold));
                    }
                    let late =
                        format!("a lease of {lease:?} was granted after {:.0?}, too late to use", now.since(sent));
                    self.pause_after("acquire", &mut failures, Error::unavailable(late))?
                }
                Err(error) => self.pause_after("acquire", &mut failures, error)?,
            };
            self.runtime.sleep(pause).await;
        }
    }

    /// One try at the row. The bid goes along, so that a caller who leaves can't have it unlocked before it is locked.
    async fn lock_row_for(&self, mut bid: Bid, row: &Arc<SharedRow>) -> Result<(Bid, Result<Locked, Error>), Error> {
        let Acquire { holder, lease, min_lease, .. } = bid.request;
        let lock = Lock { holder, node: self.node.clone(), lease, min_lease, turn: None };
        let (caller, row) = (Arc::clone(&self.caller), Arc::clone(bid.row.insert(Arc::clone(row))));
        let locking = async move {
            let locked = caller.runtime.deadline(caller.patience(lease), row.lock(lock)).await;
            let locked = locked.inspect_err(|error| bid.hear_of(error));
            Ok((bid, locked))
        };
        self.runtime.call(locking).await
    }
}

/// For the leases of executions, which the scheduler's own requests acquire.
#[cfg(feature = "scheduler")]
impl Keeper {
    /// The hold for a grant that had `remaining` left no earlier than `sent`, unless it has come too late to use.
    pub(crate) fn adopt(
        &self,
        grant: Grant,
        holder: HolderId,
        lease: Duration,
        sent: crate::runtime::Moment,
        remaining: Duration,
    ) -> Option<Arc<Hold>> {
        let term = Term::new(lease, true, sent, remaining).heard_within(self.max_silence, sent);
        let now = self.runtime.now();
        term.is_fresh(now).then(|| Hold::new(&self.caller, grant, holder, term, false, now, false))
    }

    /// Has a lease that is being renewed already hold a ShedLock row as well.
    pub(crate) async fn join_row(&self, hold: &Arc<Hold>, row: &Arc<SharedRow>, lock: Lock) -> Result<Locked, Error> {
        let lease = lock.lease;
        let try_once = |_| {
            let (row, lock) = (Arc::clone(row), lock.clone());
            async move { row.lock(lock).await }
        };
        let locked = self.ask_for_lease("acquire", lease, try_once).await?;
        if let Locked::Granted = locked {
            hold.row.get_or_init(|| Arc::clone(row));
            // A renewal may have moved the deadline since the row was locked.
            self.renewer.extend(hold, lease).await?;
        }
        Ok(locked)
    }
}
