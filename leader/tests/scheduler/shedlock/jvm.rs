//! Stands in for a JVM, with statements that do what those of ShedLock 7 do.

use std::time::Duration;

use jiff::SignedDuration;
use leader::store::sql::ShedLock;
use leader::{ElectorFactory, Error, Timestamp};
use xtask::Backend;
use xtask::kit::{Database, Session};

use crate::support::HOUR;

/// By how much its clock may be ahead, and still find a row locked while we hold it.
pub(super) const LEEWAY: Duration = Duration::from_secs(30);

/// One way of keeping the table.
#[derive(Clone, Copy, Debug)]
pub(super) struct Way {
    pub(super) column: &'static str,
    /// The hours by which the times that it writes are ahead of UTC, and those of its session.
    pub(super) zone: i64,
    pub(super) session: i64,
}

impl Way {
    /// As in ShedLock's README, with `usingDbTime()`.
    pub(super) fn usual(db: &Database) -> Self {
        Self { column: if db.backend() == Backend::MySql { "TIMESTAMP(3)" } else { "TIMESTAMP" }, zone: 0, session: 0 }
    }

    pub(super) fn options(self) -> ShedLock {
        ShedLock::new().name("x").zone(offset(self.zone)).session_zone(offset(self.session))
    }
}

/// For the [usual](Way::usual) way, with no names yet.
pub(super) fn utc() -> ShedLock {
    ShedLock::new().zone("UTC")
}

fn offset(hours: i64) -> String {
    format!("{hours:+03}:00")
}

pub(super) async fn connect(db: &Database, options: ShedLock) -> Result<ElectorFactory, Error> {
    ElectorFactory::builder().shedlock(options).connect(&db.url()).await
}

pub(super) struct Jvm {
    session: Session,
    way: Way,
    backend: Backend,
}

impl Jvm {
    /// Makes the table anew.
    pub(super) async fn start(db: &Database, way: Way) -> Self {
        let Way { column, session: hours, .. } = way;
        let mut session = db.session().await;
        session.execute("DROP TABLE IF EXISTS shedlock").await;
        let columns =
            format!("lock_until {column} NOT NULL, locked_at {column} NOT NULL, locked_by VARCHAR(255) NOT NULL");
        session.execute(&format!("CREATE TABLE shedlock (name VARCHAR(64) NOT NULL PRIMARY KEY, {columns})")).await;
        match db.backend() {
            Backend::Postgres => session.execute(&format!("SET TIME ZONE {hours}")).await,
            Backend::MySql => session.execute(&format!("SET time_zone = '{}'", offset(hours))).await,
            Backend::Sqlite => {}
        }
        Self { session, way, backend: db.backend() }
    }

    /// On SQLite its driver writes milliseconds, unless it is told to write text.
    fn time(&self, time: Timestamp) -> String {
        if self.backend == Backend::Sqlite && self.way.column != "TEXT" {
            return time.as_millisecond().to_string();
        }
        (time + SignedDuration::from_hours(self.way.zone)).strftime("'%F %T%.3f'").to_string()
    }

    /// Tries for the lock `x`, for an hour.
    pub(super) async fn lock(&mut self) -> bool {
        self.lock_at("x", Timestamp::now(), HOUR).await
    }

    /// Tries for a lock as it would at the time `now`.
    pub(super) async fn lock_at(&mut self, name: &str, now: Timestamp, at_most: Duration) -> bool {
        let (until, now) = (self.time(now + at_most), self.time(now));
        let insert = format!("INSERT INTO shedlock VALUES ('{name}', {until}, {now}, 'jvm')");
        if self.session.try_execute(&insert).await.is_err() {
            let set = format!("lock_until = {until}, locked_at = {now}, locked_by = 'jvm'");
            self.session
                .execute(&format!("UPDATE shedlock SET {set} WHERE name = '{name}' AND lock_until <= {now}"))
                .await;
        }
        self.has(name).await
    }

    pub(super) async fn has(&mut self, name: &str) -> bool {
        let query = format!("SELECT count(*) FROM shedlock WHERE name = '{name}' AND locked_by = 'jvm'");
        self.session.ints(&query).await == [1]
    }

    pub(super) async fn unlock(&mut self) {
        let now = self.time(Timestamp::from_second(Timestamp::now().as_second()).unwrap());
        self.session.execute(&format!("UPDATE shedlock SET lock_until = {now} WHERE locked_by = 'jvm'")).await;
    }

    /// Whether it would find `x` locked at `time`.
    pub(super) async fn is_kept_out_at(&mut self, time: Timestamp) -> bool {
        let query = format!("SELECT count(*) FROM shedlock WHERE name = 'x' AND lock_until > {}", self.time(time));
        self.session.ints(&query).await == [1]
    }
}
