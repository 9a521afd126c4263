//! The contract of a job store, as cases that the memory store and every database pass. Redis, etcd and Kubernetes
//! pass those that need only declared jobs.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::change::{HandlerRow, Lookup, NewExecution, Unique};
use super::contract::JobStore;
use super::memory::MemoryJobs;
use super::records::RecordJobs;
use super::sql::SqlJobs;
use super::work::{Due, End, Ended, Firing, Line, Offer, Owned, Position, Range, Take};
use crate::election::{ElectorFactory, Guard};
use crate::event::AttemptOutcome;
use crate::keeper::Backend;
use crate::scheduler::model::{
    Cursor, Edit, ExecutionId, ExecutionQuery, ExecutionRecord, ExecutionState, Jitter, Misfire, Overlap, Policy,
    Progress, SHARDS, Schedule, Spent, Verdict,
};

const HOUR: Duration = Duration::from_secs(3_600);
const SHORT: Duration = Duration::from_millis(100);

macro_rules! cases {
    (@engine everywhere $case:ident $name:ident $engine:ident) => {
        #[cfg(feature = "cli")]
        #[tokio::test]
        async fn $name() {
            let Some(url) = xtask::kit::shared_url(xtask::clusters::Engine::$engine) else { return };
            let builder = ElectorFactory::builder().namespace(fastrand::u64(..).to_string());
            super::$case(Site::new(builder.connect(&url).await.unwrap()).await).await;
        }
    };
    (@engine with_tables $($ignored:ident)+) => {};
    ($stores:ident: $($case:ident),+ $(,)?) => {$(
        mod $case {
            use super::{ElectorFactory, Site};

            #[tokio::test]
            async fn memory() {
                super::$case(Site::new(ElectorFactory::in_memory()).await).await;
            }

            #[cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite"))]
            async fn sql(db: xtask::kit::Database) {
                super::$case(Site::new(ElectorFactory::connect(&db.url()).await.unwrap()).await).await;
            }

            #[cfg(all(feature = "postgres", feature = "mysql", feature = "sqlite"))]
            xtask::on_every_database!(sql);

            cases!(@engine $stores $case redis Redis);
            cases!(@engine $stores $case valkey Valkey);
            cases!(@engine $stores $case etcd Etcd);
            cases!(@engine $stores $case kubernetes Kubernetes);
        }
    )+};
}

cases!(
    everywhere:
    a_cursor_moves_only_if_unchanged_and_under_its_shards_token,
    of_two_owners_of_one_job_one_fires,
    a_repeated_take_finds_its_own_claim_until_that_ends,
    an_abandoned_claim_is_taken_over_and_its_end_comes_too_late,
    an_end_sets_the_state_and_the_next_time,
    only_the_standing_claim_saves_a_checkpoint_or_progress,
    a_declared_tick_waits_for_its_lease_and_is_then_taken,
);

cases!(
    with_tables:
    a_handler_is_found_by_any_of_its_names,
    a_tick_is_fired_and_taken_at_once_with_its_payload,
    a_tick_whose_lease_is_held_is_fired_and_left_as_if_never_claimed,
    paused_and_orphaned_jobs_are_not_due,
    pages_follow_each_other_within_one_handler,
    an_execution_is_taken_with_its_lease_or_not_at_all,
    a_parked_execution_is_offered_once_it_heads_its_line,
    removing_a_job_skips_its_waiting_ticks_and_leaves_its_tasks,
    only_what_is_finished_is_pruned,
    a_unique_id_outlasts_its_execution_for_as_long_as_it_asked,
);

/// A store that has the live handlers `mail` and `bill`, and one shard.
struct Site {
    factory: ElectorFactory,
    store: Arc<dyn JobStore>,
    shard: Guard,
    /// A time that has passed.
    past: Timestamp,
}

fn handler(identity: &str, name: &str) -> HandlerRow {
    let policy = Policy { misfire: Misfire::CatchUp, overlap: Overlap::Queue, backlog: 10 };
    HandlerRow {
        identity: identity.into(),
        name: name.into(),
        names: vec![identity.into(), name.into()],
        policy,
        done_within: None,
        is_enabled: true,
    }
}

