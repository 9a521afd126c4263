//! One election, and the ways to take part in it.

mod bidding;
mod blocking;
mod campaign;
mod candidacy;
mod gate;
mod interrupt;
mod outcome;
mod run;
mod spawn;
mod standing;
mod supervisor;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

pub use self::blocking::BlockingElector;
pub use self::campaign::{Campaign, Changes};
pub use self::interrupt::Interrupt;
pub use self::outcome::{Outcome, RunError};
pub use self::spawn::RunHandle;
use self::standing::Standing;
use super::factory::ElectorFactory;
use crate::error::{Error, OrInvalid};
use crate::keeper::Keeper;
use crate::lease::{Holder, LeaseId, Options, Settings};

/// A name, an optional key, and the options with which to compete for them. It is cheap to make and to clone.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> anyhow::Result<()> {
/// # let factory = leader::ElectorFactory::in_memory();
/// use std::time::Duration;
///
/// let sync = factory.elector("sync").key("acme").lease(Duration::from_secs(10));
/// let ran = sync.run_if_leader(|lease| async move { anyhow::Ok(lease.key().to_owned()) }).await?;
/// assert_eq!(ran.as_deref(), Some("acme"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Elector {
    factory: ElectorFactory,
    id: LeaseId,
    options: Options,
    standing: Option<Arc<Standing>>,
    interrupt: Option<Interrupt>,
    /// Whether its caller holds any ShedLock row by another lease.
    is_alias: bool,
}

impl ElectorFactory {
    /// An elector for `name`: 1 to 200 bytes, with no control characters and no outer whitespace.
    ///
    /// A name or option that is not valid is reported when the elector is used.
    pub fn elector(&self, name: impl AsRef<str>) -> Elector {
        let id = LeaseId::new(&self.0.namespace, name.as_ref(), "");
        Elector { factory: self.clone(), id, options: Options::new(), standing: None, interrupt: None, is_alias: false }
    }
}

impl Elector {
    /// Competes for one lease per key, such as a tenant: up to 200 bytes of any text. The empty key is no key.
    pub fn key(self, key: impl Display) -> Self {
        Self { id: self.id.with_key(&key.to_string()), ..self }
    }

    /// How long a silent holder keeps the name, from 100 ms to 30 days. The default is 30 s.
    ///
    /// This is the failover time, not a guess at the run time: a healthy holder renews.
    pub fn lease(self, lease: Duration) -> Self {
        Self { options: self.options.lease(lease), ..self }
    }

    /// How long to wait for a lease that is held. The default is not at all.
    pub fn wait(self, wait: Duration) -> Self {
        Self { options: self.options.wait(wait), ..self }
    }

    /// Keeps the name for at least this long after acquiring it, even past a release or a crash.
    ///
    /// This stops a short job from running again when the next replica's timer fires.
    pub fn min_lease(self, min_lease: Duration) -> Self {
        Self { options: self.options.min_lease(min_lease), ..self }
    }

    /// Cancels an async body that runs for longer than this, with [`TimedOut`](crate::ErrorKind::TimedOut).
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { options: self.options.timeout(timeout), ..self }
    }

    /// Whether the lease is renewed while it is in use, as by default, or only by [`Lease::extend`](crate::Lease::extend).
    pub fn auto_extend(self, auto_extend: bool) -> Self {
        Self { options: self.options.auto_extend(auto_extend), ..self }
    }

    /// Makes this a group of up to 1,024 fixed [slots](crate::Lease::slot), each with its own token.
    ///
    /// A replica only takes slots below its own number. So while replicas disagree, as in a rollout, there are never
    /// more holders than the greatest of their numbers.
    pub fn max_leaders(self, max_leaders: u32) -> Self {
        Self { options: self.options.max_leaders(max_leaders), ..self }
    }

    /// The live holders, in the order of their slots. One that is kept by its minimum lease counts.
    ///
    /// # Errors
    ///
    /// If the name or key is not valid, or the store fails.
    pub async fn holders(&self) -> Result<Vec<Holder>, Error> {
        let lease = self.settings()?.lease;
        let holders = |store: Arc<dyn crate::store::LeaseStore>| {
            let id = self.id.clone();
            async move { store.holders(&id).await }
        };
        self.keeper().ask_for_lease("holders", lease, holders).await
    }

    /// The slots below [`max_leaders`](Self::max_leaders) that nobody holds.
    ///
    /// # Errors
    ///
    /// As for [`holders`](Self::holders).
    pub async fn free_slots(&self) -> Result<Vec<u32>, Error> {
        Ok(free_slots(self.settings()?.max_leaders, &self.holders().await?))
    }

    /// The name and key that this elector competes for.
    pub fn id(&self) -> &LeaseId {
        &self.id
    }

    /// The factory that made this elector.
    pub fn factory(&self) -> &ElectorFactory {
        &self.factory
    }

    pub(crate) fn keeper(&self) -> &Arc<Keeper> {
        &self.factory.0.keeper
    }

    /// Combines the layers of options, and checks them along with the name and key.
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let (id, factory) = (&self.id, &self.factory.0);
        leader_syntax::check_name("name", id.name()).and_then(|()| leader_syntax::check_key(id.key())).or_invalid()?;
        if self.standing.as_ref().is_some_and(|standing| standing.id() != id) {
            return Err(Error::invalid("an elector's key can't change after `stand`; set it first"));
        }
        let options = self.options.or(&factory.defaults);
        let options = factory.overrides.get(id.name()).map(|first| first.or(&options)).unwrap_or(options);
        options.settle().map_err(|error| error.context(format_args!("in the options of {id}")))
    }
}

impl fmt::Debug for Elector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Elector").field("id", &self.id).field("options", &self.options).finish_non_exhaustive()
    }
}

pub(crate) fn free_slots(max_leaders: u32, holders: &[Holder]) -> Vec<u32> {
    (0..max_leaders).filter(|slot| holders.binary_search_by_key(slot, Holder::slot).is_err()).collect()
}
