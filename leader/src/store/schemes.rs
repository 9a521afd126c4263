//! Picks the store for a URL that is not a SQL database's.

use std::sync::Arc;

use super::records::{Address, RecordStore, Records, Setup};
use crate::error::{Error, ErrorKind};

#[derive(Clone, Copy)]
enum Scheme {
    Redis { has_tls: bool, has_sentinels: bool },
    Etcd { has_tls: bool },
    Kubernetes,
}

/// A server that keeps records.
pub(crate) struct Target {
    scheme: Scheme,
    rest: String,
}

impl Target {
    /// Gives `None` for any other URL.
    pub(crate) fn of(url: &str) -> Option<Self> {
        let (scheme, rest) = url.trim().split_once(':')?;
        let scheme = scheme.to_ascii_lowercase();
        let scheme = match scheme.split_once(['+', '-']).unwrap_or((&scheme, "")) {
            (name @ ("redis" | "valkey" | "rediss" | "valkeys"), way @ ("" | "sentinel")) => {
                Scheme::Redis { has_tls: matches!(name, "rediss" | "valkeys"), has_sentinels: !way.is_empty() }
            }
            ("etcd", "" | "http") => Scheme::Etcd { has_tls: false },
            ("etcds", "") | ("etcd", "https") => Scheme::Etcd { has_tls: true },
            ("kubernetes" | "k8s", "") => Scheme::Kubernetes,
            _ => return None,
        };
        Some(Self { scheme, rest: rest.strip_prefix("//").unwrap_or(rest).to_owned() })
    }

    /// Connects, on the factory's thread.
    pub(crate) async fn open(self, setup: Setup) -> Result<RecordStore, Error> {
        let runtime = setup.runtime.clone();
        let open = async move {
            let records = self.connect(&setup).await?;
            Ok(RecordStore::new(records, setup))
        };
        runtime.call(open).await
    }

    #[allow(unused_variables, clippy::unused_async, reason = "a build may have none of them")]
    async fn connect(self, setup: &Setup) -> Result<Arc<dyn Records>, Error> {
        let address = Address::parse(&self.rest)?;
        // With two providers in a program and none chosen, the clients would panic.
        #[cfg(any(feature = "redis", feature = "etcd", feature = "kubernetes"))]
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but sqlx uses it and it builds anywhere")]
        let choose_crypto = || drop(rustls::crypto::ring::default_provider().install_default());
        match self.scheme {
            #[cfg(feature = "redis")]
            Scheme::Redis { has_tls, has_sentinels } => {
                let link = super::redis::Link::new(address, has_tls, has_sentinels, setup)?;
                link.has_tls().then(choose_crypto);
                Ok(Arc::new(setup.runtime.deadline(setup.timeout, super::redis::Redis::connect(link)).await?))
            }
            #[cfg(feature = "etcd")]
            Scheme::Etcd { has_tls } => {
                choose_crypto();
                Ok(Arc::new(super::etcd::Etcd::connect(address, has_tls, setup).await?))
            }
            #[cfg(feature = "kubernetes")]
            Scheme::Kubernetes => {
                choose_crypto();
                Ok(Arc::new(super::kubernetes::Kubernetes::connect(address, setup).await?))
            }
            #[allow(unreachable_patterns, reason = "a build may have all of them")]
            scheme => {
                let feature = match scheme {
                    Scheme::Redis { .. } => "redis",
                    Scheme::Etcd { .. } => "etcd",
                    Scheme::Kubernetes => "kubernetes",
                };
                let message =
                    format!("this build has no such store; turn on the `{feature}` feature of the `leader` crate");
                Err(Error::new(ErrorKind::Unsupported, message))
            }
        }
    }
}
