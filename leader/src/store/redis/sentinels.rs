//! Asking the sentinels which server is the primary.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use redis::aio::MultiplexedConnection;

use super::codes::classify;
use super::pool::Pool;
use super::server::Access;
use crate::error::{Error, ErrorKind};
use crate::runtime::Runtime;
use crate::store::records::Endpoint;

/// A question goes on after a majority has answered, so that its connection is kept, but for no longer than this.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Sentinels {
    all: Vec<Arc<Sentinel>>,
    runtime: Runtime,
}

struct Sentinel {
    endpoint: Endpoint,
    service: String,
    /// The ways to log in, which are tried in turn.
    logins: Vec<Access>,
    pool: Pool<MultiplexedConnection>,
}

impl Sentinels {
    pub(super) fn new(endpoints: Vec<Endpoint>, service: &str, logins: &[Access], runtime: Runtime) -> Self {
        let sentinel =
            |endpoint| Sentinel { endpoint, service: service.to_owned(), logins: logins.to_vec(), pool: Pool::new(2) };
        Self { all: endpoints.into_iter().map(sentinel).map(Arc::new).collect(), runtime }
    }

    /// The server that most of them name. One alone may be cut off together with a former primary.
    pub(super) async fn primary(&self) -> Result<Endpoint, Error> {
        let mut answers: FuturesUnordered<_> = self.all.iter().map(|sentinel| self.ask(sentinel)).collect();
        let (mut votes, mut failure) = (Vec::new(), None::<Error>);
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(named) if (votes.iter().filter(|vote| **vote == named).count() + 1) * 2 > self.all.len() => {
                    return Ok(named);
                }
                Ok(named) => votes.push(named),
                Err(error) => failure = failure.filter(|earlier| !earlier.is_transient()).or(Some(error)),
            }
        }
        let message = format!("no majority of the {} sentinel(s) in the URL names one primary", self.all.len());
        Err(failure.map_or_else(|| Error::unavailable(&message), |error| error.context(&message)))
    }

    fn ask(&self, sentinel: &Arc<Sentinel>) -> BoxFuture<'static, Result<Endpoint, Error>> {
        let (runtime, sentinel) = (self.runtime.clone(), Arc::clone(sentinel));
        Box::pin(self.runtime.call(async move { runtime.deadline(PATIENCE, sentinel.ask()).await }))
    }

    pub(super) fn close(&self) {
        self.all.iter().for_each(|sentinel| sentinel.pool.clear());
    }
}

impl Sentinel {
    async fn ask(&self) -> Result<Endpoint, Error> {
        let (turn, idle) = self.pool.take().await;
        let mut connection = if let Some(connection) = idle { connection } else { self.log_in().await? };
        let mut question = redis::cmd("SENTINEL");
        question.arg("get-master-addr-by-name").arg(&self.service);
        let named: Option<(String, u16)> = question.query_async(&mut connection).await.map_err(classify)?;
        turn.give_back(connection);
        let unknown = || Error::invalid("the sentinel watches no service of the name in the URL");
        named.map(|(host, port)| Endpoint { host, port }).ok_or_else(unknown)
    }

    async fn log_in(&self) -> Result<MultiplexedConnection, Error> {
        for access in &self.logins {
            let greet = async {
                let mut connection = access.connect(&self.endpoint).await?;
                redis::cmd("PING").exec_async(&mut connection).await.map(|()| connection).map_err(classify)
            };
            match greet.await {
                Err(error) if error.kind() == ErrorKind::LoginRefused => {}
                outcome => return outcome,
            }
        }
        Err(Error::new(ErrorKind::LoginRefused, "the sentinel refused the login; set `sentinel_password` in the URL"))
    }
}
