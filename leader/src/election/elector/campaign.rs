//! Long-lived leadership.

use std::fmt::{self, Display};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Elector;
use super::bidding::{FOREVER, LONGEST_POLL};
use super::outcome::RunError;
use crate::election::held::{Ending, Frame, Guard, Lease, describe};
use crate::error::{Error, ErrorKind};
use crate::event::Event;
use crate::keeper::jitter;
use crate::lease::Settings;
use crate::runtime::{Ticket, Tracker, unless};

#[derive(Clone)]
enum Status {
    Following,
    /// Bodies share the guard, so that the lease isn't released until they have stopped.
    Leading(Lease, Weak<Guard>),
    /// With the outcome of the last release.
    Ended(Result<(), Error>),
}

impl Status {
    fn lease(&self) -> Option<Lease> {
        match self {
            Self::Leading(lease, _) if lease.is_held() => Some(lease.clone()),
            _ => None,
        }
    }
}

/// A standing bid for a name, for a singleton such as a change-feed consumer.
///
/// It bids until it is elected, and again after a loss or an error. It ends for all its clones when one
/// [resigns](Self::resign), the last is dropped, or the factory shuts down.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
/// let campaign = leader::ElectorFactory::in_memory().elector("controller").campaign()?;
///
/// let lease = campaign.elected().await?;
/// assert!(campaign.is_leader());
/// campaign.resign().await?;
/// assert!(!lease.is_held());
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "the campaign resigns when it is dropped"]
pub struct Campaign {
    elector: Elector,
    pub(super) settings: Settings,
    status: watch::Receiver<Status>,
    resignation: Arc<Resignation>,
}

/// What a campaign's handles tell the task that bids for it.
#[derive(Default)]
pub(super) struct Control {
    pub(super) resigned: CancellationToken,
    has_failed: AtomicBool,
    /// How long to leave the name to rivals after this term.
    pub(super) pause: Mutex<Option<Duration>>,
    /// The calls whose bodies may finish at a shutdown.
    pub(super) supervisors: Arc<Tracker>,
}

/// Resigns when dropped.
struct Resignation(Arc<Control>);

impl Drop for Resignation {
    fn drop(&mut self) {
        self.0.resigned.cancel();
    }
}

/// Tells listeners of a campaign's start, and of its end even if its runtime drops it.
struct Announcement<'a> {
    elector: &'a Elector,
    control: &'a Control,
}

impl<'a> Announcement<'a> {
    fn new(elector: &'a Elector, control: &'a Control) -> Self {
        elector.keeper().bus.emit(&Event::CampaignStarted { id: elector.id.clone() });
        Self { elector, control }
    }
}

impl Drop for Announcement<'_> {
    fn drop(&mut self) {
        let failed = self.control.has_failed.load(Ordering::SeqCst);
        self.elector.keeper().bus.emit(&Event::CampaignEnded { id: self.elector.id.clone(), failed });
    }
}

impl Elector {
    /// Starts a [`Campaign`]. It always renews, and waits for as long as it takes.
    ///
    /// # Errors
    ///
    /// If the name or an option is not valid, or the factory has been shut down.
    pub fn campaign(&self) -> Result<Campaign, Error> {
        let (settings, keeper) = (Settings { wait: FOREVER, auto_extend: true, ..self.settings()? }, self.keeper());
        let work = keeper.work.ticket();
        if keeper.closing.is_cancelled() {
            return Err(Error::shut_down());
        }
        let (publisher, status) = watch::channel(Status::Following);
        let control = Arc::<Control>::default();
        keeper.runtime.spawn(self.clone().canvass(settings, publisher, Arc::clone(&control), work));
        Ok(Campaign { elector: self.clone(), settings, status, resignation: Arc::new(Resignation(control)) })
    }

    async fn canvass(self, settings: Settings, status: watch::Sender<Status>, control: Arc<Control>, work: Ticket) {
        let keeper = self.keeper();
        let resigned = &control.resigned;
        let stop = || unless(keeper.closing.cancelled(), resigned.cancelled());
        let announcement = Announcement::new(&self, &control);
        let mut released = Ok(());
        while !resigned.is_cancelled() && !keeper.closing.is_cancelled() {
            released = Ok(());
            match unless(stop(), self.bid(&settings)).await {
                Some(Ok(Some(guard))) => {
                    let lease = guard.lease().clone();
                    let guard = Arc::new(guard.part_of(&work));
                    status.send_replace(Status::Leading(lease.clone(), Arc::downgrade(&guard)));
                    let shut_down = async {
                        keeper.closing.cancelled().await;
                        control.supervisors.drained().await;
                    };
                    unless(unless(shut_down, resigned.cancelled()), lease.lost()).await;
                    lease.hold.dismiss();
                    status.send_replace(Status::Following);
                    drop(guard);
                    released = lease.hold.released().await;
                    let pause = control.pause.lock().take();
                    if let Some(pause) = pause {
                        keeper.runtime.timeout(pause, stop()).await;
                    }
                }
                Some(Err(_)) => drop(keeper.runtime.timeout(jitter(LONGEST_POLL), stop()).await),
                None | Some(Ok(None)) => {}
            }
        }
        drop(announcement);
        status.send_replace(Status::Ended(
            released.or_else(|e| if e.kind() == ErrorKind::LeaseLost { Ok(()) } else { Err(e) }),
        ));
    }
}

