//! Throwaway Redis, Valkey, etcd and Kubernetes servers on loopback, alone or as a [`Cluster`].
//!
//! Dropping one ends its processes and deletes their data. Every method blocks until it is done, which can take seconds.

#![expect(clippy::missing_errors_doc, reason = "all fail alike: a server is missing, stays down or refuses a request")]

mod api_server;
mod cluster;
mod engine;
mod etcd;
mod etcd_members;
mod http;
mod kubernetes;
mod kubernetes_members;
mod members;
mod process;
mod redis;
mod redis_members;
mod relay;
mod resp;
mod shared;
mod tls;
mod wait;

pub use self::cluster::Cluster;
pub use self::engine::Engine;
pub use self::etcd::{Etcd, EtcdOptions};
pub use self::kubernetes::Kubernetes;
pub use self::process::Process;
pub use self::redis::Redis;
pub use self::shared::Shared;
pub use self::tls::Tls;
