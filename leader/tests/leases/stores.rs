//! Custom stores and decorators, sound and faulty.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use leader::event::Event;
use leader::store::{
    Acquire, Acquired, Candidate, LeaseStore, MemoryStore, Registration, Release, Released, Renew, async_trait,
};
use leader::{Builder, Elector, ElectorFactory, Error, ErrorKind, Holder, LeaseId, Timestamp};
use xtask::kit::Database;

use crate::support::{LEASE, LONG, assert_error, assert_kept_for, refusal, runs, until_free, win};

xtask::on_every_database!(a_decorator_sees_each_call_and_leaves_the_rest_to_its_store);

/// What a [`Probed`] store has seen, and what it should do wrong next.
#[derive(Default)]
pub(crate) struct Probe {
    acquisitions: Mutex<Vec<Vec<Acquire>>>,
    renewals: AtomicUsize,
    releases: AtomicUsize,
    fault: Mutex<Option<Fault>>,
    next_read_hangs: AtomicBool,
    close_hangs: AtomicBool,
    releases_hang: AtomicBool,
    every_other_release_fails: AtomicBool,
    next_release_is_locked: AtomicBool,
    /// Makes an acquisition take 20 ms, and a release 40.
    is_slow: AtomicBool,
}

#[derive(Clone, Copy)]
enum Fault {
    Panic,
    NoAnswers,
    Fail(ErrorKind),
}

impl Probe {
    pub(crate) fn last_acquisition(&self) -> Vec<Acquire> {
        self.acquisitions.lock().unwrap().last().unwrap().clone()
    }

    pub(crate) fn renewals(&self) -> usize {
        self.renewals.load(Ordering::SeqCst)
    }

    fn fail_once(&self, fault: Fault) {
        *self.fault.lock().unwrap() = Some(fault);
    }

    async fn dawdle(&self, millis: u64) {
        if self.is_slow.load(Ordering::SeqCst) {
            tokio::time::sleep(Duration::from_millis(millis)).await;
        }
    }

    async fn read(&self) {
        if self.next_read_hangs.swap(false, Ordering::SeqCst) {
            std::future::pending::<()>().await;
        }
    }

    async fn spoil<T>(&self, call: impl Future<Output = Result<Vec<T>, Error>>) -> Result<Vec<T>, Error> {
        let fault = self.fault.lock().unwrap().take();
        match fault {
            None => call.await,
            Some(Fault::Panic) => panic!("on purpose"),
            Some(Fault::NoAnswers) => Ok(Vec::new()),
            Some(Fault::Fail(kind)) => Err(Error::new(kind, "on purpose").caused_by(std::fmt::Error)),
        }
    }
}

struct Probed {
    store: Arc<dyn LeaseStore>,
    probe: Arc<Probe>,
    /// Otherwise it passes for a store of its own.
    is_decorator: bool,
}

#[async_trait]
impl LeaseStore for Probed {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        self.probe.acquisitions.lock().unwrap().push(requests.to_vec());
        self.probe.dawdle(20).await;
        self.probe.spoil(self.store.acquire(requests)).await
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.probe.renewals.fetch_add(1, Ordering::SeqCst);
        self.probe.spoil(self.store.renew(requests)).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        self.probe.dawdle(40).await;
        if self.probe.releases_hang.load(Ordering::SeqCst) {
            std::future::pending::<()>().await;
        }
        let is_odd = self.probe.releases.fetch_add(1, Ordering::SeqCst) % 2 == 1;
        if is_odd && self.probe.every_other_release_fails.load(Ordering::SeqCst) {
            return Err(Error::new(ErrorKind::Unavailable, "on purpose"));
        }
        if self.probe.next_release_is_locked.swap(false, Ordering::SeqCst) {
            return Ok(vec![Released::Locked; requests.len()]);
        }
        self.store.release(requests).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        self.probe.read().await;
        self.store.holders(id).await
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.store.register(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.probe.read().await;
        self.store.candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.store.prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.store.now().await
    }