fn range(name: &str, after: Position, limit: u32) -> Range {
    Range { name: name.into(), after, limit }
}

fn end(take: &Take, outcome: AttemptOutcome) -> End {
    let verdict = Verdict { outcome, ..take.offer.spent.requeued(Duration::ZERO) };
    End { claim: take.claim(), line: take.offer.line(), verdict, errors: None }
}

impl Site {
    async fn new(factory: ElectorFactory) -> Self {
        let keeper = &factory.0.keeper;
        let namespace = factory.namespace().into();
        let store: Arc<dyn JobStore> = match &keeper.backend {
            Backend::Sql(database) => Arc::new(SqlJobs::new(database.clone(), keeper.runtime.clone(), namespace)),
            Backend::Memory(leases) => Arc::new(MemoryJobs::new(leases.as_ref().clone(), namespace)),
            Backend::Records(records) => Arc::new(RecordJobs::new(records.clone(), namespace)),
            Backend::Custom => unreachable!(),
        };
        store.enrol(1).await.unwrap();
        let past = store.known(&[Line::new("mail", "")]).await.unwrap().1 - HOUR;
        store.declare(&[handler("mail", "mail"), handler("bill", "bill")]).await.unwrap();
        store.heartbeat("node", &[("bill", None), ("mail", None)], HOUR).await.unwrap();
        let shard = factory.elector(SHARDS).try_acquire().await.unwrap().unwrap();
        Self { factory, store, shard, past }
    }

    async fn schedule(&self, name: &str, key: &str, payload: Option<&str>) {
        let payload = payload.map(str::to_owned);
        self.edit(name, key, Edit::Put { schedule: Schedule::at(self.past), payload, jitter: Jitter::default() }).await;
    }

    /// Declares that `mail` has one tick, `seconds` after the time that has passed.
    async fn declare(&self, seconds: u64) {
        self.edit("mail", "", Edit::Declare(Some(Schedule::at(self.past + Duration::from_secs(seconds))))).await;
    }

    /// Tells whether the job existed.
    async fn edit(&self, name: &str, key: &str, edit: Edit) -> bool {
        self.store.edit(&[(Line::new(name, key), edit)]).await.unwrap()[0]
    }

    async fn enqueue(&self, name: &str, key: &str, at: Timestamp) -> ExecutionId {
        self.store.enqueue(&[NewExecution::new(ExecutionId::fresh(at), name, key)]).await.unwrap()[0]
    }

    async fn due(&self, name: &str) -> Vec<Due> {
        let owned = Owned { shards: vec![0], out_of: 1, grace: HOUR };
        self.store.due(&owned, &[range(name, Position::START, 100)], HOUR).await.unwrap().0.pages.remove(0).rows
    }

    fn firing(&self, job: Due) -> Firing {
        let schedule = Schedule::from_stored(&job.schedule).unwrap();
        let cursor = Cursor { schedule: &schedule, next_at: job.next_at, starts_at: job.starts_at };
        let plan = cursor.plan(job.policy, job.load, self.past + HOUR, self.past);
        Firing { job, plan, shard: 0, token: self.shard.lease().token() }
    }

    async fn fire(&self, firing: Firing) -> bool {
        self.store.fire(&[firing], &[], &self.factory.0.keeper.node, true).await.unwrap().moved[0]
    }

    async fn offers(&self) -> Vec<Offer> {
        self.store.offers(&[range("mail", Position::START, 100)], HOUR).await.unwrap().pages.remove(0).rows
    }

    async fn offered(&self) -> Vec<ExecutionId> {
        self.offers().await.iter().map(|offer| offer.id).collect()
    }

    /// The token, if it was taken.
    async fn take(&self, take: &Take) -> Option<u64> {
        let taken = self.store.take(std::slice::from_ref(take), &self.factory.0.keeper.node).await.unwrap().remove(0);
        taken.map(|taken| taken.token)
    }

