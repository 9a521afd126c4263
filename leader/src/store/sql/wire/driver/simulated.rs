//! A transaction on no database, for the simulator's handlers.

use std::sync::Arc;

use super::traits::{Cause, Reply, Transaction, sealed};
use crate::error::Error;
use crate::store::sql::template::Dialect;

/// To commit it is to await the future. A transient error stands for a connection that was lost.
pub(crate) struct SimulatedTransaction<F>(pub(crate) F);

impl<F: Future<Output = Result<(), Error>> + Send> Transaction for SimulatedTransaction<F> {}

impl<F: Future<Output = Result<(), Error>> + Send> sealed::Transaction for SimulatedTransaction<F> {
    const DIALECT: Dialect = Dialect::Sqlite;

    fn is_savepoint(&self) -> bool {
        false
    }

    async fn run(&mut self, _: String) -> Reply {
        unreachable!("the memory store sends no SQL")
    }

    async fn run_bound(&mut self, text: String, _: Vec<Arc<str>>) -> Reply {
        self.run(text).await
    }

    async fn end(self, commit: bool) -> Option<(Cause, Error)> {
        let error = if commit { self.0.await.err()? } else { return None };
        Some((if error.is_transient() { Cause::Broken } else { Cause::Refused }, error))
    }
}
