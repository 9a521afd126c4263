//! The lease, as a body sees it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, ErrorKind, OrInvalid};
use crate::keeper::{Backend, Hold, Keeper};
use crate::lease::LeaseId;
use crate::store::sql::{Fence, Fenced, Transaction, commit_unfenced};

tokio::task_local! {
    static ENCLOSING: Arc<Frame>;
}

/// A guarded body on the call stack.
pub(crate) struct Frame {
    lease: Lease,
    outer: Option<Arc<Self>>,
}

impl Frame {
    pub(crate) fn enter<F: Future>(lease: Lease, body: F) -> impl Future<Output = F::Output> {
        ENCLOSING.scope(Arc::new(Self { lease, outer: ENCLOSING.try_with(Arc::clone).ok() }), body)
    }

    /// The leases of one factory that enclose the caller, innermost first.
    fn enclosing(keeper: &Arc<Keeper>) -> impl Iterator<Item = Lease> {
        let frames = std::iter::successors(ENCLOSING.try_with(Arc::clone).ok(), |frame| frame.outer.clone());
        frames.map(|frame| frame.lease.clone()).filter(|lease| Arc::ptr_eq(&lease.keeper, keeper))
    }

    pub(crate) fn find(keeper: &Arc<Keeper>, id: &LeaseId) -> Option<Lease> {
        Self::enclosing(keeper).find(|lease| lease.hold.grant.id == *id)
    }
}

/// A view of one acquisition. Clones are cheap, and don't keep the lease.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), leader::Error> {
/// let report = leader::ElectorFactory::in_memory().elector("report");
///
/// let first = report.run_infallible(|lease| async move { lease.token() }).await?;
/// let second = report.run_infallible(|lease| async move { lease.token() }).await?;
/// assert!(second > first);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Lease {
    pub(crate) hold: Arc<Hold>,
    pub(crate) keeper: Arc<Keeper>,
}

impl Lease {
    /// The lease of the innermost guarded body on the call stack. Spawned tasks and threads don't inherit it.
    pub fn current() -> Option<Self> {
        ENCLOSING.try_with(|frame| frame.lease.clone()).ok()
    }

    /// Lets the bodies that are calling a factory's shutdown, or its scheduler's, go on past the deadline.
    pub(crate) fn spare_callers(keeper: &Arc<Keeper>) {
        Frame::enclosing(keeper).for_each(|lease| lease.hold.outlast_shutdown());
    }

    /// The name of the election.
    pub fn name(&self) -> &str {
        self.hold.grant.id.name()
    }

    /// The key, which is empty if there is none.
    pub fn key(&self) -> &str {
        self.hold.grant.id.key()
    }

    /// The slot in the [group](crate::Elector::max_leaders), from 0.
    pub fn slot(&self) -> u32 {
        self.hold.grant.slot
    }

    /// The fencing token, which is greater than that of every earlier holder of this name, key and slot.
    ///
    /// Send it with writes to other systems, and have them refuse a token lower than one they have seen.
    pub fn token(&self) -> u64 {
        self.hold.grant.token
    }

    /// Whether the holder may still act. This reads a local clock, never the store, and once false it stays false.
    pub fn is_held(&self) -> bool {
        self.hold.is_held()
    }

    /// Waits until the lease is no longer [held](Self::is_held): it was lost, released, resigned or cancelled.
    pub async fn lost(&self) {
        if self.is_held() {
            self.hold.over.wait().await;
        }
    }

    /// Whether the body has been asked to finish: a shutdown has begun, or the lease is no longer held.
    pub fn is_stopping(&self) -> bool {
        !self.is_held() || self.hold.stopping.initialized()
    }

    /// Waits until the body is [asked to finish](Self::is_stopping).
    pub async fn stopping(&self) {
        if !self.is_stopping() {
            self.hold.stopping.wait().await;
        }
    }

