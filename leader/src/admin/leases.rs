//! Listing and revoking leases, and reading their history.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::audit::{Edit, Effect};
use super::page::{By, Filter, Listing, Page};
use super::{Admin, label, not_found};
use crate::error::Error;
use crate::history::{Record, RunStatus};
use crate::store::sql::{Row, Sql, history_record, sql};

/// A live lease.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LeaseRecord {
    /// The name of the election.
    pub name: String,
    /// The key, which is empty if there is none.
    pub key: String,
    /// The slot in the group, or 0.
    pub slot: u32,
    /// The node that acquired it.
    pub node_id: String,
    /// The fencing token.
    pub token: u64,
    /// When it was acquired.
    pub acquired_at: Timestamp,
    /// When it ends unless it is renewed.
    pub expires_at: Timestamp,
    /// Whether its holder has let go, and only its minimum lease keeps it.
    pub is_released: bool,
    /// Whether it has been revoked, and is waiting for its holder to stop.
    pub is_revoked: bool,
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// The live leases, by name, key and slot. It heeds the filter's name, key and node. The scheduler's
    /// [shards](Self::shards) are left out, unless the filter names them: `leader.shards`.
    pub async fn leases(&self, filter: &Filter) -> Result<Page<LeaseRecord>, Error> {
        let columns = "l.name, l.`key`, l.slot, l.node, l.token, l.acquired_at, l.expires_at, \
                       CASE WHEN l.holder = 0 THEN 1 ELSE 0 END, CASE WHEN l.revoked_token = l.token THEN 1 ELSE 0 END";
        let mut conditions = self.lease_conditions(filter);
        conditions.push(Some(sql!(self.syntax(), "l.expires_at > {instant}")));
        let listing = Listing {
            columns: sql!(self.syntax(), columns),
            from: "{leases} l",
            conditions,
            order: &[By::Text("l.name"), By::Text("l.`key`"), By::Number("l.slot")],
            descending: false,
            read: lease,
        };
        self.page(listing, filter).await
    }

    /// The [history](crate::history) that factories have recorded in the database, latest first. It heeds the same
    /// filters as [`leases`](Self::leases), and a [state](RunStatus).
    pub async fn history(&self, filter: &Filter) -> Result<Page<Record>, Error> {
        let status = sql!(
            self.syntax(),
            "CASE WHEN l.status = 'running' AND NOT EXISTS (SELECT 1 FROM {leases} s WHERE s.namespace = l.namespace \
             AND s.name = l.name AND s.`key` = l.`key` AND s.slot = l.slot AND s.token = l.token \
             AND s.expires_at > {instant}) THEN 'expired' ELSE l.status END"
        );
        let known: Vec<_> = RunStatus::ALL.iter().map(|status| status.as_str()).collect();
        let mut conditions = self.lease_conditions(filter);
        conditions
            .push(filter.state_among(&known)?.map(|state| sql!(self.syntax(), "{status} = {state}", status, state)));
        let columns = "l.namespace, l.serial, l.name, l.`key`, l.slot, l.token, l.node, l.started_at, l.finished_at, {status}, l.error";
        let listing = Listing {
            columns: sql!(self.syntax(), columns, status),
            from: "{history} l",
            conditions,
            order: &[By::Number("l.started_at"), By::Number("l.serial")],
            descending: true,
            read: |row| history_record(&row.take::<String>()?, row),
        };
        self.page(listing, filter).await
    }

    fn lease_conditions(&self, filter: &Filter) -> Vec<Option<Sql>> {
        let name = match &filter.name {
            Some(name) => {
                // The second half is the condition of PostgreSQL's index by name.
                let template = "l.name IN ({name}, {stored}) AND l.name <> {none}";
                sql!(self.syntax(), template, name, stored = self.stored_name(name), none = "")
            }
            None => sql!(self.syntax(), "l.name <> {shards}", shards = crate::scheduler::SHARDS),
        };
        vec![Some(name), self.equals("l.`key`", filter.key.as_deref()), self.equals("l.node", filter.node.as_deref())]
    }
}

fn lease(row: &mut Row) -> Result<LeaseRecord, Error> {
    Ok(LeaseRecord {
        name: row.take()?,
        key: row.take()?,
        slot: row.take()?,
        node_id: row.take()?,
        token: row.take()?,
        acquired_at: row.take()?,
        expires_at: row.take()?,
        is_released: row.take()?,
        is_revoked: row.take()?,
    })
}

impl Edit<'_> {
    pub(super) async fn revoke(&mut self, name: &str, key: &str, slot: Option<u32>) -> Result<Effect, Error> {
        let (syntax, target) = (self.admin.syntax(), label(name, key));
        let in_slot = slot.map(|slot| sql!(syntax, "AND slot = {slot}", slot)).unwrap_or_default();
        let which = sql!(syntax, "{is_lease} {in_slot}", is_lease = self.is_job(name, key), in_slot);
        if self.refuse_renewals(&which).await? == 0 {
            return Err(not_found(format_args!("live lease {target}")));
        }
        let revoked =
            "SELECT slot, node, token FROM {leases} WHERE {which} AND revoked_token = token AND expires_at >= {since}";
        let holder = |mut row: Row| {
            Ok(json!({ "slot": row.take::<u32>()?, "node_id": row.take::<String>()?, "token": row.take::<u64>()? }))
        };
        let holders = self
            .tx
            .rows(sql!(syntax, revoked, which, since = self.now))
            .await?
            .map(holder)
            .collect::<Result<Vec<_>, Error>>()?;
        Ok(Effect { target, before: json!({ "holders": holders }), after: json!({ "revoked": true }) })
    }

    /// The minimum lease goes too, and a lease that only that was keeping ends now. Tells how many were live.
    pub(super) async fn refuse_renewals(&mut self, which: &Sql) -> Result<u64, Error> {
        let update = "UPDATE {leases} SET revoked_token = token, kept_until = 0, \
                      expires_at = CASE WHEN holder = 0 THEN {now} ELSE expires_at END WHERE {which} AND expires_at > {now}";
        self.tx.execute(sql!(self.admin.syntax(), update, which)).await
    }
}
