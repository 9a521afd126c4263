//! MySQL and MariaDB.

mod codes;
mod members;
mod url;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, MySql, MySqlConnection};

use self::members::{VARIABLES, Variables};
use super::cluster::Cluster;
use super::shared::{KEPT_STATEMENTS, gather, run};
use super::source::Source;
use super::traits::{Connector, Reply, Session};
use crate::error::{Error, ErrorKind};
use crate::store::sql::template::{Dialect, Parameter};
use crate::store::sql::wire::row::last_rows;
use crate::store::sql::wire::script::{LOCK_TIMEOUT, Script};

/// The settings that change what a statement means or returns. `DEFAULT` would be the server's own value.
const MEANING: &str = "sql_mode = 'STRICT_TRANS_TABLES,NO_ENGINE_SUBSTITUTION,PIPES_AS_CONCAT', autocommit = 1, \
    completion_type = 'NO_CHAIN', unique_checks = 1, sql_safe_updates = 0, sql_auto_is_null = 0, sql_buffer_result = 0, \
    sql_select_limit = 18446744073709551615, max_join_size = 18446744073709551615, sql_big_selects = 1, \
    group_concat_max_len = 65536, max_sort_length = 1024, \
    sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 262144) AS UNSIGNED)";

const PATIENCE: &str = "SET SESSION autocommit = 1, innodb_lock_wait_timeout = 50, lock_wait_timeout = 50 \
                        /*M! , max_statement_time = 0 */ /*!80000 , max_execution_time = 0 */";

adapt! {
    MySql,
    Dialect::MySql,
    /// An `sqlx::MySqlPool`. This trait is sealed.
    MySqlPool => Server::new
}

struct Server {
    source: Source<MySql>,
    /// Each connection looks again, since a server may be made into a cluster while we run.
    cluster: Mutex<Option<Cluster>>,
    prepares: AtomicBool,
}

impl Server {
    fn new(source: Source<MySql>) -> Self {
        Self { source, cluster: Mutex::default(), prepares: AtomicBool::new(true) }
    }
}

pub(super) fn from_url(url: &str) -> Result<Arc<dyn Connector>, Error> {
    Ok(Arc::new(Server::new(url::read(url)?)))
}

#[async_trait]
impl Connector for Server {
    fn dialect(&self) -> Dialect {
        Dialect::MySql
    }

    async fn connect(&self, timeout: Duration) -> Result<Box<dyn Session>, Error> {
        let options = self.source.options();
        // Setting the mode makes sqlx read the certificates again, which may have been renewed.
        let mode = options.get_ssl_mode();
        let options = options.ssl_mode(mode).statement_cache_capacity(KEPT_STATEMENTS);
        let mut connection = options.connect().await.map_err(|error| self.source.refusal(error).1)?;
        // The timeouts stop a statement that we have given up on. MariaDB and MySQL each run one of the comments.
        let lock = LOCK_TIMEOUT.as_secs();
        let settings = format!(
            "SET SESSION {MEANING}, innodb_lock_wait_timeout = {lock}, lock_wait_timeout = {lock}, wait_timeout = 300 \
             /*M! , max_statement_time = {seconds:.3}, idle_transaction_timeout = 0, \
             idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */ \
             /*!80000 , max_execution_time = {millis} */; \
             SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; {VARIABLES}",
            seconds = timeout.as_secs_f64(),
            millis = timeout.as_millis(),
        );
        let variables = Variables::read(last_rows(run::<MySql>(&mut connection, settings).await.into_result()?))?;
        if let Some(settings) = variables.settings() {
            run::<MySql>(&mut connection, settings).await.into_result()?;
        }
        *self.cluster.lock() = variables.cluster();
        // What we prepare is a block. MySQL has none outside stored programs, and a cluster may roll back part of one.
        let prepares = variables.is_mariadb() && variables.cluster().is_none();
        self.prepares.store(prepares, Ordering::Relaxed);
        Ok(Box::new(Open { connection, prepares }))
    }

    fn prepares(&self) -> bool {
        self.prepares.load(Ordering::Relaxed)
    }

    fn cluster(&self) -> Option<Cluster> {
        *self.cluster.lock()
    }
}

struct Open {
    connection: MySqlConnection,
    prepares: bool,
}

#[async_trait]
impl Session for Open {
    async fn run(&mut self, Script { text, parameters, is_shortcut, .. }: Script) -> Reply {
        if is_shortcut && !self.prepares {
            return Reply::default();
        }
        if parameters.is_empty() {
            return run::<MySql>(&mut self.connection, text).await;
        }
        let bind = |query: Query<'static, _, _>, parameter| match parameter {
            Parameter::Integer(number) => query.bind(number),
            // The server would read text in the connection's character set.
            Parameter::Text(text) => query.bind(text.map(String::into_bytes)),
        };
        let query = parameters.into_iter().fold(sqlx::query(AssertSqlSafe(text)), bind);
        let reply = gather::<MySql>(self.connection.fetch_many(query)).await;
        // The server may be at `max_prepared_stmt_count`.
        self.prepares = reply.failure.as_ref().is_none_or(|(_, error)| error.kind() != ErrorKind::Backend);
        reply
    }

    async fn lift_limits(&mut self) -> Result<(), Error> {
        run::<MySql>(&mut self.connection, PATIENCE).await.into_result().map(drop)
    }

    async fn close(self: Box<Self>) {
        drop(self.connection.close().await);
    }
}
