//! Servers that are one of several primaries.

/// A cluster in which every member takes writes.
///
/// There a row lock binds only its own member, and transactions conflict, as they commit, only if they change one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "mysql"), allow(dead_code))]
pub enum Cluster {
    /// Galera on MariaDB.
    MariaDb {
        /// Whether the server knows `innodb_snapshot_isolation`.
        has_snapshot_isolation: bool,
    },
    /// Galera on MySQL, as in Percona's cluster.
    MySql,
    /// MySQL's Group Replication in multi-primary mode.
    Group,
}
