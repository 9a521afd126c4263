//! The answer to a batch is what its rows say, also where PostgreSQL gives one answer for them all.

use std::time::Duration;

use xtask::kit;

use crate::lease::{HolderId, LeaseId, Node};
use crate::runtime::Runtime;
use crate::store::sql::{Database, Schema, Tuning, connector};
use crate::store::{Acquire, Acquired, LeaseStore, Release};

xtask::on_every_database!(each_bid_of_a_batch_gets_what_its_row_says);

const MINUTE: Duration = Duration::from_secs(60);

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
    let tuning = Tuning { schema: Schema::new(), migrate: true, pool_size: 6, statement_timeout: MINUTE };
    let database = Database::open(connector(&db.url(), true).unwrap(), Runtime::dedicated().unwrap(), tuning);
    let database = database.await.unwrap();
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
        let release =
            |Acquire { id, slot, holder, .. }| Release { id, slot, holder, keep_min_lease: true, wake: false };
        let releases: Vec<_> = bids.into_iter().map(release).collect();
        for namespace in releases.chunks(5) {
            database.release(namespace).await.unwrap();
        }
        assert_eq!(db.ints("SELECT count(*) FROM leader_leases WHERE holder <> 0").await, [0]);
    }
}
