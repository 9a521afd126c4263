//! Both of a machine's stores, as decorators that send each call over its faulty wire.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::database::{self, Database, at_once};
use super::trace::{Cause, Fact, record};
use crate::election::{ElectorFactory, Lease};
use crate::error::Error;
use crate::event::Sample;
use crate::lease::{Holder, LeaseId, Node};
use crate::runtime::simulated::Driver;
use crate::runtime::unless;
use crate::scheduler::Client;
use crate::scheduler::model::{
    Edit, ExecutionId, ExecutionQuery, ExecutionRecord, JobRecord, Known, Missing, Progress, RUNNING,
};
use crate::scheduler::store::{
    Beat, Claim, Due, End, Ended, Enrolment, Fired, Firing, Found, HandlerRow, JobStore, Line, Lookup, NewExecution,
    Offer, Orders, Owned, Pages, Range, Standing, Take, Taken,
};
use crate::simulator::faults::Faults;
use crate::simulator::random::chance;
use crate::simulator::wire::{Service, Wire};
use crate::simulator::world::{self, MILLISECOND, Machine};
use crate::store::{
    Acquire, Acquired, Candidate, LeaseStore, MemoryStore, Registration, Release, Released, Releases, Renew,
};

const STATEMENT_TIMEOUT: Duration = Duration::from_millis(600);

#[derive(Clone)]
pub(super) struct Link {
    wire: Arc<Wire>,
    database: Arc<Mutex<Database>>,
    leases: MemoryStore,
}

impl Link {
    pub(super) fn new(machine: Machine, database: &Arc<Mutex<Database>>, faults: Faults) -> Self {
        let wire = Wire::new(machine, faults, |machine, kind, until| record(machine, Fact::Fault { kind, until }));
        Self { wire, database: Arc::clone(database), leases: database.lock().server.leases.clone() }
    }

    /// A client on a new factory. Call it in a task of the link's machine.
    pub(super) fn client(&self, node_id: &str) -> Client {
        let builder = ElectorFactory::builder().node_id(node_id).statement_timeout(STATEMENT_TIMEOUT);
        Client::on(&builder.drain_timeout(STATEMENT_TIMEOUT).store(self.clone()).unwrap(), Arc::new(self.clone()))
    }

    /// Commits a handler's transaction, with its effect and the mark of completion, as a SQL store's fence does.
    pub(super) async fn commit(&self, id: ExecutionId, lease: &Lease) -> Result<(), Error> {
        let (machine, claim, grant) =
            (self.wire.machine, Claim { id, holder: lease.hold.holder }, lease.hold.grant.clone());
        let commit = move |database: &mut Database, _| {
            let is_committed = database.server.complete(claim, &grant.id, grant.token);
            if is_committed {
                record(machine, Fact::Effect(database::id(id)));
            }
            is_committed
        };
        if self.write(Cause::Complete, commit).await? {
            return Ok(());
        }
        lease.hold.lose();
        Err(lease.hold.lost_error())
    }

    /// Fails while the store is down.
    async fn reach(&self) -> Result<(), Error> {
        if world::now() >= self.database.lock().down_until {
            return Ok(());
        }
        self.wire.machine.delay(MILLISECOND).await;
        Err(Error::unavailable("the connection was refused"))
    }

    /// A call of the job store, which has its own timeout. `serve` is told whether it finds all rows locked.
    async fn ask<T: 'static>(&self, serve: impl Fn(&mut Database, bool) -> T + 'static) -> Result<T, Error> {
        self.reach().await?;
        let database = Arc::clone(&self.database);
        let call = self.wire.call(move |service| {
            let mut database = database.lock();
            database.requests += 1;
            serve(&mut database, service == Service::Locked)
        });
        let answer = unless(self.wire.machine.sleep(STATEMENT_TIMEOUT), call).await;
        answer.unwrap_or_else(|| Err(Error::unavailable("no answer in time")))
    }

    async fn write<T: 'static>(
        &self,
        cause: Cause,
        serve: impl Fn(&mut Database, bool) -> T + 'static,
    ) -> Result<T, Error> {
        let machine = self.wire.machine;
        self.ask(move |database, is_locked| {
            let answer = serve(database, is_locked);
            database.observe(machine, cause);
            answer
        })
        .await
    }

    /// A call of the lease store. Like a SQL store, it first cuts short what a clock that went back has left of `ids`.
    async fn ask_leases<T: 'static>(
        &self,
        ids: Vec<LeaseId>,
        serve: impl Fn(&Database) -> T + 'static,
    ) -> Result<T, Error> {
        self.reach().await?;
        let database = Arc::clone(&self.database);
        let serve = move |_| {
            let database = database.lock();
            for id in ids.iter().filter(|_| database.was_set_back) {
                database.server.shorten_leases(Some(id));
            }
            serve(&database)
        };
        self.wire.call(serve).await
    }
}

