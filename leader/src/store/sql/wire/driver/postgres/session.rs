//! One of our connections to PostgreSQL. It keeps settings and statements on the server only if no pooler is between.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::postgres::PgConnectOptions;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, Postgres};

use super::codes::is_for_idling;
use crate::error::{Error, ErrorKind};
use crate::store::sql::template::Parameter;
use crate::store::sql::wire::driver::shared::{KEPT_STATEMENTS, gather, run};
use crate::store::sql::wire::driver::source::Source;
use crate::store::sql::wire::driver::traits::{Cause, Reply, Session};
use crate::store::sql::wire::row::last_rows;
use crate::store::sql::wire::script::{LOCK_TIMEOUT, Script};
use crate::store::sql::wire::settings::{TURNED_OFF, millis};

/// We send these three with the login. A pooler logs in by itself, and sets them afterwards.
const IS_DIRECT: &str = "/* leader:login */ SET TRANSACTION ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL statement_timeout = 0; \
    SELECT (count(*) = 3)::int AS is_direct FROM pg_settings \
    WHERE name IN ('application_name', 'DateStyle', 'TimeZone') AND source = 'client'";

pub(super) fn options(source: &Source<Postgres>) -> PgConnectOptions {
    let options = source.options();
    let name = options.get_application_name().unwrap_or("leader").to_owned();
    // Setting the mode makes sqlx read the certificates again, which may have been renewed.
    let mode = options.get_ssl_mode();
    // PgBouncer refuses the start-up parameter for floats, and we read none.
    options.ssl_mode(mode).application_name(&name).extra_float_digits(None).statement_cache_capacity(KEPT_STATEMENTS)
}

/// In doubt it says no, which only costs time.
pub(super) async fn is_direct(source: &Source<Postgres>, connection: &mut PgConnection) -> Result<bool, Error> {
    if matches!(source, Source::Url(_, options) if options.switches.contains(&"pgbouncer")) {
        return Ok(false);
    }
    let reply = run::<Postgres>(connection, IS_DIRECT).await;
    if matches!(&reply.failure, Some((Cause::Refused, error)) if error.kind() == ErrorKind::PermissionDenied) {
        return Ok(false);
    }
    last_rows(reply.into_result()?).next().map_or(Ok(false), |row| row.get("is_direct"))
}

/// With `SET`, which a proxy that passes for direct would follow, as it may not follow `set_config`.
fn settings(timeout: Duration, version: Option<u32>) -> String {
    let mut script = format!(
        "/* leader:login */ SET statement_timeout = {statement}; SET lock_timeout = {lock}; \
         SET default_transaction_isolation = 'read committed'; SET plan_cache_mode = force_generic_plan",
        statement = millis(timeout),
        lock = millis(LOCK_TIMEOUT),
    );
    for name in TURNED_OFF {
        let _infallible = write!(script, "; SET {name} = off");
    }
    script + if version >= Some(170_000) { "; SET transaction_timeout = 0" } else { "" }
}

/// It logs in again if it was ended for being idle, which never happens in a transaction.
pub(super) struct Open {
    source: Arc<Source<Postgres>>,
    /// `None` if it is to have no settings of ours.
    timeout: Option<Duration>,
    connection: PgConnection,
    is_direct: bool,
}

impl Open {
    pub(super) async fn log_in(source: Arc<Source<Postgres>>, timeout: Option<Duration>) -> Result<Self, Error> {
        let mut connection = options(&source).connect().await.map_err(|error| source.refusal(error).1)?;
        let is_direct = timeout.is_some() && is_direct(&source, &mut connection).await?;
        if let Some(timeout) = timeout.filter(|_| is_direct) {
            let settings = settings(timeout, connection.server_version_num());
            run::<Postgres>(&mut connection, settings).await.into_result()?;
        }
        Ok(Self { source, timeout, connection, is_direct })
    }

    async fn send(&mut self, Script { text, parameters, .. }: &Script) -> Reply {
        if parameters.is_empty() {
            return run::<Postgres>(&mut self.connection, Arc::clone(text)).await;
        }
        if !self.is_direct {
            return Reply::default();
        }
        let bind = |query: Query<'static, _, _>, parameter: &Parameter| match parameter {
            Parameter::Integer(number) => query.bind(number),
            Parameter::Text(text) => query.bind(text),
        };
        let query = parameters.iter().fold(sqlx::query(AssertSqlSafe(Arc::clone(text))), bind);
        gather::<Postgres>(self.connection.fetch_many(query)).await
    }
}

#[async_trait]
impl Session for Open {
    async fn run(&mut self, script: Script) -> Reply {
        let reply = self.send(&script).await;
        let cause = reply.failure.as_ref().and_then(|(_, error)| error.get_ref()?.downcast_ref::<sqlx::Error>());
        if !reply.outputs.is_empty() || !cause.and_then(sqlx::Error::as_database_error).is_some_and(is_for_idling) {
            return reply;
        }
        match Box::pin(Self::log_in(Arc::clone(&self.source), self.timeout)).await {
            // The script was written for a session of the same kind.
            Ok(open) if open.is_direct == self.is_direct => *self = open,
            Ok(_) => return reply,
            Err(error) => return Reply::broken(error),
        }
        self.send(&script).await
    }

    fn is_direct(&self) -> bool {
        self.is_direct
    }

    async fn lift_limits(&mut self) -> Result<(), Error> {
        if self.is_direct {
            self.run(Script::read("RESET ALL")).await.into_result()?;
        }
        (self.timeout, self.is_direct) = (None, false);
        Ok(())
    }

    async fn close(self: Box<Self>) {
        drop(self.connection.close().await);
    }
}
