//! Jobs that are changed in the caller's own transaction.

use leader::Timestamp;
use leader::scheduler::ExecutionState::Done;
use leader::scheduler::{JobQuery, Schedule, Task};
use xtask::kit::{Database, eventually};

use crate::ledger::{Ledger, with_pool};
use crate::support::{
    HOUR, Runs, SECOND, TICK, assert_consecutive, assert_refused, connect, declare, job, records, start, until,
};

xtask::on_every_database!(
    changes_happen_only_if_the_transaction_commits,
    a_tick_that_was_moved_while_it_fell_due_does_not_fire,
    a_transaction_on_another_database_is_refused,
);
xtask::on_every_server!(an_open_transaction_holds_up_no_other_job);

async fn changes_happen_only_if_the_transaction_commits(db: Database) {
    let (runs, yearly) = (Runs::default(), Schedule::every(8_784 * HOUR).unwrap());
    let node = start(&connect(&db.url()).await, [runs.job("mail")]).await;
    let client = node.client();
    client.schedule(Task::new("mail").key("old"), &yearly).await.unwrap();
    for commits in [false, true] {
        with_pool!(Ledger::at(&db.url()), |pool| {
            let mut tx = pool.begin().await.unwrap();
            let mut within = client.within(&mut tx);
            within.schedule(Task::new("mail").key("new"), &yearly).await.unwrap();
            within.pause_all("mail").await.unwrap();
            within.enqueue(Task::new("mail").key(commits)).await.unwrap();
            assert!(within.remove("mail", "old").await.unwrap());
            assert!(!within.remove("mail", "none").await.unwrap());
            assert_eq!(records(client, "mail").await, []);
            if commits { tx.commit().await } else { tx.rollback().await }.unwrap();
        });
        let [job] = client.jobs(JobQuery::new("mail").limit(10)).await.unwrap().try_into().unwrap();
        assert_eq!((&*job.key, job.is_handler_paused), (if commits { "new" } else { "old" }, commits));
    }
    client.resume_all("mail").await.unwrap();
    until(client, "mail", 1, Done).await;
    assert_eq!(runs.each(|run| run.key().to_owned()), ["true"]);
}

/// The node reads the job as due, and by the time that it can write, the job has changed.
async fn a_tick_that_was_moved_while_it_fell_due_does_not_fire(db: Database) {
    let runs = Runs::default();
    let node = start(&connect(&db.url()).await, [runs.job("remind")]).await;
    eventually("it has the shards", async || node.shards().len() == 32).await;
    let (client, soon) = (node.client(), Timestamp::now() + 2 * SECOND);
    let later = Schedule::at(soon + HOUR);
    with_pool!(Ledger::at(&db.url()), |pool| {
        let mut tx = pool.begin().await.unwrap();
        client.schedule(Task::new("remind"), &Schedule::at(soon)).await.unwrap();
        client.within(&mut tx).schedule(Task::new("remind"), &later).await.unwrap();
        if db.backend() == xtask::Backend::Postgres {
            // A firing passes over a locked row, but waits for a table.
            sqlx::raw_sql("LOCK TABLE leader_jobs IN EXCLUSIVE MODE").execute(&mut *tx).await.unwrap();
        }
        eventually("the tick has passed", async || Timestamp::now() > soon + SECOND).await;
        tx.commit().await.unwrap();
    });
    client.schedule(Task::new("remind").key("next"), &Schedule::at(soon)).await.unwrap();
    eventually("firing goes on", async || runs.each(|run| run.key() == "next").contains(&true)).await;
    assert_eq!(job(client, "remind").await.next_at, later.next_after(soon));
}

async fn an_open_transaction_holds_up_no_other_job(db: Database) {
    let (locked, free) = (Runs::default(), Runs::default());
    let node = start(&connect(&db.url()).await, [locked.ticking("locked"), free.ticking("free")]).await;
    with_pool!(Ledger::at(&db.url()), |pool| {
        let mut tx = pool.begin().await.unwrap();
        node.client().within(&mut tx).schedule(Task::new("locked"), &Schedule::every(HOUR).unwrap()).await.unwrap();
        free.go_on(10).await;
    });
    locked.go_on(5).await;
    assert_consecutive(&locked.ticks(), TICK);
}

async fn a_transaction_on_another_database_is_refused(db: Database) {
    let other = Database::create(db.backend()).await.unwrap();
    let theirs = declare(&connect(&other.url()).await, [Runs::default().job("mail")]).await;
    let ours = declare(&connect(&db.url()).await, [Runs::default().job("mail")]).await;
    with_pool!(Ledger::at(&other.url()), |pool| {
        let mut tx = pool.begin().await.unwrap();
        assert_refused(ours.within(&mut tx).enqueue(Task::new("mail")).await, "another database");
        tx.commit().await.unwrap();
    });
    assert_eq!(records(&theirs, "mail").await, []);
}