#[async_trait]
impl LeaseStore for Link {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        let (ids, requests) = (requests.iter().map(|request| request.id.clone()).collect(), requests.to_vec());
        // A late copy that found its own lease ended by a jump would change the token under its holder. No promise
        // covers such a jump, so the copy is dropped.
        let jumps = self.database.lock().jumps;
        self.ask_leases(ids, move |database| {
            if database.jumps == jumps {
                database.server.leases.grant(&requests)
            } else {
                vec![Acquired::Locked; requests.len()]
            }
        })
        .await
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        let requests = requests.to_vec();
        self.ask_leases(Vec::new(), move |database| {
            let pass_over = |renew: &Renew| {
                let is_locked = renew.id.name() == RUNNING && database.is_locked(renew.id.key(), "");
                Renew { lease: if is_locked { Duration::ZERO } else { renew.lease }, ..renew.clone() }
            };
            at_once(database.server.leases.renew(&requests.iter().map(pass_over).collect::<Vec<_>>()))
        })
        .await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        let requests = requests.to_vec();
        self.ask_leases(Vec::new(), move |database| at_once(database.server.leases.release(&requests))).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        let id = id.clone();
        self.ask_leases(vec![id.clone()], move |database| at_once(database.server.leases.holders(&id))).await
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        let registration = registration.clone();
        self.ask_leases(Vec::new(), move |database| at_once(database.server.leases.register(&registration))).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        let id = id.clone();
        self.ask_leases(vec![id.clone()], move |database| at_once(database.server.leases.candidates(&id))).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.leases.prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.leases.now().await
    }

    /// Progress must not depend on hints, so they are lost even after the faults have healed.
    async fn releases(&self) -> Result<Releases, Error> {
        Ok(Box::pin(self.leases.releases().await?.filter(|_| ready(chance(70)))))
    }

    fn inner(&self) -> Option<&dyn LeaseStore> {
        Some(&self.leases)
    }
}

/// Passes over the rows that are locked.
fn take(database: &Database, takes: &[Take], node: &Node, is_locked: bool) -> Vec<Option<Taken>> {
    let one = |take: &Take| {
        let is_free = !is_locked && !database.is_locked(&take.offer.name, &take.offer.key);
        is_free.then(|| at_once(database.server.jobs.take(std::slice::from_ref(take), node)).remove(0))?
    };
    takes.iter().map(one).collect()
}

#[async_trait]
impl JobStore for Link {
    async fn enrol(&self, shards: u32) -> Result<Enrolment, Error> {
        self.ask(move |database, _| at_once(database.server.jobs.enrol(shards))).await
    }

    async fn declare(&self, handlers: &[HandlerRow]) -> Result<(), Error> {
        let handlers = handlers.to_vec();
        self.write(Cause::Edit, move |database, _| at_once(database.server.jobs.declare(&handlers))).await
    }

