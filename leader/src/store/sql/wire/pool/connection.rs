//! A connection in a caller's hands, which goes back to the pool clean, however the caller leaves it.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use super::lender::Loan;
use super::state::Loss;
use crate::error::{Error, ErrorKind};
use crate::runtime::Moment;
use crate::store::sql::template::Dialect;
use crate::store::sql::wire::driver::{Cause, Reply, Session};
use crate::store::sql::wire::request::Purpose;
use crate::store::sql::wire::script::{LOCK_TIMEOUT, Script};

/// A caller waits this much longer than the server's own timeout, whose message says more.
const MARGIN: Duration = Duration::from_millis(100);
/// How long after that timeout a connection that is still silent is closed.
const GRACE: Duration = Duration::from_secs(1);

/// Dropped, it keeps its place until its script has ended, so that retries don't pile up on the server.
pub(crate) struct Connection(Option<InUse>);

struct InUse {
    /// Declared before the loan, so that its session is closed before its place is free.
    exchange: Option<Exchange>,
    loan: Loan,
    /// What has to run before the next caller has it.
    cleanup: Option<Script>,
}

/// A script that has been sent.
struct Exchange {
    reply: BoxFuture<'static, (Box<dyn Session>, Reply)>,
    sent_at: Moment,
}

impl Connection {
    pub(crate) fn new(loan: Loan) -> Self {
        Self(Some(InUse { exchange: None, loan, cleanup: None }))
    }

    /// Runs a script, and waits for its reply for no longer than the statement timeout.
    pub(crate) async fn run(&mut self, script: Script) -> Reply {
        let closed = || Reply::broken(Error::unavailable("the connection was closed"));
        let Some(this) = &mut self.0 else { return closed() };
        let Some(mut session) = this.loan.take(Loss::Broken) else { return closed() };
        let lender = &this.loan.lender;
        let script = Script { timeout: Some(lender.timeout), ..script };
        let reply = Box::pin(async move {
            let reply = session.run(script).await;
            (session, reply)
        });
        let exchange = this.exchange.insert(Exchange { reply, sent_at: lender.runtime.now() });
        let answer = lender.runtime.deadline(lender.timeout + MARGIN, async { Ok((&mut exchange.reply).await) }).await;
        match answer {
            Ok((session, reply)) => {
                this.exchange = None;
                this.settle(session, &reply);
                reply
            }
            Err(late) => Reply::broken(late),
        }
    }

    /// See [`Session::is_direct`].
    pub(crate) fn is_direct(&self) -> bool {
        self.0.as_ref().and_then(|this| this.loan.session()).is_some_and(Session::is_direct)
    }

    /// Sets the script that ends what the caller has begun, should the caller not do so.
    #[cfg(feature = "scheduler")]
    pub(crate) fn clean_up_with(&mut self, cleanup: Option<Script>) {
        if let Some(this) = &mut self.0 {
            this.cleanup = cleanup;
        }
    }

    /// Gives the session, with no timeouts of ours. It counts towards the pool's size, but never goes back.
    pub(crate) fn into_session(mut self) -> Option<Box<dyn Session>> {
        let mut loan = self.0.take()?.loan;
        Some(Box::new(Private { session: loan.take(Loss::Closed)?, _loan: loan }))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(this) = self.0.take().filter(|this| this.exchange.is_some() || this.cleanup.is_some()) {
            this.loan.lender.runtime.clone().spawn(this.wind_up());
        }
    }
}

impl InUse {
    /// Keeps the session, unless its reply shows that it is of no more use.
    fn settle(&mut self, session: Box<dyn Session>, reply: &Reply) {
        let dialect = self.loan.lender.connector.dialect();
        self.loan.put(match &reply.failure {
            None => Ok(session),
            Some((Cause::Broken, _)) => Err(Loss::Broken),
            Some((_, error)) if error.kind() == ErrorKind::ReadOnly => Err(Loss::ReadOnly),
            // Only a new session sees a new grant on the database.
            Some((_, error)) if error.kind() == ErrorKind::PermissionDenied && dialect == Dialect::MySql => {
                Err(Loss::Closed)
            }
            Some(_) if reply.never_began() => Ok(session),
            Some(_) => {
                self.cleanup = self.cleanup.take().or_else(|| Script::rollback(dialect));
                Ok(session)
            }
        });
    }

    async fn wind_up(mut self) {
        let runtime = self.loan.lender.runtime.clone();
        if let Some(Exchange { reply, sent_at }) = self.exchange.take() {
            self.loan.lender.update(|state, _| state.doubt());
            let limit = (sent_at + self.patience()).since(runtime.now());
            let Some((session, reply)) = runtime.timeout(limit, reply).await else { return };
            self.settle(session, &reply);
        }
        if self.loan.session().is_some()
            && let Some(cleanup) = self.cleanup.take()
            && let Some(mut session) = self.loan.take(Loss::Broken)
            && let Some(reply) = runtime.timeout(self.loan.lender.timeout + GRACE, session.run(cleanup)).await
        {
            // SQLite refuses a rollback after an error that has already made one.
            let is_clean = reply.failure.is_none_or(|(cause, _)| {
                cause == Cause::Refused && self.loan.lender.connector.dialect() == Dialect::Sqlite
            });
            self.loan.put(if is_clean { Ok(session) } else { Err(Loss::Broken) });
        }
    }

    /// How long a script that its caller has left may keep its place, from when it was sent.
    fn patience(&self) -> Duration {
        let claim = self.loan.claim;
        let has_room = self.loan.lender.update(|state, _| state.room() > 0 && state.is_within_share(claim));
        // The connection may have hung, and a lease's next try can't wait for that to show.
        match claim.purpose {
            Purpose::Renewal if !has_room && !claim.is_sole_writer => Duration::ZERO,
            Purpose::Bid if !has_room && !claim.is_sole_writer => LOCK_TIMEOUT + MARGIN * 2,
            _ => self.loan.lender.timeout + GRACE,
        }
    }
}

struct Private {
    session: Box<dyn Session>,
    _loan: Loan,
}

#[async_trait]
impl Session for Private {
    async fn run(&mut self, script: Script) -> Reply {
        self.session.run(script).await
    }

    async fn lift_limits(&mut self) -> Result<(), Error> {
        self.session.lift_limits().await
    }

    async fn close(self: Box<Self>) {
        let this = *self;
        this.session.close().await;
    }
}