    /// Makes the lease last for at least `lease` from now. It never shortens one.
    ///
    /// If another session has the row locked, the lease may fall short of that by the time that this call takes.
    /// [`is_held`](Self::is_held) goes by what the store really gave.
    ///
    /// # Errors
    ///
    /// [`LeaseLost`](ErrorKind::LeaseLost) if it is no longer held, [`InvalidInput`](ErrorKind::InvalidInput) unless
    /// `lease` is from 100 ms to 30 days, or the store's error, which leaves the lease as it was.
    pub async fn extend(&self, lease: Duration) -> Result<(), Error> {
        leader_syntax::check_lease(lease).or_invalid()?;
        self.ensure_held()?;
        crate::runtime::unless(self.lost(), self.keeper.renewer.extend(&self.hold, lease))
            .await
            .unwrap_or_else(|| Err(self.hold.lost_error()))
    }

    /// Commits `tx` only if this lease hasn't passed on, and rolls it back otherwise.
    ///
    /// The database checks that under a lock, as it commits, so all that `tx` wrote is in place before any later
    /// holder starts. Begin `tx` on the factory's database, after the election. It may run at any isolation level
    /// and, except on SQLite, for longer than the lease. With the memory store, the check is only local.
    ///
    /// ```no_run
    /// # #[cfg(feature = "postgres")]
    /// # async fn example(lease: leader::Lease, db: sqlx::PgPool) -> anyhow::Result<()> {
    /// let mut tx = db.begin().await?;
    /// sqlx::query("UPDATE invoices SET closed = true").execute(&mut *tx).await?;
    /// lease.commit(tx).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// - [`LeaseLost`](ErrorKind::LeaseLost): nothing was committed.
    /// - [`CommitUnknown`](ErrorKind::CommitUnknown): the reply was lost, and the commit may have happened.
    /// - [`InvalidInput`](ErrorKind::InvalidInput): `tx` is a savepoint, or is on another database.
    /// - [`Unsupported`](ErrorKind::Unsupported): the leases are not in a SQL store.
    /// - Any other: the database refused the commit, and the lease is as it was. After
    ///   [`Unavailable`](ErrorKind::Unavailable), as for a serialization failure, a new transaction may succeed.
    pub async fn commit(&self, tx: impl Transaction) -> Result<(), Error> {
        self.commit_with(tx, Fence::new(&self.hold.grant, self.hold.holder)).await
    }

    pub(crate) async fn commit_with(&self, tx: impl Transaction, fence: Fence<'_>) -> Result<(), Error> {
        let keeper = &self.keeper;
        if let Err(lost) = self.ensure_held() {
            keeper.runtime.timeout(keeper.statement_timeout, tx.end(false)).await;
            return Err(lost);
        }
        match &keeper.backend {
            Backend::Sql(database) => {
                let checks_only_the_lease = fence.update.is_none();
                let fenced = database.commit(tx, fence).await?;
                if fenced == Fenced::Committed {
                    return Ok(());
                }
                // The check sees only what the transaction can, so its refusal alone must not cost a healthy lease.
                if (checks_only_the_lease || fenced == Fenced::Conflicted) && self.is_live_in_store().await {
                    return Err(Error::unavailable(
                        "the transaction was rolled back, as it conflicts with another or can't see this election; \
                         the lease is still held, so begin it again",
                    ));
                }
                self.hold.lose();
                Err(self.hold.lost_error())
            }
            _ if keeper.store.is_in_process() => commit_unfenced(tx).await,
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                "only a SQL store can fence a commit; check the token in your own SQL",
            )),
        }
    }

    async fn is_live_in_store(&self) -> bool {
        let id = self.hold.grant.id.clone();
        let holders = self.keeper.ask_once(async move |store| store.holders(&id).await).await.unwrap_or_default();
        holders.iter().any(|holder| (holder.slot(), holder.token()) == (self.slot(), self.token()))
    }

    fn ensure_held(&self) -> Result<(), Error> {
        if self.is_held() { Ok(()) } else { Err(self.hold.lost_error()) }
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Lease");
        fields
            .field("id", &self.hold.grant.id)
            .field("slot", &self.slot())
            .field("token", &self.token())
            .finish_non_exhaustive()
    }
}
