//! The job store's methods. Each job is changed by itself.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{join_all, try_join_all};
use jiff::Timestamp;

use super::format::{KEPT_EXECUTIONS, MAX_BACKLOG, MAX_CHECKPOINT};
use super::shelf::Shelf;
use crate::error::{Error, ErrorKind};
use crate::event::Sample;
use crate::lease::{LeaseId, Node};
use crate::scheduler::model::{
    Edit, ExecutionId, ExecutionQuery, ExecutionRecord, ExecutionState, JOBS, JobRecord, Known, Missing, OUTBOX,
    Progress, SHARDS,
};
use crate::scheduler::store::change::{Beat, Enrolment, Found, HandlerRow, Lookup, NewExecution, Orders};
use crate::scheduler::store::contract::JobStore;
use crate::scheduler::store::tables::{Tables, Work};
use crate::scheduler::store::work::{
    Claim, Due, End, Ended, Fired, Firing, Line, Offer, Owned, Pages, Range, Standing, Take, Taken,
};
use crate::store::records::{Live, RecordStore};
use crate::store::{Acquired, Released};
use crate::time::after;

pub(crate) struct RecordJobs(Shelf);

pub(crate) fn needs_sql(what: &str) -> Error {
    let message =
        format!("{what} need a SQL store; Redis, etcd and Kubernetes run only the jobs that the code declares");
    Error::new(ErrorKind::Unsupported, message)
}

impl RecordJobs {
    pub(crate) fn new(store: Arc<RecordStore>, namespace: Arc<str>) -> Self {
        Self(Shelf { store, namespace })
    }

