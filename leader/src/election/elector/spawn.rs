//! Runs in the background, with a handle.

use std::fmt::{self, Display};
use std::future::{pending, ready};
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinError;

use super::Elector;
use super::interrupt::Interrupt;
use super::outcome::Outcome;
use crate::election::held::{Guard, Lease, describe};
use crate::error::{Error, ErrorKind};
use crate::lease::Settings;
use crate::runtime::{block_on, unless};

type Ran<T, E> = Result<Outcome<T, E>, Error>;

impl Elector {
    /// Like [`run`](Self::run), in a task on the current tokio runtime. It never shares a lease that the caller holds.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let feed = leader::ElectorFactory::in_memory().elector("feed");
    ///
    /// let run = feed.spawn(|_lease| std::future::pending::<std::io::Result<()>>());
    /// run.abort();
    /// assert_eq!(run.await.unwrap_err().kind(), leader::ErrorKind::Cancelled);
    /// # }
    /// ```
    pub fn spawn<T, E, F>(&self, body: impl FnOnce(Lease) -> F + Send + 'static) -> RunHandle<T, E>
    where
        T: Send + 'static,
        E: Display + Send + 'static,
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.launch(self.settings(), async |elector, guard, settings| {
            elector.run_and_release(guard, settings.timeout, body, describe).await
        })
    }

    /// Like [`spawn`](Self::spawn), for a blocking body, which gets a thread only once it is elected.
    pub fn spawn_blocking<T, E>(&self, body: impl FnOnce(Lease) -> Result<T, E> + Send + 'static) -> RunHandle<T, E>
    where
        T: Send + 'static,
        E: Display + Send + 'static,
    {
        self.launch(self.blocking_settings(), async |elector, guard, _| {
            let run = move || block_on(elector.run_and_release(guard, None, |lease| ready(body(lease)), describe));
            joined(tokio::task::spawn_blocking(run).await)
        })
    }

    fn launch<T, E, F>(
        &self,
        settings: Result<Settings, Error>,
        run: impl FnOnce(Self, Guard, Settings) -> F + Send + 'static,
    ) -> RunHandle<T, E>
    where
        T: Send + 'static,
        E: Send + 'static,
        F: Future<Output = Ran<T, E>> + Send,
    {
        let (abort, work) = (Interrupt::new(), self.keeper().work.ticket());
        let (elector, aborted) = (Self { interrupt: Some(abort.clone()), ..self.clone() }, abort.0.clone());
        let task = async move {
            let settings = settings?;
            let runtime = elector.keeper().runtime.clone();
            let started = runtime.now();
            let Some(guard) = elector.bid(&settings).await? else {
                return Ok(Outcome::Skipped { waited: runtime.now().since(started) });
            };
            let hold = Arc::clone(&guard.lease().hold);
            if aborted.is_cancelled() {
                hold.dismiss();
            }
            let relay_abort = async {
                aborted.cancelled().await;
                hold.dismiss();
                pending::<()>().await;
            };
            unless(relay_abort, run(elector, guard.part_of(&work), settings))
                .await
                .unwrap_or_else(|| Err(runtime_stopped()))
        };
        let result: BoxFuture<'static, _> = match Handle::try_current().map(|runtime| runtime.spawn(task)) {
            Ok(task) => Box::pin(async { joined(task.await) }),
            Err(_) => Box::pin(ready(Err(Error::new(
                ErrorKind::Unsupported,
                "`spawn` needs a tokio runtime; without one, use `blocking`",
            )))),
        };
        RunHandle { result: Mutex::new(result), abort }
    }
}

fn joined<T>(result: Result<Result<T, Error>, JoinError>) -> Result<T, Error> {
    result.unwrap_or_else(|error| {
        error.try_into_panic().map_or_else(|_| Err(runtime_stopped()), |panic| resume_unwind(panic))
    })
}

fn runtime_stopped() -> Error {
    Error::new(ErrorKind::Cancelled, "the runtime stopped before the run ended")
}

/// A run in the background. Awaiting it gives what [`Elector::run`] would, and dropping it lets the run go on.
pub struct RunHandle<T, E> {
    /// The mutex is never locked. It makes the handle `Sync`, so that it can be aborted through a shared reference.
    result: Mutex<BoxFuture<'static, Ran<T, E>>>,
    abort: Interrupt,
}

impl<T, E> RunHandle<T, E> {
    /// Ends the wait or cancels the body, so that the run ends in [`Cancelled`](ErrorKind::Cancelled).
    ///
    /// A blocking body can only be [told](Lease::is_held). The lease is released once the body has stopped, and
    /// awaiting the handle waits for both.
    pub fn abort(&self) {
        self.abort.interrupt();
    }
}

impl<T, E> Future for RunHandle<T, E> {
    type Output = Result<Outcome<T, E>, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.result.get_mut().as_mut().poll(cx)
    }
}

impl<T, E> fmt::Debug for RunHandle<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunHandle").field("aborted", &self.abort.is_interrupted()).finish_non_exhaustive()
    }
}
