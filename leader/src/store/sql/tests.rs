//! The answer to a batch of bids is what its rows say, also where the server gives one answer for them all.

use std::time::Duration;

use futures_util::future::{join, join_all, join3};
use xtask::Backend;
use xtask::kit::{self, eventually};

use crate::lease::{HolderId, LeaseId, Node};
use crate::runtime::Runtime;
use crate::store::sql::{Database, Schema, Tuning, connector};
use crate::store::{Acquire, Acquired, LeaseStore, Release};

xtask::on_every_database!(
    each_bid_of_a_batch_gets_what_its_row_says,
    a_batch_that_is_repeated_keeps_its_tokens,
    a_batch_cuts_short_a_lease_that_is_ahead_of_the_clock,
);
xtask::on_every_server!(
    a_batch_that_wins_some_and_loses_some_is_one_round_trip,
    a_batch_passes_over_a_locked_row,
    batches_that_race_for_the_same_rows_meet_no_error,
);
xtask::on_mysql!(a_batch_leaves_a_lease_that_is_renewed_after_it_was_read_and_fails_no_rival);

const MINUTE: Duration = Duration::from_secs(60);

async fn open(url: &str) -> Database {
    let tuning = Tuning { schema: Schema::new(), migrate: true, pool_size: 6, statement_timeout: MINUTE };
    Database::open(connector(url, true).unwrap(), Runtime::dedicated().unwrap(), tuning).await.unwrap()
}

fn bid(name: &str) -> Acquire {
    let (id, node) = (LeaseId::new("ours", name, ""), Node::new("a", None));
    Acquire { id, slot: 0, holder: HolderId::fresh(), node, lease: MINUTE, min_lease: Duration::ZERO }
}

/// By its whole key, so that InnoDB locks no other.
fn is_row(db: &kit::Database, name: &str) -> String {
    format!("namespace = 'ours' AND name = '{name}' AND {} = '' AND slot = 0", db.key_column())
}

fn token(answer: Acquired) -> Option<u64> {
    if let Acquired::Granted { token, .. } = answer { Some(token) } else { None }
}

/// Each has a lease of its own length. The last two are another node's, and the very last in another namespace.
fn bids() -> Vec<Acquire> {
    let bid = |(key, n): (&str, u32)| Acquire {
        id: LeaseId::new(if n < 5 { "ours" } else { "theirs" }, "job", key),
        slot: n,
        holder: HolderId::fresh(),
        node: if n < 4 { Node::new("a", None) } else { Node::new("b", Some("there")) },
        lease: MINUTE * (n + 1),
        min_lease: Duration::ZERO,
    };
    ["", "\0\u{1}0", "\"\\,}", "NULL", "x", "y"].into_iter().zip(0..).map(bid).collect()
}

async fn each_bid_of_a_batch_gets_what_its_row_says(db: kit::Database) {
    let database = open(&db.url()).await;
    let mut last_tokens = [0; 6];
    for round in ["new", "free", "one token ahead"] {
        if round == "one token ahead" {
            db.execute("UPDATE leader_leases SET token = token * 2 WHERE slot = 1").await;
            last_tokens[1] *= 2;
        }
        let bids = bids();
        let answers = database.acquire(&bids).await.unwrap();
        for ((bid, answer), last_token) in bids.iter().zip(answers).zip(&mut last_tokens) {
            let Acquired::Granted { token, acquired_at, remaining } = answer else { panic!("{round}: {answer:?}") };
            let [held] = database.holders(&bid.id).await.unwrap().try_into().unwrap();
            assert_eq!(
                (held.node_id(), held.token(), held.acquired_at()),
                (bid.node.id(), token, acquired_at),
                "{round}"
            );
            assert_eq!(held.expires_at(), acquired_at + bid.lease, "{round}");
            assert!(remaining <= bid.lease && token > std::mem::replace(last_token, token), "{round}");
        }
        if db.backend() == Backend::MySql {
            let fenced = "SELECT count(*) FROM leader_leases NATURAL JOIN leader_fences";
            assert_eq!(db.ints(fenced).await, [6], "{round}");
        }
        let release =
            |Acquire { id, slot, holder, .. }| Release { id, slot, holder, keep_min_lease: true, wake: false };
        let releases: Vec<_> = bids.into_iter().map(release).collect();
        for namespace in releases.chunks(5) {
            database.release(namespace).await.unwrap();
        }
        assert_eq!(db.ints("SELECT count(*) FROM leader_leases WHERE holder <> 0").await, [0]);
    }
}

async fn a_batch_that_is_repeated_keeps_its_tokens(db: kit::Database) {
    let (database, bids) = (open(&db.url()).await, ["a", "b"].map(bid));
    let tokens = async || database.acquire(&bids).await.unwrap().into_iter().map(token).collect::<Option<Vec<_>>>();
    assert_eq!(Some(tokens().await.unwrap()), tokens().await);
}

