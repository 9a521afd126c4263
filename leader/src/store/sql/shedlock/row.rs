//! Locking, extending and unlocking one row. Each reads it, decides, and changes it only if nobody else has.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::mark::Mark;
use super::options::ShedLock;
use super::table::{Seen, Table, Values};
use super::witness::Witness;
use crate::error::Error;
use crate::lease::{HolderId, Node};
use crate::store::sql::wire::{Database, Purpose};
use crate::time::{after, next_second, until};

/// How often a row that keeps changing is read.
const TRIES: usize = 5;

/// For how long a row outlasts its lease, since the JVM may go by a clock that is ahead.
const LEEWAY: Duration = Duration::from_secs(30);

/// The rows by our names for them.
#[derive(Default)]
pub(crate) struct SharedRows(BTreeMap<String, Arc<SharedRow>>);

impl SharedRows {
    /// Checks the table, and adds the rows that it lacks.
    pub(crate) async fn open(database: Arc<Database>, options: ShedLock) -> Result<Self, Error> {
        let locks = options.locks()?;
        let table = Arc::new(Table::open(&database, &options).await?);
        let mut rows = BTreeMap::new();
        for (ours, name) in locks {
            let row = SharedRow { table: Arc::clone(&table), name: name.to_owned(), witness: Mutex::default() };
            // Even if it is there, as that tests the grant and the key.
            table.insert(Purpose::Bid, name).await?;
            let reading = row.read(Purpose::Bid).await?;
            row.check()?;
            if reading.mark.jvm_at == Mark::UNUSED.jvm_at {
                tracing::warn!(target: "leader", name, "no JVM has ever taken this ShedLock lock; is its name right?");
            }
            rows.insert(ours.to_owned(), Arc::new(row));
        }
        Ok(Self(rows))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<SharedRow>> {
        self.0.get(name)
    }
}

/// A row that we share with a JVM.
pub(crate) struct SharedRow {
    table: Arc<Table>,
    name: String,
    witness: Mutex<Witness>,
}

/// A request for a row.
#[derive(Clone)]
pub(crate) struct Lock {
    pub(crate) holder: HolderId,
    pub(crate) node: Node,
    pub(crate) lease: Duration,
    pub(crate) min_lease: Duration,
    pub(crate) turn: Option<Turn>,
}

/// What it takes for a tick to run on one side only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Turn {
    /// If the JVM last locked the row within this time, it has run the tick.
    pub(crate) theirs: Range<Timestamp>,
    /// Otherwise it must find the row locked until then.
    pub(crate) kept_until: Timestamp,
}

/// The answer to a [`Lock`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Locked {
    Granted,
    /// The row is another's, for this long unless they unlock it.
    Held(Duration),
    /// The JVM has had the [`Turn`].
    Overtaken,
}

struct Reading {
    seen: Seen,
    /// If the JVM wrote the row, one that has no holder.
    mark: Mark,
    /// For how long the row keeps us out.
    held_for: Duration,
}

impl SharedRow {
    /// For how long the JVM has the row.
    pub(crate) async fn held_by_jvm(&self) -> Result<Duration, Error> {
        let Reading { mark, held_for, .. } = self.read(Purpose::Bid).await?;
        self.check().map(|()| if mark.holder == 0 { held_for } else { Duration::ZERO })
    }

    /// It is safe to repeat.
    pub(crate) async fn lock(&self, Lock { holder, node, lease, min_lease, turn }: Lock) -> Result<Locked, Error> {
        self.change(Purpose::Bid, |Reading { seen: Seen { now, clock, .. }, mark, held_for }| {
            self.check()?;
            if turn.as_ref().is_some_and(|turn| turn.theirs.contains(&mark.jvm_at)) {
                return Ok((None, Locked::Overtaken));
            } else if !held_for.is_zero() && mark.holder != holder.get() {
                return Ok((None, Locked::Held(*held_for)));
            }
            let for_min_lease = (!min_lease.is_zero()).then(|| next_second(after(*now, min_lease)));
            let for_turn = turn.as_ref().map(|turn| turn.kept_until);
            let kept_until = for_min_lease.into_iter().chain(for_turn).fold(mark.kept_until, Timestamp::max);
            let ends_at = next_second(after(*now, lease));
            let values = Values {
                // A column of whole seconds must not cut the lock short.
                lock_until: clock.lasting(*now, after(ends_at, LEEWAY).max(next_second(kept_until))),
                locked_at: clock.stored(*now),
                locked_by: Mark { holder: holder.get(), ends_at, kept_until, ..*mark }.text(node.id()),
            };
            Ok((Some(values), Locked::Granted))
        })
        .await
    }

