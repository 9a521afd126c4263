//! What a call costs the database.

use futures_util::future::join_all;
use leader::ElectorFactory;
use xtask::Backend;
use xtask::kit::Database;
use xtask::servers::Server;

use crate::support::{LONG, job, runs, until_reserved, win};

xtask::on_every_server!(a_run_costs_two_round_trips_and_a_skip_one, calls_made_together_share_their_round_trips,);
xtask::on_postgres!(a_skip_writes_no_wal);

async fn a_run_costs_two_round_trips_and_a_skip_one(db: Database) {
    let proxy = db.proxy().await;
    let factory = ElectorFactory::builder().statement_timeout(LONG).connect(&proxy.url()).await.unwrap();
    // The first lease costs a login, for the connection that is kept for renewals.
    let _first = win(&factory.elector("first").lease(LONG)).await;
    until_reserved(&factory, &mut db.session().await, &db).await;
    let a = factory.elector("job").lease(LONG);
    // Each statement is prepared once.
    assert!(runs(&a.clone().key("other")).await);
    let before = proxy.round_trips();

    // The first makes the row, and the second finds it.
    assert!(runs(&a).await && runs(&a).await);
    assert_eq!(proxy.round_trips() - before, 4);
    // A lease that is longer than the caller's is no sign that the clock went back.
    let _guard = win(&job(&db.url(), LONG * 10).await).await;
    assert!(!runs(&a).await);
    assert_eq!(proxy.round_trips() - before, 5);
}

async fn calls_made_together_share_their_round_trips(db: Database) {
    let proxy = db.proxy().await;
    let job = job(&proxy.url(), LONG).await;
    proxy.delay(std::time::Duration::from_millis(20));
    let before = proxy.round_trips();
    let _guards = join_all((0..500).map(async |key| win(&job.clone().key(key)).await)).await;
    let trips = proxy.round_trips() - before;
    assert!(trips < 100, "{trips} round trips");
}

/// On a server of its own, since all databases share one log.
async fn a_skip_writes_no_wal(_: Database) {
    let server = Server::start(Backend::Postgres).unwrap();
    let db = Database::create_on(&server).await;
    let (_guard, follower) = (win(&job(&db.url(), LONG).await).await, job(&db.url(), LONG).await);
    let mut session = db.session().await;
    let mut position = async || session.texts("SELECT pg_current_wal_insert_lsn()").await;

    // The server writes a little by itself now and then, which may spoil a round.
    for _ in 0..5 {
        let before = position().await;
        for _ in 0..20 {
            assert!(!runs(&follower).await);
        }
        if position().await == before {
            return;
        }
    }
    panic!("the log grew in every round");
}
