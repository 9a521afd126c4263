//! Leases on SQL.
//!
//! Each batch changes the rows that it may and then reads them all back, so a grant never rests on a driver's count of
//! affected rows.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use jiff::Timestamp;

use super::candidates::CANDIDATES;
use super::clock::LEASES;
use super::listing::{By, Listing, Order};
use super::template::{Dialect, Query, Rows, Sql, Table, decode, sql, statements};
use super::wire::{Database, Output, Purpose, Request, Row, last_rows, unexpected};
use crate::error::Error;
use crate::lease::{Holder, HolderId, LeaseId, Node};
use crate::store::{
    Acquire, Acquired, Candidate, Connections, LeaseStore, Registration, Release, Released, Releases, Renew,
};

pub(crate) const LEASE_ORDER: Order =
    Order { table: LEASES, by: &[By::Text("name"), By::Text("key"), By::Number("slot")] };
const FENCE_ORDER: Order = Order { table: Table { name: "{fences}", ..LEASES }, ..LEASE_ORDER };
const CANDIDATE_ORDER: Order = Order { table: CANDIDATES, by: &[By::Text("name"), By::Text("key"), By::Text("node")] };

const READ: Query = Query::new(include_str!("queries/read_leases.sql"));
const ACQUIRE: Query = Query::new(include_str!("queries/acquire.sql")).mysql(include_str!("queries/acquire.mysql.sql"));
const RENEW: Query = Query::new(include_str!("queries/renew.sql"))
    .postgres(include_str!("queries/renew.postgres.sql"))
    .mysql(include_str!("queries/renew.mysql.sql"));
const RELEASE: Query = Query::new(include_str!("queries/release.sql"))
    .postgres(include_str!("queries/release.postgres.sql"))
    .mysql(include_str!("queries/release.mysql.sql"));

/// A row as a batch left it.
#[derive(Clone, Copy)]
struct Seen {
    holder: i64,
    token: u64,
    acquired_at: Timestamp,
    remaining: Duration,
    /// Whether it has longer left than its holder asked for, which a clock that went back would explain.
    is_ahead: bool,
}

impl Seen {
    /// The row of each request, if it has one. Where a row comes twice, the later reading counts.
    fn read(outputs: Vec<Output>, requests: usize) -> Result<Vec<Option<Self>>, Error> {
        let mut seen = vec![None; requests];
        for row in last_rows(outputs) {
            let place = seen.get_mut(row.get::<usize>("n")?).ok_or_else(unexpected)?;
            *place = Some(Self {
                holder: row.get("holder")?,
                token: row.get("token")?,
                acquired_at: row.get("acquired_at")?,
                remaining: row.get("remaining")?,
                // Only a bid asks.
                is_ahead: row.get("is_ahead").unwrap_or(false),
            });
        }
        Ok(seen)
    }

    fn is_live(&self) -> bool {
        !self.remaining.is_zero()
    }

    fn belongs_to(&self, holder: HolderId) -> bool {
        self.holder == holder.get()
    }
}

impl Database {
    /// The condition that picks the rows of one lease.
    pub(crate) fn is_lease(&self, id: &LeaseId) -> Sql {
        let (namespace, name, key) = (id.namespace(), id.name(), id.key());
        sql!(self.syntax, "namespace = {namespace} AND name = {name} AND `key` = {key}", namespace, name, key)
    }

    /// The statements of an acquisition or a release. On PostgreSQL a function does the work, and takes arrays.
    fn on_leases(&self, query: Query, rows: &Rows<'_>) -> Vec<Sql> {
        let given = if self.syntax.dialect == Dialect::Postgres { rows.arrays() } else { rows.table() };
        statements!(self.syntax, query, rows = given, count = rows.len(), is_ahead = self.syntax.is_ahead())
    }

    async fn read_leases(&self, rows: &Rows<'_>) -> Result<Vec<Output>, Error> {
        let by_primary = self.syntax.by_primary(LEASES);
        let statements =
            statements!(self.syntax, READ, rows = rows.table(), by_primary, is_ahead = self.syntax.is_ahead());
        self.send(Request::read("read_leases", Purpose::Bid, statements)).await
    }