    /// Makes the lock last for `lease` at least, and tells whether it is still the holder's.
    pub(crate) async fn extend(&self, holder: HolderId, node: &Node, lease: Duration) -> Result<bool, Error> {
        self.change(Purpose::Renewal, |Reading { seen: Seen { values, now, clock, .. }, mark, .. }| {
            let is_ours = mark.holder == holder.get();
            let ends_at = next_second(after(*now, lease)).max(mark.ends_at);
            let lock_until = clock.lasting(*now, after(ends_at, LEEWAY)).max(values.lock_until);
            let is_longer = ends_at > mark.ends_at || lock_until > values.lock_until;
            let extended = || Values { lock_until, locked_by: Mark { ends_at, ..*mark }.text(node.id()), ..*values };
            Ok(((is_ours && is_longer).then(extended), is_ours))
        })
        .await
    }

    /// Ends the lock, if it is the holder's.
    pub(crate) async fn unlock(&self, holder: HolderId, node: &Node) -> Result<(), Error> {
        self.change(Purpose::Bid, |Reading { seen: Seen { values, now, clock, .. }, mark, .. }| {
            // A column of whole seconds must not round it into the future.
            let this_second = Timestamp::from_second(now.as_second()).unwrap_or(*now);
            let unlocked = || Values {
                lock_until: clock.lasting(*now, this_second.max(mark.kept_until)),
                locked_at: values.locked_at,
                locked_by: Mark { holder: 0, ..*mark }.text(node.id()),
            };
            Ok(((mark.holder == holder.get()).then(unlocked), ()))
        })
        .await
    }

    async fn change<T>(
        &self,
        purpose: Purpose,
        decide: impl Fn(&Reading) -> Result<(Option<Values>, T), Error>,
    ) -> Result<T, Error> {
        for _ in 0..TRIES {
            let reading = self.read(purpose).await?;
            match decide(&reading)? {
                (Some(values), _) if !self.table.swap(purpose, &self.name, &reading.seen, &values).await? => {}
                (_, answer) => return Ok(answer),
            }
        }
        Err(self.unsettled())
    }

    async fn read(&self, purpose: Purpose) -> Result<Reading, Error> {
        let mut found = self.table.find(purpose, &self.name).await?;
        if found.is_none() {
            self.table.insert(purpose, &self.name).await?;
            found = self.table.find(purpose, &self.name).await?;
        }
        let seen = found.ok_or_else(|| self.unsettled())?;
        let Seen { values, now, clock, .. } = &seen;
        let ours = Mark::parse(&values.locked_by);
        let mark = ours.unwrap_or_else(|| Mark { jvm_at: clock.instant(values.locked_at, *now), ..Mark::UNUSED });
        self.witness.lock().see(mark.jvm_at, *now);
        let held_for = match ours {
            Some(Mark { holder: 0, .. }) => Duration::ZERO,
            Some(Mark { ends_at, .. }) => until(*now, ends_at),
            None => until(clock.stored(*now), values.lock_until),
        };
        Ok(Reading { seen, mark, held_for })
    }

    fn check(&self) -> Result<(), Error> {
        self.witness.lock().check().map_err(|error| error.context(format_args!("in ShedLock's row {:?}", self.name)))
    }

    fn unsettled(&self) -> Error {
        Error::unavailable(format!("another session keeps changing ShedLock's row {:?}", self.name))
    }
}
