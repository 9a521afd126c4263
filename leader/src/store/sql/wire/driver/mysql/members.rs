//! Finds out whether a server is one of several primaries, and sets a session up for that.

use crate::error::Error;
use crate::store::sql::wire::driver::cluster::Cluster;
use crate::store::sql::wire::row::Row;

/// Unlike a `SELECT`, this passes over the names that a server doesn't know.
pub(super) const VARIABLES: &str = "SHOW VARIABLES WHERE Variable_name IN ('version', 'wsrep_on', 'wsrep_provider', \
    'innodb_snapshot_isolation', 'group_replication_group_name', 'group_replication_single_primary_mode')";

/// A server's answer to [`VARIABLES`].
pub(super) struct Variables(Vec<(String, String)>);

impl Variables {
    pub(super) fn read(rows: impl Iterator<Item = Row>) -> Result<Self, Error> {
        let pair = |row: Row| Ok((row.get("Variable_name")?, row.get::<Option<_>>("Value")?.unwrap_or_default()));
        rows.map(pair).collect::<Result<_, _>>().map(Self)
    }

    fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }

    fn has_snapshot_isolation(&self) -> bool {
        !self.get("innodb_snapshot_isolation").is_empty()
    }

    pub(super) fn is_mariadb(&self) -> bool {
        self.get("version").contains("MariaDB")
    }

    pub(super) fn cluster(&self) -> Option<Cluster> {
        if self.get("wsrep_on") == "ON" && self.get("wsrep_provider") != "none" {
            let mariadb = Cluster::MariaDb { has_snapshot_isolation: self.has_snapshot_isolation() };
            return Some(if self.is_mariadb() { mariadb } else { Cluster::MySql });
        }
        let is_in_group = !self.get("group_replication_group_name").is_empty();
        (is_in_group && self.get("group_replication_single_primary_mode") == "OFF").then_some(Cluster::Group)
    }

    /// The statement that sets what only some servers know, if this one needs any.
    pub(super) fn settings(&self) -> Option<String> {
        // With this on, MariaDB fails a bid that races with another, even at READ COMMITTED.
        let isolation = self.has_snapshot_isolation().then_some("innodb_snapshot_isolation = OFF");
        // A transaction first waits for all that the other members have committed. Galera may roll it back between two
        // statements and go on with the script, whose rest must not commit by itself. With autocommit off, the
        // conflict is also kept until the end of the script, and reported there.
        let cluster = self.cluster().map(|cluster| match cluster {
            Cluster::MariaDb { .. } | Cluster::MySql => "wsrep_sync_wait = 1, wsrep_dirty_reads = OFF, autocommit = 0",
            Cluster::Group => "group_replication_consistency = 'BEFORE', autocommit = 0",
        });
        let settings: Vec<_> = isolation.into_iter().chain(cluster).collect();
        (!settings.is_empty()).then(|| format!("SET SESSION {}", settings.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_with_other_primaries_is_in_a_cluster() {
        let (group, single) = ("group_replication_group_name", "group_replication_single_primary_mode");
        for (variables, cluster) in [
            ([("wsrep_on", "ON"), ("wsrep_provider", "libgalera_smm.so")], Some(Cluster::MySql)),
            ([("wsrep_on", "ON"), ("wsrep_provider", "none")], None),
            ([("wsrep_on", "OFF"), ("wsrep_provider", "libgalera_smm.so")], None),
            ([(group, "a-uuid"), (single, "OFF")], Some(Cluster::Group)),
            ([(group, "a-uuid"), (single, "ON")], None),
            ([(group, ""), (single, "OFF")], None),
        ] {
            let variables = Variables(variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
            assert_eq!(variables.cluster(), cluster);
        }
    }
}