    async fn take_first(&self, lease: Duration) -> Take {
        let take = Take::new(self.offers().await.remove(0), lease);
        assert!(self.take(&take).await.is_some());
        take
    }

    async fn finish(&self, end: End) {
        assert_eq!(self.store.finish(&[end]).await.unwrap(), [Ended::Released]);
    }

    async fn records(&self) -> Vec<ExecutionRecord> {
        self.store.executions(&ExecutionQuery::new()).await.unwrap().into_iter().rev().collect()
    }

    async fn states(&self) -> Vec<ExecutionState> {
        self.records().await.iter().map(|record| record.state).collect()
    }

    async fn token(&self, key: &str) -> Option<u64> {
        self.factory.elector("mail").key(key).holders().await.unwrap().first().map(crate::Holder::token)
    }
}

async fn a_handler_is_found_by_any_of_its_names(site: Site) {
    site.store.declare(&[handler("mail", "post")]).await.unwrap();
    site.schedule("mail", "acme", Some("1")).await;
    let lookups = [("post", Some("acme")), ("mail", None), ("mail", Some("other")), ("fax", Some("acme"))];
    let lookups = lookups.map(|(name, key)| Lookup { name: name.into(), key: key.map(str::to_owned) });
    let found = site.store.find(&lookups).await.unwrap();
    let found: Vec<_> =
        found.iter().map(|found| found.as_ref().map(|f| (&*f.identity, f.payload.as_deref()))).collect();
    assert_eq!(found, [Some(("mail", Some("1"))), Some(("mail", None)), Some(("mail", None)), None]);
    assert_eq!(site.due("mail").await[0].title, "post");
}

async fn a_tick_is_fired_and_taken_at_once_with_its_payload(site: Site) {
    site.schedule("mail", "acme", Some("\"é\"")).await;
    let firing = site.firing(site.due("mail").await.remove(0));
    let takes = [Take::new(firing.first_offer().unwrap(), HOUR)];
    assert_eq!(takes[0].offer.payload_bytes, 4);
    let mut fired = site.store.fire(&[firing], &takes, &site.factory.0.keeper.node, false).await.unwrap();
    let taken = fired.taken.remove(0).unwrap();
    assert_eq!((fired.moved, taken.extras.payload.as_deref()), (vec![true], Some("\"é\"")));
    assert_eq!((site.token("acme").await, site.states().await), (Some(taken.token), vec![ExecutionState::Claimed]));
    assert!(site.due("mail").await.is_empty() && site.offers().await.is_empty());
}

async fn a_tick_whose_lease_is_held_is_fired_and_left_as_if_never_claimed(site: Site) {
    let _held = site.factory.elector("mail").key("held").try_acquire().await.unwrap().unwrap();
    for key in ["held", "free"] {
        site.schedule("mail", key, None).await;
    }
    let firings: Vec<_> = site.due("mail").await.into_iter().map(|job| site.firing(job)).collect();
    let takes: Vec<_> = firings.iter().map(|firing| Take::new(firing.first_offer().unwrap(), HOUR)).collect();
    let fired = site.store.fire(&firings, &takes, &site.factory.0.keeper.node, false).await.unwrap();
    assert_eq!(fired.taken.iter().map(Option::is_some).collect::<Vec<_>>(), [false, true]);
    assert_eq!(site.states().await, [ExecutionState::Pending, ExecutionState::Claimed]);
    let [offer] = site.offers().await.try_into().unwrap();
    assert_eq!((offer.claim, offer.available_at, site.records().await[0].started_at), (0, site.past, None));
}

