//! What a server says of itself.

use redis::InfoDict;
use redis::aio::MultiplexedConnection;

use super::codes::classify;
use crate::error::{Error, ErrorKind};
use crate::store::records::Finding;

pub(super) struct Facts {
    info: InfoDict,
    /// Whether it syncs each write to disk.
    pub(super) is_durable: bool,
}

impl Facts {
    pub(super) async fn read(connection: &mut MultiplexedConnection) -> Result<Self, Error> {
        let info: InfoDict = redis::cmd("INFO").query_async(connection).await.map_err(classify)?;
        let mut facts = Self { info, is_durable: false };
        if facts.get("aof_enabled") == "1" {
            // Hosted servers often refuse `CONFIG`.
            let sync = redis::cmd("CONFIG").arg("GET").arg("appendfsync").query_async(connection).await;
            facts.is_durable = sync.is_ok_and(|(_, value): (String, String)| value == "always");
        }
        Ok(facts)
    }

    pub(super) fn get(&self, name: &str) -> String {
        self.info.get(name).unwrap_or_default()
    }

    /// Refuses a server that no factory can use.
    pub(super) fn check(&self) -> Result<(), Error> {
        let mode = self.get("redis_mode") + &self.get("server_mode");
        let policy = self.get("maxmemory_policy");
        let refusal = if mode.contains("sentinel") {
            "this is a sentinel; its URL looks like redis+sentinel://HOST:PORT,HOST:PORT,HOST:PORT/SERVICE".to_owned()
        } else if mode.contains("cluster") {
            "Redis Cluster is not supported; use one primary, with or without sentinels".to_owned()
        } else if policy.starts_with("allkeys") && self.get("maxmemory") != "0" {
            format!("`maxmemory-policy` is {policy}, which can evict leases and jobs; use noeviction or a volatile one")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Unsupported, refusal))
    }

    pub(super) fn version(&self) -> String {
        match self.get("valkey_version") {
            version if version.is_empty() => format!("Redis {}", self.get("redis_version")),
            version => format!("Valkey {version}"),
        }
    }

    pub(super) fn durability(&self) -> Finding {
        let remedy =
            "Leases stay safe, but a job may repeat or miss a tick. Set `appendonly yes` and `appendfsync always`.";
        let (text, remedy) = if self.is_durable {
            ("each write is synced to disk", None)
        } else {
            ("a crash may lose the latest writes", Some(remedy))
        };
        Finding { name: "durability", text: text.to_owned(), remedy }
    }
}
