//! Commits the caller's transaction only if a lease hasn't passed on.
//!
//! The check and the `COMMIT` go in one script. The server holds the check's lock only while it commits, so no holder
//! can freeze in between. The check takes no lock that a renewal needs, and reads nothing that one writes.
//!
//! Among several primaries a lock is not enough, so there the check also writes the row that a takeover does.

mod script;

pub(crate) use self::script::Fence;
use self::script::Script;
use super::template::{Dialect, Discreet, Sql, sql};
use super::wire::{Cause, Database, Output, Reply, Transaction, last_rows};
use crate::error::{Error, ErrorKind};

/// How a fenced commit ended, if the database made a decision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fenced {
    Committed,
    /// The fence did not hold, as far as the transaction can see.
    Refused,
    /// The transaction conflicts with another, which may be a takeover.
    Conflicted,
}

impl Database {
    /// Rolls back unless the transaction was committed.
    pub(crate) async fn commit<T: Transaction>(&self, mut tx: T, fence: Fence<'_>) -> Result<Fenced, Error> {
        let verdict = self.try_commit(&mut tx, fence).await;
        // A silent connection must not keep the verdict from the caller. Dropping the transaction ends it too.
        if !matches!(&verdict, Err(error) if error.kind() == ErrorKind::CommitUnknown) {
            self.runtime.timeout(self.statement_timeout, tx.end(false)).await;
        }
        verdict
    }

    async fn try_commit<T: Transaction>(&self, tx: &mut T, fence: Fence<'_>) -> Result<Fenced, Error> {
        refuse_savepoint(tx)?;
        if T::DIALECT != self.syntax.dialect {
            return Err(wrong_database());
        }
        // After some errors SQLite rolls back by itself, and only this tells.
        if T::DIALECT == Dialect::Sqlite && tx.run("BEGIN".to_owned()).await.failure.is_none() {
            return Err(Error::invalid("the transaction was already rolled back by an earlier error"));
        }
        if fence.update.is_some() {
            self.take_write_lock(tx).await;
        }
        let cluster = self.cluster();
        let Script { checks, closing } = match cluster {
            Some(cluster) => self.cluster_script(cluster, fence),
            None => self.script(fence),
        };
        let commit = checks.len();
        let statements = [vec![self.select_installation()], checks, vec![sql!(self.syntax, closing)]].concat();
        let Reply { outputs, failure } = self.run_theirs(tx, statements).await?;
        let nonce = nonce_in(&outputs, failure.as_ref().map(|(_, error)| error))?;
        let may_have_been_sent = cluster.is_none() || outputs.len() >= commit;
        let verdict = match failure {
            _ if outputs.len() > commit && T::DIALECT != Dialect::MySql => Fenced::Committed,
            None => match last_rows(outputs).next() {
                Some(row) if row.get("held")? => Fenced::Committed,
                // The transaction's member may not have heard of the election yet.
                Some(row) if cluster.is_some() && !row.get::<bool>("is_ours")? => Fenced::Conflicted,
                _ => Fenced::Refused,
            },
            Some((Cause::Assertion, _)) if (1..commit).contains(&outputs.len()) => Fenced::Refused,
            Some((Cause::Conflict, _)) if (1..commit).contains(&outputs.len()) => Fenced::Conflicted,
            Some((Cause::Conflict, _)) if cluster.is_some() && outputs.len() <= commit => {
                return Ok(Fenced::Conflicted);
            }
            Some((Cause::Broken, error)) if may_have_been_sent => return Err(unknown(&error)),
            Some((_, error)) if outputs.len() > commit => return Err(unknown(&error)),
            Some((_, error)) => return Err(error.context("the transaction was rolled back")),
        };
        // One that found our lease was on our database, whatever has become of the installation's number.
        if verdict != Fenced::Committed {
            self.check_installation(nonce).await?;
        }
        Ok(verdict)
    }

    /// Runs scripts in the caller's transaction, having made sure that it is on this database. Gives their outputs.
    #[cfg(feature = "scheduler")]
    pub(crate) async fn run_within<T: Transaction>(
        &self,
        tx: &mut T,
        scripts: Vec<Vec<Sql>>,
    ) -> Result<Vec<Output>, Error> {
        if T::DIALECT != self.syntax.dialect {
            return Err(wrong_database());
        }
        self.take_write_lock(tx).await;
        let probe = tx.run(self.select_installation().into_string()).await;
        let nonce = nonce_in(&probe.outputs, probe.failure.as_ref().map(|(_, error)| error))?;
        probe.into_result()?;
        self.check_installation(nonce).await?;
        let mut outputs = Vec::new();
        for statements in scripts.into_iter().filter(|statements| !statements.is_empty()) {
            outputs.extend(self.run_theirs(tx, statements).await?.into_result()?);
        }
        Ok(outputs)
    }

