//! The public conformance suite, on every store.

use std::sync::Arc;
use std::time::Duration;

use leader::store::{Acquire, Acquired, Candidate, LeaseStore, Registration, Release, Released, Renew, async_trait};
use leader::{ElectorFactory, Error, Holder, LeaseId, Timestamp};
use xtask::Backend;
use xtask::clusters::{Engine, Kubernetes};
use xtask::kit::{Database, own, shared_url};

async fn open(backend: Backend) -> Option<(Arc<dyn LeaseStore>, Database)> {
    let db = Database::create(backend).await?;
    Some((ElectorFactory::connect(&db.url()).await.expect("connects").store(), db))
}

/// Gives each lone bid and release a companion, since the SQL stores have other statements for one that is alone.
struct Paired(Arc<dyn LeaseStore>);

async fn open_paired(backend: Backend) -> Option<(Paired, Database)> {
    open(backend).await.map(|(store, db)| (Paired(store), db))
}

fn paired<T: Clone>(requests: &[T], id: fn(&mut T) -> &mut LeaseId) -> Vec<T> {
    let [request] = requests else { return requests.to_vec() };
    let mut companion = request.clone();
    let id = id(&mut companion);
    *id = LeaseId::new("~companions", id.name(), id.key());
    vec![request.clone(), companion]
}

#[async_trait]
impl LeaseStore for Paired {
    async fn acquire(&self, requests: &[Acquire]) -> Result<Vec<Acquired>, Error> {
        Ok(self.0.acquire(&paired(requests, |request| &mut request.id)).await?[..requests.len()].to_vec())
    }

    async fn renew(&self, requests: &[Renew]) -> Result<Vec<Option<Duration>>, Error> {
        self.0.renew(requests).await
    }

    async fn release(&self, requests: &[Release]) -> Result<Vec<Released>, Error> {
        Ok(self.0.release(&paired(requests, |request| &mut request.id)).await?[..requests.len()].to_vec())
    }

    async fn holders(&self, id: &LeaseId) -> Result<Vec<Holder>, Error> {
        self.0.holders(id).await
    }

    async fn register(&self, registration: &Registration) -> Result<(), Error> {
        self.0.register(registration).await
    }

    async fn candidates(&self, id: &LeaseId) -> Result<Vec<Candidate>, Error> {
        self.0.candidates(id).await
    }

    async fn prune(&self, namespace: &str, idle: Duration, limit: u32) -> Result<u64, Error> {
        self.0.prune(namespace, idle, limit).await
    }

    async fn now(&self) -> Result<Timestamp, Error> {
        self.0.now().await
    }
}

async fn open_shared(engine: Engine) -> Option<(Arc<dyn LeaseStore>, ())> {
    open_url(&shared_url(engine)?).await
}

async fn open_url(url: &str) -> Option<(Arc<dyn LeaseStore>, ())> {
    // A full batch is thousands of requests to Kubernetes.
    let builder = ElectorFactory::builder().statement_timeout(crate::support::LONG).pool_size(16);
    Some((builder.connect(url).await.expect("connects").store(), ()))
}

mod memory {
    leader::store_conformance!(async || Some((leader::store::MemoryStore::new(), ())));
}

mod postgres {
    leader::store_conformance!(async || super::open(xtask::Backend::Postgres).await);
}

mod mysql {
    leader::store_conformance!(async || super::open(xtask::Backend::MySql).await);
}

mod sqlite {
    leader::store_conformance!(async || super::open(xtask::Backend::Sqlite).await);
}

mod postgres_paired {
    leader::store_conformance!(core, clock: async || super::open_paired(xtask::Backend::Postgres).await);
}

mod mysql_paired {
    leader::store_conformance!(core, clock: async || super::open_paired(xtask::Backend::MySql).await);
}

mod sqlite_paired {
    leader::store_conformance!(core, clock: async || super::open_paired(xtask::Backend::Sqlite).await);
}

mod redis {
    leader::store_conformance!(async || super::open_shared(super::Engine::Redis).await);
}

mod valkey {
    leader::store_conformance!(async || super::open_shared(super::Engine::Valkey).await);
}

mod etcd {
    leader::store_conformance!(core, candidates: async || super::open_shared(super::Engine::Etcd).await);
}

/// On a server of its own, since a listing goes through every Lease, and a full batch leaves a thousand.
#[test]
fn kubernetes() {
    let Some(server) = own(Engine::Kubernetes, |_| Kubernetes::start()) else { return };
    let open = async || open_url(&server.url()).await;
    leader::store_conformance!(@tier core calls open);
    leader::store_conformance!(@tier candidates calls open);
}