async fn a_declared_tick_waits_for_its_lease_and_is_then_taken(site: Site) {
    let held = site.factory.elector("mail").try_acquire().await.unwrap().unwrap();
    site.declare(0).await;
    let firing = site.firing(site.due("mail").await.remove(0));
    let takes = [Take::new(firing.first_offer().unwrap(), HOUR)];
    let fired = site.store.fire(&[firing], &takes, &site.factory.0.keeper.node, false).await.unwrap();
    assert_eq!(
        (fired.moved[0], fired.taken[0].is_some(), site.states().await),
        (true, false, vec![ExecutionState::Pending])
    );
    held.release().await.unwrap();
    site.finish(end(&site.take_first(HOUR).await, AttemptOutcome::Done)).await;
    assert_eq!((site.states().await, site.token("").await), (vec![ExecutionState::Done], None));
    assert!(site.due("mail").await.is_empty() && site.offers().await.is_empty());
}

async fn a_cursor_moves_only_if_unchanged_and_under_its_shards_token(site: Site) {
    site.declare(0).await;
    let stale = site.due("mail").await.remove(0);
    for is_paused in [true, false] {
        site.edit("mail", "", Edit::Pause(is_paused)).await;
    }
    let job = site.due("mail").await.remove(0);
    assert!(!site.fire(site.firing(stale)).await);
    assert!(!site.fire(Firing { token: 1, ..site.firing(job.clone()) }).await);
    assert_eq!(site.states().await, []);
    assert_eq!([site.fire(site.firing(job.clone())).await, site.fire(site.firing(job)).await], [true, false]);
    assert_eq!(site.states().await, [ExecutionState::Pending]);
}

/// As while nodes disagree on the number of shards.
async fn of_two_owners_of_one_job_one_fires(site: Site) {
    let other = site.factory.elector(SHARDS).max_leaders(2).try_acquire().await.unwrap().unwrap();
    let (shard, token) = (other.lease().slot(), other.lease().token());
    for second in 0..10 {
        site.declare(second).await;
        let job = site.due("mail").await.remove(0);
        let theirs = Firing { shard, token, ..site.firing(job.clone()) };
        let (ours, theirs) = tokio::join!(site.fire(site.firing(job)), site.fire(theirs));
        assert_ne!(ours, theirs);
    }
    assert_eq!(site.states().await, [ExecutionState::Pending; 10]);
}

async fn paused_and_orphaned_jobs_are_not_due(site: Site) {
    site.store.declare(&[handler("fax", "fax")]).await.unwrap();
    for (name, key) in [("fax", ""), ("mail", "paused"), ("mail", "active")] {
        site.schedule(name, key, None).await;
    }
    assert!(site.edit("mail", "paused", Edit::Pause(true)).await);
    site.enqueue("mail", "active", site.past).await;
    site.enqueue("mail", "active", site.past + 2 * HOUR).await;
    let due: Vec<_> = site.due("mail").await.into_iter().map(|job| (job.key, job.load.unfinished)).collect();
    assert_eq!((due, site.due("fax").await.len()), (vec![("active".to_owned(), 1)], 0));
    let (_, mut live) = site.store.due(&Owned { shards: vec![0], out_of: 1, grace: HOUR }, &[], HOUR).await.unwrap();
    live.sort();
    assert_eq!(live, ["bill", "mail"].map(Arc::<str>::from));
}

async fn pages_follow_each_other_within_one_handler(site: Site) {
    let mut ids = Vec::new();
    for key in ["a", "b", "c"] {
        site.enqueue("bill", key, site.past).await;
        ids.push(site.enqueue("mail", key, site.past).await);
    }
    let soon = site.enqueue("mail", "d", site.past + HOUR * 3 / 2).await;
    let ranges =
        [range("bill", Position::START, 0), range("mail", Position::START, 2), range("fax", Position::START, 2)];
    let pages = site.store.offers(&ranges, HOUR).await.unwrap().pages;
    let summary: Vec<_> = pages.iter().map(|page| (page.rows.len(), page.is_due, page.next_at)).collect();
    assert_eq!(summary, [(0, true, None), (2, true, Some(soon.scheduled_at)), (0, false, None)]);
    let rest = site.store.offers(&[range("mail", pages[1].rows[1].position(), 2)], HOUR).await.unwrap().pages;
    assert_eq!(pages[1].rows.iter().chain(&rest[0].rows).map(|offer| offer.id).collect::<Vec<_>>(), ids);
}

