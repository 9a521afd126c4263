//! What matters in a cluster of several primaries.

use super::check::{Check, Verdict};
use super::probe::probe;
use crate::error::Error;
use crate::store::sql::{Cluster, Database, sql, unexpected};

const NAME: &str = "cluster";
const CLOCKS: &str = "each member's clock decides expiry, so keep them in step";

/// Gives no checks for a single primary.
pub(super) async fn examine(database: &Database) -> Vec<Check> {
    let checks = match database.cluster() {
        None => Ok(Vec::new()),
        Some(Cluster::MariaDb { .. } | Cluster::MySql) => galera(database).await,
        Some(Cluster::Group) => Ok(vec![Check::warning(
            NAME,
            format!("Group Replication with several primaries, on which leader has not been tested; {CLOCKS}"),
            "Prefer single-primary mode, or set group_replication_consistency = BEFORE for the application.",
        )]),
    };
    checks.unwrap_or_else(|error| vec![Check { verdict: Verdict::Warning, ..Check::unfinished(NAME, &error) }])
}

async fn galera(database: &Database) -> Result<Vec<Check>, Error> {
    let show = async |query| {
        let rows = probe(database, vec![sql!(database.syntax, query)]).await?;
        rows.into_iter().next().ok_or_else(unexpected)
    };
    let members: u32 = show("SHOW GLOBAL STATUS LIKE 'wsrep_cluster_size'").await?.get("Value")?;
    let settings =
        show("SELECT @@global.wsrep_sync_wait & 1 AS waits, @@wsrep_OSU_method = 'RSU' AS is_rolling").await?;

    let size = format!("Galera, with {members} member{}", if members == 1 { "" } else { "s" });
    let mut checks = vec![if members < 3 {
        Check::warning(
            NAME,
            format!("{size}, so losing one may stop all elections"),
            "Run three, or add an arbitrator.",
        )
    } else {
        Check::passed(NAME, format!("{size}; {CLOCKS}"))
    }];
    if !settings.get::<bool>("waits")? {
        checks.push(Check::warning(
            NAME,
            "wsrep_sync_wait is off for reads, so through another member a new holder can miss what the former committed",
            "Send the application and its factory to one member, or set wsrep_sync_wait = 1 for the application.",
        ));
    }
    if settings.get("is_rolling")? {
        checks.push(Check::warning(
            NAME,
            "wsrep_OSU_method is RSU, so a migration would change the tables of only one member",
            "Set it to TOI before you migrate.",
        ));
    }
    Ok(checks)
}