    fn bids(&self, requests: &[Acquire]) -> Rows<'_> {
        let mut rows = self.syntax.rows();
        for (n, Acquire { id, slot, holder, node, lease, min_lease }) in requests.iter().enumerate() {
            rows.push(&[
                ("n", &n),
                ("namespace", &id.namespace()),
                ("name", &id.name()),
                ("key", &id.key()),
                ("slot", slot),
                ("holder", holder),
                ("node", &node.id()),
                ("address", &node.address()),
                ("lease", lease),
                ("min_lease", min_lease),
            ]);
        }
        rows
    }

    async fn bid_on_postgres(&self, requests: &[Acquire]) -> Result<Vec<Option<Seen>>, Error> {
        let mut seen = Vec::with_capacity(requests.len());
        // A keeper's batch is one such group.
        for group in requests.chunk_by(|a, b| a.id.namespace() == b.id.namespace() && a.node == b.node) {
            let outputs = self.bid_with_arrays(group).await?;
            match outputs.last().and_then(|output| output.rows.first()) {
                Some(row) if row.get::<Option<usize>>("n")?.is_none() => {
                    let (token, acquired_at) = (row.get("token")?, row.get("acquired_at")?);
                    seen.extend(group.iter().map(|Acquire { holder, lease, min_lease, .. }| {
                        let remaining = *lease.max(min_lease);
                        Some(Seen { holder: holder.get(), token, acquired_at, remaining, is_ahead: false })
                    }));
                }
                _ => seen.extend(Seen::read(outputs, group.len())?),
            }
        }
        Ok(seen)
    }

    async fn bid(&self, requests: &[Acquire]) -> Result<Vec<Option<Seen>>, Error> {
        if self.syntax.dialect == Dialect::Postgres {
            return self.bid_on_postgres(requests).await;
        }
        let rows = self.bids(requests);
        // A follower must not need the write lock, which the leader's own work may be holding.
        if self.syntax.dialect == Dialect::Sqlite {
            let seen = Seen::read(self.read_leases(&rows).await?, requests.len())?;
            let is_held = |(seen, request): (&Option<Seen>, &Acquire)| {
                seen.is_some_and(|seen| seen.is_live() && !seen.belongs_to(request.holder))
            };
            if seen.iter().zip(requests).all(is_held) {
                return Ok(seen);
            }
        }
        let acquire = Request::write("acquire", Purpose::Bid, self.on_leases(ACQUIRE, &rows));
        Seen::read(self.send(acquire).await?, requests.len())
    }

    async fn live_leases(&self, id: &LeaseId) -> Result<Vec<Row>, Error> {
        let query = sql!(
            self.syntax,
            "SELECT node, address, slot, token, acquired_at, expires_at, CASE WHEN {is_ahead} THEN 1 ELSE 0 END AS is_ahead \
             FROM {leases} l WHERE {is_lease} AND expires_at > {now} ORDER BY slot",
            is_lease = self.is_lease(id),
            is_ahead = self.syntax.is_ahead(),
        );
        // Elections wait on this, so it doesn't queue behind listings.
        Ok(last_rows(self.send(Request::read("holders", Purpose::Bid, vec![query])).await?).collect())
    }

    /// Releases, and gives the rows as they then are. It may leave them out if it has released them all.
    async fn end_leases(&self, requests: &[Release]) -> Result<Vec<Output>, Error> {
        let mut rows = self.syntax.rows();
        for (n, Release { id, slot, holder, keep_min_lease, wake }) in requests.iter().enumerate() {
            rows.push(&[
                ("n", &n),
                ("namespace", &id.namespace()),
                ("name", &id.name()),
                ("key", &id.key()),
                ("slot", slot),
                ("holder", holder),
                ("keep", keep_min_lease),
                ("wake", wake),
            ]);
        }
        // A release that a crash undoes only leaves the lease to expire, so it need not wait for the disk.
        let release = Request::write("release", Purpose::Bid, self.on_leases(RELEASE, &rows)).lazily();
        let outputs = self.send(release).await?;
        let all = match self.syntax.dialect {
            Dialect::Postgres => return Ok(outputs),
            // It counts a row that was changed twice.
            Dialect::MySql => requests.len() as u64 * 2,
            Dialect::Sqlite => requests.len() as u64,
        };
        if outputs.iter().all(|output| output.affected == all) {
            return Ok(Vec::new());
        }
        self.read_leases(&rows).await
    }
}

