//! The decorated store keeps the contract.

use leader::store::MemoryStore;
use leader_metrics::MeteredStore;
use xtask::Backend;
use xtask::kit::Database;

mod memory {
    leader::store_conformance!(async || Some((super::MeteredStore::new(super::MemoryStore::new()), ())));
}

mod postgres {
    leader::store_conformance!(async || {
        let db = super::Database::create(super::Backend::Postgres).await?;
        Some((crate::support::metered().connect(&db.url()).await.unwrap().store(), db))
    });
}
