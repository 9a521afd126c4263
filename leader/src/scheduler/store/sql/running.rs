//! What an attempt asks and saves between its take and its end.

use std::collections::BTreeMap;

use super::link::{SqlJobs, place};
use super::queries::{CHECKPOINT, STANDINGS};
use super::tables::{CHECKPOINTS, PROGRESS};
use crate::error::Error;
use crate::lease::HolderId;
use crate::scheduler::model::{ExecutionId, Progress};
use crate::scheduler::store::work::{Claim, Line, Standing};
use crate::store::sql::{Dialect, Private, Purpose, Request, Sql, last_rows, sql, statements};

impl SqlJobs {
    pub(super) async fn read_standings(&self, executions: &[(ExecutionId, Line)]) -> Result<Vec<Standing>, Error> {
        let mut rows = self.syntax.rows();
        for (n, (id, Line { name, key })) in executions.iter().enumerate() {
            rows.push(&[
                ("n", &n),
                ("scheduled_at", &id.scheduled_at),
                ("serial", &id.serial),
                ("name", name),
                ("key", key),
            ]);
        }
        let script = statements!(self.syntax, STANDINGS, namespace = self.namespace, rows = rows.table());
        let mut standings = vec![
            Standing { has_job: true, has_successor: false, is_disabled: false, last_tick: None };
            executions.len()
        ];
        for row in last_rows(self.send(Request::read("standings", Purpose::Work, script)).await?) {
            *place(&mut standings, &row)? = Standing {
                has_job: row.get("has_job")?,
                has_successor: row.get("has_successor")?,
                is_disabled: row.get("is_disabled")?,
                last_tick: row.get("last_tick")?,
            };
        }
        Ok(standings)
    }

    pub(super) async fn save_checkpoint(&self, Claim { id, holder }: Claim, content: &str) -> Result<bool, Error> {
        let mut script = statements!(
            self.syntax,
            CHECKPOINT,
            namespace = self.namespace,
            scheduled_at = id.scheduled_at,
            serial = id.serial,
            lock = sql!(self.syntax, if self.syntax.dialect == Dialect::Postgres { "FOR SHARE" } else { "" }),
            step = next_step(),
            holder,
            content,
        );
        let saving = script.len();
        if self.database.cluster().is_some() {
            script.extend(self.excluding_takeover(Claim { id, holder }));
        }
        let outputs = self.send(Request::write("checkpoint", Purpose::Change, script)).await?;
        Ok(outputs.iter().take(saving).any(|output| output.affected > 0))
    }

    /// Conflicts with a take on another primary, which a lock on the execution doesn't hold up.
    fn excluding_takeover(&self, Claim { id, holder }: Claim) -> Vec<Sql> {
        let line = sql!(
            self.syntax,
            "SELECT MAX(name), MAX(`key`) INTO @leader_name, @leader_key FROM {executions} \
             WHERE {has_id} AND claim = {holder}",
            has_id = self.has_id(id),
            holder,
        );
        let fence = "namespace = {namespace} AND name = @leader_name AND `key` = @leader_key AND slot = 0";
        let fence = sql!(self.syntax, fence, namespace = self.namespace);
        [line].into_iter().chain(self.database.touching_fence(&fence)).collect()
    }

    /// It reads nothing, so that at SERIALIZABLE it conflicts with no other handler. The lease's fence guards it.
    pub(super) fn writing_checkpoint(&self, Claim { id, holder }: Claim, content: &str) -> Sql {
        let mut batch = self.syntax.batch(CHECKPOINTS);
        batch.push(&[
            ("namespace", &self.namespace),
            ("scheduled_at", &id.scheduled_at),
            ("serial", &id.serial),
            ("claim", &holder),
            ("step", &next_step()),
            ("content", &Private(Some(content))),
        ]);
        let columns = ["claim", "step", "content"];
        let template =
            if self.syntax.dialect == Dialect::Postgres { "{upsert} RETURNING TRUE AS is_ours" } else { "{upsert}" };
        sql!(self.syntax, template, upsert = batch.upsert(&columns, &columns))
    }

    pub(super) async fn save_progress(&self, reports: &[(Claim, Progress)]) -> Result<(), Error> {
        const IS_CLAIM: &str = "r.holder = (SELECT e.claim FROM {executions} e \
                                WHERE e.namespace = r.namespace AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial)";
        let mut batch = self.syntax.batch(PROGRESS);
        let latest: BTreeMap<_, _> =
            reports.iter().map(|(claim, progress)| (claim.id, (claim.holder, progress))).collect();
        for (id, (holder, Progress { done, total })) in latest {
            batch.push(&[
                ("namespace", &self.namespace),
                ("scheduled_at", &id.scheduled_at),
                ("serial", &id.serial),
                ("holder", &holder),
                ("done", done),
                ("total", total),
            ]);
        }
        let set = [("done", "r.done"), ("total", "r.total")];
        let script =
            vec![batch.update_unlocked(IS_CLAIM, &set), batch.insert_missing_if(&sql!(self.syntax, IS_CLAIM), &set)];
        self.send(Request::write("progress", Purpose::Work, script).lazily()).await.map(drop)
    }
}

/// Puts the checkpoints of one claim in order, since these numbers rise within a process.
fn next_step() -> i64 {
    HolderId::fresh().get()
}