    /// Runs statements in the caller's transaction.
    ///
    /// In a cluster each is sent alone. Galera may roll back between two statements of a script and go on with the
    /// rest, which would then commit by themselves.
    async fn run_theirs<T: Transaction>(&self, tx: &mut T, statements: Vec<Sql>) -> Result<Reply, Error> {
        if self.cluster().is_none() {
            return run_discreetly(tx, statements).await;
        }
        let mut reply = Reply::default();
        for statement in statements {
            let Discreet { opening, values, script, closing } = Discreet::new(statement, T::DIALECT)?;
            if let Some(opening) = opening {
                reply.failure = tx.run_bound(opening, values).await.failure;
            }
            if reply.failure.is_none() {
                let Reply { outputs, failure } = tx.run(script).await;
                reply.outputs.extend(outputs);
                reply.failure = failure;
            }
            if let Some(closing) = closing.filter(|_| reply.failure.is_none()) {
                reply.failure = tx.run(closing).await.failure;
            }
            if reply.failure.is_some() {
                break;
            }
        }
        Ok(reply)
    }

    /// SQLite waits for its write lock only in a transaction that hasn't read yet, so ask before our checks read.
    async fn take_write_lock<T: Transaction>(&self, tx: &mut T) {
        if T::DIALECT == Dialect::Sqlite {
            // Whatever makes this fail also fails the statements that follow, which report it.
            tx.run(sql!(self.syntax, "UPDATE {versions} SET version = 0 WHERE FALSE").into_string()).await;
        }
    }

    fn select_installation(&self) -> Sql {
        sql!(self.syntax, "SELECT nonce FROM {versions} WHERE version = 1")
    }

    /// Fails unless a transaction that read `nonce` is on this database.
    async fn check_installation(&self, nonce: Option<i64>) -> Result<(), Error> {
        if *self.installation.lock() == nonce {
            return Ok(());
        }
        // Our tables may have been emptied or restored since we last looked.
        let ours = self.installed().await?.installation;
        *self.installation.lock() = ours;
        if ours == nonce { Ok(()) } else { Err(wrong_database()) }
    }
}

/// Runs statements as one script, and keeps their private text out of the caller's log. An error means that none ran.
async fn run_discreetly<T: Transaction>(tx: &mut T, statements: Vec<Sql>) -> Result<Reply, Error> {
    let Discreet { opening, values, script, closing } = Discreet::new(Sql::join("; ", statements), T::DIALECT)?;
    match opening {
        Some(opening) => drop(tx.run_bound(opening, values).await.into_result()?),
        None if !values.is_empty() => return Ok(tx.run_bound(script, values).await),
        None => {}
    }
    let Some(closing) = closing else { return Ok(tx.run(script).await) };
    let mut reply = tx.run(format!("{script}; {closing}")).await;
    if reply.failure.is_none() {
        reply.outputs.pop();
    }
    Ok(reply)
}

/// Reads the answer to [`Database::select_installation`], which opened the script.
fn nonce_in(outputs: &[Output], error: Option<&Error>) -> Result<Option<i64>, Error> {
    match outputs.first() {
        None if error.is_some_and(|error| error.kind() == ErrorKind::SchemaMissing) => Err(wrong_database()),
        output => output.and_then(|output| output.rows.first()).map(|row| row.get("nonce")).transpose(),
    }
}

/// Commits with no check in the database, for a store that isn't in one.
pub(crate) async fn commit_unfenced(tx: impl Transaction) -> Result<(), Error> {
    refuse_savepoint(&tx)?;
    match tx.end(true).await {
        None => Ok(()),
        Some((Cause::Broken, error)) => Err(unknown(&error)),
        Some((_, error)) => Err(error),
    }
}

fn refuse_savepoint(tx: &impl Transaction) -> Result<(), Error> {
    if tx.is_savepoint() {
        return Err(Error::invalid(
            "a savepoint can't be fenced, since it commits nothing; pass the outermost transaction",
        ));
    }
    Ok(())
}

fn wrong_database() -> Error {
    Error::invalid(
        "the transaction is on another database than the leases, so it can't be checked against them; \
         begin it on the factory's database, or fence it yourself with the lease's token",
    )
}

fn unknown(error: &Error) -> Error {
    error.recast(ErrorKind::CommitUnknown, "the outcome of the commit is unknown")
}