async fn an_execution_is_taken_with_its_lease_or_not_at_all(site: Site) {
    for key in ["held", "new", "used"] {
        site.enqueue("mail", key, site.past).await;
    }
    let guard = async |key| site.factory.elector("mail").key(key).try_acquire().await.unwrap().unwrap();
    let _held = guard("held").await;
    let used = guard("used").await;
    let earlier = used.lease().token();
    used.release().await.unwrap();

    let offers = site.offers().await;
    let takes: Vec<_> = offers.iter().map(|offer| Take::new(offer.clone(), HOUR)).collect();
    let taken = site.store.take(&takes, &site.factory.0.keeper.node).await.unwrap();
    let tokens: Vec<_> = taken.iter().map(|taken| taken.as_ref().map(|taken| taken.token)).collect();
    assert_eq!(tokens, [None, site.token("new").await, site.token("used").await]);
    assert!(tokens[2] > Some(earlier));
    assert_eq!(site.states().await, [ExecutionState::Pending, ExecutionState::Claimed, ExecutionState::Claimed]);

    site.finish(end(&takes[1], AttemptOutcome::Requeued)).await;
    assert_eq!((site.take(&Take::new(offers[1].clone(), HOUR)).await, site.token("new").await), (None, None));
}

async fn a_repeated_take_finds_its_own_claim_until_that_ends(site: Site) {
    site.enqueue("mail", "", site.past).await;
    let take = site.take_first(HOUR).await;
    let before = (site.token("").await, site.records().await);
    assert_eq!((site.take(&take).await, site.records().await), before);
    for _ in 0..2 {
        site.finish(end(&take, AttemptOutcome::Requeued)).await;
        assert_eq!((site.take(&take).await, site.token("").await), (None, None));
    }
}

async fn an_abandoned_claim_is_taken_over_and_its_end_comes_too_late(site: Site) {
    site.enqueue("mail", "", site.past).await;
    let first = site.take_first(SHORT).await;
    xtask::kit::eventually("it is offered again", async || !site.offers().await.is_empty()).await;
    let second = site.take_first(HOUR).await;
    assert!(second.offer.is_abandoned && second.offer.spent == Spent { failures: 0, interruptions: 1 });
    let before = (site.token("").await, site.records().await);
    assert_eq!(before.1[0].interruptions, 1);
    site.finish(end(&first, AttemptOutcome::Done)).await;
    assert_eq!((site.token("").await, site.records().await), before);
}

async fn an_end_sets_the_state_and_the_next_time(site: Site) {
    site.enqueue("mail", "", site.past).await;
    let failed = |take: &Take, delay, error: Option<&str>| {
        let spent = Spent { failures: take.offer.spent.failures + 1, interruptions: 0 };
        let verdict = Verdict { outcome: AttemptOutcome::Retry, spent, delay, error: error.map(Arc::from), skip: None };
        End { verdict, ..end(take, AttemptOutcome::Retry) }
    };
    site.finish(failed(&site.take_first(HOUR).await, Duration::ZERO, Some("no"))).await;
    site.finish(failed(&site.take_first(HOUR).await, HOUR, None)).await;
    let record = site.records().await.remove(0);
    assert_eq!((record.state, record.failures, record.error.as_deref()), (ExecutionState::Retry, 2, Some("no")));
    assert!(record.finished_at.is_none() && site.offers().await.is_empty() && site.token("").await.is_none());
}

async fn a_parked_execution_is_offered_once_it_heads_its_line(site: Site) {
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(site.enqueue("mail", "acme", site.past).await);
    }
    let offers = site.offers().await;
    assert_eq!(offers.iter().map(|offer| offer.behind.is_some()).collect::<Vec<_>>(), [false, true, true]);
    assert!(site.store.park(&offers).await.unwrap());
    assert_eq!(site.store.mend(None).await.unwrap(), (false, None));
    for (index, outcome) in [(0, AttemptOutcome::Requeued), (0, AttemptOutcome::Done), (1, AttemptOutcome::Dead)] {
        assert_eq!(site.offered().await, [ids[index]]);
        site.finish(end(&site.take_first(HOUR).await, outcome)).await;
    }
    // What it was behind has ended, so nothing would unpark it.
    assert!(!site.store.park(&offers[2..]).await.unwrap());
    assert_eq!(site.offered().await, [ids[2]]);
}

