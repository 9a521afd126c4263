//! Handlers: declaring them, keeping them live, and looking them up.

use std::collections::BTreeMap;
use std::time::Duration;

use super::link::{HANDLERS, SqlJobs, only};
use super::queries::LOOKUP;
use crate::error::Error;
use crate::scheduler::model::{JOBS, OUTBOX};
use crate::scheduler::store::change::{Beat, Enrolment, Found, HandlerRow, Lookup, Orders};
use crate::store::sql::{Purpose, Request, Row, Sql, Table, Transaction, last_rows, sql, statements, unexpected};

const SHARD_COUNTS: Table = Table { name: "{shard_counts}", primary_key: &["namespace"] };

impl SqlJobs {
    pub(super) async fn read_enrolment(&self, shards: u32) -> Result<Enrolment, Error> {
        let syntax = &self.syntax;
        let namespace = &self.namespace;
        let mut batch = syntax.batch(SHARD_COUNTS);
        batch.push(&[("namespace", namespace), ("shards", &shards)]);
        let request = Request::write("enrol", Purpose::Upkeep, vec![batch.insert_missing(&[("shards", "r.shards")])]);
        let reads = vec![
            sql!(syntax, "SELECT shards FROM {shard_counts} WHERE namespace = {namespace}", namespace),
            sql!(syntax, "SELECT name, stored_as FROM {handlers} WHERE namespace = {namespace}", namespace),
        ];
        let [_, count, names] = self.results(request.after_commit(reads)).await?;
        let identity = |row: Row| Ok((row.get("name")?, row.get("stored_as")?));
        let identities = names.into_iter().map(identity).collect::<Result<_, Error>>()?;
        let count = only(count)?;
        Ok(Enrolment { shards: count.get::<u32>("shards")?.max(1), identities })
    }

    /// Only what differs is written, so that a lock on one handler's row keeps no node from starting.
    pub(super) async fn write_handlers(&self, handlers: &[HandlerRow]) -> Result<(), Error> {
        let query = sql!(
            self.syntax,
            "SELECT name, title, misfire, overlap, backlog, coalesce(done_within, 0) AS done_within, disabled \
             FROM {handlers} WHERE namespace = {namespace}",
            namespace = self.namespace,
        );
        let [rows] = self.results(Request::read("declared", Purpose::Upkeep, vec![query])).await?;
        let stored = rows.into_iter().map(|row| Ok((row.get("name")?, row))).collect::<Result<Stored, Error>>()?;
        let mut script = self.handler_changes(handlers, &stored);
        if script.is_empty() {
            return Ok(());
        }
        script.extend(self.notify(JOBS));
        self.send(Request::write("declare", Purpose::Change, script)).await.map(drop)
    }

    fn handler_changes(&self, handlers: &[HandlerRow], stored: &Stored) -> Vec<Sql> {
        // In the order of their names, so that nodes that start together can't deadlock.
        let by_name: BTreeMap<_, _> = handlers
            .iter()
            .flat_map(|handler| handler.names.iter().chain([&handler.identity]).map(move |name| (name, handler)))
            .collect();
        let mut batch = self.syntax.batch(HANDLERS);
        for (name, HandlerRow { identity, name: title, policy, done_within, is_enabled, .. }) in by_name {
            let backlog = policy.backlog.to_string();
            let deadline = done_within.unwrap_or_default().as_micros().to_string();
            let wanted = [
                ("title", &**title),
                ("misfire", policy.misfire.as_str()),
                ("overlap", policy.overlap.as_str()),
                ("backlog", &backlog),
                ("done_within", &deadline),
                ("disabled", if *is_enabled { "0" } else { "1" }),
            ];
            let has =
                |row: &Row| wanted.iter().all(|(column, value)| row.get::<String>(column).is_ok_and(|v| v == *value));
            if !stored.get(&**name).is_some_and(has) {
                batch.push(&[
                    ("namespace", &self.namespace),
                    ("name", name),
                    ("stored_as", identity),
                    ("title", title),
                    ("misfire", &policy.misfire.as_str()),
                    ("overlap", &policy.overlap.as_str()),
                    ("backlog", &policy.backlog),
                    ("done_within", done_within),
                    ("disabled", &!is_enabled),
                ]);
            }
        }
        if batch.is_empty() {
            return Vec::new();
        }
        let set = [
            ("stored_as", "r.stored_as"),
            ("title", "r.title"),
            ("misfire", "r.misfire"),
            ("overlap", "r.overlap"),
            ("backlog", "r.backlog"),
            ("done_within", "r.done_within"),
            ("disabled", "r.disabled"),
        ];
        let enabled_at = ("enabled_at", "CASE WHEN l.disabled > r.disabled THEN {now} ELSE l.enabled_at END");
        vec![
            batch.insert_missing(&set),
            batch.update("l.stored_as = r.stored_as", &[&set[1..], &[enabled_at]].concat()),
        ]
    }

