//! Enqueueing many tasks in one call, and tasks that wait in no line.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use leader::scheduler::{Client, Execution, ExecutionId, JobQuery, Schedule, Task};
use leader::{ElectorFactory, ErrorKind};
use xtask::kit::Database;

use crate::crashes::sabotage;
use crate::gate::Gate;
use crate::ledger::{Ledger, with_pool};
use crate::rows::count;
use crate::support::{HOUR, Runs, Store, assert_refused, connect, declare, done_at_once, records, start};

on_every_store!(
    the_ids_come_in_the_order_of_the_tasks,
    tasks_of_one_key_run_in_the_order_given,
    one_bad_task_fails_the_whole_call,
    no_tasks_are_no_error,
    independent_tasks_run_side_by_side,
    clones_of_an_independent_task_run_side_by_side,
    the_later_of_key_and_independent_counts,
    an_independent_task_cannot_be_scheduled,
);
xtask::on_every_database!(
    a_refused_last_row_leaves_none_of_a_large_call,
    a_call_may_be_larger_than_a_server_takes_in_one_packet,
    tasks_are_enqueued_only_if_the_transaction_commits,
);

fn mail() -> Task {
    Task::new("mail")
}

fn large() -> Task {
    mail().payload(&"x".repeat(60_000))
}

async fn declare_mail(factory: &ElectorFactory) -> Client {
    declare(factory, [Runs::default().job("mail")]).await
}

async fn the_ids_come_in_the_order_of_the_tasks(store: Store) {
    let client = declare(&store.factory("api").await, ["bill", "mail"].map(|name| Runs::default().job(name))).await;
    let now = store.now();
    let tasks = [mail().key("c").at(now + HOUR), Task::new("bill").key("a"), mail().key("d").at(now - HOUR), mail()];
    let ids = client.enqueue_all(tasks).await.unwrap();

    let stored = [records(&client, "bill").await, records(&client, "mail").await].concat();
    let key = |id: &ExecutionId| &*stored.iter().find(|record| record.id == *id).unwrap().key;
    assert_eq!(ids.iter().map(key).collect::<Vec<_>>(), ["c", "a", "d", ""]);
    assert_eq!(stored.len(), 4);
}

async fn tasks_of_one_key_run_in_the_order_given(store: Store) {
    let runs = Runs::default();
    let node = store.start("a", [runs.job("mail")]).await;
    let ids = node.client().enqueue_all((0..40).map(|index| mail().key(index % 2))).await.unwrap();
    runs.reach(ids.len()).await;
    for key in 0..2 {
        let given: Vec<_> = ids.iter().copied().skip(key).step_by(2).collect();
        let ran: Vec<_> = runs.each(Execution::id).into_iter().filter(|id| given.contains(id)).collect();
        assert_eq!(ran, given);
    }
}

async fn one_bad_task_fails_the_whole_call(store: Store) {
    let client = declare_mail(&store.factory("api").await).await;
    for (bad, cause) in [(Task::new("unknown"), "unknown"), (mail().payload(&"x".repeat(70_000)), "64 KiB")] {
        assert_refused(client.enqueue_all([mail(), bad, mail()]).await, cause);
    }
    assert_eq!(records(&client, "mail").await, []);
}

async fn no_tasks_are_no_error(store: Store) {
    let client = Client::new(&store.factory("api").await).unwrap();
    assert_eq!(client.enqueue_all([]).await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_call_takes_at_most_a_hundred_thousand_tasks_and_64_mib() {
    let client = declare_mail(&Store::memory().factory("api").await).await;
    for tasks in [repeat_n(mail(), 100_001), repeat_n(large(), 1_200)] {
        assert_eq!(client.enqueue_all(tasks).await.map(drop).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(records(&client, "mail").await, []);
    let ids = client.enqueue_all(repeat_n(mail(), 100_000)).await.unwrap();
    assert_eq!(BTreeSet::from_iter(ids).len(), 100_000);
}

async fn a_refused_last_row_leaves_none_of_a_large_call(db: Database) {
    let client = declare_mail(&connect(&db.url()).await).await;
    db.execute(&sabotage(db.backend(), "INSERT ON leader_executions", "NEW.key = 'bad'", false).0).await;
    let tasks = repeat_n(mail().payload(&"x".repeat(1_000)), 3_000).chain([mail().key("bad")]);
    let error = client.enqueue_all(tasks).await.map(drop).unwrap_err();
    assert!(format!("{error:#}").contains("sabotage"), "{error:?}");
    assert_eq!(count(&db, "TRUE").await, 0);
}

/// MariaDB takes 16 MiB by default.
async fn a_call_may_be_larger_than_a_server_takes_in_one_packet(db: Database) {
    let factory = ElectorFactory::builder().statement_timeout(HOUR).connect(&db.url()).await.unwrap();
    declare_mail(&factory).await.enqueue_all(repeat_n(large(), 300)).await.unwrap();
    assert_eq!(count(&db, "length(payload) = 60002").await, 300);
}

async fn tasks_are_enqueued_only_if_the_transaction_commits(db: Database) {
    let runs = Runs::default();
    let node = start(&connect(&db.url()).await, [runs.job("mail")]).await;
    let client = node.client();
    let mut ids = Vec::new();
    for commits in [false, true] {
        with_pool!(Ledger::at(&db.url()), |pool| {
            let mut tx = pool.begin().await.unwrap();
            ids = client.within(&mut tx).enqueue_all(repeat_n(mail(), 5)).await.unwrap();
            assert_eq!(records(client, "mail").await, []);
            if commits { tx.commit().await } else { tx.rollback().await }.unwrap();
        });
    }
    done_at_once(client, "mail", 5).await;
    assert_eq!(runs.each(Execution::id), ids);
}

async fn independent_tasks_run_side_by_side(store: Store) {
    let runs = Runs::default();
    let node = store.start("a", [runs.gated("mail", &Gate::default())]).await;
    node.client().enqueue(mail()).await.unwrap();
    node.client().enqueue(mail().independent()).await.unwrap();
    node.client().enqueue_all([mail().independent(), mail().independent()]).await.unwrap();
    runs.reach(4).await;
    assert_eq!(BTreeSet::from_iter(runs.each(|run| run.key().to_owned())).len(), 4);
}

async fn clones_of_an_independent_task_run_side_by_side(store: Store) {
    let runs = Runs::default();
    let node = store.start("a", [runs.gated("mail", &Gate::default())]).await;
    node.client().enqueue_all(repeat_n(mail().independent(), 3)).await.unwrap();
    runs.reach(3).await;
}

async fn the_later_of_key_and_independent_counts(store: Store) {
    let client = declare_mail(&store.factory("api").await).await;
    let keyed = client.enqueue(mail().independent().key("acme")).await.unwrap();
    client.enqueue(mail().key("acme").independent()).await.unwrap();
    let stored = records(&client, "mail").await;
    assert_eq!(stored.len(), 2);
    for record in stored {
        assert!(!record.key.is_empty() && (record.key == "acme") == (record.id == keyed), "{record:?}");
    }
}

async fn an_independent_task_cannot_be_scheduled(store: Store) {
    let client = declare_mail(&store.factory("api").await).await;
    let hourly = Schedule::every(HOUR).unwrap();
    assert_refused(client.schedule(mail().independent(), &hourly).await, "independent");
    assert_eq!(client.jobs(JobQuery::new("mail").limit(1)).await.unwrap(), []);
    client.schedule(mail().independent().key("acme"), &hourly).await.unwrap();
}
