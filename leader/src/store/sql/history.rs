//! History on SQL.

use async_trait::async_trait;
use jiff::Timestamp;

use super::listing::{By, Listing, Order, Range};
use super::position::Position;
use super::template::{Dialect, Syntax, Table, sql};
use super::wire::{Database, Purpose, Request, Row, unexpected};
use crate::error::Error;
use crate::history::{Query, Record, Sink};
use crate::lease::LeaseId;

const HISTORY: Table = Table { name: "{history}", primary_key: &["namespace", "started_at", "serial"] };
pub(crate) const HISTORY_ORDER: Order = Order { table: HISTORY, by: &[By::Number("started_at"), By::Number("serial")] };

#[async_trait]
impl Sink for Database {
    async fn write(&self, records: &[Record]) -> Result<(), Error> {
        let mut batch = self.syntax.batch(HISTORY);
        for Record { serial, id, slot, token, node_id, started_at, finished_at, status, error } in records {
            batch.push(&[
                ("namespace", &id.namespace()),
                ("started_at", started_at),
                ("serial", serial),
                ("name", &id.name()),
                ("key", &id.key()),
                ("slot", slot),
                ("token", token),
                ("node", node_id),
                ("finished_at", finished_at),
                ("status", &status.as_str()),
                ("error", &error.as_deref()),
            ]);
        }
        if batch.is_empty() {
            return Ok(());
        }
        let set = [
            ("finished_at", "r.finished_at"),
            ("status", "r.status"),
            ("error", "r.error"),
            ("name", "r.name"),
            ("`key`", "r.`key`"),
            ("slot", "r.slot"),
            ("token", "r.token"),
            ("node", "r.node"),
        ];
        // An operator who revokes a lease leaves a note on its run.
        let end =
            [set[0], set[1], ("error", "CASE WHEN r.status = 'lost' THEN coalesce(r.error, l.error) ELSE r.error END")];
        let statements = vec![batch.update("l.status = 'running'", &end), batch.insert_missing(&set)];
        self.send(Request::write("write_history", Purpose::Listing, statements)).await.map(drop)
    }

    async fn query(&self, namespace: &str, query: &Query) -> Result<Vec<Record>, Error> {
        let syntax = &self.syntax;
        let columns =
            "l.serial, l.name, l.`key`, l.slot, l.token, l.node, l.started_at, l.finished_at, l.status, l.error";
        let mut listing = Listing::new("history", HISTORY_ORDER, namespace, sql!(syntax, columns));
        listing.is_descending = true;
        if let Some(name) = &query.name {
            listing.ranges = vec![history_of(syntax, name)];
        }
        listing.only(syntax, "key", query.key.as_deref());
        let after = query.before.map(|(started_at, serial)| Position::at(started_at, serial));
        self.gather(&listing, after, query.limit).await?.iter().map(|row| record(namespace, row)).collect()
    }

    async fn prune(&self, namespace: &str, cutoff: Timestamp, limit: u32) -> Result<u64, Error> {
        let bytes = sql!(self.syntax, "coalesce(length(l.error), 0) AS bytes");
        let mut listing = Listing::new("prune_history", HISTORY_ORDER, namespace, bytes);
        listing.ranges = vec![Range::primary().when(sql!(self.syntax, "l.started_at < {cutoff}", cutoff))];
        self.sweep(&listing, limit).await
    }
}

/// The records of one name.
pub(crate) fn history_of(syntax: &Syntax, name: &str) -> Range {
    let range = match syntax.dialect {
        Dialect::Postgres => Range::new("").when(sql!(syntax, "l.name <> ''")),
        Dialect::MySql => Range::new("{by by_name}"),
        Dialect::Sqlite => Range::new("{by history_by_name}"),
    };
    range.pinned("name", name)
}

pub(crate) fn record(namespace: &str, row: &Row) -> Result<Record, Error> {
    Ok(Record {
        serial: row.get("serial")?,
        id: LeaseId::new(namespace, &row.get::<String>("name")?, &row.get::<String>("key")?),
        slot: row.get("slot")?,
        token: row.get("token")?,
        node_id: row.get::<String>("node")?.into(),
        started_at: row.get("started_at")?,
        finished_at: row.get("finished_at")?,
        status: row.get::<String>("status")?.parse().map_err(|_| unexpected())?,
        error: row.get::<Option<String>>("error")?.map(Into::into),
    })
}
