//! Running a body under a lease: stopping it in time, and releasing only after it.

use std::future::{pending, poll_fn};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use tracing::Instrument;

use super::ending::Ending;
use super::guard::Guard;
use super::lease::{Frame, Lease};
use crate::error::{Error, ErrorKind};
use crate::event::{Event, RunStatus};
use crate::runtime::working;

/// Polls a body for as long as its lease is held and its time lasts. The body is gone by the time this returns.
pub(in crate::election) async fn supervise<T, E, F>(
    lease: &Lease,
    timeout: Option<Duration>,
    body: impl FnOnce(Lease) -> F,
) -> Ending<T, E>
where
    F: Future<Output = Result<T, E>>,
{
    let Lease { hold, keeper } = lease;
    keeper.renewer.renew_on_spare_thread();
    let mut over = pin!(hold.over.wait());
    let mut out_of_time = pin!(async {
        let Some(timeout) = timeout else { return pending().await };
        keeper.runtime.sleep(timeout).await;
        Error::new(
            ErrorKind::TimedOut,
            format!("the run of {} took longer than its timeout of {timeout:?}", hold.grant.id),
        )
    });
    let body = Frame::enter(lease.clone(), async { body(lease.clone()).await });
    let mut body = pin!(AssertUnwindSafe(body).catch_unwind());
    poll_fn(|cx| {
        // The clock is read before every step, since after a pause the body may be woken before any timer.
        if let Err(error) = hold.check() {
            return Poll::Ready(Ending::Stopped(error));
        }
        if let Poll::Ready(error) = out_of_time.as_mut().poll(cx) {
            return Poll::Ready(Ending::Stopped(error));
        }
        let polled = body.as_mut().poll(cx);
        if polled.is_pending() && over.as_mut().poll(cx).is_pending() {
            return Poll::Pending;
        }
        // A step that blocked may have outlasted the lease.
        Poll::Ready(match (polled, hold.check()) {
            (Poll::Ready(Err(panic)), _) => Ending::Panicked(panic),
            (Poll::Ready(Ok(result)), Ok(())) => Ending::Returned(result),
            (_, checked) => Ending::Stopped(checked.err().unwrap_or_else(|| hold.lost_error())),
        })
    })
    .await
}

/// Reports the end of a body when dropped, so that one that is dropped half-way is reported too.
pub(crate) struct Report<'a> {
    guard: &'a Guard,
    pub(crate) summary: (RunStatus, Option<Arc<str>>),
}

impl Drop for Report<'_> {
    fn drop(&mut self) {
        let (Lease { hold, keeper }, (status, error)) = (self.guard.lease(), self.summary.clone());
        self.guard.record(status, error.clone());
        let elapsed = keeper.runtime.now().since(hold.since);
        keeper.bus.emit(&Event::Finished {
            grant: hold.grant.clone(),
            status,
            elapsed,
            error,
            is_attempt: self.guard.is_attempt,
        });
    }
}

impl Guard {
    pub(crate) fn report(&self) -> Report<'_> {
        Report { guard: self, summary: (RunStatus::Cancelled, None) }
    }

    pub(crate) fn span(&self) -> tracing::Span {
        let (lease, key) = (self.lease(), Some(self.lease().key()).filter(|key| !key.is_empty()));
        tracing::info_span!(target: "leader", "lease", name = lease.name(), key, token = lease.token())
    }

    /// Runs a body in a span of its own, and reports how it ended.
    pub(crate) async fn run<T, E, F>(
        &self,
        timeout: Option<Duration>,
        body: impl FnOnce(Lease) -> F,
        describe: fn(&E) -> String,
    ) -> Ending<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let mut report = self.report();
        let tickets = self.work.iter().cloned().collect();
        let ending = working(tickets, supervise(self.lease(), timeout, body)).instrument(self.span()).await;
        report.summary = ending.summary(describe);
        ending
    }
}
