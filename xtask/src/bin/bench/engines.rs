//! The stores that aren't SQL databases, each as one server that syncs every write.

use leader::ElectorFactory;
use xtask::clusters::{Engine, Etcd, EtcdOptions, Kubernetes, Redis, Shared};

use crate::{failover, runs};

/// Fewer than on PostgreSQL, since a waiter that has to poll makes each one slow.
const HANDOVERS: usize = 20;

pub(crate) async fn measure(engine: Engine) -> anyhow::Result<()> {
    let server = match engine {
        Engine::Redis | Engine::Valkey => Shared::Redis(Redis::start(engine, &[])?),
        Engine::Etcd => Shared::Etcd(Etcd::start(EtcdOptions::default())?),
        Engine::Kubernetes => Shared::Kubernetes(Box::new(Kubernetes::start()?)),
    };
    let factory = ElectorFactory::connect(&server.url()).await?;
    for names in [1, 16] {
        runs::without_baseline(engine, &factory, names).await?;
    }
    factory.shutdown().await;
    failover::handover(engine, &server.url(), HANDOVERS).await
}
