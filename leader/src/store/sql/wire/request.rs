//! One transaction, and the script that runs it in one round trip.

use std::ops::Range;
use std::time::Duration;

use super::row::Output;
use super::script::{Access, LOCK_TIMEOUT, Script};
use crate::error::Error;
use crate::store::sql::template::{Dialect, Parameter, Sql, Syntax, sql};

/// What a connection is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Extends leases.
    Renewal,
    /// Acquires or releases leases.
    Bid,
    /// Finds, fires, takes, finishes or enqueues executions. It passes over locked rows, and few are under way.
    Work,
    /// Heartbeats and candidates.
    Upkeep,
    /// A client's or an operator's write, which may wait on a lock.
    Change,
    /// Listings, samples, history and pruning.
    Listing,
}

impl Purpose {
    /// How long one try waits for a lock on PostgreSQL. Changes share a connection, so theirs is short.
    pub(super) fn lock_timeout(self) -> Duration {
        if self == Self::Change { LOCK_TIMEOUT / 4 } else { LOCK_TIMEOUT }
    }
}

/// Statements for [`Database::send`](super::Database::send) to run in one transaction.
#[derive(Clone, Debug)]
#[must_use]
#[expect(clippy::struct_excessive_bools, reason = "each is an option of its own")]
pub(crate) struct Request {
    name: &'static str,
    pub(super) purpose: Purpose,
    pub(super) access: Access,
    statements: Vec<Sql>,
    after_commit: Vec<Sql>,
    parameters: Vec<Parameter>,
    is_by_index: bool,
    assumes_isolation: bool,
    is_patient: bool,
    is_all_or_nothing: bool,
    is_self_contained: bool,
}

/// Our tables go from empty to large faster than PostgreSQL's statistics follow, and then it plans scans.
pub(super) const BY_INDEX: &str = ", set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), \
    set_config('enable_sort', 'off', true), set_config('enable_incremental_sort', 'off', true), \
    set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true), \
    set_config('enable_material', 'off', true), set_config('jit', 'off', true)";
/// It does nothing if the transaction has that level, and otherwise fails, since it comes too late.
const ISOLATED: &str = ", set_config('transaction_isolation', 'read committed', true)";
const LAZILY: &str = ", set_config('synchronous_commit', 'off', true)";
/// Every other level waits for the disk already, and says which standbys to wait for.
const DURABLY: &str =
    ", CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

impl Request {
    /// Statements that only read. Servers' logs show the `name`.
    pub(crate) fn read(name: &'static str, purpose: Purpose, statements: Vec<Sql>) -> Self {
        Self {
            name,
            purpose,
            access: Access::Read,
            statements,
            after_commit: Vec::new(),
            parameters: Vec::new(),
            is_by_index: false,
            assumes_isolation: false,
            is_patient: purpose != Purpose::Work,
            is_all_or_nothing: false,
            is_self_contained: false,
        }
    }

    pub(crate) fn write(name: &'static str, purpose: Purpose, statements: Vec<Sql>) -> Self {
        Self { access: Access::Write, ..Self::read(name, purpose, statements) }
    }

    /// Adds reads that follow the commit, so that no lock is held while a slow client takes their rows.
    ///
    /// If one of them fails, so does the request, though it has committed.
    #[cfg(any(feature = "scheduler", test))]
    pub(crate) fn after_commit(self, statements: Vec<Sql>) -> Self {
        Self { after_commit: statements, ..self }
    }

    /// Has PostgreSQL read by index, whatever its statistics say.
    pub(crate) fn by_index(self) -> Self {
        Self { is_by_index: true, ..self }
    }

    /// Has work wait out a lock for as long as any other request does, since a caller depends on it.
    #[cfg(feature = "scheduler")]
    pub(crate) fn patiently(self) -> Self {
        Self { is_patient: true, ..self }
    }

    /// For how long it is tried again while it meets a lock.
    pub(super) fn patience(&self) -> Duration {
        if self.is_patient { Duration::MAX } else { LOCK_TIMEOUT }
    }

    /// Has a write fail before its commit if the server has rolled it back and gone on with the script, as Galera may.
    pub(super) fn all_or_nothing(self) -> Self {
        Self { is_all_or_nothing: self.access != Access::Read && !self.is_self_contained, ..self }
    }

    /// A copy that saves PostgreSQL a statement, and fails before it does anything unless transactions begin at READ
    /// COMMITTED. Only a request of one transaction has one.
    pub(super) fn assuming_isolation(&self) -> Option<Self> {
        (self.after_commit.is_empty() && !self.is_self_contained)
            .then(|| Self { assumes_isolation: true, ..self.clone() })
    }

    /// Lets a write commit without waiting for the disk, so that a crash may undo it.
    pub(crate) fn lazily(self) -> Self {
        Self { access: Access::LazyWrite, ..self }
    }

    /// Gives the values of `?1` and so on, which only SQLite has.
    pub(crate) fn bind(self, parameters: Vec<Parameter>) -> Self {
        Self { parameters, ..self }
    }

    /// Says that it is one statement, which is its own transaction. On PostgreSQL it must call a function that makes
    /// the settings, except for the two that have to come first.
    pub(crate) fn self_contained(self) -> Self {
        Self { is_self_contained: true, ..self }
    }