    pub(super) async fn write_pause(&self, name: &str, is_paused: bool) -> Result<(), Error> {
        let hints = [JOBS, OUTBOX].into_iter().filter_map(|topic| self.notify(topic));
        let script = [self.pausing_all(name, is_paused)].into_iter().chain(hints).collect();
        self.send(Request::write("pause_all", Purpose::Change, script)).await.map(drop)
    }

    pub(crate) async fn pause_all_within(
        &self,
        tx: &mut impl Transaction,
        name: &str,
        is_paused: bool,
    ) -> Result<(), Error> {
        self.database.run_within(tx, vec![vec![self.pausing_all(name, is_paused)]]).await.map(drop)
    }

    /// It changes no row if the handler is already so.
    pub(super) fn pausing_all(&self, name: &str, is_paused: bool) -> Sql {
        let template = "UPDATE {handlers} SET paused_all = {is_paused}, resumed_all_at = {now} \
                        WHERE namespace = {namespace} AND name = {name} AND paused_all <> {is_paused}";
        sql!(self.syntax, template, namespace = self.namespace, name, is_paused)
    }

    pub(super) async fn check_in(
        &self,
        node: &str,
        handlers: &[Beat<'_>],
        ttl: Duration,
    ) -> Result<Option<Orders>, Error> {
        let mut batch = self.syntax.batch(HANDLERS);
        for (name, success) in handlers {
            batch.push(&[("namespace", &self.namespace), ("name", name), ("success", success), ("ttl", &ttl)]);
        }
        let set = [
            ("live_until", "{greatest}(l.live_until, {now} + r.ttl)"),
            ("seen_at", "{greatest}(l.seen_at, {now})"),
            (
                "last_success_at",
                "CASE WHEN r.success > coalesce(l.last_success_at, 0) THEN r.success ELSE l.last_success_at END",
            ),
        ];
        // In one statement, so that a node that learns of its undraining also learns the number of shards by then.
        let query = sql!(
            self.syntax,
            "SELECT c.shards, d.node, h.name, {is_clock_behind} AS is_clock_behind FROM {shard_counts} c \
             LEFT JOIN {drains} d ON d.namespace = c.namespace AND d.node = {node} \
             LEFT JOIN {handlers} h ON h.namespace = d.namespace AND h.live_until <= {now} \
             WHERE c.namespace = {namespace}",
            namespace = self.namespace,
            is_clock_behind = self.is_clock_behind(),
            node,
        );
        let request = if batch.is_empty() {
            Request::read("heartbeat", Purpose::Upkeep, vec![query])
        } else {
            // A row that is locked is nearly always another node's heartbeat, which says the same.
            Request::write("heartbeat", Purpose::Upkeep, vec![batch.update_unlocked("TRUE", &set), query])
        };
        let mut orders = None;
        for row in last_rows(self.send(request).await?) {
            let shards = row.get::<u32>("shards")?.max(1);
            let is_clock_behind = row.get("is_clock_behind")?;
            let orders = orders.get_or_insert(Orders { shards, drained: None, is_clock_behind });
            if row.get::<Option<String>>("node")?.is_some() {
                orders.drained.get_or_insert_default().extend(row.get::<Option<String>>("name")?);
            }
        }
        Ok(orders)
    }

    /// An expression for whether a heartbeat has seen the clock over a second later than it is.
    pub(super) fn is_clock_behind(&self) -> Sql {
        let template = "CASE WHEN (SELECT max(s.seen_at) FROM {handlers} s WHERE s.namespace = {namespace}) > {now} + 1000000 \
                        THEN 1 ELSE 0 END";
        sql!(self.syntax, template, namespace = self.namespace)
    }

    pub(super) async fn look_up(&self, lookups: &[Lookup]) -> Result<Vec<Option<Found>>, Error> {
        let mut rows = self.syntax.rows();
        for (n, Lookup { name, key }) in lookups.iter().enumerate() {
            rows.push(&[("n", &n), ("name", name), ("key", &key.as_deref())]);
        }
        let script = statements!(self.syntax, LOOKUP, namespace = self.namespace, rows = rows.table());
        let mut found = vec![None; lookups.len()];
        for row in last_rows(self.send(Request::read("lookup", Purpose::Work, script)).await?) {
            if let Some(identity) = row.get("identity")? {
                let place = found.get_mut(row.get::<usize>("n")?).ok_or_else(unexpected)?;
                *place = Some(Found { identity, payload: row.get("payload")?, now: row.get("now")? });
            }
        }
        Ok(found)
    }
}

/// What the database has for each name.
type Stored = BTreeMap<String, Row>;
