//! What is measured. It reads `/proc`, and so needs Linux.

use std::{fmt, fs};

use anyhow::Context;
use xtask::Backend;
use xtask::kit::Database;

use crate::load::Load;

/// Each measure, and by how much it may rise beyond a tenth: a few connections and tasks come and go with the load.
const MEASURES: [(&str, i64); 7] = [
    ("memory_kib", 0),
    ("threads", 4),
    ("connections", 4),
    ("tasks", 100),
    ("leases", 1_000),
    ("history", 1_000),
    ("executions", 1_000),
];

pub(crate) struct Reading([i64; MEASURES.len()]);

impl Reading {
    pub(crate) async fn take(database: &Database, load: &Load) -> anyhow::Result<Self> {
        let status = fs::read_to_string("/proc/self/status")?;
        let field = |name: &str| -> anyhow::Result<i64> {
            let line = status.lines().find_map(|line| line.strip_prefix(name));
            Ok(line.and_then(|line| line.split_whitespace().next()).context("an unknown /proc")?.parse()?)
        };
        let count = async |rows: &str| database.ints(&format!("SELECT count(*) FROM {rows}")).await[0];
        let connections = match database.backend() {
            Backend::Postgres => count("pg_stat_activity WHERE datname = current_database()").await - 1,
            Backend::MySql => count("information_schema.processlist WHERE db = database()").await - 1,
            // Each has the write-ahead log open.
            Backend::Sqlite => {
                let files = fs::read_dir("/proc/self/fd")?.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
                files.filter(|file| file.to_string_lossy().ends_with("-wal")).count().try_into()?
            }
        };
        let (leases, history, executions) =
            (count("leader_leases").await, count("leader_history").await, count("leader_executions").await);
        Ok(Self([
            field("VmRSS:")?,
            field("Threads:")?,
            connections,
            load.tasks().try_into()?,
            leases,
            history,
            executions,
        ]))
    }

    pub(crate) fn header() -> String {
        MEASURES.map(|(name, _)| format!("{name:>12}")).concat()
    }

    pub(crate) fn peak(readings: &[Self]) -> Self {
        Self(std::array::from_fn(|measure| readings.iter().map(|reading| reading.0[measure]).max().unwrap_or(0)))
    }

    pub(crate) fn grown_since(&self, earlier: &Self) -> Vec<&'static str> {
        let pairs = self.0.into_iter().zip(earlier.0).zip(MEASURES);
        pairs.filter(|((now, then), (_, slack))| *now > then + then / 10 + slack).map(|(_, (name, _))| name).collect()
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|value| write!(f, "{value:>12}"))
    }
}
