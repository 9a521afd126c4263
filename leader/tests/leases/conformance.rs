//! The public conformance suite, on all four stores.

use std::sync::Arc;

use leader::ElectorFactory;
use leader::store::LeaseStore;
use xtask::Backend;
use xtask::kit::Database;

async fn open(backend: Backend) -> Option<(Arc<dyn LeaseStore>, Database)> {
    let db = Database::create(backend).await?;
    Some((ElectorFactory::connect(&db.url()).await.expect("connects").store(), db))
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