#[async_trait]
impl LeaseStore for Database {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let answers = match requests {
            [request] => self.bid_alone(request).await?.map(|answer| vec![answer]),
            _ if self.syntax.dialect == Dialect::MySql && self.has_shortcuts() => {
                self.bid_with_upsert(requests, &self.bids(requests)).await?
            }
            _ => None,
        };
        if let Some(answers) = answers {
            return Ok(answers);
        }
        let mut seen = self.bid(requests).await?;
        let doubtful = seen.iter().zip(requests).filter(|(seen, _)| seen.is_some_and(|seen| seen.is_ahead));
        let doubtful: Vec<_> = doubtful.map(|(_, request)| (&request.id, request.slot)).collect();
        // The answers stand without this, and some may be grants.
        if self.shorten_leases(&doubtful).await.unwrap_or(false) {
            seen = self.bid(requests).await?;
        }
        let answer = |(seen, request): (Option<Seen>, &Acquire)| match seen.filter(Seen::is_live) {
            Some(seen @ Seen { token, acquired_at, remaining, .. }) if seen.belongs_to(request.holder) => {
                Acquired::Granted { token, acquired_at, remaining }
            }
            Some(Seen { remaining, .. }) => Acquired::Held { remaining },
            None => Acquired::Locked,
        };
        Ok(seen.into_iter().zip(requests).map(answer).collect())
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        let mut rows = self.syntax.rows();
        for (n, Renew { id, slot, holder, lease }) in requests.iter().enumerate() {
            rows.push(&[
                ("n", &n),
                ("namespace", &id.namespace()),
                ("name", &id.name()),
                ("key", &id.key()),
                ("slot", slot),
                ("holder", holder),
                ("lease", lease),
            ]);
        }
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let statements = statements!(self.syntax, RENEW, rows = rows.table(), count = rows.len());
        let outputs = self.send(Request::write("renew", Purpose::Renewal, statements)).await?;
        let answer = |(seen, request): (Option<Seen>, &Renew)| {
            seen.filter(|seen| seen.is_live() && seen.belongs_to(request.holder)).map(|seen| seen.remaining)
        };
        Ok(Seen::read(outputs, requests.len())?.into_iter().zip(requests).map(answer).collect())
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let is_done = match requests {
            [request] => self.release_alone(request).await?,
            _ => self.syntax.dialect == Dialect::Postgres && self.release_with_arrays(requests).await?,
        };
        if is_done {
            return Ok(vec![Released::Done; requests.len()]);
        }
        let outputs = self.end_leases(requests).await?;
        let answer = |(seen, request): (Option<Seen>, &Release)| match seen {
            Some(seen) if seen.is_live() && seen.belongs_to(request.holder) => Released::Locked,
            _ => Released::Done,
        };
        Ok(Seen::read(outputs, requests.len())?.into_iter().zip(requests).map(answer).collect())
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        let mut rows = self.live_leases(id).await?;
        let ahead = rows.iter().filter(|row| row.get("is_ahead").unwrap_or(false));
        let ahead = ahead.map(|row| Ok((id, row.get("slot")?))).collect::<Result<Vec<_>, Error>>()?;
        // A role that may only read gets the answer as it stands.
        if self.shorten_leases(&ahead).await.unwrap_or(false) {
            rows = self.live_leases(id).await?;
        }
        let holder = |row: Row| {
            let node = Node::new(&row.get::<String>("node")?, row.get::<Option<String>>("address")?.as_deref());
            Ok(Holder::new(node, row.get("slot")?, row.get("token")?, row.get("acquired_at")?, row.get("expires_at")?))
        };
        rows.into_iter().map(holder).collect()
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.register_candidate(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.live_candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        let syntax = &self.syntax;
        let unused = |name, order, filter| Listing {
            filter: vec![sql!(syntax, filter, idle, none = "")],
            ..Listing::new(name, order, namespace, sql!(syntax, "0 AS bytes"))
        };
        // A token ahead of the clock must be remembered, or the next one would be lower.
        let filter = "l.`key` <> {none} AND l.expires_at < {instant} - {idle} AND l.token < {instant}";
        let leases = self.sweep(&unused("prune_leases", LEASE_ORDER, filter), limit).await?;
        let filter = "l.expires_at < {instant} - {idle}";
        let candidates = self.sweep(&unused("prune_candidates", CANDIDATE_ORDER, filter), limit).await?;
        if syntax.dialect == Dialect::MySql {
            let filter = "l.token < {instant} - {idle} AND (SELECT 1 FROM {leases} p {by PRIMARY} \
                          WHERE p.namespace = l.namespace AND p.name = l.name AND p.`key` = l.`key` AND p.slot = l.slot) IS NULL";
            // Fences aren't counted, so the caller won't come back for them: they must be able to catch up.
            self.sweep(&unused("prune_fences", FENCE_ORDER, filter), limit.saturating_mul(2)).await?;
        }
        Ok(leases + candidates)
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.time().await
    }

    async fn releases(&self) -> Result<Releases, Error> {
        let payloads = self.listen(&sql!(self.syntax, "{prefix}released").into_string()).await?;
        Ok(Box::pin(payloads.filter_map(async |payload| {
            let [namespace, name, key] = serde_json::from_str::<[String; 3]>(&payload).ok()?;
            Some(LeaseId::new(&namespace, &name, &decode(key)))
        })))
    }

    fn connections(&self) -> Option<Connections> {
        Some(self.load())
    }

    async fn close(&self) {
        self.disconnect().await;
    }
}