    fn inner(&self) -> Option<&dyn LeaseStore> {
        self.is_decorator.then_some(&*self.store)
    }

    async fn close(&self) {
        if self.probe.close_hangs.load(Ordering::SeqCst) {
            std::future::pending::<()>().await;
        }
        if let Some(inner) = self.inner() {
            inner.close().await;
        }
    }
}

fn decorated(builder: Builder) -> (Builder, Arc<Probe>) {
    let probe = Arc::<Probe>::default();
    let shared = Arc::clone(&probe);
    (builder.decorate(|store| Probed { store, probe: shared, is_decorator: true }), probe)
}

pub(crate) async fn probed(db: &Database) -> (ElectorFactory, Arc<Probe>) {
    let (builder, probe) = decorated(ElectorFactory::builder());
    (builder.connect(&db.url()).await.unwrap(), probe)
}

fn custom() -> (ElectorFactory, Arc<Probe>) {
    let probe = Arc::<Probe>::default();
    let store = Probed { store: Arc::new(MemoryStore::new()), probe: Arc::clone(&probe), is_decorator: false };
    (ElectorFactory::builder().store(store).unwrap(), probe)
}

async fn a_decorator_sees_each_call_and_leaves_the_rest_to_its_store(db: Database) {
    let (factory, probe) = probed(&db).await;
    win(&factory.elector("job")).await.lease().extend(LONG).await.unwrap();
    assert_eq!((probe.last_acquisition()[0].id.name(), probe.renewals()), ("job", 1));
    assert_eq!(factory.store().connections().unwrap().limit, 6);
}

#[tokio::test(start_paused = true)]
async fn the_decorator_added_last_is_called_first_and_paused_time_still_works() {
    let (builder, inner) = decorated(ElectorFactory::builder());
    let (builder, outer) = decorated(builder);
    let job = builder.in_memory().unwrap().elector("job").lease(Duration::from_secs(30));
    let guard = win(&job).await;

    outer.fail_once(Fault::NoAnswers);
    assert_kept_for(LONG, guard.lease(), &job).await;
    assert!(inner.renewals() >= 59);
    assert_eq!(outer.renewals(), inner.renewals() + 1);
}

#[tokio::test]
async fn a_custom_store_is_renewed_while_the_runtime_is_blocked_even_after_it_panicked() {
    let (factory, probe) = custom();
    let body = async |_| {
        probe.fail_once(Fault::Panic);
        std::thread::sleep(LEASE);
    };
    assert_eq!(factory.elector("job").lease(LEASE).run_infallible(body).await.unwrap(), Some(()));
}

#[tokio::test]
async fn a_faulty_store_fails_one_call_and_not_the_factory() {
    let (factory, probe) = custom();
    let job = factory.elector("job");
    for (fault, kind, words) in [
        (Fault::Panic, ErrorKind::Backend, "panicked"),
        (Fault::NoAnswers, ErrorKind::Backend, "0 answers to 1 requests"),
        (Fault::Fail(ErrorKind::ReadOnly), ErrorKind::ReadOnly, "could not acquire \"job\": on purpose"),
    ] {
        probe.fail_once(fault);
        let error = refusal(&job).await;
        assert_error(&error, kind, words);
        assert_eq!(
            error.get_ref().is_some_and(<dyn std::error::Error + Send + Sync>::is::<std::fmt::Error>),
            kind == ErrorKind::ReadOnly
        );
        assert!(runs(&job).await);
    }
    probe.fail_once(Fault::Fail(ErrorKind::Unavailable));
    assert!(runs(&job).await, "this kind is retried");
}

