//! Fenced commits.

use leader::{Elector, ElectorFactory, ErrorKind, Guard, Lease, RunError, leader};
use xtask::Backend;
use xtask::kit::{Database, eventually};

use crate::app::{App, ledger};
use crate::support::{LONG, SECOND, SHORT, hold};

xtask::on_every_database!(
    a_holder_commits,
    a_transaction_that_is_dropped_rolls_back,
    a_holder_that_knows_it_is_stale_is_refused,
    only_the_database_can_refuse_a_holder_whose_clock_says_held,
    a_slot_is_fenced_by_itself,
    a_refusal_ends_the_run_of_an_attribute,
    a_transaction_on_another_database_is_refused,
    a_savepoint_is_refused,
    the_memory_store_checks_locally,
);
xtask::on_every_server!(
    a_transaction_may_outlast_the_lease,
    each_isolation_level_commits_after_a_renewal_and_refuses_after_a_takeover,
    a_commit_waits_for_a_takeover_under_way_and_is_refused,
    a_lost_reply_is_reported_as_unknown,
    a_holder_cut_off_in_mid_commit_leaves_no_lock,
);
xtask::on_postgres!(
    a_failed_transaction_is_not_reported_as_committed,
    a_commit_that_the_database_refuses_keeps_the_lease,
    a_takeover_waits_for_a_commit_under_way,
    a_connection_that_goes_silent_after_the_commit_does_not_hide_it,
    a_snapshot_from_before_the_election_does_not_cost_the_lease,
);
xtask::on_mysql!(snapshot_isolation_changes_nothing, a_deadlock_victim_is_not_reported_as_committed);
xtask::on_sqlite!(
    a_transaction_that_rolled_itself_back_is_not_reported_as_committed,
    a_write_that_outlasts_the_lease_is_refused,
    a_custom_store_refuses_to_fence,
    a_transaction_of_another_driver_is_refused,
);

