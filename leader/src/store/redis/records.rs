//! The calls, each of which is one run of the script.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use jiff::Timestamp;
use redis::aio::MultiplexedConnection;
use redis::{FromRedisValue, Script};

use super::codes::{classify, unreplicated};
use super::facts::Facts;
use super::link::{Link, Route};
use super::pool::Pool;
use crate::error::{Error, ErrorKind};
use crate::store::Releases;
use crate::store::records::{Endpoint, Entry, Finding, Listing, Path, Reading, Records, Write};

const PAGE: usize = 1_000;
const REPLICATION_MILLIS: u32 = 1_000;

/// A path, its text and its version.
type Found = (String, Option<String>, String);

pub(in crate::store) struct Redis {
    link: Link,
    script: Script,
    pool: Pool<Connection>,
    /// Whether this factory has used the server before, and so knows that it should not be empty.
    was_in_use: AtomicBool,
}

struct Connection {
    inner: MultiplexedConnection,
    endpoint: Endpoint,
    facts: Facts,
}

/// What the script answers.
struct Reply<T> {
    answers: Vec<T>,
    reading: Reading,
    /// How many replicas must confirm a write.
    replicas: u32,
}

impl Redis {
    pub(in crate::store) async fn connect(link: Link) -> Result<Self, Error> {
        let (script, pool) = (Script::new(include_str!("records.lua")), Pool::new(link.pool_size));
        let redis = Self { link, script, pool, was_in_use: AtomicBool::new(false) };
        let connection = redis.open().await?;
        connection.facts.check()?;
        redis.pool.take().await.0.give_back(connection);
        Ok(redis)
    }

    async fn open(&self) -> Result<Connection, Error> {
        let endpoint = self.link.primary().await?;
        let mut inner = self.link.access.connect(&endpoint).await?;
        Ok(Connection { facts: Facts::read(&mut inner).await?, inner, endpoint })
    }

    async fn run<T: FromRedisValue + Send>(&self, verb: &str, arguments: &[&str]) -> Result<Reply<T>, Error> {
        let (turn, idle) = self.pool.take().await;
        let mut connection = if let Some(connection) = idle { connection } else { self.open().await? };
        let replicas = match (self.link.replicas, &self.link.route) {
            (Some(count), _) => count.to_string(),
            // Any of them could be promoted, and only its silence would tell.
            (None, Route::Direct(_)) => "all".to_owned(),
            (None, Route::Through(_)) => "one".to_owned(),
        };
        let mut call = self.script.key(&["leader:records", "leader:index"]);
        call.arg(verb).arg(connection.facts.get("run_id")).arg(self.link.max_silence.as_micros().to_string());
        call.arg(connection.facts.is_durable).arg(self.was_in_use.load(Ordering::Relaxed)).arg(replicas).arg(arguments);
        let reply = call.invoke_async(&mut connection.inner).await.map_err(|error| self.failure(error));
        let (now, doubt, replicas, answers): (i64, u64, u32, Vec<T>) = reply?;
        self.was_in_use.store(true, Ordering::Relaxed);
        if verb == "write" {
            self.confirm(&mut connection, replicas).await?;
        }
        turn.give_back(connection);
        let now = Timestamp::from_microsecond(now).unwrap_or_default();
        Ok(Reply { answers, reading: Reading { now, surely_past: now, doubt: Duration::from_micros(doubt) }, replicas })
    }

    /// Makes sure that the connection's writes went to the server that is the primary even now.
    async fn confirm(&self, connection: &mut Connection, replicas: u32) -> Result<(), Error> {
        if replicas > 0 {
            let mut wait = redis::cmd("WAIT");
            wait.arg(replicas).arg(REPLICATION_MILLIS);
            let confirmed: u32 = wait.query_async(&mut connection.inner).await.map_err(classify)?;
            if confirmed < replicas {
                return Err(unreplicated(&format!("{confirmed} of {replicas} replicas confirmed a write")));
            }
        }
        if self.link.primary().await? != connection.endpoint {
            return Err(Error::unavailable("the sentinels have chosen another primary"));
        }
        Ok(())
    }

    fn failure(&self, error: redis::RedisError) -> Error {
        match (classify(error), &self.link.route) {
            (error, Route::Through(_)) if error.kind() == ErrorKind::ReadOnly => {
                Error::unavailable("the server that the sentinels named is no longer the primary")
            }
            (error, _) => error,
        }
    }
}

fn entry((path, text, version): Found) -> (Path, Entry) {
    (Path::stored(path), Entry { text, version })
}

#[async_trait]
impl Records for Redis {
    async fn read(&self, paths: &[Path]) -> Result<(Vec<Entry>, Reading), Error> {
        let reply = self.run("read", &paths.iter().map(Path::as_str).collect::<Vec<_>>()).await?;
        Ok((reply.answers.into_iter().map(|found| entry(found).1).collect(), reply.reading))
    }

    async fn list(&self, prefix: &Path, from: Option<&str>) -> Result<Listing, Error> {
        let start = from.map_or_else(|| format!("[{prefix}"), |last| format!("({last}"));
        let reply = self.run("list", &[&start, &format!("({prefix}~"), &PAGE.to_string()]).await?;
        let entries: Vec<_> = reply.answers.into_iter().map(entry).collect();
        let next = entries.get(PAGE - 1).map(|(path, _)| path.to_string());
        Ok(Listing { entries, next, reading: reply.reading })
    }

    async fn write(&self, writes: &[Write]) -> Result<Vec<bool>, Error> {
        let hint = |write: &Write| Some(Path::slot(write.content.as_ref()?.wakes.as_ref()?, 0));
        let hints: Vec<_> = writes.iter().map(hint).collect();
        let mut arguments = Vec::new();
        for (Write { path, version, content }, hint) in writes.iter().zip(&hints) {
            let text = content.as_ref().map_or("", |content| &content.text);
            arguments.extend([path.as_str(), version, text, hint.as_ref().map_or("", Path::as_str)]);
        }
        Ok(self.run("write", &arguments).await?.answers)
    }

    async fn examine(&self) -> Result<(String, Vec<Finding>), Error> {
        let facts = self.open().await?.facts;
        let Reply { reading, replicas, .. } = self.run::<Found>("read", &[]).await?;
        let connected = facts.get("connected_slaves");
        let text = format!("each write waits for {replicas} replica(s), and {connected} are connected");
        let mut findings = vec![facts.durability(), Finding { name: "primary", text, remedy: None }];
        if !reading.doubt.is_zero() {
            let text = format!("it may have lost leases, and grants none for another {:.1?}", reading.doubt);
            findings.push(Finding { name: "primary", text, remedy: Some("Wait that long.") });
        }
        Ok((facts.version(), findings))
    }

    async fn hints(&self) -> Result<Releases, Error> {
        let client = self.link.access.client(&self.link.primary().await?)?;
        let mut listener = client.get_async_pubsub().await.map_err(classify)?;
        listener.subscribe("leader:hints").await.map_err(classify)?;
        let id = async |message: redis::Msg| Some(Path::stored(message.get_payload().ok()?).parts()?.0);
        Ok(Box::pin(listener.into_on_message().filter_map(id)))
    }

    fn max_silence(&self) -> Option<Duration> {
        Some(self.link.max_silence)
    }

    fn close(&self) {
        self.pool.clear();
        if let Route::Through(sentinels) = &self.link.route {
            sentinels.close();
        }
    }
}