#[tokio::test]
async fn batches_are_bounded_and_sorted_and_name_no_row_twice() {
    let (factory, probe) = custom();
    let job = factory.elector("job").lease(LONG);
    let bid = async |call| job.clone().key(call % 2_500).try_acquire().await.unwrap();
    assert_eq!(join_all((0..5_000).map(bid)).await.iter().flatten().count(), 2_500);

    for batch in probe.acquisitions.lock().unwrap().iter() {
        assert!(batch.len() <= 1_000 && batch.is_sorted_by(|a, b| a.id < b.id));
    }
}

#[tokio::test]
async fn each_in_memory_sqlite_url_is_a_database_of_its_own() {
    let open = async || crate::support::job("sqlite::memory:", LEASE).await;
    let (a, b) = (open().await, open().await);
    let guard = win(&a).await;
    assert!(!runs(&a).await && runs(&b).await);
    assert!(join_all((1..50).map(async |key| runs(&a.clone().key(key)).await)).await.into_iter().all(|ran| ran));

    // The database outlives the connections that work on it.
    a.factory().store().close().await;
    assert_kept_for(LEASE, guard.lease(), &a).await;
}

#[tokio::test(start_paused = true)]
async fn a_read_that_hangs_holds_up_an_election_for_less_than_its_lease() {
    let ((builder, probe), lease) = (decorated(ElectorFactory::builder()), Duration::from_secs(2));
    let group = builder.in_memory().unwrap().elector("job").lease(lease).max_leaders(2);
    let _first = win(&group).await;

    probe.next_read_hangs.store(true, Ordering::SeqCst);
    let second = tokio::time::timeout(lease, win(&group)).await.unwrap();
    assert_eq!(second.lease().slot(), 1);

    probe.next_read_hangs.store(true, Ordering::SeqCst);
    assert_eq!(tokio::time::timeout(lease, group.candidates()).await.unwrap().unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_bid_waits_for_the_release_of_its_own_lease_and_for_no_other() {
    let (builder, probe) = decorated(ElectorFactory::builder());
    let job = builder.in_memory().unwrap().elector("job");
    let [sent, queued, other] = ["sent", "queued", "other"].map(|key| job.clone().key(key));
    let guards = [win(&sent).await, win(&queued).await];
    probe.is_slow.store(true, Ordering::SeqCst);
    drop(guards);

    let dropped = tokio::time::Instant::now();
    let waited =
        join_all([other, sent, queued].map(async |job| (win(&job).await, dropped.elapsed().as_millis()))).await;
    assert_eq!(waited.iter().map(|(_, millis)| *millis).collect::<Vec<_>>(), [20, 60, 100]);
}

#[tokio::test(start_paused = true)]
async fn a_call_does_not_lose_to_the_abandoned_bid_before_it() {
    let (builder, probe) = decorated(ElectorFactory::builder());
    let job = builder.in_memory().unwrap().elector("job");
    probe.is_slow.store(true, Ordering::SeqCst);
    assert!(tokio::time::timeout(Duration::from_millis(10), job.try_acquire()).await.is_err());
    assert!(runs(&job).await);
}

#[tokio::test(start_paused = true)]
async fn a_default_shutdown_ends_before_kubernetes_kills_though_every_step_hangs() {
    let (_unblock, blocked) = std::sync::mpsc::channel::<()>();
    let blocked = Mutex::new(blocked);
    let listener = move |_: &Event| blocked.lock().unwrap().recv().unwrap_or_default();
    let (builder, probe) = decorated(ElectorFactory::builder().listener(listener));
    probe.close_hangs.store(true, Ordering::SeqCst);
    let job = builder.in_memory().unwrap().elector("job");
    // Like a blocking body, one that isn't polled never hears that it was cancelled.
    let mut stuck = Box::pin(job.run_infallible(|_| std::future::pending::<()>()));
    assert!(stuck.as_mut().now_or_never().is_none());

    let started = tokio::time::Instant::now();
    job.factory().shutdown_after(std::future::pending()).await;
    assert_eq!(started.elapsed().as_secs(), 27);
}

#[tokio::test]
async fn a_bid_that_is_granted_after_its_repeat_is_over_is_given_back() {
    for repeat_wins in [true, false] {
        let (memory, probe) = (Arc::new(MemoryStore::new()), Arc::<Probe>::default());
        let store = Probed { store: memory.clone(), probe: Arc::clone(&probe), is_decorator: false };
        let job = ElectorFactory::builder().statement_timeout(LONG).store(store).unwrap().elector("job").lease(LONG);
        let rival = if repeat_wins { None } else { Some(win(&job).await) };
        probe.fail_once(Fault::Fail(ErrorKind::Unavailable));
        assert_eq!(runs(&job).await, repeat_wins);
        if let Some(rival) = rival {
            rival.release().await.unwrap();
        }

        let late = memory.acquire(&probe.last_acquisition()).await.unwrap();
        assert!(matches!(late[..], [Acquired::Granted { .. }]), "{late:?}");
        until_free(&job).await;
        job.factory().shutdown().await;
    }
}

/// A job whose release is being repeated, since the first try of its bid failed.
async fn run_after_an_unheard_bid() -> (Elector, Arc<Probe>) {
    let (builder, probe) = decorated(ElectorFactory::builder());
    let job = builder.in_memory().unwrap().elector("job").lease(LONG);
    probe.fail_once(Fault::Fail(ErrorKind::Unavailable));
    assert!(runs(&job).await);
    (job, probe)
}

async fn grant_late(job: &Elector, probe: &Probe) {
    let late = job.factory().store().acquire(&probe.last_acquisition()).await.unwrap();
    assert!(matches!(late[..], [Acquired::Granted { .. }]), "{late:?}");
}

#[tokio::test(start_paused = true)]
async fn scattered_errors_do_not_end_the_repeats_of_a_release() {
    let (job, probe) = run_after_an_unheard_bid().await;
    probe.every_other_release_fails.store(true, Ordering::SeqCst);
    tokio::time::sleep(Duration::from_secs(3)).await;

    grant_late(&job, &probe).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(job.holders().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_repeat_of_a_release_waits_for_a_lock_though_an_earlier_one_hung() {
    let (job, probe) = run_after_an_unheard_bid().await;
    probe.releases_hang.store(true, Ordering::SeqCst);
    tokio::time::sleep(Duration::from_secs(1)).await;
    probe.releases_hang.store(false, Ordering::SeqCst);

    grant_late(&job, &probe).await;
    probe.next_release_is_locked.store(true, Ordering::SeqCst);
    tokio::time::sleep(Duration::from_secs(6)).await;
    assert!(job.holders().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_releases_a_late_grant_that_a_repeat_has_found_locked() {
    let (job, probe) = run_after_an_unheard_bid().await;
    let store = job.factory().store();
    grant_late(&job, &probe).await;
    probe.next_release_is_locked.store(true, Ordering::SeqCst);
    while probe.next_release_is_locked.load(Ordering::SeqCst) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    job.factory().shutdown().await;
    assert!(store.holders(job.id()).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_waits_only_for_the_repeat_of_a_release_that_is_under_way() {
    // The call that hangs is sent 10 ms after the run, and is given 5 s.
    for (hang, millis) in [(true, 4_010), (false, 0)] {
        let (job, probe) = run_after_an_unheard_bid().await;
        probe.releases_hang.store(hang, Ordering::SeqCst);
        tokio::time::sleep(Duration::from_secs(1)).await;

        let (started, releases) = (tokio::time::Instant::now(), probe.releases.load(Ordering::SeqCst));
        job.factory().shutdown().await;
        assert_eq!(started.elapsed().as_millis(), millis);
        probe.releases_hang.store(false, Ordering::SeqCst);
        tokio::time::sleep(LONG).await;
        assert_eq!(probe.releases.load(Ordering::SeqCst), releases);
    }
}