async fn removing_a_job_skips_its_waiting_ticks_and_leaves_its_tasks(site: Site) {
    site.schedule("mail", "acme", None).await;
    assert!(site.fire(site.firing(site.due("mail").await.remove(0))).await);
    let task = site.enqueue("mail", "acme", site.past + SHORT).await;
    assert!(site.store.park(&site.offers().await).await.unwrap());
    let remove = || site.edit("mail", "acme", Edit::Remove);
    assert_eq!([remove().await, remove().await], [true, false]);
    site.store.mend(None).await.unwrap();
    assert_eq!(
        (site.states().await, site.offered().await),
        (vec![ExecutionState::Skipped, ExecutionState::Pending], vec![task])
    );
}

async fn only_what_is_finished_is_pruned(site: Site) {
    for key in ["done", "dead", "waiting"] {
        site.enqueue("mail", key, site.past).await;
    }
    for outcome in [AttemptOutcome::Done, AttemptOutcome::Dead] {
        site.finish(end(&site.take_first(HOUR).await, outcome)).await;
    }
    assert_eq!(site.store.prune(HOUR / 2, HOUR / 2, 10).await.unwrap(), 0);
    xtask::kit::eventually("one is pruned", async || site.store.prune(Duration::ZERO, HOUR, 10).await.unwrap() == 1)
        .await;
    assert_eq!(site.states().await, [ExecutionState::Dead, ExecutionState::Pending]);
}

async fn only_the_standing_claim_saves_a_checkpoint_or_progress(site: Site) {
    site.enqueue("mail", "", site.past).await;
    let save = async |take: &Take, step: u64| {
        site.store.progress(&[(take.claim(), Progress { done: step, total: 9 })]).await.unwrap();
        site.store.checkpoint(take.claim(), &step.to_string()).await.unwrap()
    };
    let first = site.take_first(SHORT).await;
    assert!(save(&first, 1).await && save(&first, 2).await && save(&first, 2).await);
    xtask::kit::eventually("it is offered again", async || !site.offers().await.is_empty()).await;
    let second = site.take_first(HOUR).await;
    assert!(!save(&first, 3).await);
    let taken = site.store.take(&[second], &site.factory.0.keeper.node).await.unwrap().remove(0).unwrap();
    assert_eq!(taken.extras.checkpoint.as_deref(), Some("2"));
    assert_eq!(site.records().await[0].progress, Some(Progress { done: 2, total: 9 }));
}

async fn a_unique_id_outlasts_its_execution_for_as_long_as_it_asked(site: Site) {
    let enqueue = async || {
        let executions = [("brief", site.past), ("long", site.past + 2 * HOUR)].map(|(id, kept_until)| NewExecution {
            unique: Some(Unique { id: id.to_owned(), kept_until }),
            ..NewExecution::new(ExecutionId::fresh(site.past), "mail", id)
        });
        site.store.enqueue(&executions).await.unwrap()
    };
    let first = enqueue().await;
    site.store.prune(Duration::ZERO, Duration::ZERO, 10).await.unwrap();
    assert_eq!((enqueue().await, site.offered().await), (first.clone(), first.clone()));
    for _ in 0..2 {
        site.finish(end(&site.take_first(HOUR).await, AttemptOutcome::Done)).await;
    }
    xtask::kit::eventually("both are pruned", async || {
        site.store.prune(Duration::ZERO, Duration::ZERO, 10).await.unwrap();
        site.records().await.is_empty()
    })
    .await;
    let again = enqueue().await;
    assert!(again[0] != first[0] && again[1] == first[1]);
    assert_eq!(site.offered().await, [again[0]]);
}
