use std::fmt;

use clap::ValueEnum;

/// A kind of database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Backend {
    /// PostgreSQL.
    #[value(alias = "postgresql")]
    Postgres,
    /// MySQL or MariaDB.
    #[value(name = "mysql", alias = "mariadb")]
    MySql,
    /// SQLite.
    Sqlite,
}

impl Backend {
    /// The environment variable through which tests get a superuser's URL. SQLite needs none.
    pub fn url_variable(self) -> Option<&'static str> {
        match self {
            Self::Postgres => Some("LEADER_TEST_POSTGRES_URL"),
            Self::MySql => Some("LEADER_TEST_MYSQL_URL"),
            Self::Sqlite => None,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Postgres => "PostgreSQL",
            Self::MySql => "MySQL/MariaDB",
            Self::Sqlite => "SQLite",
        })
    }
}
