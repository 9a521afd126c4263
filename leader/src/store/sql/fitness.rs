//! What a server must be for our transactions to work. Every other setting that matters, we set for ourselves.

use super::template::{Dialect, sql};
use super::wire::{Database, Purpose, Request, last_rows, unexpected};
use crate::error::{Error, ErrorKind};

/// A setting that no session can get round: whether it is there, in SQL, and what to say of it.
type Obstacle = (&'static str, &'static str);

const POSTGRES: &[Obstacle] = &[(
    "current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')",
    "the database's encoding (`server_encoding`) can't hold every key, payload and error; \
     keep leader's tables in a database with ENCODING 'UTF8'",
)];

const MYSQL: &[Obstacle] = &[
    (
        "@@log_bin = 1 AND @@sql_log_bin = 1 AND @@binlog_format = 'STATEMENT'",
        "`binlog_format` is STATEMENT, with which InnoDB refuses leader's writes; set it to ROW",
    ),
    ("@@max_allowed_packet < 4194304", "`max_allowed_packet` is too small for a batch; set it to 16M or more"),
];

/// The name of the setting that makes the session read-only, if one does. MySQL and MariaDB each run one comment.
const POSTGRES_READ_ONLY: &str = "CASE WHEN pg_is_in_recovery() THEN 'hot_standby' \
    WHEN current_setting('transaction_read_only') = 'on' THEN 'default_transaction_read_only' END";
const MYSQL_READ_ONLY: &str = "CASE WHEN @@innodb_read_only = 1 THEN 'innodb_read_only' \
    WHEN CONCAT(@@read_only) NOT IN ('0', 'OFF') THEN 'read_only' \
    /*M! WHEN @@tx_read_only = 1 THEN 'tx_read_only' */ \
    /*!80000 WHEN @@transaction_read_only = 1 THEN 'transaction_read_only' */ END";

/// What a server says of itself.
pub(crate) struct Fitness {
    #[cfg_attr(not(feature = "admin"), expect(dead_code, reason = "only the doctor shows it"))]
    pub(crate) version: String,
    /// Why no factory can use it.
    pub(crate) refusal: Option<Error>,
    /// The setting by which it refuses writes.
    pub(crate) read_only: Option<String>,
}

impl Database {
    pub(crate) async fn fitness(&self) -> Result<Fitness, Error> {
        let syntax = &self.syntax;
        let (version, read_only, obstacles) = match syntax.dialect {
            Dialect::Postgres => ("current_setting('server_version')", POSTGRES_READ_ONLY, POSTGRES),
            Dialect::MySql => ("VERSION()", MYSQL_READ_ONLY, MYSQL),
            Dialect::Sqlite => ("sqlite_version()", "NULL", &[][..]),
        };
        let column = |(n, (condition, _)): (usize, &Obstacle)| {
            sql!(syntax, "CASE WHEN {condition} THEN 1 ELSE 0 END AS has_{n}", n, condition = sql!(syntax, condition))
        };
        let first = sql!(
            syntax,
            "{version} AS version, {read_only} AS `read_only`",
            version = sql!(syntax, version),
            read_only = sql!(syntax, read_only),
        );
        let columns = syntax.list([first].into_iter().chain(obstacles.iter().enumerate().map(column)));
        let request = Request::read("fitness", Purpose::Upkeep, vec![sql!(syntax, "SELECT {columns}", columns)]);
        let row = last_rows(self.send(request).await?).next().ok_or_else(unexpected)?;

        let version: String = row.get("version")?;
        let mut refusal = too_old(syntax.dialect, &version);
        for (n, (_, message)) in obstacles.iter().enumerate() {
            if row.get(&format!("has_{n}"))? {
                refusal.get_or_insert_with(|| (*message).to_owned());
            }
        }
        let refusal = refusal.map(|message| Error::new(ErrorKind::Unsupported, message));
        Ok(Fitness { version, refusal, read_only: row.get("read_only")? })
    }

    /// Being read-only keeps no factory from starting, since a failover passes through it.
    pub(super) async fn check_fitness(&self) -> Result<(), Error> {
        let Fitness { refusal, read_only, .. } = match self.fitness().await {
            // A SQLite file that is missing is for the check of the schema to report.
            Err(error) if error.kind() == ErrorKind::SchemaMissing => return Ok(()),
            fitness => fitness?,
        };
        if let Some(setting) = read_only {
            tracing::warn!(target: "leader", setting, "no lease can be had while the database is read-only");
        }
        refusal.map_or(Ok(()), Err)
    }
}

fn too_old(dialect: Dialect, version: &str) -> Option<String> {
    let (product, floor, advice) = match dialect {
        Dialect::Postgres => ("PostgreSQL", "13", ""),
        Dialect::MySql if version.contains("MariaDB") => ("MariaDB", "10.6", ""),
        Dialect::MySql => ("MySQL", "8.0.19", ""),
        Dialect::Sqlite => (
            "SQLite",
            "3.51.3",
            ", since earlier ones can lose a commit in WAL mode; run `cargo update libsqlite3-sys`",
        ),
    };
    let numbers = |version: &str| -> Vec<u32> {
        version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect()
    };
    (numbers(version) < numbers(floor))
        .then(|| format!("this is {product} {version}, but leader needs {floor}{advice}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_compared_by_its_numbers() {
        for (dialect, refused, accepted) in [
            (Dialect::Postgres, "9.6.9", "13.0"),
            (Dialect::Postgres, "12.22 (Debian 12.22-1)", "19beta1"),
            (Dialect::MySql, "8.0.18-log", "8.0.19"),
            (Dialect::MySql, "10.5.29-MariaDB", "10.11.19-MariaDB-0+deb12u1"),
            (Dialect::Sqlite, "3.51.2", "3.51.3"),
        ] {
            assert!(too_old(dialect, refused).is_some_and(|message| message.contains(refused)));
            assert_eq!(too_old(dialect, accepted), None);
        }
    }
}