const EMPTY: [i64; 0] = [];
const LEVELS: [&str; 4] = ["READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];

/// An elector on a new factory. Its lease is too long for a renewal to find out what a test does to the row.
async fn billing(db: &Database) -> Elector {
    ElectorFactory::connect(&db.url()).await.unwrap().elector("billing").lease(LONG)
}

/// Passes the lease on behind its holder's back, as if the database's clock had jumped.
async fn usurp(db: &Database, elector: &Elector) -> Guard {
    db.execute("UPDATE leader_leases SET expires_at = 0 WHERE slot = 0").await;
    hold(elector).await
}

async fn a_holder_commits(db: Database) {
    let (billing, mut app) = (billing(&db).await, App::install(&db).await);
    let guard = hold(&billing.key("it's \\ \0 🌍")).await;
    for entry in [1, 2] {
        app.write(entry).await.commit(guard.lease()).await.unwrap();
    }
    assert_eq!(ledger(&db).await, [1, 2]);
    app.assert_usable(&db).await;
    guard.release().await.unwrap();
}

async fn a_transaction_that_is_dropped_rolls_back(db: Database) {
    let (billing, mut app) = (billing(&db).await, App::install(&db).await);
    let failed = billing.run_if_leader(async |lease| {
        let mut tx = app.write(1).await;
        tx.insert(1).await?;
        anyhow::Ok(tx.commit(&lease).await?)
    });
    assert!(matches!(failed.await, Err(RunError::ActionFailed(_))));
    app.assert_usable(&db).await;
    assert_eq!(ledger(&db).await, EMPTY);
}

async fn a_holder_that_knows_it_is_stale_is_refused(db: Database) {
    let (billing, mut app) = (billing(&db).await, App::install(&db).await);
    let stale = billing.run_infallible(async |lease| lease).await.unwrap().unwrap();
    assert_eq!(app.write(1).await.commit(&stale).await.unwrap_err().kind(), ErrorKind::LeaseLost);
    app.assert_usable(&db).await;
    assert_eq!(ledger(&db).await, EMPTY);
}

async fn only_the_database_can_refuse_a_holder_whose_clock_says_held(db: Database) {
    let (billing, mut app) = (billing(&db).await, App::install(&db).await);
    let stale = hold(&billing).await;
    let successor = usurp(&db, &billing).await;
    assert!(stale.lease().is_held());

    assert_eq!(app.write(1).await.commit(stale.lease()).await.unwrap_err().kind(), ErrorKind::LeaseLost);
    assert!(!stale.lease().is_held());
    app.assert_usable(&db).await;
    app.write(2).await.commit(successor.lease()).await.unwrap();
    assert_eq!(ledger(&db).await, [2]);
}

async fn a_slot_is_fenced_by_itself(db: Database) {
    let (group, mut app) = (billing(&db).await.max_leaders(2), App::install(&db).await);
    let (stale, other) = (hold(&group).await, hold(&group).await);
    let _successor = usurp(&db, &group).await;
    app.write(1).await.commit(stale.lease()).await.unwrap_err();
    app.write(2).await.commit(other.lease()).await.unwrap();
    assert_eq!(ledger(&db).await, [2]);
}

async fn a_refusal_ends_the_run_of_an_attribute(db: Database) {
    #[leader("billing", lease = LONG, factory = billing.factory())]
    async fn bill(db: &Database, billing: &Elector, app: &mut App, #[lease] lease: Lease) -> anyhow::Result<()> {
        app.write(1).await.commit(&lease).await?;
        let _successor = usurp(db, billing).await;
        // Even a body that swallows the refusal can't report a success.
        drop(app.write(2).await.commit(&lease).await);
        Ok(())
    }

    let (billing, mut app) = (billing(&db).await, App::install(&db).await);
    let ended = Box::pin(bill(&db, &billing, &mut app)).await;
    assert!(matches!(ended, Err(RunError::Election(error)) if error.kind() == ErrorKind::LeaseLost));
    assert_eq!(ledger(&db).await, [1]);
}

async fn a_transaction_on_another_database_is_refused(db: Database) {
    let guard = hold(&billing(&db).await).await;
    let other = Database::create(db.backend()).await.unwrap();
    let mut app = App::install(&other).await;
    for has_our_tables in [false, true] {
        if has_our_tables {
            drop(billing(&other).await);
        }
        let error = app.write(1).await.commit(guard.lease()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
        assert!(error.to_string().contains("another database"), "{error}");
        app.assert_usable(&other).await;
    }
    assert_eq!(ledger(&other).await, EMPTY);
    assert!(guard.lease().is_held());
}

async fn a_transaction_of_another_driver_is_refused(db: Database) {
    let Some(server) = Database::create(Backend::Postgres).await else { return };
    let (guard, mut app) = (hold(&billing(&server).await).await, App::install(&db).await);
    assert_eq!(app.write(1).await.commit(guard.lease()).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    app.assert_usable(&db).await;
    assert_eq!(ledger(&db).await, EMPTY);
}

async fn a_savepoint_is_refused(db: Database) {
    let (guard, mut app) = (hold(&billing(&db).await).await, App::install(&db).await);
    let mut outer = app.write(1).await;
    let mut inner = outer.savepoint().await;
    inner.insert(2).await.unwrap();
    assert_eq!(inner.commit(guard.lease()).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(ledger(&db).await, EMPTY);

    outer.commit(guard.lease()).await.unwrap();
    assert_eq!(ledger(&db).await, [1]);
}

async fn the_memory_store_checks_locally(db: Database) {
    let (cluster, mut app) = (leader::testing::Cluster::new(), App::install(&db).await);
    let guard = hold(&cluster.replica("a").unwrap().elector("billing")).await;
    app.write(1).await.commit(guard.lease()).await.unwrap();
    cluster.lose("billing");
    assert_eq!(app.write(2).await.commit(guard.lease()).await.unwrap_err().kind(), ErrorKind::LeaseLost);
    assert_eq!(ledger(&db).await, [1]);
}

async fn a_custom_store_refuses_to_fence(db: Database) {
    let custom = ElectorFactory::builder().store(billing(&db).await.factory().store()).unwrap();
    let (guard, mut app) = (hold(&custom.elector("billing")).await, App::install(&db).await);
    assert_eq!(app.write(1).await.commit(guard.lease()).await.unwrap_err().kind(), ErrorKind::Unsupported);
    app.assert_usable(&db).await;
    assert_eq!(ledger(&db).await, EMPTY);
}

async fn a_transaction_may_outlast_the_lease(db: Database) {
    let (billing, mut app) = (billing(&db).await.lease(SHORT), App::install(&db).await);
    app.isolate("REPEATABLE READ").await;
    let guard = hold(&billing).await;
    let mut tx = app.write(1).await;
    tx.take_snapshot().await;
    tokio::time::sleep(2 * SHORT).await;
    tx.commit(guard.lease()).await.unwrap();
    assert_eq!(ledger(&db).await, [1]);
}

async fn a_write_that_outlasts_the_lease_is_refused(db: Database) {
    let (billing, mut app) = (billing(&db).await.lease(SHORT), App::install(&db).await);
    let guard = hold(&billing).await;
    let tx = app.write(1).await;
    guard.lease().lost().await;
    assert_eq!(tx.commit(guard.lease()).await.unwrap_err().kind(), ErrorKind::LeaseLost);
    assert_eq!(ledger(&db).await, EMPTY);
}

async fn each_isolation_level_commits_after_a_renewal_and_refuses_after_a_takeover(db: Database) {
    check_levels(&db, App::install(&db).await).await;
}

async fn snapshot_isolation_changes_nothing(db: Database) {
    let mut app = App::install(&db).await;
    // MySQL has no such setting, and always behaves as MariaDB does without it.
    if !db.texts("SHOW VARIABLES LIKE 'innodb_snapshot_isolation'").await.is_empty() {
        app.execute("SET SESSION innodb_snapshot_isolation = ON").await;
    }
    check_levels(&db, app).await;
}

async fn check_levels(db: &Database, mut app: App) {
    let billing = billing(db).await;
    let mut guard = hold(&billing).await;
    for (entry, level) in (1..).zip(LEVELS) {
        app.isolate(level).await;
        let mut tx = app.write(entry).await;
        tx.take_snapshot().await;
        guard.lease().extend(2 * LONG).await.unwrap();
        tx.commit(guard.lease()).await.unwrap_or_else(|error| panic!("{level}: {error}"));

        // The snapshot still shows this holder, and a renewal lies between it and the takeover.
        let mut tx = app.write(100 + entry).await;
        tx.take_snapshot().await;
        guard.lease().extend(3 * LONG).await.unwrap();
        let stale = std::mem::replace(&mut guard, usurp(db, &billing).await);
        assert_eq!(tx.commit(stale.lease()).await.map_err(|error| error.kind()), Err(ErrorKind::LeaseLost), "{level}");
        app.assert_usable(db).await;
    }
    assert_eq!(ledger(db).await, [1, 2, 3, 4]);
}

/// Waits until the fence's script is in the server, and can't go on.
async fn fence_is_waiting(db: &Database) {
    let waiting = match db.backend() {
        Backend::Postgres => {
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
        }
        _ => "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'SELECT COUNT(*) = 1%'",
    };
    eventually("the commit waits for a lock", async || !db.ints(waiting).await.is_empty()).await;
}

async fn a_commit_waits_for_a_takeover_under_way_and_is_refused(db: Database) {
    let (guard, mut app) = (hold(&billing(&db).await).await, App::install(&db).await);
    let mut rival = db.session().await;
    rival.execute("BEGIN; SELECT 1 FROM leader_leases FOR UPDATE; UPDATE leader_leases SET token = token + 1").await;
    if db.backend() == Backend::MySql {
        rival.execute("UPDATE leader_fences SET token = token + 1").await;
    }
    let finish_takeover = async {
        fence_is_waiting(&db).await;
        rival.execute("COMMIT").await;
    };
    let (committed, ()) = tokio::join!(app.write(1).await.commit(guard.lease()), finish_takeover);
    assert_eq!(committed.unwrap_err().kind(), ErrorKind::LeaseLost);
    assert_eq!(ledger(&db).await, EMPTY);
}

async fn a_takeover_waits_for_a_commit_under_way(db: Database) {
    let (billing, mut app) = (billing(&db).await, App::install(&db).await);
    // A deferred trigger stalls the commit after the check, for as long as the test holds this lock.
    let mut brake = db.session().await;
    let stall = "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql \
                 AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END'; \
                 CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON ledger INITIALLY DEFERRED \
                 FOR EACH ROW EXECUTE FUNCTION stall(); SELECT pg_advisory_lock(1)";
    brake.execute(stall).await;
    let guard = hold(&billing).await;

    let take_over = async {
        fence_is_waiting(&db).await;
        guard.lease().extend(2 * LONG).await.expect("a renewal is not held up");
        let mut takeover = std::pin::pin!(usurp(&db, &billing));
        assert!(tokio::time::timeout(SECOND, &mut takeover).await.is_err(), "the rival started before the commit");
        brake.execute("SELECT pg_advisory_unlock(1)").await;
        let _successor = takeover.await;
        assert_eq!(ledger(&db).await, [1]);
    };
    tokio::join!(app.write(1).await.commit(guard.lease()), take_over).0.unwrap();
}

async fn a_lost_reply_is_reported_as_unknown(db: Database) {
    let (guard, proxy) = (hold(&billing(&db).await).await, db.proxy().await);
    App::install(&db).await;
    for entry in [1, 2] {
        let mut app = App::connect(db.backend(), &proxy.url()).await;
        let tx = app.write(entry).await;
        if entry == 1 {
            proxy.lose_request("leader_versions");
        } else {
            proxy.lose_reply_to("leader_versions");
        }
        assert_eq!(tx.commit(guard.lease()).await.unwrap_err().kind(), ErrorKind::CommitUnknown);
    }
    assert!(guard.lease().is_held());
    // MySQL may notice the closed connection before it reaches the commit, and so either outcome is right.
    if db.backend() == Backend::Postgres {
        eventually("the second commit shows", async || ledger(&db).await == [2]).await;
    }
    assert!(!ledger(&db).await.contains(&1));
}

async fn a_holder_cut_off_in_mid_commit_leaves_no_lock(db: Database) {
    let (billing, proxy) = (billing(&db).await, db.proxy().await);
    App::install(&db).await;
    let (guard, mut app) = (hold(&billing).await, App::connect(db.backend(), &proxy.url()).await);
    let tx = app.write(1).await;
    proxy.hang_after("leader_versions");
    let take_over = async {
        eventually("the server commits with no more word from the holder", async || ledger(&db).await == [1]).await;
        usurp(&db, &billing).await
    };
    tokio::select! {
        committed = tx.commit(guard.lease()) => panic!("no reply can have come: {committed:?}"),
        successor = take_over => assert!(successor.lease().token() > guard.lease().token()),
    }
}

async fn a_connection_that_goes_silent_after_the_commit_does_not_hide_it(db: Database) {
    let (guard, proxy) = (hold(&billing(&db).await).await, db.proxy().await);
    App::install(&db).await;
    let mut app = App::connect(db.backend(), &proxy.url()).await;
    proxy.hang_after("ROLLBACK");
    // In a task, which also shows that a commit is `Send`.
    tokio::spawn(async move { app.write(1).await.commit(guard.lease()).await }).await.unwrap().unwrap();
    assert_eq!((ledger(&db).await, proxy.faults_pending()), (vec![1], 0));
}

async fn a_failed_transaction_is_not_reported_as_committed(db: Database) {
    spoil_and_commit(&db, "INSERT INTO ledger VALUES (1)", ErrorKind::Backend).await;
}

async fn a_transaction_that_rolled_itself_back_is_not_reported_as_committed(db: Database) {
    spoil_and_commit(&db, "INSERT OR ROLLBACK INTO ledger VALUES (1)", ErrorKind::InvalidInput).await;
}

async fn spoil_and_commit(db: &Database, failing: &str, expected: ErrorKind) {
    let (guard, mut app) = (hold(&billing(db).await).await, App::install(db).await);
    let mut tx = app.write(1).await;
    tx.execute(failing).await.unwrap_err();
    assert_eq!(assert_rolled_back(tx.commit(guard.lease()).await, guard.lease()), expected);
    app.assert_usable(db).await;
    assert_eq!(ledger(db).await, EMPTY);
}

fn assert_rolled_back(committed: Result<(), leader::Error>, lease: &Lease) -> ErrorKind {
    let error = committed.unwrap_err();
    assert!(error.to_string().contains("rolled back"), "{error}");
    assert!(lease.is_held(), "{error}");
    error.kind()
}

async fn a_deadlock_victim_is_not_reported_as_committed(db: Database) {
    let (guard, mut app) = (hold(&billing(&db).await).await, App::install(&db).await);
    let (mut tx, mut other) = (app.write(1).await, db.session().await);
    // InnoDB picks the smaller transaction as the victim.
    other.execute("BEGIN; INSERT INTO ledger VALUES (2), (3), (4), (5), (6), (7), (8), (9)").await;
    let (victim, ()) = tokio::join!(tx.insert(2), other.execute("INSERT INTO ledger VALUES (1); ROLLBACK"));
    assert!(victim.unwrap_err().to_string().contains("Deadlock"));

    assert_rolled_back(tx.commit(guard.lease()).await, guard.lease());
    app.assert_usable(&db).await;
    assert_eq!(ledger(&db).await, EMPTY);
}

async fn a_commit_that_the_database_refuses_keeps_the_lease(db: Database) {
    let (guard, mut app) = (hold(&billing(&db).await).await, App::install(&db).await);
    db.execute("CREATE TABLE once (id int UNIQUE INITIALLY DEFERRED)").await;
    let mut tx = app.write(1).await;
    tx.execute("INSERT INTO once VALUES (1), (1)").await.unwrap();
    assert_eq!(assert_rolled_back(tx.commit(guard.lease()).await, guard.lease()), ErrorKind::Backend);

    // Write skew: each reads what the other writes, and the second to commit fails.
    let mut other = App::connect(db.backend(), &db.url()).await;
    app.isolate("SERIALIZABLE").await;
    other.isolate("SERIALIZABLE").await;
    let (mut ours, mut theirs) = (app.write(2).await, other.write(3).await);
    for tx in [&mut ours, &mut theirs] {
        tx.execute("SELECT count(*) FROM ledger").await.unwrap();
    }
    theirs.commit_plainly().await;
    assert_eq!(assert_rolled_back(ours.commit(guard.lease()).await, guard.lease()), ErrorKind::Unavailable);
    app.assert_usable(&db).await;
    assert_eq!(ledger(&db).await, [3]);
}

async fn a_snapshot_from_before_the_election_does_not_cost_the_lease(db: Database) {
    let (billing, mut app) = (billing(&db).await, App::install(&db).await);
    app.isolate("REPEATABLE READ").await;
    let early = app.write(1).await;
    let guard = hold(&billing).await;
    assert_eq!(assert_rolled_back(early.commit(guard.lease()).await, guard.lease()), ErrorKind::Unavailable);
    app.write(2).await.commit(guard.lease()).await.unwrap();
    assert_eq!(ledger(&db).await, [2]);
}