    async fn heartbeat(&self, node_id: &str, handlers: &[Beat<'_>], ttl: Duration) -> Result<Option<Orders>, Error> {
        let (node_id, names): (_, Vec<_>) =
            (node_id.to_owned(), handlers.iter().map(|(name, _)| (*name).to_owned()).collect());
        self.ask(move |database, is_locked| {
            let beats: Vec<_> = names.iter().filter(|_| !is_locked).map(|name| (name.as_str(), None)).collect();
            database.server.heartbeat(&node_id, &beats, ttl)
        })
        .await
    }

    async fn pause_all(&self, name: &str, is_paused: bool) -> Result<(), Error> {
        let name = name.to_owned();
        self.write(Cause::Edit, move |database, _| at_once(database.server.jobs.pause_all(&name, is_paused))).await
    }

    async fn find(&self, lookups: &[Lookup]) -> Result<Vec<Option<Found>>, Error> {
        let lookups = lookups.to_vec();
        self.ask(move |database, _| at_once(database.server.jobs.find(&lookups))).await
    }

    async fn known(&self, lines: &[Line]) -> Result<(Vec<Known>, Timestamp), Error> {
        let lines = lines.to_vec();
        self.ask(move |database, _| at_once(database.server.jobs.known(&lines))).await
    }

    async fn edit(&self, edits: &[(Line, Edit)]) -> Result<Vec<bool>, Error> {
        let edits = edits.to_vec();
        self.write(Cause::Edit, move |database, _| at_once(database.server.jobs.edit(&edits))).await
    }

    async fn enqueue(&self, executions: &[NewExecution]) -> Result<Vec<ExecutionId>, Error> {
        let executions = executions.to_vec();
        self.write(Cause::Enqueue, move |database, _| database.server.enqueue(&executions)).await
    }

    async fn due(
        &self,
        owned: &Owned,
        ranges: &[Range],
        horizon: Duration,
    ) -> Result<(Pages<Due>, Vec<Arc<str>>), Error> {
        let (owned, ranges) = (owned.clone(), ranges.to_vec());
        self.ask(move |database, _| at_once(database.server.jobs.due(&owned, &ranges, horizon))).await
    }

    async fn fire(&self, firings: &[Firing], takes: &[Take], node: &Node, hint: bool) -> Result<Fired, Error> {
        let (firings, takes, node) = (firings.to_vec(), takes.to_vec(), node.clone());
        let fire = move |database: &mut Database, is_locked: bool| {
            database.accept(firings.iter().map(|Firing { job, .. }| (&*job.name, &*job.key)))?;
            let one = |firing: &Firing| {
                !is_locked
                    && !database.is_locked(&firing.job.name, &firing.job.key)
                    && at_once(database.server.jobs.fire(std::slice::from_ref(firing), &[], &node, hint)).moved[0]
            };
            Ok(Fired { moved: firings.iter().map(one).collect(), taken: take(database, &takes, &node, is_locked) })
        };
        self.write(Cause::Fire, fire).await?
    }

    async fn offers(&self, ranges: &[Range], horizon: Duration) -> Result<Pages<Offer>, Error> {
        let (machine, ranges) = (self.wire.machine, ranges.to_vec());
        self.ask(move |database, _| {
            let pages = at_once(database.server.jobs.offers(&ranges, horizon));
            for offer in pages.pages.iter().flat_map(|page| &page.rows).filter(|offer| offer.behind.is_some()) {
                record(machine, Fact::OfferedBehind(database::id(offer.id)));
            }
            pages
        })
        .await
    }

    async fn take(&self, takes: &[Take], node: &Node) -> Result<Vec<Option<Taken>>, Error> {
        let (takes, node) = (takes.to_vec(), node.clone());
        self.write(Cause::Take, move |database, is_locked| {
            database.accept(takes.iter().map(|Take { offer, .. }| (&*offer.name, &*offer.key)))?;
            Ok(take(database, &takes, &node, is_locked))
        })
        .await?
    }

    async fn standings(&self, executions: &[(ExecutionId, Line)]) -> Result<Vec<Standing>, Error> {
        let executions = executions.to_vec();
        self.ask(move |database, _| at_once(database.server.jobs.standings(&executions))).await
    }

    async fn finish(&self, ends: &[End]) -> Result<Vec<Ended>, Error> {
        let ends = ends.to_vec();
        self.write(Cause::Finish, move |database, is_locked| {
            database.accept(ends.iter().map(|End { line, .. }| (&*line.name, &*line.key)))?;
            let one = |end: &End| {
                if is_locked || database.is_locked(&end.line.name, &end.line.key) {
                    return Ended::Locked;
                }
                database.server.finish(end);
                Ended::Released
            };
            Ok(ends.iter().map(one).collect())
        })
        .await?
    }

    async fn park(&self, offers: &[Offer]) -> Result<bool, Error> {
        let offers = offers.to_vec();
        self.ask(move |database, is_locked| !is_locked && at_once(database.server.jobs.park(&offers))).await
    }

    /// The memory store leaves nothing to mend, so the trip is spared.
    async fn mend(&self, _: Option<&Line>) -> Result<(bool, Option<Line>), Error> {
        Ok((false, None))
    }

    async fn realign(&self, token: u64) -> Result<(), Error> {
        let realign = move |database: &mut Database, _| {
            if database.server.realign(token) {
                database.note(Machine::STORE, Fact::Realigned);
            }
        };
        self.write(Cause::Realign, realign).await
    }

    async fn prune(&self, retention: Duration, dead_retention: Duration, limit: u32) -> Result<u64, Error> {
        let prune =
            move |database: &mut Database, _| at_once(database.server.jobs.prune(retention, dead_retention, limit));
        self.write(Cause::Prune, prune).await
    }

    async fn checkpoint(&self, _: Claim, _: &str) -> Result<bool, Error> {
        unreachable!("no handler here saves one")
    }

    async fn progress(&self, _: &[(Claim, Progress)]) -> Result<(), Error> {
        unreachable!("no handler here reports any")
    }

    async fn missing(&self, _: &Line) -> Result<Option<Missing>, Error> {
        unreachable!("audits read the store directly")
    }

    async fn jobs(&self, _: &str, _: Option<&str>, _: u32) -> Result<Vec<JobRecord>, Error> {
        unreachable!("audits read the store directly")
    }

    async fn executions(&self, _: &ExecutionQuery) -> Result<Vec<ExecutionRecord>, Error> {
        unreachable!("audits read the store directly")
    }

    async fn sample(&self) -> Result<Sample, Error> {
        unreachable!("audits read the store directly")
    }
}
