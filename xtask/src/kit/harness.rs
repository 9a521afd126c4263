//! Turns one async function into a test on each database.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use super::Database;
use crate::Backend;

const LIMIT: Duration = Duration::from_secs(120);
/// Time for a test that ran over [`LIMIT`] to unwind and end its processes.
const GRACE: Duration = Duration::from_secs(10);
/// Unoptimised futures are large, and are moved on the stack.
const STACK: usize = 16 << 20;

/// Runs `test` on a fresh database, in a multi-threaded runtime with two workers.
pub fn run_test(backend: Backend, test: impl AsyncFnOnce(Database) + Send + 'static) {
    // A timer in the runtime can't end a test that blocks, so the test gets its own thread and this one watches.
    let (alive, ended) = mpsc::channel::<()>();
    let name = thread::current().name().unwrap_or("test").to_owned();
    let thread = thread::Builder::new().name(name).stack_size(STACK).spawn(move || {
        let _alive = alive;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        runtime.expect("a runtime should start").block_on(async {
            let run = async {
                if let Some(database) = Database::create(backend).await {
                    test(database).await;
                }
            };
            assert!(tokio::time::timeout(LIMIT, run).await.is_ok(), "the test was still waiting after {LIMIT:?}");
        });
    });
    let thread = thread.expect("a thread should start");
    let blocked = ended.recv_timeout(LIMIT + GRACE) == Err(RecvTimeoutError::Timeout);
    assert!(!blocked, "the test was still blocking its thread after {LIMIT:?}");
    if let Err(payload) = thread.join() {
        panic::resume_unwind(payload);
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __tests {
    ($backends:tt $($test:ident)+) => {
        $($crate::__tests!(@module $test $backends);)+
    };
    (@module $test:ident [$($name:ident: $backend:ident),+]) => {
        mod $test {
            $(
                #[test]
                fn $name() {
                    $crate::kit::run_test($crate::Backend::$backend, super::$test);
                }
            )+
        }
    };
}

/// Makes the tests `name::postgres`, `name::mysql` and `name::sqlite` of each `async fn name(db: Database)`.
///
/// Each runs on a multi-threaded runtime with two workers, and fails after 120 s. Its future need not be `Send`.
///
/// ```
/// use xtask::kit::Database;
///
/// xtask::on_every_database!(adds_up);
///
/// async fn adds_up(db: Database) {
///     assert_eq!(db.ints("SELECT 1 + 1").await, [2]);
/// }
/// ```
#[macro_export]
macro_rules! on_every_database {
    ($($test:ident),+ $(,)?) => { $crate::__tests!([postgres: Postgres, mysql: MySql, sqlite: Sqlite] $($test)+); };
}

/// [`on_every_database!`] without SQLite.
#[macro_export]
macro_rules! on_every_server {
    ($($test:ident),+ $(,)?) => { $crate::__tests!([postgres: Postgres, mysql: MySql] $($test)+); };
}

/// [`on_every_database!`] for PostgreSQL alone.
#[macro_export]
macro_rules! on_postgres {
    ($($test:ident),+ $(,)?) => { $crate::__tests!([postgres: Postgres] $($test)+); };
}

/// [`on_every_database!`] for MySQL or MariaDB alone.
#[macro_export]
macro_rules! on_mysql {
    ($($test:ident),+ $(,)?) => { $crate::__tests!([mysql: MySql] $($test)+); };
}

/// [`on_every_database!`] for SQLite alone.
#[macro_export]
macro_rules! on_sqlite {
    ($($test:ident),+ $(,)?) => { $crate::__tests!([sqlite: Sqlite] $($test)+); };
}
