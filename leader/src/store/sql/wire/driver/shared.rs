//! What the three drivers have in common.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use sqlx::{AssertSqlSafe, Column, ColumnIndex, Database, Decode, Either, Executor};

use super::traits::{Cause, Reply};
use crate::error::{Error, ErrorKind};
use crate::store::sql::template::decode;
use crate::store::sql::wire::row::{Output, Row};

/// How many statements a connection keeps prepared. A pool that we take our options from may keep none.
#[cfg(any(feature = "postgres", feature = "mysql"))]
pub(super) const KEPT_STATEMENTS: usize = 8;

/// What differs between sqlx's drivers.
pub(super) trait Driver: Database<Row: TextRow> {
    /// Tells an error of the server's apart by its code.
    fn classify(error: &dyn sqlx::error::DatabaseError) -> (Cause, ErrorKind);

    fn affected(result: &Self::QueryResult) -> u64;
}

/// A row of any driver. Scripts use the text protocol, where every value is text; SQLite converts.
pub(super) trait TextRow {
    fn names(&self) -> Arc<[String]>;

    fn texts(&self) -> Result<Vec<Option<String>>, sqlx::Error>;
}

impl<R: sqlx::Row> TextRow for R
where
    usize: ColumnIndex<R>,
    for<'r> String: Decode<'r, R::Database>,
{
    fn names(&self) -> Arc<[String]> {
        self.columns().iter().map(|column| column.name().to_owned()).collect()
    }

    fn texts(&self) -> Result<Vec<Option<String>>, sqlx::Error> {
        let text = |column| Ok(self.try_get_unchecked::<Option<String>, _>(column)?.map(decode));
        (0..self.len()).map(text).collect()
    }
}

pub(super) async fn run<D: Driver>(connection: &mut D::Connection, script: impl Into<Arc<str>>) -> Reply
where
    for<'c> &'c mut D::Connection: Executor<'c, Database = D>,
{
    // Scripts come only from `Sql`, which escapes every value.
    gather::<D>(connection.fetch_many(sqlx::raw_sql(AssertSqlSafe(script.into())))).await
}

/// Reads a script's results, up to its end or its first failure.
pub(super) async fn gather<D: Driver>(
    mut results: BoxStream<'_, sqlx::Result<Either<D::QueryResult, D::Row>>>,
) -> Reply {
    let mut reply = Reply::default();
    let mut rows = Vec::new();
    let mut names = None;
    while let Some(result) = results.next().await {
        let step = result.and_then(|result| {
            match result {
                Either::Left(done) => {
                    names = None;
                    reply.outputs.push(Output { rows: std::mem::take(&mut rows), affected: D::affected(&done) });
                }
                Either::Right(row) => {
                    rows.push(Row::new(Arc::clone(names.get_or_insert_with(|| row.names())), row.texts()?));
                }
            }
            Ok(())
        });
        if let Err(error) = step {
            reply.failure = Some(failure::<D>(error));
            break;
        }
    }
    reply
}

pub(super) fn failure<D: Driver>(error: sqlx::Error) -> (Cause, Error) {
    let (cause, kind) = match &error {
        sqlx::Error::Database(error) => D::classify(&**error),
        sqlx::Error::Io(_) | sqlx::Error::Protocol(_) | sqlx::Error::WorkerCrashed | sqlx::Error::PoolTimedOut => {
            (Cause::Broken, ErrorKind::Unavailable)
        }
        sqlx::Error::Configuration(_) => (Cause::Refused, ErrorKind::InvalidInput),
        _ => (Cause::Broken, ErrorKind::Backend),
    };
    let message = match kind {
        ErrorKind::Unavailable => "the database is unavailable",
        ErrorKind::LoginRefused => {
            "the login was refused; check the user name and password, and that the account may log in"
        }
        ErrorKind::PermissionDenied => {
            "the role lacks a grant; it needs SELECT, INSERT, UPDATE and DELETE on leader's tables"
        }
        ErrorKind::ReadOnly => "the database is read-only; connect to the primary",
        ErrorKind::Unsupported => "the server or its pooler lacks something that leader needs",
        ErrorKind::SchemaMissing => {
            "part of leader's schema is missing; check the table prefix, or apply `Schema::script`"
        }
        ErrorKind::InvalidInput => "the connection settings can't be used; check the URL",
        _ => "the database failed",
    };
    (cause, Error::new(kind, message).caused_by(error))
}

/// Implements our traits for a driver's transaction and pool.
macro_rules! adapt {
    ($driver:ty, $dialect:expr, $(#[$doc:meta])* $pool:ident => $connector:expr) => {
        #[diagnostic::do_not_recommend]
        impl super::traits::Transaction for sqlx::Transaction<'_, $driver> {}

        impl super::traits::sealed::Transaction for sqlx::Transaction<'_, $driver> {
            const DIALECT: Dialect = $dialect;

            fn is_savepoint(&self) -> bool {
                use sqlx_core::transaction::TransactionManager;
                <$driver as sqlx::Database>::TransactionManager::get_transaction_depth(self) > 1
            }

            async fn run(&mut self, script: String) -> super::traits::Reply {
                super::shared::run::<$driver>(self, script).await
            }

            async fn run_bound(&mut self, text: String, values: Vec<Arc<str>>) -> super::traits::Reply {
                let query = sqlx::query::<$driver>(sqlx::AssertSqlSafe(text)).persistent(false);
                // MySQL would read text in the connection's character set.
                let query = values.iter().fold(query, |query, value| match Self::DIALECT {
                    Dialect::MySql => query.bind(value.as_bytes()),
                    Dialect::Postgres | Dialect::Sqlite => query.bind(&**value),
                });
                super::shared::gather::<$driver>(sqlx::Executor::fetch_many(&mut **self, query)).await
            }

            async fn end(self, commit: bool) -> Option<(super::traits::Cause, crate::Error)> {
                let ended = if commit { self.commit().await } else { self.rollback().await };
                ended.err().map(super::shared::failure::<$driver>)
            }
        }

        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = "`{Self}` is not an sqlx 0.9 pool for this database",
            note = "with another version of sqlx, or another client, give the URL to `connect` instead"
        )]
        pub trait $pool: sealed::Pool {}

        mod sealed {
            pub trait Pool {
                fn connector(&self) -> std::sync::Arc<dyn super::Connector>;
            }
        }

        #[diagnostic::do_not_recommend]
        impl $pool for sqlx::Pool<$driver> {}

        impl sealed::Pool for sqlx::Pool<$driver> {
            fn connector(&self) -> std::sync::Arc<dyn super::Connector> {
                std::sync::Arc::new($connector(Source::Pool(self.clone())))
            }
        }
    };
}
