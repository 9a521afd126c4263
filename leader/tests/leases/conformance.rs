//! The public conformance suite, on every store.

use std::sync::Arc;

use leader::ElectorFactory;
use leader::store::LeaseStore;
use xtask::Backend;
use xtask::clusters::Engine;
use xtask::kit::{Database, shared_url};

async fn open(backend: Backend) -> Option<(Arc<dyn LeaseStore>, Database)> {
    let db = Database::create(backend).await?;
    Some((ElectorFactory::connect(&db.url()).await.expect("connects").store(), db))
}

async fn open_shared(engine: Engine) -> Option<(Arc<dyn LeaseStore>, ())> {
    // A full batch is thousands of requests to Kubernetes.
    let builder = ElectorFactory::builder().statement_timeout(crate::support::LONG).pool_size(16);
    Some((builder.connect(&shared_url(engine)?).await.expect("connects").store(), ()))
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

mod redis {
    leader::store_conformance!(async || super::open_shared(super::Engine::Redis).await);
}

mod valkey {
    leader::store_conformance!(async || super::open_shared(super::Engine::Valkey).await);
}

mod etcd {
    leader::store_conformance!(core, candidates: async || super::open_shared(super::Engine::Etcd).await);
}

mod kubernetes {
    leader::store_conformance!(core, candidates: async || super::open_shared(super::Engine::Kubernetes).await);
}
