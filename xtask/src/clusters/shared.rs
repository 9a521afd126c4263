use std::env;
use std::path::Path;

use super::engine::Engine;
use super::etcd::{Etcd, EtcdOptions};
use super::kubernetes::Kubernetes;
use super::redis::Redis;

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
                // It must sync each write to count as durable, so its files go in memory where that is possible.
                let memory = Path::new("/dev/shm");
                let parent = if memory.is_dir() { memory.to_owned() } else { env::temp_dir() };
                Redis::start_in(&parent, engine, &["auto-aof-rewrite-min-size 8mb"]).map(Self::Redis)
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