async fn a_batch_cuts_short_a_lease_that_is_ahead_of_the_clock(db: kit::Database) {
    let database = open(&db.url()).await;
    database.acquire(&[bid("a")]).await.unwrap();
    db.execute("UPDATE leader_leases SET expires_at = expires_at + 3600000000").await;
    let answers = database.acquire(&["a", "b"].map(bid)).await.unwrap();
    let is_right =
        matches!(answers[..], [Acquired::Held { remaining }, Acquired::Granted { .. }] if remaining < 2 * MINUTE);
    assert!(is_right, "{answers:?}");
}

async fn a_batch_that_wins_some_and_loses_some_is_one_round_trip(db: kit::Database) {
    let proxy = db.proxy().await;
    let database = open(&proxy.url()).await;
    let bids = |names: &str| names.chars().map(|name| bid(&name.to_string())).collect::<Vec<_>>();
    database.acquire(&bids("bl")).await.unwrap();

    // The numbers of the two that are held, 1 and 11, are part of those of others.
    let before = proxy.round_trips();
    let answers = database.acquire(&bids("abcdefghijklmnopqrstuv")).await.unwrap();
    assert_eq!(proxy.round_trips() - before, 1);
    let is_held =
        |answer| matches!(answer, Acquired::Held { remaining } if remaining > MINUTE / 2 && remaining <= MINUTE);
    assert_eq!((0..answers.len()).filter(|n| is_held(answers[*n])).collect::<Vec<_>>(), [1, 11]);
    assert_eq!(db.ints("SELECT count(*) FROM leader_leases WHERE holder <> 0").await, [22]);
}

async fn a_batch_passes_over_a_locked_row(db: kit::Database) {
    let (database, mut session) = (open(&db.url()).await, db.session().await);
    database.acquire(&[bid("b")]).await.unwrap();
    session.execute("UPDATE leader_leases SET expires_at = 0").await;
    session.execute(&format!("BEGIN; UPDATE leader_leases SET node = 'locked' WHERE {}", is_row(&db, "b"))).await;
    let answers = database.acquire(&["a", "b", "c"].map(bid)).await.unwrap();
    let is_right = matches!(answers[..], [Acquired::Granted { .. }, Acquired::Locked, Acquired::Granted { .. }]);
    assert!(is_right, "{answers:?}");
}

/// The rows are new in one round, and free in the next.
async fn batches_that_race_for_the_same_rows_meet_no_error(db: kit::Database) {
    let databases = join_all((0..4).map(async |_| open(&db.url()).await)).await;
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        let name = |n| format!("{}.{n}", round / 2);
        let mut batch = || (10..60).filter(|_| random.bool()).map(|n| bid(&name(n))).collect::<Vec<_>>();
        let batches: Vec<_> = databases.iter().map(|_| batch()).collect();
        let answers = join_all(databases.iter().zip(&batches).map(|(database, bids)| database.acquire(bids))).await;
        let answers = answers.into_iter().flat_map(Result::unwrap);
        let won = batches.iter().flatten().zip(answers).filter(|(_, answer)| token(*answer).is_some());
        let mut winners: Vec<_> = won.map(|(bid, _)| bid.holder.get()).collect();
        winners.sort_unstable();
        assert_eq!(db.ints("SELECT holder FROM leader_leases WHERE holder <> 0 ORDER BY holder").await, winners);
        db.execute("UPDATE leader_leases SET holder = 0, expires_at = 0 WHERE holder <> 0").await;
    }
}

/// The batch makes `a`, which two rivals then wait for, and is held up at `b` while `c` is renewed.
async fn a_batch_leaves_a_lease_that_is_renewed_after_it_was_read_and_fails_no_rival(db: kit::Database) {
    let (database, mut session, gate) = (open(&db.url()).await, db.session().await, db.name());
    database.acquire(&[bid("c")]).await.unwrap();
    let wait = format!("SET @passed = IF(NEW.name = 'b', GET_LOCK('{gate}', 30) + RELEASE_LOCK('{gate}'), 0)");
    session.execute(&format!("CREATE TRIGGER gate BEFORE INSERT ON leader_leases FOR EACH ROW {wait}")).await;
    session.execute(&format!("UPDATE leader_leases SET expires_at = 0; DO GET_LOCK('{gate}', 30)")).await;
    let until_sessions = async |count, condition| {
        let query =
            format!("SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND {condition}");
        eventually(condition, async || db.ints(&query).await == [count]).await;
    };

    let rival = async |other| {
        until_sessions(1, "state = 'User lock'").await;
        database.acquire(&["a", other].map(bid)).await.unwrap()
    };
    let renew = async {
        until_sessions(2, "info LIKE 'INSERT%leader_missing%'").await;
        let renewal = format!("UPDATE leader_leases SET expires_at = acquired_at + term WHERE {}", is_row(&db, "c"));
        session.execute(&format!("{renewal}; DO RELEASE_LOCK('{gate}')")).await;
    };
    let bids = ["a", "b", "c"].map(bid);
    let (answers, (second, third), ()) = join3(database.acquire(&bids), join(rival("x"), rival("y")), renew).await;
    let first = answers.unwrap();
    assert!(matches!(first[..], [_, Acquired::Granted { .. }, Acquired::Held { .. }]), "{first:?}");
    assert_eq!([first[0], second[0], third[0]].into_iter().filter_map(token).count(), 1);
}
