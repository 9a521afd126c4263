//! Keeping executions that are behind the heads of their lines out of the way.

use super::link::SqlJobs;
use super::queries::{PARK, PARKED, PARKED_HEADS};
use super::tables::{EXECUTIONS, line};
use crate::error::Error;
use crate::scheduler::model::ExecutionId;
use crate::scheduler::store::work::{Line, Offer};
use crate::store::sql::{Purpose, Request, Row, Sql, last_rows, statements};

/// The most parked executions that one round of mending reads.
const PAGE: usize = 500;

impl SqlJobs {
    pub(super) async fn park_offers(&self, offers: &[Offer]) -> Result<bool, Error> {
        let mut rows = self.syntax.rows();
        for (offer, ahead) in offers.iter().filter_map(|offer| Some((offer, offer.behind?))) {
            rows.push(&[
                ("scheduled_at", &offer.id.scheduled_at),
                ("serial", &offer.id.serial),
                ("was", &offer.claim),
                ("ahead_at", &ahead.scheduled_at),
                ("ahead_serial", &ahead.serial),
            ]);
        }
        if rows.is_empty() {
            return Ok(false);
        }
        let script =
            statements!(self.syntax, PARK, namespace = self.namespace, count = rows.len(), rows = rows.table());
        let outputs = self.send(Request::write("park", Purpose::Work, script).lazily()).await?;
        Ok(outputs.iter().any(|output| output.affected > 0))
    }

    pub(super) async fn mend_lines(&self, after: Option<&Line>) -> Result<(bool, Option<Line>), Error> {
        let (name, key) = after.map_or(("", ""), |line| (&line.name, &line.key));
        let script = statements!(self.syntax, PARKED, namespace = self.namespace, name, key, limit = PAGE);
        let mut lines = self.look("parked", script).await?.map(|row| line(&row)).collect::<Result<Vec<_>, Error>>()?;
        let last = lines.last().filter(|_| lines.len() == PAGE).cloned();
        lines.dedup();

        let mut batch = self.syntax.batch(EXECUTIONS);
        for head in self.parked_heads(&lines).await? {
            batch.push(&[
                ("namespace", &self.namespace),
                ("scheduled_at", &head.scheduled_at),
                ("serial", &head.serial),
            ]);
        }
        if batch.is_empty() {
            return Ok((false, last));
        }
        let script = vec![batch.update_unlocked("TRUE", &[("parked", "0")])];
        self.send(Request::write("unpark", Purpose::Upkeep, script).lazily()).await?;
        Ok((true, last))
    }

    async fn parked_heads(&self, lines: &[Line]) -> Result<Vec<ExecutionId>, Error> {
        let mut rows = self.syntax.rows();
        for line in lines {
            rows.push(&[("name", &line.name), ("key", &line.key)]);
        }
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let script = statements!(self.syntax, PARKED_HEADS, namespace = self.namespace, rows = rows.table());
        self.look("parked_heads", script).await?.filter_map(|row| row.get("head").transpose()).collect()
    }

    async fn look(&self, name: &'static str, script: Vec<Sql>) -> Result<impl Iterator<Item = Row>, Error> {
        Ok(last_rows(self.send(Request::read(name, Purpose::Upkeep, script)).await?))
    }
}
