//! One transaction, and the script that runs it in one round trip.

use std::ops::Range;
use std::time::Duration;

use super::row::Output;
use super::script::{Access, LOCK_TIMEOUT, Script};
use super::settings;
use crate::error::Error;
use crate::store::sql::template::{Dialect, Sql, Syntax, sql};

/// What a connection is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Extends leases.
    Renewal,
    /// Acquires or releases leases.
    Bid,
    /// Finds, fires, takes, finishes or enqueues executions. It passes over locked rows, and few are under way.
    Work,
    /// Heartbeats and candidates. On a server that doesn't wait for the disk, a crash may undo them.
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
#[derive(Debug)]
#[must_use]
pub(crate) struct Request {
    name: &'static str,
    pub(super) purpose: Purpose,
    pub(super) access: Access,
    statements: Vec<Sql>,
    after_commit: Vec<Sql>,
    is_patient: bool,
    is_all_or_nothing: bool,
}

impl Request {
    /// Statements that only read. Servers' logs show the `name`.
    pub(crate) fn read(name: &'static str, purpose: Purpose, statements: Vec<Sql>) -> Self {
        Self {
            name,
            purpose,
            access: Access::Read,
            statements,
            after_commit: Vec::new(),
            is_patient: purpose != Purpose::Work,
            is_all_or_nothing: false,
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
        Self { is_all_or_nothing: self.access != Access::Read, ..self }
    }

    /// Lets a write commit without waiting for the disk, so that a crash may undo it.
    pub(crate) fn lazily(self) -> Self {
        Self { access: Access::LazyWrite, ..self }
    }

    /// The script for a session. Only a [direct](super::Session::is_direct) one on PostgreSQL has its settings already.
    pub(super) fn script(
        &self,
        syntax: &Syntax,
        timeout: Duration,
        is_direct: bool,
    ) -> Result<(Script, Places), Error> {
        let opening = self.opening(syntax, timeout, is_direct);
        let reopening = if self.after_commit.is_empty() { Vec::new() } else { reopening(syntax, &opening) };
        let guard = |statement| self.is_all_or_nothing.then(|| sql!(syntax, statement));
        let (savepoint, release) = (guard("SAVEPOINT leader_whole"), guard("RELEASE SAVEPOINT leader_whole"));
        let commit = commit(syntax);

        let mut all: Vec<_> = opening.iter().chain(&savepoint).collect();
        let before = append(&mut all, &self.statements);
        all.extend(&release);
        let commit_at = all.len();
        all.extend(&reopening);
        let after = append(&mut all, &self.after_commit);
        all.extend(&commit);
        let name = sql!(syntax, self.name);
        let text = sql!(syntax, "/* leader:{name} */ {all}", name, all = Sql::join("; ", all)).checked()?;
        Ok((Script { access: self.access, ..text.into() }, Places { before, commit_at, after }))
    }

    /// Whatever the session lacks is spelt out, so the server's defaults don't matter.
    fn opening(&self, syntax: &Syntax, timeout: Duration, is_direct: bool) -> Vec<Sql> {
        match syntax.dialect {
            Dialect::Postgres => {
                let lock = self.purpose.lock_timeout();
                // Upkeep that a crash undoes is only done again, so the server's default will do.
                let is_upkeep = self.purpose == Purpose::Upkeep && self.access == Access::Write;
                let settings = [
                    (!is_direct).then(|| settings::common(syntax, timeout)),
                    (!is_direct || lock != LOCK_TIMEOUT).then(|| settings::lock_timeout(syntax, lock)),
                    settings::syncing(syntax, self.access).filter(|_| !is_upkeep),
                ];
                let select = settings
                    .iter()
                    .any(Option::is_some)
                    .then(|| sql!(syntax, "SELECT {settings}", settings = syntax.list(settings.iter().flatten())));
                let isolation = (!is_direct).then(|| sql!(syntax, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"));
                isolation.into_iter().chain(select).collect()
            }
            Dialect::MySql => vec![sql!(syntax, "START TRANSACTION")],
            Dialect::Sqlite if self.access == Access::Read => vec![sql!(syntax, "BEGIN")],
            Dialect::Sqlite => vec![sql!(syntax, "BEGIN IMMEDIATE")],
        }
    }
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

fn append<'a>(all: &mut Vec<&'a Sql>, statements: &'a [Sql]) -> Range<usize> {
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
