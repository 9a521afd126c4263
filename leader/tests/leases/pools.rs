//! A factory made from the application's pool connects as it does, and depends on it for nothing else.

use leader::{ElectorFactory, ErrorKind};
use sqlx::pool::PoolOptions;
use sqlx::{MySql, Pool, Postgres, Sqlite};
use xtask::Backend;
use xtask::kit::{Database, User, eventually};

use crate::support::{LEASE, LONG, assert_error, assert_kept_for, connect, grant, is_free, job, refusal, runs, win};

xtask::on_every_database!(a_lease_outlasts_an_exhausted_pool_and_a_closed_one);
xtask::on_every_server!(rotated_credentials_are_followed);

/// Calls `$test(db, pool, factory, ..)` with a pool of one connection to `$url`, whichever driver that takes.
macro_rules! with_pool {
    ($db:expr, $url:expr, $test:ident $rest:tt) => {
        match $db.backend() {
            Backend::Postgres => with_pool!($db, $url, $test $rest, Postgres, postgres),
            Backend::MySql => with_pool!($db, $url, $test $rest, MySql, mysql),
            Backend::Sqlite => with_pool!($db, $url, $test $rest, Sqlite, sqlite),
        }
    };
    ($db:expr, $url:expr, $test:ident($($rest:expr)?), $driver:ty, $method:ident) => {{
        let pool = PoolOptions::<$driver>::new().max_connections(1).connect_lazy($url).unwrap();
        let factory = ElectorFactory::builder().$method(&pool).await.unwrap();
        Box::pin($test(&$db, pool, factory $(, $rest)?)).await
    }};
}

async fn a_lease_outlasts_an_exhausted_pool_and_a_closed_one(db: Database) {
    async fn test<D: sqlx::Database>(db: &Database, pool: Pool<D>, factory: ElectorFactory) {
        let (a, observer) = (factory.elector("job").lease(LEASE), job(&db.url(), LONG).await);
        let call = a.run_infallible(async |lease| {
            let only_connection = pool.acquire().await.unwrap();
            assert_kept_for(LEASE * 3, &lease, &observer).await;
            drop(only_connection);
            pool.close().await;
        });
        assert_eq!(call.await.unwrap(), Some(()));
        assert!(is_free(&observer).await && runs(&a).await);
        factory.shutdown().await;
    }
    with_pool!(db, &db.url(), test());
}

async fn rotated_credentials_are_followed(db: Database) {
    async fn test<D: sqlx::Database>(db: &Database, pool: Pool<D>, factory: ElectorFactory, user: &User) {
        let clause = if db.backend() == Backend::Postgres { "PASSWORD" } else { "IDENTIFIED BY" };
        db.execute(&format!("ALTER USER {} {clause} 'second'", user.name)).await;
        db.kill_connections().await;
        assert_error(&refusal(&factory.elector("job")).await, ErrorKind::LoginRefused, &user.name);

        pool.set_connect_options(user.url.replace(":first@", ":second@").parse().unwrap());
        // A release of the failed bid may still be logging in with the old one, and the next call shares its fate.
        let job = factory.elector("job");
        eventually("a run logs in", async || matches!(job.run_infallible(async |_| ()).await, Ok(Some(())))).await;
    }
    let user = db.create_user("first").await;
    connect(&db).await;
    grant(&db, &user).await;
    with_pool!(db, &user.url, test(&user));
}

#[tokio::test]
async fn an_in_memory_sqlite_pool_shares_its_database_with_the_factory() {
    let pool = Pool::<Sqlite>::connect("sqlite::memory:").await.unwrap();
    let _guard = win(&ElectorFactory::builder().sqlite(&pool).await.unwrap().elector("job")).await;
    let name: String = sqlx::query_scalar("SELECT name FROM leader_leases").fetch_one(&pool).await.unwrap();
    assert_eq!(name, "job");
}
