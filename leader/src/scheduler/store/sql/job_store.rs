//! The job store's methods, each of which another file carries out.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::link::SqlJobs;
use crate::error::Error;
use crate::event::Sample;
use crate::lease::Node;
use crate::scheduler::model::{
    Edit, ExecutionId, ExecutionQuery, ExecutionRecord, JobRecord, Known, Missing, Progress,
};
use crate::scheduler::store::change::{Beat, Enrolment, Found, HandlerRow, Lookup, NewExecution, Orders};
use crate::scheduler::store::contract::JobStore;
use crate::scheduler::store::work::{
    Claim, Due, End, Ended, Fired, Firing, Line, Offer, Owned, Pages, Range, Standing, Take, Taken,
};
use crate::store::sql::Sql;

#[async_trait]
impl JobStore for SqlJobs {
    async fn enrol(&self, shards: u32) -> Result<Enrolment, Error> {
        self.read_enrolment(shards).await
    }

    async fn declare(&self, handlers: &[HandlerRow]) -> Result<(), Error> {
        self.write_handlers(handlers).await
    }

    async fn heartbeat(&self, node_id: &str, handlers: &[Beat<'_>], ttl: Duration) -> Result<Option<Orders>, Error> {
        self.check_in(node_id, handlers, ttl).await
    }

    async fn pause_all(&self, name: &str, is_paused: bool) -> Result<(), Error> {
        self.write_pause(name, is_paused).await
    }

    async fn find(&self, lookups: &[Lookup]) -> Result<Vec<Option<Found>>, Error> {
        self.look_up(lookups).await
    }

    async fn known(&self, lines: &[Line]) -> Result<(Vec<Known>, Timestamp), Error> {
        self.read_known(lines).await
    }

    async fn edit(&self, edits: &[(Line, Edit)]) -> Result<Vec<bool>, Error> {
        self.edit_jobs(edits).await
    }

    async fn enqueue(&self, executions: &[NewExecution]) -> Result<Vec<ExecutionId>, Error> {
        self.add_executions(executions).await
    }

    async fn due(
        &self,
        owned: &Owned,
        ranges: &[Range],
        horizon: Duration,
    ) -> Result<(Pages<Due>, Vec<Arc<str>>), Error> {
        self.read_due(owned, ranges, horizon).await
    }

    async fn fire(&self, firings: &[Firing], takes: &[Take], node: &Node, hint: bool) -> Result<Fired, Error> {
        self.fire_ticks(firings, takes, node, hint).await
    }

    async fn offers(&self, ranges: &[Range], horizon: Duration) -> Result<Pages<Offer>, Error> {
        self.read_offers(ranges, horizon).await
    }

    async fn take(&self, takes: &[Take], node: &Node) -> Result<Vec<Option<Taken>>, Error> {
        self.take_between("take", Vec::new(), takes, node, Vec::new()).await.map(|(_, taken)| taken)
    }

    async fn standings(&self, executions: &[(ExecutionId, Line)]) -> Result<Vec<Standing>, Error> {
        self.read_standings(executions).await
    }

    async fn checkpoint(&self, claim: Claim, content: &str) -> Result<bool, Error> {
        self.save_checkpoint(claim, content).await
    }

    fn checkpointing(&self, claim: Claim, content: &str) -> Option<Sql> {
        Some(self.writing_checkpoint(claim, content))
    }

    async fn progress(&self, reports: &[(Claim, Progress)]) -> Result<(), Error> {
        self.save_progress(reports).await
    }

    async fn finish(&self, ends: &[End]) -> Result<Vec<Ended>, Error> {
        self.finish_claims(ends).await
    }

    async fn park(&self, offers: &[Offer]) -> Result<bool, Error> {
        self.park_offers(offers).await
    }

    async fn mend(&self, after: Option<&Line>) -> Result<(bool, Option<Line>), Error> {
        self.mend_lines(after).await
    }

    fn completion(&self, claim: Claim) -> Option<Sql> {
        self.mark_done(claim)
    }

    async fn realign(&self, token: u64) -> Result<(), Error> {
        self.realign_all(token).await
    }

    async fn settle(&self) -> Result<(), Error> {
        self.settle_watched().await
    }

    async fn prune(&self, retention: Duration, dead_retention: Duration, limit: u32) -> Result<u64, Error> {
        self.prune_old(retention, dead_retention, limit).await
    }

    async fn missing(&self, line: &Line) -> Result<Option<Missing>, Error> {
        self.read_missing(line).await
    }

    async fn jobs(&self, name: &str, after: Option<&str>, limit: u32) -> Result<Vec<JobRecord>, Error> {
        self.list_jobs(name, after, limit).await
    }

    async fn executions(&self, query: &ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error> {
        self.list_executions(query).await
    }

    async fn sample(&self) -> Result<Sample, Error> {
        self.read_sample().await
    }
}
