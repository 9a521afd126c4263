//! One of our connections to SQLite, which binds parameters, stops a late script, and spares a lazy write its sync.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use parking_lot::Mutex;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Connection, Executor, Sqlite, SqliteConnection};

use crate::error::Error;
use crate::store::sql::template::Parameter;
use crate::store::sql::wire::driver::shared::{failure, gather, run};
use crate::store::sql::wire::driver::traits::{Reply, Session};
use crate::store::sql::wire::row::last_rows;
use crate::store::sql::wire::script::{Access, Script};

/// How many of SQLite's instructions pass between two looks at the clock.
const STEPS_PER_LOOK: i32 = 10_000;

/// When the script that is running must stop.
#[derive(Default)]
struct Deadline(Arc<Mutex<Option<Instant>>>);

/// The connection's thread would go on with a script that nobody waits for.
impl Drop for Deadline {
    fn drop(&mut self) {
        *self.0.lock() = Some(Instant::now());
    }
}

pub(super) struct Open {
    deadline: Deadline,
    connection: SqliteConnection,
    /// In other modes, a power failure after a write that wasn't synced could corrupt the file.
    is_wal: bool,
    may_skip_syncs: bool,
}

impl Open {
    /// Takes a connection that syncs every commit.
    pub(super) async fn new(mut connection: SqliteConnection) -> Result<Self, Error> {
        let deadline = Deadline::default();
        let shared = Arc::clone(&deadline.0);
        let may_go_on = move || shared.lock().is_none_or(|deadline| Instant::now() < deadline);
        connection
            .lock_handle()
            .await
            .map_err(|error| failure::<Sqlite>(error).1)?
            .set_progress_handler(STEPS_PER_LOOK, may_go_on);
        // A file can't leave WAL mode while a connection that has read it is open.
        let mode =
            run::<Sqlite>(&mut connection, "SELECT journal_mode = 'wal' AS is_wal FROM pragma_journal_mode").await;
        let is_wal = last_rows(mode.outputs).any(|row| row.get("is_wal").unwrap_or(false));
        Ok(Self { deadline, connection, is_wal, may_skip_syncs: false })
    }

    async fn send(&mut self, text: Arc<str>, parameters: Vec<Parameter>) -> Reply {
        let bind = |query: Query<'static, _, _>, parameter| match parameter {
            Parameter::Integer(number) => query.bind(number),
            Parameter::Text(text) => query.bind(text),
        };
        let query = sqlx::query(AssertSqlSafe(text)).persistent(!parameters.is_empty());
        gather::<Sqlite>(self.connection.fetch_many(parameters.into_iter().fold(query, bind))).await
    }
}

#[async_trait]
impl Session for Open {
    async fn run(&mut self, Script { text, parameters, access, timeout, .. }: Script) -> Reply {
        *self.deadline.0.lock() = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let is_lazy = access == Access::LazyWrite && self.is_wal;
        let level = match access {
            _ if is_lazy => "NORMAL",
            Access::Write | Access::LazyWrite if self.may_skip_syncs => "FULL",
            _ => return self.send(text, parameters).await,
        };
        // It stays set unless the pragma is seen to have run.
        self.may_skip_syncs = true;
        let mut reply = self.send(format!("PRAGMA synchronous = {level}; {text}").into(), parameters).await;
        if !reply.outputs.is_empty() {
            reply.outputs.remove(0);
            self.may_skip_syncs = is_lazy;
        }
        reply
    }

    async fn close(self: Box<Self>) {
        drop(Connection::close(self.connection).await);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::store::sql::connector;

    const NORMAL: u32 = 1;
    const FULL: u32 = 2;

    /// Two sessions on a new file. Its URL asks for a shared cache.
    async fn sessions(directory: &tempfile::TempDir, journal_mode: &str) -> [Box<dyn Session>; 2] {
        let connector =
            connector(&format!("sqlite:{}?cache=shared", directory.path().join("db").display()), true).unwrap();
        let connect = async || connector.connect(Duration::ZERO).await.unwrap();
        let mut first = connect().await;
        first
            .run(format!("PRAGMA journal_mode = {journal_mode}; CREATE TABLE t (n)").into())
            .await
            .into_result()
            .unwrap();
        [connect().await, first]
    }

    /// It has a parameter, so that it is compiled only once.
    fn write(access: Access) -> Script {
        let text = "BEGIN IMMEDIATE; INSERT INTO t VALUES (?1); COMMIT; PRAGMA synchronous";
        Script { parameters: vec![Parameter::Integer(Some(1))], access, ..Script::read(text) }
    }

    async fn level_of(session: &mut dyn Session, access: Access) -> u32 {
        let outputs = session.run(write(access)).await.into_result().unwrap();
        assert_eq!(outputs.len(), 4);
        last_rows(outputs).next().unwrap().get("synchronous").unwrap()
    }

    #[tokio::test]
    async fn only_a_lazy_write_in_wal_mode_goes_without_a_sync() {
        for (journal_mode, lazy_level) in [("WAL", NORMAL), ("DELETE", FULL)] {
            let directory = tempfile::tempdir().unwrap();
            let [mut session, _] = sessions(&directory, journal_mode).await;
            for _ in 0..3 {
                assert_eq!(level_of(&mut *session, Access::LazyWrite).await, lazy_level);
                session.run(Script::read("SELECT 1")).await;
                assert_eq!(level_of(&mut *session, Access::Write).await, FULL);
            }
        }
    }

    #[tokio::test]
    async fn a_script_stops_at_its_timeout_and_the_session_goes_on() {
        let directory = tempfile::tempdir().unwrap();
        let [mut session, _] = sessions(&directory, "WAL").await;
        let long = || {
            Script::read(
                "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 1e5) SELECT max(n) FROM c",
            )
        };
        let late = session.run(Script { timeout: Some(Duration::ZERO), ..long() }).await;
        assert!(late.into_result().unwrap_err().is_transient());
        session.run(long()).await.into_result().unwrap();
    }

    /// The sync level in force is the pager's, which can't be read. Its page limit can.
    #[tokio::test]
    async fn a_lazy_write_has_a_pager_to_itself() {
        let directory = tempfile::tempdir().unwrap();
        let [mut session, mut other] = sessions(&directory, "WAL").await;
        session.run(String::from("PRAGMA max_page_count = 1000").into()).await.into_result().unwrap();
        let outputs = other.run(String::from("PRAGMA max_page_count").into()).await.into_result().unwrap();
        assert_ne!(last_rows(outputs).next().unwrap().get::<i64>("max_page_count").unwrap(), 1000);
    }

    #[tokio::test]
    async fn a_write_is_synced_after_others_have_found_the_file_locked() {
        let directory = tempfile::tempdir().unwrap();
        let [mut session, mut other] = sessions(&directory, "WAL").await;
        for blocked in [&[Access::LazyWrite][..], &[Access::LazyWrite, Access::Write]] {
            other.run(String::from("BEGIN IMMEDIATE").into()).await.into_result().unwrap();
            for access in blocked {
                assert!(session.run(write(*access)).await.never_began());
            }
            other.run(String::from("COMMIT").into()).await.into_result().unwrap();
            assert_eq!(level_of(&mut *session, Access::Write).await, FULL);
        }
    }
}
