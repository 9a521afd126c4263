//! Executions that are written, counted and locked with plain SQL, as an operator or an older node would.

use std::fmt::Display;
use std::iter;
use std::time::Duration;

use leader::Timestamp;
use leader::scheduler::{Client, Task};
use xtask::Backend;
use xtask::kit::{Database, Session, eventually};

use crate::support::{SECOND, Store};

/// The keys of `count` tasks that form one line.
pub(crate) fn line(count: usize) -> impl Iterator<Item = &'static str> {
    iter::repeat_n("", count)
}

/// Gives each key a time in the past, in their order.
fn timed<K>(now: Timestamp, keys: impl IntoIterator<Item = K>) -> impl Iterator<Item = (K, Timestamp)> {
    keys.into_iter().zip((0..).map(move |index| now - SECOND + Duration::from_micros(index)))
}

/// Adds a task that is due for each key, oldest first. No node need know the handler.
pub(crate) async fn insert(db: &Database, name: &str, keys: impl IntoIterator<Item = impl Display>) {
    let row = |(key, time): (_, Timestamp)| {
        let time = time.as_microsecond();
        format!("('default', {time}, {}, '{name}', '{key}', 'pending', {time})", fastrand::i64(1..))
    };
    let rows: Vec<_> = timed(Timestamp::now(), keys).map(row).collect();
    let key = if db.backend() == Backend::MySql { "`key`" } else { "key" };
    let columns = format!("namespace, scheduled_at, serial, name, {key}, state, available_at");
    db.execute(&format!("INSERT INTO leader_executions ({columns}) VALUES {}", rows.join(", "))).await;
}

/// Like [`insert`], on any store, for a handler that has been declared.
pub(crate) async fn pile_up(store: &Store, name: &str, keys: impl IntoIterator<Item = impl Display>) {
    if let Store::Sql(db) = store {
        return insert(db, name, keys).await;
    }
    let client = Client::new(&store.factory("api").await).unwrap();
    for (key, time) in timed(store.now(), keys) {
        client.enqueue(Task::new(name).key(key).at(time)).await.unwrap();
    }
}

/// The number of executions for which `condition` holds.
pub(crate) async fn count(db: &Database, condition: &str) -> i64 {
    db.ints(&format!("SELECT count(*) FROM leader_executions WHERE {condition}")).await[0]
}

/// Locks `count` rows, and no gaps, until the session is dropped. `rows` is what follows `FROM`.
pub(crate) async fn lock(db: &Database, rows: &str, count: usize) -> Session {
    let mut session = db.session().await;
    session.execute(&begin(db, "READ COMMITTED")).await;
    // It must not wait: InnoDB keeps the lock on a row that a scan has waited for, even one that doesn't match.
    let query = format!("SELECT 1 FROM {rows} FOR UPDATE SKIP LOCKED");
    eventually(&format!("{count} of {rows} are locked"), async || session.ints(&query).await.len() == count).await;
    session
}

/// What begins a transaction on a server at this isolation level.
pub(crate) fn begin(db: &Database, level: &str) -> String {
    match db.backend() {
        Backend::Postgres => format!("BEGIN ISOLATION LEVEL {level}"),
        _ => format!("SET TRANSACTION ISOLATION LEVEL {level}; BEGIN"),
    }
}