impl Campaign {
    /// Whether this replica leads at this instant. This never asks the store.
    pub fn is_leader(&self) -> bool {
        self.lease().is_some()
    }

    /// The lease, while this replica leads.
    pub fn lease(&self) -> Option<Lease> {
        self.status.borrow().lease().filter(|_| !self.control().resigned.is_cancelled())
    }

    /// The elector behind this campaign, which can tell who the [holders](Elector::holders) are.
    pub fn elector(&self) -> &Elector {
        &self.elector
    }

    /// Waits until this replica leads. Meanwhile the store's errors go to listeners and the log.
    ///
    /// # Errors
    ///
    /// [`Cancelled`](ErrorKind::Cancelled) or [`ShutDown`](ErrorKind::ShutDown), once the campaign has ended.
    pub async fn elected(&self) -> Result<Lease, Error> {
        self.term().await.map(|guard| guard.lease().clone())
    }

    /// The state now, and then each change: the lease on an election, `None` on a loss. It ends with the campaign.
    ///
    /// A reader that falls behind gets the latest state, and can tell two terms apart by their tokens.
    pub fn changes(&self) -> Changes {
        let next = |(mut status, last): (watch::Receiver<Status>, Option<Option<u64>>)| async move {
            let token = |status: &Status| status.lease().map(|lease| lease.token());
            let lease = status.wait_for(|status| last != Some(token(status))).await.ok()?.lease();
            let last = Some(lease.as_ref().map(Lease::token));
            Some((lease, (status, last)))
        };
        Changes(Mutex::new(Box::pin(stream::unfold((self.status.clone(), None), next).fuse())))
    }

    /// Starts `body` on each election, cancels it on each loss, and resigns when it ends or this future is dropped.
    ///
    /// So one failure ends the campaign. For a body that must stay up, use [`supervise`](Self::supervise).
    ///
    /// # Errors
    ///
    /// The body's error, its timeout, or the end of the campaign.
    pub async fn run<T, E, F>(&self, mut body: impl FnMut(Lease) -> F) -> Result<T, RunError<E>>
    where
        E: Display,
        F: Future<Output = Result<T, E>>,
    {
        let _resignation = Resignation(Arc::clone(&self.resignation.0));
        let ending = loop {
            match self.term().await?.run(self.settings.timeout, &mut body, describe).await {
                Ending::Stopped(error) if error.kind() != ErrorKind::TimedOut => {}
                ending => break ending,
            }
        };
        self.control().has_failed.fetch_or(ending.verdict() == Some(false), Ordering::SeqCst);
        self.elector.count(ending.verdict()).await;
        // Listeners hear of a failed release. It must not hide the body's result.
        drop(self.resign().await);
        ending.into_result()?.map_err(RunError::ActionFailed)
    }

    /// Ends the campaign. If this replica leads, [`Lease::lost`] fires, any body is stopped, and then the release is
    /// awaited.
    ///
    /// # Errors
    ///
    /// If the release failed, so that the lease will expire by itself.
    pub async fn resign(&self) -> Result<(), Error> {
        self.control().resigned.cancel();
        let lease = self.status.borrow().lease();
        lease.inspect(|lease| lease.hold.dismiss());
        // A body can't wait for the release that follows it.
        if Frame::find(self.elector.keeper(), &self.elector.id).is_some() {
            return Ok(());
        }
        match self.status.clone().wait_for(|status| matches!(status, Status::Ended(_))).await.as_deref() {
            Ok(Status::Ended(released)) => released.clone(),
            _ => Ok(()),
        }
    }

    pub(super) fn control(&self) -> &Control {
        &self.resignation.0
    }

    pub(super) async fn term(&self) -> Result<Arc<Guard>, Error> {
        let (mut status, draining) = (self.status.clone(), &self.elector.keeper().draining);
        loop {
            let guard = match &*status.borrow_and_update() {
                Status::Leading(lease, guard) if lease.is_held() => guard.upgrade(),
                _ => None,
            };
            match guard {
                _ if draining.is_cancelled() => return Err(Error::shut_down()),
                _ if self.control().resigned.is_cancelled() => break,
                Some(guard) => return Ok(guard),
                None if status.changed().await.is_err() && !draining.is_cancelled() => break,
                None => {}
            }
        }
        Err(Error::new(ErrorKind::Cancelled, format!("the campaign for {} has ended", self.elector.id)))
    }
}

impl fmt::Debug for Campaign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Campaign").field("id", &self.elector.id).field("lease", &self.lease()).finish_non_exhaustive()
    }
}

/// The [changes](Campaign::changes) of a campaign's leadership, and a [`Stream`] of them.
#[must_use]
// The mutex is never locked. It makes the type `Sync`.
pub struct Changes(Mutex<BoxStream<'static, Option<Lease>>>);

impl Changes {
    /// The next state, or `None` once the campaign has ended.
    pub async fn recv(&mut self) -> Option<Option<Lease>> {
        self.0.get_mut().next().await
    }
}

impl Stream for Changes {
    type Item = Option<Lease>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.get_mut().poll_next_unpin(cx)
    }
}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").finish_non_exhaustive()
    }
}
