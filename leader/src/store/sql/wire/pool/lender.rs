//! Carries out what the pool's state decides.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, select};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::queue::Claim;
use super::state::{Chore, Loss, State};
use crate::error::Error;
use crate::runtime::{Moment, Runtime, abandoned, unless};
use crate::store::Connections;
use crate::store::sql::wire::driver::{Connector, Session};
use crate::store::sql::wire::script::Script;

/// How long an idle connection gets to answer a check, or to close.
const TENDING_LIMIT: Duration = Duration::from_secs(1);
/// The least time that a login runs alone, and that each of those gets that are then tried beside it.
const HEAD_START: Duration = Duration::from_millis(500);

pub(crate) struct Pool {
    lender: Arc<Lender>,
    /// Dropping it ends the task that keeps time.
    _alive: oneshot::Sender<()>,
}

impl Pool {
    /// Connects only when first used. `timeout` limits each login and each statement.
    pub(crate) fn new(connector: Arc<dyn Connector>, runtime: Runtime, size: usize, timeout: Duration) -> Self {
        let books = Mutex::new(Books { state: State::new(size), wake_at: None, login_time: None });
        let lender = Arc::new(Lender { connector, runtime, timeout, books, earlier: Notify::new() });
        let (alive, dropped) = oneshot::channel();
        let timer = unless(dropped, Arc::clone(&lender).keep_time());
        lender.runtime.spawn(async move { timer.await.unwrap_or_default() });
        Self { lender, _alive: alive }
    }

    /// Waits for as long as the connections are busy, and fails only if the server can't be reached.
    pub(crate) async fn borrow(&self, claim: Claim) -> Result<Loan, Error> {
        let (waiter, answer) = oneshot::channel();
        self.lender.update(|state, _| state.ask(claim, waiter));
        answer.await.unwrap_or_else(|_| Err(abandoned()))
    }

    pub(crate) fn reserve(&self) -> Reservation {
        self.lender.update(|state, _| state.reserve());
        Reservation(Arc::clone(&self.lender))
    }

    pub(crate) fn connector(&self) -> &dyn Connector {
        &*self.lender.connector
    }

    pub(crate) fn connections(&self) -> Connections {
        self.lender.books.lock().state.connections()
    }

    pub(crate) async fn close(&self) {
        join_all(self.lender.update(|state, _| state.close()).into_iter().map(Session::close)).await;
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        drop(self.lender.update(|state, _| state.close()));
    }
}

/// While it lasts, one connection stays open that only renewals use.
pub(crate) struct Reservation(Arc<Lender>);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.update(|state, _| state.end_reservation());
    }
}

/// A place in the pool, which is given back when this is dropped.
pub(crate) struct Loan {
    pub(super) lender: Arc<Lender>,
    pub(super) claim: Claim,
    session: Result<Box<dyn Session>, Loss>,
}

impl Loan {
    /// Takes the session out. Unless it is put back, it counts as lost in this way.
    pub(super) fn take(&mut self, loss: Loss) -> Option<Box<dyn Session>> {
        std::mem::replace(&mut self.session, Err(loss)).ok()
    }

    pub(super) fn put(&mut self, session: Result<Box<dyn Session>, Loss>) {
        self.session = session;
    }

    pub(super) fn session(&self) -> Option<&dyn Session> {
        self.session.as_deref().ok()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let session = std::mem::replace(&mut self.session, Err(Loss::Closed));
        self.lender.update(|state, now| state.give_back(self.claim, session, now));
    }
}

pub(super) struct Lender {
    pub(super) connector: Arc<dyn Connector>,
    pub(super) runtime: Runtime,
    pub(super) timeout: Duration,
    books: Mutex<Books>,
    earlier: Notify,
}

struct Books {
    state: State<Loan>,
    /// When the task that keeps time will next look.
    wake_at: Option<Moment>,
    /// How long the last login that succeeded took.
    login_time: Option<Duration>,
}

impl Lender {
    /// Tells the state of something, and does what follows from that.
    pub(super) fn update<R>(self: &Arc<Self>, change: impl FnOnce(&mut State<Loan>, Moment) -> R) -> R {
        let mut books = self.books.lock();
        let now = self.runtime.now();
        let outcome = change(&mut books.state, now);
        let (chores, next) = books.state.plan(now);
        if next.is_some_and(|next| books.wake_at.is_none_or(|wake_at| next < wake_at)) {
            books.wake_at = next;
            self.earlier.notify_one();
        }
        drop(books);
        for chore in chores {
            self.perform(chore);
        }
        outcome
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let wake_at = self.books.lock().wake_at;
            let nap = wake_at.map_or(Duration::MAX, |wake_at| wake_at.since(self.runtime.now()));
            if self.runtime.timeout(nap, self.earlier.notified()).await.is_none() {
                self.books.lock().wake_at = None;
                self.update(|_, _| ());
            }
        }
    }

    fn perform(self: &Arc<Self>, chore: Chore<Loan>) {
        let lender = Arc::clone(self);
        match chore {
            Chore::Lend(waiter, claim, session) => drop(waiter.send(Ok(Loan { lender, claim, session: Ok(session) }))),
            Chore::Refuse(waiter, error) => drop(waiter.send(Err(error))),
            // In a task of its own, so that a login slower than one call's deadline still serves the next call.
            Chore::LogIn => self.runtime.spawn(lender.log_in()),
            Chore::Check(session) => self.runtime.spawn(lender.check(session)),
            Chore::Close(session) => self.runtime.spawn(lender.close(session)),
        }
    }

    async fn log_in(self: Arc<Self>) {
        let start = self.runtime.now();
        let race = async {
            let beside = pin!(self.log_in_beside());
            let (outcome, _) = select(self.connector.connect(self.timeout), beside).await.factor_first();
            outcome
        };
        let outcome = self.runtime.deadline(self.timeout, race).await;
        if outcome.is_ok() {
            self.books.lock().login_time = Some(self.runtime.now().since(start));
        }
        self.update(|state, now| match outcome {
            Ok(session) => state.logged_in(session, now),
            Err(error) => {
                let error = error.context(format_args!("could not connect to {}", self.connector.dialect()));
                state.login_failed(&error, (now.since(start) >= self.timeout).then_some(start), now);
            }
        });
    }

    /// Tries brief logins beside one that may hang, since a lease can't wait for that one's timeout. It never fails.
    async fn log_in_beside(&self) -> Result<Box<dyn Session>, Error> {
        // Where logins are merely slow, more of them would only add to the load.
        let Some(usual) = self.books.lock().login_time else { return pending().await };
        let limit = HEAD_START.max(usual * 4);
        self.runtime.sleep(limit).await;
        loop {
            let has_room = self.books.lock().state.room() >= 2;
            let attempt = async {
                if has_room && let Ok(session) = self.connector.connect(self.timeout).await {
                    return session;
                }
                pending().await
            };
            if let Some(session) = self.runtime.timeout(limit, attempt).await {
                return Ok(session);
            }
        }
    }

    async fn check(self: Arc<Self>, mut session: Box<dyn Session>) {
        let reply = self.runtime.timeout(TENDING_LIMIT, session.run(Script::read("/* leader:check */ SELECT 1"))).await;
        let session = reply.is_some_and(|reply| reply.failure.is_none()).then_some(session);
        self.update(|state, now| state.tended(session, now));
    }

    async fn close(self: Arc<Self>, session: Box<dyn Session>) {
        self.runtime.timeout(TENDING_LIMIT, session.close()).await;
        self.update(|state, now| state.tended(None, now));
    }
}
