use std::fmt;

use clap::ValueEnum;

use crate::clusters::Engine;
use crate::programs::{GALERA, MARIADB, POSTGRES, Program, RSYNC};

/// What a fault run keeps its leases in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Target {
    /// One PostgreSQL server.
    Postgres,
    /// One MariaDB or MySQL server.
    Mysql,
    /// One SQLite file.
    Sqlite,
    /// Three MariaDB primaries.
    Galera,
    /// Three Redis servers and three sentinels.
    Redis,
    /// Three Valkey servers and three sentinels.
    Valkey,
    /// Three etcd servers.
    Etcd,
    /// Three Kubernetes API servers, each with its etcd server.
    Kubernetes,
}

impl Target {
    /// Its engine, unless it is an SQL database.
    pub fn engine(self) -> Option<Engine> {
        match self {
            Self::Postgres | Self::Mysql | Self::Sqlite | Self::Galera => None,
            Self::Redis => Some(Engine::Redis),
            Self::Valkey => Some(Engine::Valkey),
            Self::Etcd => Some(Engine::Etcd),
            Self::Kubernetes => Some(Engine::Kubernetes),
        }
    }

    /// Whether it has several members.
    pub fn is_cluster(self) -> bool {
        !matches!(self, Self::Postgres | Self::Mysql | Self::Sqlite)
    }

    /// What must be installed to start it.
    pub fn programs(self) -> &'static [Program] {
        match self {
            Self::Postgres => &[POSTGRES],
            Self::Mysql => &[MARIADB],
            Self::Galera => &[MARIADB, GALERA, RSYNC],
            _ => self.engine().map_or(&[], Engine::programs),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
