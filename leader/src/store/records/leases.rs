//! Acquiring, renewing, releasing and reading leases.

use std::time::Duration;

use super::contract::Reading;
use super::expiry::{Row, Sightings};
use super::path::{Kind, Path};
use super::table::{Change, Table};
use crate::error::Error;
use crate::lease::{Holder, LeaseId};
use crate::store::{Acquire, Acquired, Release, Released, Renew};
use crate::time::{after, until};

pub(crate) struct Leases {
    table: Table,
    sightings: Sightings,
}

/// A lease that was live when it was read.
pub(crate) struct Live {
    pub(crate) id: LeaseId,
    pub(crate) holder: Holder,
    /// Whether only its minimum keeps it.
    pub(crate) is_released: bool,
    pub(crate) left: Duration,
}

impl Leases {
    pub(super) fn new(table: Table) -> Self {
        Self { table, sightings: Sightings::default() }
    }

    pub(crate) async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        let paths = requests.iter().map(|request| Path::slot(&request.id, request.slot)).collect();
        let decide = |index: usize, row: Option<Row>, left: Duration, Reading { now, doubt, .. }| {
            let request = &requests[index];
            let row = match row {
                Some(row) if !left.is_zero() && row.holder != request.holder.get() => {
                    return Ok((Change::Keep, Acquired::Held { remaining: left }));
                }
                _ if !doubt.is_zero() => return Err(in_doubt(doubt)),
                Some(row) if !left.is_zero() => row.lasting(now, left.max(request.lease)),
                last => Row {
                    holder: request.holder.get(),
                    node: request.node.id().to_owned(),
                    address: request.node.address().map(str::to_owned),
                    token: last.map_or(1, |row| row.token.saturating_add(1)).max(micros(now)),
                    acquired_at: now,
                    kept_until: after(now, request.min_lease),
                    written_at: now,
                    expires_at: after(now, request.lease.max(request.min_lease)),
                    writes: 1,
                },
            };
            let granted = Acquired::Granted { token: row.token, acquired_at: row.acquired_at, remaining: row.span() };
            Ok((held(row, request.slot), granted))
        };
        self.update(paths, Acquired::Locked, decide).await
    }

    pub(super) async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        let paths = requests.iter().map(|request| Path::slot(&request.id, request.slot)).collect();
        let decide = |index: usize, row: Option<Row>, left: Duration, reading: Reading| {
            let request = &requests[index];
            let span = left.max(request.lease);
            Ok(match row.filter(|row| row.holder == request.holder.get() && !left.is_zero()) {
                Some(row) => (held(row.lasting(reading.now, span), request.slot), Some(span)),
                None => (Change::Keep, None),
            })
        };
        self.update(paths, Some(Duration::ZERO), decide).await
    }

    pub(crate) async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        let paths = requests.iter().map(|request| Path::slot(&request.id, request.slot)).collect();
        let decide = |index: usize, row: Option<Row>, _, Reading { now, .. }| {
            let request = &requests[index];
            let free = |row: Row| {
                // A clock that was corrected backwards must not invent a minimum.
                let minimum = until(row.acquired_at.max(now), row.kept_until);
                let span = if request.keep_min_lease { minimum } else { Duration::ZERO };
                let record = Row { holder: 0, ..row }.lasting(now, span);
                Change::Put { record, holder: None, wakes: request.wake.then(|| request.id.clone()) }
            };
            Ok((row.filter(|row| row.holder == request.holder.get()).map_or(Change::Keep, free), Released::Done))
        };
        self.update(paths, Released::Locked, decide).await
    }

    /// Gives `decide` each row with the time that it has left. One that could not be changed is answered as `locked`.
    async fn update<T: Copy>(
        &self,
        paths: Vec<Path>,
        locked: T,
        decide: impl Fn(usize, Option<Row>, Duration, Reading) -> Result<(Change<Row>, T), Error>,
    ) -> Result<Vec<T>, Error> {
        let decide = |index: usize, row: Option<Row>, reading| {
            let left = row.as_ref().map_or(Duration::ZERO, |row| self.time_left(&paths[index], row, reading));
            let (change, answer) = decide(index, row, left, reading)?;
            let written = if let Change::Put { record, .. } = &change { Some((record.clone(), reading)) } else { None };
            Ok((change, (answer, written)))
        };
        let note = |(path, outcome): (&Path, Result<_, Error>)| {
            let (answer, written) = outcome.unwrap_or((locked, None));
            if let Some((row, reading)) = written {
                // Its span counts from now, and not from when it is next read.
                self.time_left(path, &row, reading);
            }
            answer
        };
        Ok(paths.iter().zip(self.table.update(&paths, decide).await?).map(note).collect())
    }

    /// The live slots of `id`, in order.
    pub(crate) async fn of(&self, id: &LeaseId) -> Result<Vec<Live>, Error> {
        self.under(&Path::group(Kind::Lease, id)).await
    }

    /// The live leases under `prefix`, in the order of their ids and slots.
    pub(crate) async fn under(&self, prefix: &Path) -> Result<Vec<Live>, Error> {
        let (rows, reading) = self.table.all::<Row>(prefix).await?;
        let live = |(path, row): (Path, Row)| {
            let left = Some(self.time_left(&path, &row, reading)).filter(|left| !left.is_zero())?;
            let (id, slot) = path.parts()?;
            Some(Live { id, holder: row.holder(slot.parse().ok()?), is_released: row.holder == 0, left })
        };
        let mut live: Vec<_> = rows.into_iter().filter_map(live).collect();
        live.sort_by(|a, b| (&a.id, a.holder.slot()).cmp(&(&b.id, b.holder.slot())));
        Ok(live)
    }

    fn time_left(&self, path: &Path, row: &Row, reading: Reading) -> Duration {
        self.sightings.time_left(path, row, reading, self.table.setup.runtime.now())
    }
}

fn held(record: Row, slot: u32) -> Change<Row> {
    Change::Put { holder: Some(record.holder(slot)), record, wakes: None }
}

pub(super) fn micros(time: jiff::Timestamp) -> u64 {
    time.as_microsecond().try_into().unwrap_or(0)
}

fn in_doubt(doubt: Duration) -> Error {
    Error::unavailable(format!(
        "the server has restarted, failed over or been emptied, and may have lost leases that are still in use; \
         none is granted for another {doubt:.1?}"
    ))
}
