//! Jobs and executions beside a memory store's leases, under one lock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::change::{Beat, Enrolment, Found, HandlerRow, Lookup, NewExecution, Orders};
use super::contract::JobStore;
use super::tables::{Tables, Work};
use super::work::{Claim, Due, End, Ended, Fired, Firing, Line, Offer, Owned, Pages, Range, Standing, Take, Taken};
use crate::error::Error;
use crate::event::Sample;
use crate::lease::{LeaseId, Node};
use crate::scheduler::model::{
    Edit, ExecutionId, ExecutionQuery, ExecutionRecord, ExecutionState, JOBS, JobRecord, Known, Missing, OUTBOX,
    Progress,
};
use crate::store::MemoryStore;

pub(crate) struct MemoryJobs {
    leases: MemoryStore,
    namespaces: Arc<Mutex<BTreeMap<Arc<str>, Tables>>>,
    namespace: Arc<str>,
    /// Whether it takes any name for a handler's.
    is_lenient: bool,
}

impl MemoryJobs {
    pub(crate) fn new(leases: MemoryStore, namespace: Arc<str>) -> Self {
        Self { namespaces: leases.attachment(), leases, namespace, is_lenient: false }
    }

    /// One that needs no scheduler to have started.
    pub(crate) fn lenient(self) -> Self {
        Self { is_lenient: true, ..self }
    }

    /// The unfinished executions with their payloads, in the order in which they were made.
    pub(crate) fn unfinished(&self) -> Vec<(ExecutionRecord, Option<String>)> {
        let mut all: Vec<_> = self
            .locked(|work| work.tables.open.values().map(|open| (open.record.clone(), open.payload.clone())).collect());
        all.sort_by_key(|(record, _)| record.id.serial);
        all
    }

