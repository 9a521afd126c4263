//! What is sent to a connection in one go.

use std::sync::Arc;
use std::time::Duration;

use crate::store::sql::template::{Dialect, Parameter, Sql};

/// How long a statement waits for a lock before it gives up its connection. MySQL allows nothing shorter.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// What a transaction does to the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Writes, and waits for the disk.
    Write,
    /// Writes something that a crash may undo, and so waits for the disk only where that can't be helped.
    LazyWrite,
}

/// Statements, with what a driver needs to know besides.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "sqlite"), allow(dead_code))]
pub struct Script {
    pub(super) text: Arc<str>,
    /// A script that has some is one statement, which stays prepared. A session that can't keep it gives no output.
    pub(super) parameters: Vec<Parameter>,
    /// Whether it may be a block, which only some servers of MySQL's kind run safely. The others give no output.
    #[cfg_attr(not(feature = "mysql"), allow(dead_code))]
    pub(super) is_shortcut: bool,
    pub(super) access: Access,
    /// When to stop it. A server is told that in SQL.
    pub(super) timeout: Option<Duration>,
}

impl Script {
    pub(super) fn read(text: &'static str) -> Self {
        Self { access: Access::Read, ..text.to_owned().into() }
    }

    /// What ends the transaction of a script that has failed. PostgreSQL does that by itself.
    pub(super) fn rollback(dialect: Dialect) -> Option<Self> {
        match dialect {
            Dialect::Postgres => None,
            Dialect::MySql => Some(Self::read("ROLLBACK AND NO CHAIN NO RELEASE")),
            Dialect::Sqlite => Some(Self::read("ROLLBACK")),
        }
    }
}

impl From<String> for Script {
    fn from(text: String) -> Self {
        Self { text: text.into(), parameters: Vec::new(), is_shortcut: false, access: Access::Write, timeout: None }
    }
}

impl From<Sql> for Script {
    fn from(sql: Sql) -> Self {
        sql.into_string().into()
    }
}
