//! A call from inside a guarded body, for the same factory, name and key, runs inline. Nothing else does.

use leader::{ElectorFactory, Lease};
use xtask::kit::Database;

use crate::support::{LONG, holder, job, runs};

xtask::on_every_database!(a_nested_call_runs_under_the_outer_lease, nothing_else_enters_a_held_lease);

async fn a_nested_call_runs_under_the_outer_lease(db: Database) {
    let job = job(&db.url(), LONG).await;
    let call = job.run_infallible(async |outer| {
        let token = Some(outer.token());
        assert_eq!(job.run_infallible(async |inner| inner.token()).await.unwrap(), token);
        assert_eq!(job.blocking().run_infallible(|inner| inner.token()).unwrap(), token);

        let other = job.factory().elector("other");
        let through_another = other.run_infallible(|_| job.run_infallible(async |inner| inner.token()));
        assert_eq!(through_another.await.unwrap().unwrap().unwrap(), token);
        assert_eq!(Some(holder(&job).await.token()), token, "an inner call released the lease");
    });
    assert_eq!(call.await.unwrap(), Some(()));
}

async fn nothing_else_enters_a_held_lease(db: Database) {
    let (job, other_factory) = (job(&db.url(), LONG).await, job(&db.url(), LONG).await);
    let (inside, looked) = (tokio::sync::Notify::new(), tokio::sync::Notify::new());
    let call = job.run_infallible(async |outer| {
        assert!(job.try_acquire().await.unwrap().is_none() && !runs(&other_factory).await);
        let spawned = job.clone();
        assert!(!tokio::spawn(async move { runs(&spawned).await }).await.unwrap());
        let keyed = job.clone().key("k").run_infallible(async |inner| inner.key().to_owned()).await;
        assert_eq!((keyed.unwrap().as_deref(), outer.key()), (Some("k"), ""));
        inside.notify_one();
        looked.notified().await;
    });
    let in_the_same_task = async {
        inside.notified().await;
        assert!(!runs(&job).await);
        looked.notify_one();
    };
    assert_eq!(tokio::join!(call, in_the_same_task).0.unwrap(), Some(()));
}

#[tokio::test]
async fn the_current_lease_is_the_innermost() {
    let (factory, current) = (ElectorFactory::in_memory(), || Lease::current().map(|lease| lease.name().to_owned()));
    let body = async |_| (factory.elector("inner").run_infallible(async |_| current()).await.unwrap(), current());
    let (inner, outer) = factory.elector("outer").run_infallible(body).await.unwrap().unwrap();
    assert_eq!((inner.flatten().as_deref(), outer.as_deref(), current()), (Some("inner"), Some("outer"), None));
}
