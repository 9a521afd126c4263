//! What the topics share.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use leader::event::{Event, Events};
use leader::{Elector, ElectorFactory, Error, ErrorKind, Guard, Holder, Lease, Timestamp};
use xtask::Backend;
use xtask::kit::{Database, Session, User, eventually};

/// Short enough to outlast in a test, and long enough to be renewed on a busy machine.
pub(crate) const LEASE: Duration = Duration::from_secs(2);

/// Longer than any test, so a name that comes free was released.
pub(crate) const LONG: Duration = Duration::from_secs(600);

pub(crate) async fn connect(db: &Database) -> ElectorFactory {
    ElectorFactory::connect(&db.url()).await.unwrap()
}

/// The elector for the name that most tests compete for, in a factory of its own.
pub(crate) async fn job(url: &str, lease: Duration) -> Elector {
    ElectorFactory::connect(url).await.unwrap().elector("job").lease(lease)
}

pub(crate) async fn win(elector: &Elector) -> Guard {
    elector.try_acquire().await.unwrap().expect("the lease should be free")
}

/// Waits for the lease.
pub(crate) async fn take_over(elector: &Elector) -> Guard {
    win(&elector.clone().wait(Duration::from_secs(30))).await
}

/// Whether a body was run.
pub(crate) async fn runs(elector: &Elector) -> bool {
    elector.run_infallible(|_| async {}).await.unwrap().is_some()
}

/// The error of a call whose body must not run.
pub(crate) async fn refusal(elector: &Elector) -> Error {
    elector.run_infallible(|_| async { panic!("the body ran") }).await.map(drop::<Option<()>>).unwrap_err()
}

#[track_caller]
pub(crate) fn assert_error(error: &Error, kind: ErrorKind, words: &str) {
    assert!(error.kind() == kind && error.to_string().contains(words), "wanted {kind:?} with {words:?}, got {error:?}");
}

#[track_caller]
pub(crate) fn assert_fails<T: Debug>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    assert_error(&result.unwrap_err(), kind, words);
}

pub(crate) async fn holder(elector: &Elector) -> Holder {
    let [holder] = elector.holders().await.unwrap().try_into().expect("there should be one holder");
    holder
}

pub(crate) async fn is_free(elector: &Elector) -> bool {
    elector.holders().await.unwrap().is_empty()
}

pub(crate) async fn until_free(elector: &Elector) {
    eventually("the name comes free", async || is_free(elector).await).await;
}

/// The time on the database's clock.
pub(crate) async fn now(elector: &Elector) -> Timestamp {
    elector.factory().store().now().await.unwrap()
}

/// Lets `time` pass, during which the lease must stay held, as `observer` sees it too.
pub(crate) async fn assert_kept_for(time: Duration, lease: &Lease, observer: &Elector) {
    assert!(tokio::time::timeout(time, lease.lost()).await.is_err(), "the lease was lost");
    assert_eq!(holder(observer).await.token(), lease.token());
}

/// The next event that `wanted` accepts.
pub(crate) async fn next(events: &mut Events, wanted: impl Fn(&Event) -> bool) -> Event {
    loop {
        let event = events.recv().await.unwrap();
        if wanted(&event) {
            return event;
        }
    }
}

/// Locks the row of `name` until the session is dropped. Not for SQLite.
pub(crate) async fn lock_row(db: &Database, name: &str) -> Session {
    let (mut session, key) = (db.session().await, if db.backend() == Backend::MySql { "`key`" } else { "key" });
    let row = format!("namespace = 'default' AND name = '{name}' AND {key} = '' AND slot = 0");
    session.execute("BEGIN").await;
    assert_eq!(session.ints(&format!("SELECT slot FROM leader_leases WHERE {row} FOR UPDATE")).await, [0]);
    session
}

/// Waits for the second connection of a factory that holds a lease. A listing never takes the renewals' own.
pub(crate) async fn until_reserved(factory: &ElectorFactory, session: &mut Session, db: &Database) {
    eventually("both are open", async || connections(session, db).await.len() == 2).await;
    factory.store().prune("default", LONG, 1).await.unwrap();
}

/// The server's numbers for the connections to `db`, but for the session's own. Not for SQLite.
pub(crate) async fn connections(session: &mut Session, db: &Database) -> BTreeSet<i64> {
    let listing = if db.backend() == Backend::Postgres {
        "SELECT pid FROM pg_stat_activity \
         WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    } else {
        "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
    };
    session.ints(listing).await.into_iter().collect()
}

/// Gives the grants that `docs/databases.md` lists for a role that doesn't migrate.
pub(crate) async fn grant(db: &Database, user: &User) {
    let tables = match db.backend() {
        Backend::Postgres => "ALL TABLES IN SCHEMA public".to_owned(),
        _ => format!("{}.*", db.name()),
    };
    db.execute(&format!("GRANT SELECT, INSERT, UPDATE, DELETE ON {tables} TO {}", user.name)).await;
}

/// The database's URL with one more parameter.
pub(crate) fn url_with(db: &Database, parameter: &str) -> String {
    let url = db.url();
    format!("{url}{}{parameter}", if url.contains('?') { '&' } else { '?' })
}

/// The URL of `db` on another server.
pub(crate) fn url_on(server: &xtask::servers::Server, db: &Database) -> String {
    format!("{}/{}", server.url().rsplit_once('/').unwrap().0, db.name())
}