    /// Works on `tables`, knowing of the `leases` that are live.
    fn work<T>(&self, tables: &mut Tables, now: Timestamp, leases: &[Live], work: impl FnOnce(Work<'_>) -> T) -> T {
        let live = |id: &LeaseId, slot| {
            let lease = leases.iter().find(|lease| lease.id == *id && lease.holder.slot() == slot)?;
            Some((lease.holder.token(), after(now, lease.left)))
        };
        work(Work { tables, live: &live, namespace: &self.0.namespace, now })
    }

    async fn look<T>(&self, look: impl FnOnce(Work<'_>) -> T) -> Result<T, Error> {
        let (mut tables, now) = self.0.all().await?;
        Ok(self.work(&mut tables, now, &[], look))
    }

    async fn take_one(&self, take: &Take, node: &Node) -> Result<Option<Taken>, Error> {
        let (leases, id) = (&self.0.store.leases, self.0.id(&take.offer.name));
        let Some(granted @ Acquired::Granted { .. }) = leases.acquire(&[take.bid(id.clone(), node)]).await?.pop()
        else {
            return Ok(None);
        };
        let claim =
            |tables: &mut _, now| self.work(tables, now, &[], |mut work| work.take(take, node, || Some(granted)));
        let taken = self.0.change_job(&take.offer.name, None, claim).await?;
        if taken.is_none() {
            leases.release(&[take.claim().release(id)]).await?;
        }
        Ok(taken)
    }

    async fn finish_one(&self, end: &End) -> Result<Ended, Error> {
        let record = |tables: &mut _, now| self.work(tables, now, &[], |mut work| work.finish(end));
        self.0.change_job(&end.line.name, None, record).await?;
        let released = self.0.store.leases.release(&[end.claim.release(self.0.id(&end.line.name))]).await?;
        Ok(if released == [Released::Done] { Ended::Released } else { Ended::Recorded })
    }

    /// The name of the job that has the execution.
    async fn owner(&self, claim: Claim) -> Result<Option<String>, Error> {
        self.look(|work| work.tables.open.remove(&claim.id).map(|open| open.record.name)).await
    }
}

/// Sees every change through, even if another fails.
async fn each<T>(changes: impl Iterator<Item = impl Future<Output = Result<T, Error>>>) -> Result<Vec<T>, Error> {
    join_all(changes).await.into_iter().collect()
}

#[async_trait]
impl JobStore for RecordJobs {
    async fn enrol(&self, shards: u32) -> Result<Enrolment, Error> {
        self.0.change_handlers(None, |tables, _| tables.enrol(shards)).await
    }

    async fn declare(&self, handlers: &[HandlerRow]) -> Result<(), Error> {
        if let Some(handler) = handlers.iter().find(|handler| handler.policy.backlog > MAX_BACKLOG) {
            return Err(needs_sql("backlogs above 1,000").context(format_args!("in the job {:?}", handler.name)));
        }
        let declare = |tables: &mut Tables, now| handlers.iter().for_each(|handler| tables.declare(handler, now));
        self.0.change_handlers(Some(JOBS), declare).await
    }

    async fn heartbeat(&self, _: &str, handlers: &[Beat<'_>], ttl: Duration) -> Result<Option<Orders>, Error> {
        let beat = |tables: &mut Tables, now| {
            tables.beat(handlers, ttl, now);
            let is_clock_behind = tables.see_clock(now);
            tables.shards.map(|shards| Orders { shards, drained: None, is_clock_behind })
        };
        self.0.change_handlers(None, beat).await
    }

    async fn pause_all(&self, name: &str, is_paused: bool) -> Result<(), Error> {
        self.0.change_handlers(Some(JOBS), |tables, now| tables.pause_all(name, is_paused, now)).await
    }

    async fn find(&self, lookups: &[Lookup]) -> Result<Vec<Option<Found>>, Error> {
        let (tables, now) = self.0.handlers().await?;
        let found = |identity: &String| Found { identity: identity.clone(), payload: None, now };
        Ok(lookups.iter().map(|lookup| tables.identities.get(&lookup.name).map(found)).collect())
    }

    async fn known(&self, lines: &[Line]) -> Result<(Vec<Known>, Timestamp), Error> {
        self.look(|work| (lines.iter().map(|line| work.tables.known(line)).collect(), work.now)).await
    }

    async fn edit(&self, edits: &[(Line, Edit)]) -> Result<Vec<bool>, Error> {
        if edits.iter().any(|(_, edit)| matches!(edit, Edit::Put { .. })) {
            return Err(needs_sql("jobs that are made at run time"));
        }
        let handlers = &self.0.handlers().await?.0.handlers;
        let change = |(line, edit): &(Line, Edit), tables: &mut Tables, now| {
            tables.handlers.clone_from(handlers);
            line.key.is_empty() && tables.edit(line, edit, now)
        };
        each(
            edits
                .iter()
                .map(|edit| self.0.change_job(&edit.0.name, Some(JOBS), |tables, now| change(edit, tables, now))),
        )
        .await
    }

    /// Only a starting node does this. The client refuses a program's tasks.
    async fn enqueue(&self, executions: &[NewExecution]) -> Result<Vec<ExecutionId>, Error> {
        each(executions.iter().map(|new| self.0.change_job(&new.name, Some(OUTBOX), |tables, _| tables.enqueue(new))))
            .await
    }

    async fn due(&self, owned: &Owned, ranges: &[Range], _: Duration) -> Result<(Pages<Due>, Vec<Arc<str>>), Error> {
        self.look(|work| work.due(owned, ranges)).await
    }

    async fn fire(&self, firings: &[Firing], takes: &[Take], node: &Node, hint: bool) -> Result<Fired, Error> {
        let shards = self.0.store.leases.of(&self.0.id(SHARDS)).await?;
        let fire = |firing: &Firing, tables: &mut Tables, now| {
            let has_moved = self.work(tables, now, &shards, |mut work| work.fire(firing));
            // They don't count towards the backlog, and would pile up while nothing can be taken.
            if let Some(tick) = firing.plan.runs.first().filter(|_| has_moved && firing.job.policy.gives_way()) {
                tables.skip_unclaimed_before(*tick, now);
            }
            has_moved
        };
        let topic = hint.then_some(OUTBOX);
        let moves =
            firings.iter().map(|it| self.0.change_job(&it.job.name, topic, |tables, now| fire(it, tables, now)));
        Ok(Fired { moved: each(moves).await?, taken: self.take(takes, node).await? })
    }

    async fn offers(&self, ranges: &[Range], _: Duration) -> Result<Pages<Offer>, Error> {
        let (mut tables, now) = self.0.all().await?;
        let claimed = tables.open.values().filter(|open| open.record.state == ExecutionState::Claimed);
        let claimed = claimed.filter(|open| open.available_at <= now).map(|open| &*open.record.name);
        let wanted = claimed.filter(|name| ranges.iter().any(|range| *range.name == **name));
        let ids: Vec<_> = wanted.map(|name| self.0.id(name)).collect();
        let leases = try_join_all(ids.iter().map(|id| self.0.store.leases.of(id))).await?;
        let leases: Vec<_> = leases.into_iter().flatten().collect();
        Ok(self.work(&mut tables, now, &leases, |work| work.offers(ranges)))
    }

    async fn take(&self, takes: &[Take], node: &Node) -> Result<Vec<Option<Taken>>, Error> {
        each(takes.iter().map(|take| self.take_one(take, node))).await
    }

    async fn standings(&self, executions: &[(ExecutionId, Line)]) -> Result<Vec<Standing>, Error> {
        self.look(|work| executions.iter().map(|(id, line)| work.standing(*id, line)).collect()).await
    }

    async fn checkpoint(&self, claim: Claim, content: &str) -> Result<bool, Error> {
        if content.len() > MAX_CHECKPOINT {
            return Err(needs_sql("checkpoints above 16 KiB"));
        }
        let Some(name) = self.owner(claim).await? else { return Ok(false) };
        self.0.change_job(&name, None, |tables, _| tables.checkpoint(claim, content)).await
    }

    async fn progress(&self, reports: &[(Claim, Progress)]) -> Result<(), Error> {
        for (claim, progress) in reports {
            if let Some(name) = self.owner(*claim).await? {
                self.0.change_job(&name, None, |tables, _| tables.report(*claim, *progress)).await?;
            }
        }
        Ok(())
    }

    async fn finish(&self, ends: &[End]) -> Result<Vec<Ended>, Error> {
        each(ends.iter().map(|end| self.finish_one(end))).await
    }

    /// The handlers come last, as they hold the sign that there is something to do.
    async fn realign(&self, _: u64) -> Result<(), Error> {
        let (mut all, now) = self.0.all().await?;
        let is_behind = all.see_clock(now);
        let realign = |line: &Line, tables: &mut Tables, now| tables.realign_job(line, is_behind, KEPT_EXECUTIONS, now);
        each(all.jobs.keys().map(|line| self.0.change_job(&line.name, None, |tables, now| realign(line, tables, now))))
            .await?;
        self.0.change_handlers(None, Tables::realign_handlers).await
    }

    /// Only the head of a line is ever offered.
    async fn park(&self, _: &[Offer]) -> Result<bool, Error> {
        Ok(false)
    }

    async fn mend(&self, _: Option<&Line>) -> Result<(bool, Option<Line>), Error> {
        Ok((false, None))
    }

    /// A record is cut short each time that it is written.
    async fn prune(&self, _: Duration, _: Duration, _: u32) -> Result<u64, Error> {
        Ok(0)
    }

    async fn missing(&self, line: &Line) -> Result<Option<Missing>, Error> {
        self.look(|work| work.tables.missing(line)).await
    }

    async fn jobs(&self, name: &str, after: Option<&str>, limit: u32) -> Result<Vec<JobRecord>, Error> {
        self.look(|work| work.tables.jobs(name, after, limit, work.now)).await
    }

    async fn executions(&self, query: &ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error> {
        self.look(|work| work.tables.executions(query)).await
    }

    async fn sample(&self) -> Result<Sample, Error> {
        self.look(|work| work.tables.sample(work.now)).await
    }
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use xtask::clusters::Engine;

    use super::*;
    use crate::ElectorFactory;
    use crate::keeper::Backend;
    use crate::scheduler::{Execution, Job, Scheduler};

    #[tokio::test]
    async fn a_job_goes_on_after_the_clock_is_set_back() {
        for url in Engine::ALL.into_iter().filter_map(xtask::kit::shared_url) {
            let builder = ElectorFactory::builder().namespace(fastrand::u64(..).to_string());
            let factory = builder.connect(&url).await.unwrap();
            let Backend::Records(store) = &factory.0.keeper.backend else { unreachable!() };
            let shelf = Shelf { store: Arc::clone(store), namespace: factory.namespace().into() };
            let (ticks, ticked) = tokio::sync::watch::channel(Timestamp::MIN);
            let handler = move |execution: Execution| {
                ticks.send_replace(execution.scheduled_at());
                async {}
            };
            let builder = Scheduler::builder(&factory).shard_lease(Duration::from_secs(3));
            let _node = builder.jobs([Job::new("x", handler).every(Duration::from_secs(1))]).start().await.unwrap();
            xtask::kit::eventually("it runs", async || *ticked.borrow() > Timestamp::MIN).await;

            // What a clock that was an hour ahead leaves behind.
            let ahead = Timestamp::from_second(Timestamp::now().as_second() + 3_600).unwrap();
            let fire_early = |tables: &mut Tables, now| {
                for job in tables.jobs.values_mut() {
                    (job.row.next_at, job.row.local_at, job.updated_at, job.revision) = (Some(ahead), None, ahead, 1);
                }
                now
            };
            let set_back_at = shelf.change_job("x", None, fire_early).await.unwrap();
            shelf.change_handlers(None, |tables, _| tables.see_clock(ahead)).await.unwrap();

            xtask::kit::eventually("it runs again", async || *ticked.borrow() > set_back_at).await;
            factory.shutdown().await;
            assert!(shelf.handlers().await.unwrap().0.seen_at < Some(ahead));
        }
    }
}
