//! The four stores, and replicas on them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use leader::store::{
    Acquire, Acquired, Candidate, LeaseStore, MemoryStore, Registration, Release, Released, Renew, async_trait,
};
use leader::{Builder, Elector, ElectorFactory, Error, ErrorKind, Guard, Holder, LeaseId, Timestamp};
use xtask::kit::Database;

pub(crate) const SECOND: Duration = Duration::from_secs(1);
/// A lease that a test can wait out, and that a busy machine can still renew.
pub(crate) const SHORT: Duration = Duration::from_secs(2);
/// Outlasts any test, so a lease this long only ends by a release.
pub(crate) const LONG: Duration = Duration::from_secs(3_600);

/// Makes a test on each of the four stores from each `async fn name(store: Store)`.
macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::support::{SECOND, Store};

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn memory() {
                let test = super::$test(Store::Memory(leader::store::MemoryStore::new()));
                tokio::time::timeout(120 * SECOND, Box::pin(test)).await.expect("the test should end");
            }

            on_every_store!(@ $test: postgres Postgres, mysql MySql, sqlite Sqlite);
        }
    )+};
    (@ $test:ident: $($name:ident $backend:ident),+) => {$(
        #[test]
        fn $name() {
            xtask::kit::run_test(xtask::Backend::$backend, async |db| Box::pin(super::$test(Store::Sql(db))).await);
        }
    )+};
}

pub(crate) enum Store {
    Memory(MemoryStore),
    Sql(Database),
}

impl Store {
    pub(crate) async fn open(&self, builder: Builder) -> ElectorFactory {
        match self {
            Self::Memory(store) => builder.store(store.clone()).unwrap(),
            Self::Sql(db) => builder.connect(&db.url()).await.unwrap(),
        }
    }

    pub(crate) async fn replica(&self, node_id: &str) -> ElectorFactory {
        self.open(node(node_id)).await
    }

    pub(crate) async fn pair(&self) -> (ElectorFactory, ElectorFactory) {
        (self.replica("a").await, self.replica("b").await)
    }

    pub(crate) async fn wired(&self, builder: Builder) -> (ElectorFactory, Arc<Wire>) {
        let wire = Arc::<Wire>::default();
        let shared = Arc::clone(&wire);
        (self.open(builder.decorate(|store| Wired(store, shared))).await, wire)
    }
}

pub(crate) fn node(node_id: &str) -> Builder {
    ElectorFactory::builder().node_id(node_id)
}

/// Acquires a lease that must be free.
pub(crate) async fn hold(elector: &Elector) -> Guard {
    elector.try_acquire().await.unwrap().expect("the lease should be free")
}

pub(crate) async fn nodes(elector: &Elector) -> Vec<String> {
    elector.holders().await.unwrap().iter().map(|holder| holder.node_id().to_owned()).collect()
}

/// A body that only ends by being stopped.
pub(crate) async fn forever() -> anyhow::Result<()> {
    std::future::pending().await
}

/// A replica's link to its store, to watch or to cut.
#[derive(Default)]
pub(crate) struct Wire {
    cut: AtomicBool,
    tries: AtomicUsize,
}

impl Wire {
    /// To the other replicas, this looks like a crash.
    pub(crate) fn cut(&self) {
        self.cut.store(true, Ordering::SeqCst);
    }

    pub(crate) fn mend(&self) {
        self.cut.store(false, Ordering::SeqCst);
    }

    /// How many calls to acquire have been answered.
    pub(crate) fn tries(&self) -> usize {
        self.tries.load(Ordering::SeqCst)
    }
}

struct Wired(Arc<dyn LeaseStore>, Arc<Wire>);

impl Wired {
    fn reach(&self) -> Result<&dyn LeaseStore, Error> {
        if self.1.cut.load(Ordering::SeqCst) { Err(Error::new(ErrorKind::Unavailable, "cut")) } else { Ok(&*self.0) }
    }
}

#[async_trait]
impl LeaseStore for Wired {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        let answers = self.reach()?.acquire(requests).await;
        self.1.tries.fetch_add(1, Ordering::SeqCst);
        answers
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.reach()?.renew(requests).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        self.reach()?.release(requests).await
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        self.reach()?.holders(id).await
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.reach()?.register(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.reach()?.candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.reach()?.prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.reach()?.now().await
    }

    fn inner(&self) -> Option<&dyn LeaseStore> {
        Some(&*self.0)
    }
}
