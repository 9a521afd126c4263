use std::fmt;

use crate::programs::{CURL, ETCD, KUBE_APISERVER, Program, REDIS, VALKEY};

/// A kind of server that keeps leases and is not an SQL database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Redis.
    Redis,
    /// Valkey.
    Valkey,
    /// etcd.
    Etcd,
    /// A Kubernetes API server.
    Kubernetes,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 4] = [Self::Redis, Self::Valkey, Self::Etcd, Self::Kubernetes];

    /// The environment variable through which tests get the shared server's URL.
    pub fn url_variable(self) -> &'static str {
        match self {
            Self::Redis => "LEADER_TEST_REDIS_URL",
            Self::Valkey => "LEADER_TEST_VALKEY_URL",
            Self::Etcd => "LEADER_TEST_ETCD_URL",
            Self::Kubernetes => "LEADER_TEST_KUBERNETES_URL",
        }
    }

    /// What must be installed to start it.
    pub fn programs(self) -> &'static [Program] {
        match self {
            Self::Redis => &[REDIS],
            Self::Valkey => &[VALKEY],
            Self::Etcd => &[ETCD, CURL],
            Self::Kubernetes => &[KUBE_APISERVER, ETCD, CURL],
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Redis => "Redis",
            Self::Valkey => "Valkey",
            Self::Etcd => "etcd",
            Self::Kubernetes => "Kubernetes",
        })
    }
}
