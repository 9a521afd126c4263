//! etcd's history.

use xtask::clusters::{Engine, Etcd, EtcdOptions};
use xtask::kit::{eventually, own};

use crate::support::{LEASE, job, runs};

#[tokio::test]
async fn its_history_is_compacted_only_once_it_is_large() {
    let Some(server) = own(Engine::Etcd, |_| Etcd::start(EtcdOptions::default())) else { return };
    let has_history = || server.call("/v3/kv/range", r#"{"key":"AA==","revision":"2"}"#).is_ok();
    let elector = job(&server.url(), LEASE).await;
    for _ in 0..10 {
        assert!(runs(&elector).await);
    }
    assert!(runs(&job(&server.url(), LEASE).await).await && runs(&elector).await && has_history());

    assert!(runs(&job(&format!("{}?compact_above_mb=0", server.url()), LEASE).await).await);
    eventually("it is compacted", async || !has_history()).await;
    assert!(runs(&elector).await);
}
