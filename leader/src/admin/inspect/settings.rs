//! The server's settings that the guarantees rest on.

use super::check::{Check, Verdict};
use super::probe::probe;
use crate::error::ErrorKind;
use crate::store::sql::{Database, Dialect, Fitness, sql, unexpected};

struct Hazard {
    check: &'static str,
    verdict: Verdict,
    /// Whether it is there, in SQL.
    condition: &'static str,
    finding: &'static str,
    remedy: &'static str,
}

impl Hazard {
    const fn risk(condition: &'static str, finding: &'static str, remedy: &'static str) -> Self {
        Self { check: "durability", verdict: Verdict::Warning, condition, finding, remedy }
    }
}

const POSTGRES: &[Hazard] = &[
    Hazard {
        check: "settings",
        ..Hazard::risk(
            "'off' IN (current_setting('enable_indexscan'), current_setting('enable_nestloop'), \
             current_setting('enable_tidscan'))",
            "enable_indexscan, enable_nestloop or enable_tidscan is off, so calls slow down as the tables grow",
            "Turn them on, at least for this role.",
        )
    },
    Hazard::risk(
        "EXISTS (SELECT FROM pg_class WHERE oid = to_regclass({leases_name}) AND relpersistence <> 'p')",
        "the table of leases is unlogged, so a crash or a failover forgets them all",
        "Run ALTER TABLE .. SET LOGGED on leader's tables.",
    ),
    Hazard::risk(
        "current_setting('fsync') = 'off'",
        "fsync is off, so a power cut can lose leases and executions",
        "Set fsync = on.",
    ),
    Hazard::risk(
        "current_setting('synchronous_commit') = 'off'",
        "synchronous_commit is off, so a crash can undo your own commits, fenced or not, though no lease or execution",
        "Set synchronous_commit = on, at least for the application's role.",
    ),
    Hazard::risk(
        "EXISTS (SELECT FROM pg_stat_replication) AND (current_setting('synchronous_standby_names') = '' \
         OR current_setting('synchronous_commit') = 'local')",
        "replication is asynchronous, so a failover can forget a lease that is in use",
        "Fail over only to a synchronous standby, or wait for the longest lease before the new primary takes writes.",
    ),
];

const MYSQL: &[Hazard] = &[
    Hazard::risk(
        "@@innodb_flush_log_at_trx_commit NOT IN (1, 3)",
        "the log is not flushed at each commit, so a crash can forget a lease that is in use",
        "Set innodb_flush_log_at_trx_commit = 1.",
    ),
    Hazard::risk(
        "@@log_bin = 1 AND @@sync_binlog <> 1",
        "the binary log is not synced at each commit, so a crash can leave replicas without a lease that is in use",
        "Set sync_binlog = 1.",
    ),
];

const SQLITE: &[Hazard] = &[Hazard::risk(
    "(SELECT journal_mode FROM pragma_journal_mode) NOT IN ('wal', 'memory')",
    "the file is not in WAL mode, so any reader holds up renewals",
    "Run PRAGMA journal_mode = WAL on it.",
)];

/// A check for each hazard that is there, or else one that has passed.
pub(super) async fn examine(database: &Database, fitness: Fitness) -> Vec<Check> {
    let syntax = &database.syntax;
    let mut checks = Vec::new();
    checks
        .extend(fitness.refusal.map(|why| Check::failed("settings", why.to_string(), "No factory starts until then.")));
    if let Some(setting) = fitness.read_only {
        checks.push(Check::failed(
            "primary",
            format!("the database is read-only ({setting})"),
            "Connect to the primary.",
        ));
    }
    let leases_name = sql!(syntax, "{leases}").into_string();
    let hazards = match syntax.dialect {
        Dialect::Postgres => POSTGRES,
        Dialect::MySql => MYSQL,
        Dialect::Sqlite => SQLITE,
    };
    if syntax.dialect == Dialect::Sqlite {
        // Only trying tells whether the file and its directory can be written.
        let attempt = probe(database, vec![sql!(syntax, "DELETE FROM {versions} WHERE FALSE")]).await;
        if attempt.is_err_and(|error| error.kind() == ErrorKind::ReadOnly) {
            checks.push(Check::failed("primary", "the file is read-only", "Let this user write it and its directory."));
        }
    }
    for &Hazard { check, verdict, condition, finding, remedy } in hazards {
        let query = sql!(
            syntax,
            "SELECT CASE WHEN {condition} THEN 1 ELSE 0 END AS holds",
            condition = sql!(syntax, condition, leases_name)
        );
        match probe(database, vec![query]).await.and_then(|rows| rows.first().ok_or_else(unexpected)?.get("holds")) {
            Ok(false) => {}
            Ok(true) => checks.push(Check { verdict, ..Check::warning(check, finding, remedy) }),
            Err(error) => checks.push(Check { verdict: Verdict::Warning, ..Check::unfinished(check, &error) }),
        }
    }
    if checks.iter().all(|check| check.name != "durability") {
        checks.push(Check::passed("durability", "commits are written to disk"));
    }
    checks
}
