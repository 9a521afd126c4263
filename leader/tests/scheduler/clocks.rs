//! P8: database time decides what is due and what may be claimed. SQLite's clock is the replica's own.

use leader::Timestamp;
use leader::scheduler::ExecutionState::Pending;
use leader::scheduler::{Schedule, Task};
use xtask::kit::{Database, eventually};

use crate::ledger::{Ledger, booked};
use crate::replica::{Replica, book};
use crate::support::{SECOND, assert_consecutive, connect, declare, records};

xtask::on_every_server!(a_node_with_a_wrong_clock_is_neither_early_nor_late);

async fn a_node_with_a_wrong_clock_is_neither_early_nor_late(db: Database) {
    let client = declare(&connect(&db.url()).await, [book(&db.url())]).await;
    Ledger::install(&db).await;
    // Past for the node that is ahead, and later than any test runs.
    let soon = Timestamp::now() + 300 * SECOND;
    client.schedule(Task::new("book").key("once"), &Schedule::at(soon)).await.unwrap();
    client.enqueue(Task::new("book").key("task").at(soon)).await.unwrap();
    client.schedule(Task::new("book").key("often"), &Schedule::every(SECOND).unwrap()).await.unwrap();
    let ticks = async || -> Vec<_> {
        booked(&db, "often").await.into_iter().map(|tick| Timestamp::from_microsecond(tick).unwrap()).collect()
    };

    // The first is killed, so the second must also see its shards and any claim expire.
    for skew in [600, -600] {
        let Some(replica) = Replica::skewed(&db.url(), skew) else { return };
        let (theirs, ours) = (replica.started_at().await, Timestamp::now());
        assert!((theirs.as_second() - ours.as_second() - skew).abs() < 60, "the clock is not skewed");
        eventually("it runs the present's ticks", async || ticks().await.last() > Some(&(ours + SECOND))).await;
    }

    assert_consecutive(&ticks().await, SECOND);
    let (often, others): (Vec<_>, Vec<_>) =
        records(&client, "book").await.into_iter().partition(|run| run.key == "often");
    assert!(often.iter().all(|run| run.scheduled_at <= run.started_at.unwrap_or_else(Timestamp::now)), "{often:?}");
    assert_eq!(others.iter().map(|run| (&*run.key, run.state)).collect::<Vec<_>>(), [("task", Pending)]);
}
