use super::engine::Engine;
use super::etcd::{Etcd, EtcdOptions};
use super::kubernetes::Kubernetes;
use super::redis::{self, Redis};

/// A server for many tests at once. It never waits for a disk, whose stalls would upset their timing.
#[derive(Debug)]
pub enum Shared {
    /// Redis or Valkey.
    Redis(Redis),
    /// etcd.
    Etcd(Etcd),
    /// Kubernetes.
    Kubernetes(Box<Kubernetes>),
}

impl Shared {
    /// Starts an empty server.
    pub fn start(engine: Engine) -> anyhow::Result<Self> {
        let etcd = || Etcd::start(EtcdOptions { arguments: &["--unsafe-no-fsync"], ..EtcdOptions::default() });
        match engine {
            Engine::Redis | Engine::Valkey => {
                Redis::start_in(&redis::memory(), engine, &["auto-aof-rewrite-min-size 8mb"]).map(Self::Redis)
            }
            Engine::Etcd => etcd().map(Self::Etcd),
            Engine::Kubernetes => Ok(Self::Kubernetes(Box::new(Kubernetes::start_over(etcd()?)?))),
        }
    }

    /// The URL for its clients.
    pub fn url(&self) -> String {
        match self {
            Self::Redis(server) => server.url(),
            Self::Etcd(server) => server.url(),
            Self::Kubernetes(server) => server.url(),
        }
    }
}