    /// The isolation level and the transaction are spelt out, so the server's defaults don't matter.
    pub(super) fn into_script(self, syntax: &Syntax, timeout: Duration) -> Result<(Script, Places), Error> {
        let mut all = self.opening(syntax, timeout);
        let reopening = if self.after_commit.is_empty() { Vec::new() } else { reopening(syntax, &all) };
        all.extend(self.is_all_or_nothing.then(|| sql!(syntax, "SAVEPOINT leader_whole")));
        let before = append(&mut all, self.statements);
        all.extend(self.is_all_or_nothing.then(|| sql!(syntax, "RELEASE SAVEPOINT leader_whole")));
        let commit_at = all.len();
        all.extend(reopening);
        let after = append(&mut all, self.after_commit);
        all.extend(commit(syntax).filter(|_| !self.is_self_contained));
        let name = sql!(syntax, self.name);
        let text = sql!(syntax, "/* leader:{name} */ {all}", name, all = Sql::join("; ", all)).checked()?;
        Ok((
            Script { text, parameters: self.parameters, access: self.access, timeout: None },
            Places { before, commit_at, after },
        ))
    }

    fn opening(&self, syntax: &Syntax, timeout: Duration) -> Vec<Sql> {
        let isolation = sql!(syntax, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
        match syntax.dialect {
            Dialect::Postgres if self.is_self_contained => {
                vec![isolation, sql!(syntax, "SET LOCAL statement_timeout = {limit}", limit = millis(timeout))]
            }
            Dialect::Postgres if self.assumes_isolation => vec![self.postgres_settings(syntax, timeout)],
            Dialect::Postgres => vec![isolation, self.postgres_settings(syntax, timeout)],
            _ if self.is_self_contained => Vec::new(),
            // The session has its isolation level.
            Dialect::MySql => vec![sql!(syntax, "START TRANSACTION")],
            Dialect::Sqlite if self.access == Access::Read => vec![sql!(syntax, "BEGIN")],
            Dialect::Sqlite => vec![sql!(syntax, "BEGIN IMMEDIATE")],
        }
    }

    fn postgres_settings(&self, syntax: &Syntax, timeout: Duration) -> Sql {
        let limits = postgres_limits(syntax, timeout, self.purpose.lock_timeout());
        let by_index = if self.is_by_index { BY_INDEX } else { "" };
        let syncing = match self.access {
            Access::Read => "",
            Access::Write => DURABLY,
            Access::LazyWrite => LAZILY,
        };
        sql!(
            syntax,
            "SELECT {limits}{isolated}{by_index}{syncing}",
            limits,
            isolated = sql!(syntax, if self.assumes_isolation { ISOLATED } else { "" }),
            by_index = sql!(syntax, by_index),
            syncing = sql!(syntax, syncing),
        )
    }
}

/// What to select in a transaction of several scripts, to set its timeouts and make its commit durable.
pub(super) fn postgres_timeouts(syntax: &Syntax, statement: Duration, lock: Duration) -> Sql {
    Sql::join("", [postgres_limits(syntax, statement, lock), sql!(syntax, DURABLY)])
}

/// The limit on a whole transaction is lifted only if it is set, since servers before 17 don't know it.
fn postgres_limits(syntax: &Syntax, statement: Duration, lock: Duration) -> Sql {
    sql!(
        syntax,
        "set_config('statement_timeout', '{statement}', true), set_config('lock_timeout', '{lock}', true), \
         CASE WHEN current_setting('transaction_timeout', true) <> '0' THEN set_config('transaction_timeout', '0', true) END",
        statement = millis(statement),
        lock = millis(lock),
    )
}

fn millis(timeout: Duration) -> i32 {
    i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX)
}

/// PostgreSQL commits by itself at the end of a script.
fn commit(syntax: &Syntax) -> Option<Sql> {
    match syntax.dialect {
        Dialect::Postgres => None,
        Dialect::MySql => Some(sql!(syntax, "COMMIT AND NO CHAIN NO RELEASE")),
        Dialect::Sqlite => Some(sql!(syntax, "COMMIT")),
    }
}

/// Commits, and begins again for the reads that follow.
fn reopening(syntax: &Syntax, opening: &[Sql]) -> Vec<Sql> {
    match syntax.dialect {
        // A lone COMMIT draws a warning. BEGIN comes this late so that a failure before it leaves no transaction open.
        Dialect::Postgres => [&[sql!(syntax, "BEGIN"), sql!(syntax, "COMMIT")], opening].concat(),
        Dialect::MySql => commit(syntax).into_iter().chain(opening.iter().cloned()).collect(),
        // No network slows the reader, and a script that finds the file locked must be safe to repeat.
        Dialect::Sqlite => Vec::new(),
    }
}

fn append(all: &mut Vec<Sql>, statements: Vec<Sql>) -> Range<usize> {
    let start = all.len();
    all.extend(statements);
    start..all.len()
}

/// Where a request's own statements are in its script.
pub(super) struct Places {
    before: Range<usize>,
    commit_at: usize,
    after: Range<usize>,
}

impl Places {
    /// Whether a script that failed after this many statements may have got past its commit.
    pub(super) fn may_have_committed(&self, finished: usize) -> bool {
        self.commit_at < self.after.start && self.commit_at < finished
    }

    pub(super) fn pick(&self, outputs: Vec<Output>) -> Vec<Output> {
        let is_ours = |place| self.before.contains(&place) || self.after.contains(&place);
        outputs.into_iter().enumerate().filter_map(|(place, output)| is_ours(place).then_some(output)).collect()
    }
}
