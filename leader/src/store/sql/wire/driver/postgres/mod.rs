//! PostgreSQL.

mod codes;
mod session;
mod url;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use sqlx::Postgres;
use sqlx::postgres::{PgListener, PgPoolOptions};

use self::session::{Open, is_direct, options};
use super::shared::{failure, run};
use super::source::Source;
use super::traits::{Connector, Session};
use crate::error::Error;
use crate::store::sql::template::Dialect;

/// A listener is always idle. PostgreSQL 13 lacks the setting.
const STAY: &str = "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'";

adapt! {
    Postgres,
    Dialect::Postgres,
    /// An `sqlx::PgPool`. This trait is sealed.
    PostgresPool => Server::new
}

struct Server {
    source: Arc<Source<Postgres>>,
    prepares: AtomicBool,
}

pub(super) fn from_url(url: &str) -> Result<Arc<dyn Connector>, Error> {
    Ok(Arc::new(Server::new(url::read(url)?)))
}

impl Server {
    fn new(source: Source<Postgres>) -> Self {
        Self { source: Arc::new(source), prepares: AtomicBool::new(true) }
    }
}

#[async_trait]
impl Connector for Server {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    async fn connect(&self, timeout: Duration) -> Result<Box<dyn Session>, Error> {
        let session = Open::log_in(Arc::clone(&self.source), Some(timeout)).await?;
        self.prepares.store(session.is_direct(), Ordering::Relaxed);
        Ok(Box::new(session))
    }

    fn prepares(&self) -> bool {
        self.prepares.load(Ordering::Relaxed)
    }

    /// Behind a pooler it gives nothing, since `LISTEN` would stay on a connection that others go on to use.
    async fn listen(&self, channel: &str) -> Result<BoxStream<'static, String>, Error> {
        let pool = PgPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
        let pool = pool.connect_lazy_with(options(&self.source));
        let mut connection = pool.acquire().await.map_err(|error| self.source.refusal(error).1)?;
        if !is_direct(&self.source, &mut connection).await? {
            drop(connection.close().await);
            return Ok(Box::pin(stream::pending()));
        }
        run::<Postgres>(&mut connection, STAY).await.into_result()?;
        drop(connection);

        let mut listener = PgListener::connect_with(&pool).await.map_err(|error| self.source.refusal(error).1)?;
        listener.eager_reconnect(false);
        listener.listen(channel).await.map_err(|error| failure::<Postgres>(error).1)?;
        Ok(Box::pin(stream::unfold(listener, |mut listener| async move {
            let payload = listener.try_recv().await.ok()??.payload().to_owned();
            Some((payload, listener))
        })))
    }
}