    fn transact<T>(&self, work: impl FnOnce(Work<'_>) -> T) -> Result<T, Error> {
        self.leases.reach().map(|()| self.locked(work))
    }

    pub(super) fn locked<T>(&self, work: impl FnOnce(Work<'_>) -> T) -> T {
        let mut namespaces = self.namespaces.lock();
        let tables = namespaces.entry(Arc::clone(&self.namespace)).or_default();
        let live = |id: &LeaseId, slot| self.leases.live(id, slot);
        work(Work { tables, live: &live, namespace: &self.namespace, now: self.leases.time() })
    }

    fn id(&self, line: &Line) -> LeaseId {
        LeaseId::new(&self.namespace, &line.name, &line.key)
    }

    fn take_all(&self, work: &mut Work<'_>, takes: &[Take], node: &Node) -> Vec<Option<Taken>> {
        let bid = |take: &Take| self.leases.grant(&[take.bid(self.id(&take.offer.line()), node)]).pop();
        takes.iter().map(|take| work.take(take, node, || bid(take))).collect()
    }

    fn hint(&self, topic: &str) {
        self.leases.announce(LeaseId::new(&self.namespace, topic, ""));
    }
}

#[async_trait]
impl JobStore for MemoryJobs {
    async fn enrol(&self, shards: u32) -> Result<Enrolment, Error> {
        self.transact(|work| work.tables.enrol(shards))
    }

    async fn declare(&self, handlers: &[HandlerRow]) -> Result<(), Error> {
        self.transact(|work| handlers.iter().for_each(|handler| work.tables.declare(handler, work.now)))?;
        self.hint(JOBS);
        Ok(())
    }

    async fn heartbeat(&self, _: &str, handlers: &[Beat<'_>], ttl: Duration) -> Result<Option<Orders>, Error> {
        if self.transact(|work| work.tables.beat(handlers, ttl, work.now))? {
            self.hint(JOBS);
        }
        Ok(None)
    }

    async fn pause_all(&self, name: &str, is_paused: bool) -> Result<(), Error> {
        self.transact(|work| work.tables.pause_all(name, is_paused, work.now))?;
        self.hint(JOBS);
        self.hint(OUTBOX);
        Ok(())
    }

    async fn find(&self, lookups: &[Lookup]) -> Result<Vec<Option<Found>>, Error> {
        self.transact(|Work { tables, now, .. }| {
            let find = |Lookup { name, key }: &Lookup| {
                let identity = tables.identities.get(name).or(self.is_lenient.then_some(name))?;
                let job = key.as_ref().and_then(|key| tables.jobs.get(&Line::new(identity, key)));
                Some(Found { identity: identity.clone(), payload: job.and_then(|job| job.payload.clone()), now })
            };
            lookups.iter().map(find).collect()
        })
    }

    async fn known(&self, lines: &[Line]) -> Result<(Vec<Known>, Timestamp), Error> {
        self.transact(|work| (lines.iter().map(|line| work.tables.known(line)).collect(), work.now))
    }

    async fn edit(&self, edits: &[(Line, Edit)]) -> Result<Vec<bool>, Error> {
        let existed =
            self.transact(|work| edits.iter().map(|(line, edit)| work.tables.edit(line, edit, work.now)).collect());
        existed.inspect(|_| self.hint(JOBS))
    }

    async fn enqueue(&self, executions: &[NewExecution]) -> Result<Vec<ExecutionId>, Error> {
        let ids = self.transact(|work| executions.iter().map(|execution| work.tables.enqueue(execution)).collect());
        ids.inspect(|_| self.hint(OUTBOX))
    }

    async fn due(&self, owned: &Owned, ranges: &[Range], _: Duration) -> Result<(Pages<Due>, Vec<Arc<str>>), Error> {
        self.transact(|work| work.due(owned, ranges))
    }

    async fn fire(&self, firings: &[Firing], takes: &[Take], node: &Node, hint: bool) -> Result<Fired, Error> {
        let fired = self.transact(|mut work| Fired {
            moved: firings.iter().map(|firing| work.fire(firing)).collect(),
            taken: self.take_all(&mut work, takes, node),
        })?;
        if hint {
            self.hint(OUTBOX);
        }
        Ok(fired)
    }

    async fn offers(&self, ranges: &[Range], _: Duration) -> Result<Pages<Offer>, Error> {
        self.transact(|work| work.offers(ranges))
    }

    async fn take(&self, takes: &[Take], node: &Node) -> Result<Vec<Option<Taken>>, Error> {
        self.transact(|mut work| self.take_all(&mut work, takes, node))
    }

    async fn standings(&self, executions: &[(ExecutionId, Line)]) -> Result<Vec<Standing>, Error> {
        self.transact(|work| executions.iter().map(|(id, line)| work.standing(*id, line)).collect())
    }

    async fn checkpoint(&self, claim: Claim, content: &str) -> Result<bool, Error> {
        self.transact(|work| work.tables.checkpoint(claim, content))
    }

    async fn progress(&self, reports: &[(Claim, Progress)]) -> Result<(), Error> {
        self.transact(|work| reports.iter().for_each(|(claim, progress)| work.tables.report(*claim, *progress)))
    }

    async fn finish(&self, ends: &[End]) -> Result<Vec<Ended>, Error> {
        self.transact(|mut work| {
            for end in ends {
                work.finish(end);
                self.leases.free(&[end.claim.release(self.id(&end.line))]);
            }
        })?;
        Ok(vec![Ended::Released; ends.len()])
    }

    async fn park(&self, offers: &[Offer]) -> Result<bool, Error> {
        self.transact(|mut work| offers.iter().filter(|offer| work.park(offer)).count() > 0)
    }

    /// Every way to finish an execution here unparks the next.
    async fn mend(&self, _: Option<&Line>) -> Result<(bool, Option<Line>), Error> {
        self.transact(|_| (false, None))
    }

    fn completed(&self, claim: Claim) {
        self.locked(|work| work.tables.close(claim.id, ExecutionState::Done, None, work.now));
    }

    async fn prune(&self, retention: Duration, dead_retention: Duration, limit: u32) -> Result<u64, Error> {
        self.transact(|work| work.tables.prune(retention, dead_retention, limit as usize, work.now) as u64)
    }

    async fn missing(&self, line: &Line) -> Result<Option<Missing>, Error> {
        self.transact(|work| work.tables.missing(line))
    }

    async fn jobs(&self, name: &str, after: Option<&str>, limit: u32) -> Result<Vec<JobRecord>, Error> {
        self.transact(|work| work.tables.jobs(name, after, limit, work.now))
    }

    async fn executions(&self, query: &ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error> {
        self.transact(|work| work.tables.executions(query))
    }

    async fn sample(&self) -> Result<Sample, Error> {
        self.transact(|work| work.tables.sample(work.now))
    }
}
