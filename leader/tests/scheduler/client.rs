//! Jobs that are made at run time.

use std::sync::Arc;

use leader::Timestamp;
use leader::scheduler::ExecutionState::{Claimed, Done, Pending, Skipped};
use leader::scheduler::{Execution, ExecutionQuery, Job, JobQuery, Overlap, Payload, Schedule, SkipReason, Task};
use parking_lot::Mutex;
use xtask::kit::eventually;

use crate::support::{HOUR, MIDNIGHT, Runs, SECOND, Store, TICK, assert_refused, declare, job, records, until};

on_every_store!(
    an_update_changes_the_payload_and_keeps_the_cursor,
    any_key_and_the_largest_payload_arrive_unchanged,
    numbers_arrive_unchanged,
    removing_a_job_skips_its_waiting_ticks_and_lets_the_running_one_be,
    tasks_of_one_key_run_in_order_and_one_for_later_holds_up_none,
    jobs_and_executions_are_read_in_pages,
    the_ends_of_time_stop_nothing,
);

type Seen = Arc<Mutex<Vec<(String, String)>>>;

/// Notes the key and payload of each attempt.
fn echo() -> (Job, Seen) {
    let seen = Seen::default();
    let shared = Arc::clone(&seen);
    let note = move |run: Execution, Payload(text): Payload<String>| shared.lock().push((run.key().to_owned(), text));
    (
        Job::new("echo", move |run, payload| {
            note(run, payload);
            std::future::ready(())
        }),
        seen,
    )
}

async fn an_update_changes_the_payload_and_keeps_the_cursor(store: Store) {
    let ((echo, seen), often) = (echo(), Schedule::every(TICK).unwrap());
    let client = declare(&store.factory("api").await, [echo.clone()]).await;
    let task = |payload| Task::new("echo").key("acme").payload(&payload);
    client.schedule(task("first"), &often).await.unwrap();
    let before = job(&client, "echo").await;
    tokio::time::sleep(2 * TICK).await;
    client.schedule(task("second"), &often).await.unwrap();
    assert_eq!(job(&client, "echo").await, before);

    let _node = store.start("a", [echo]).await;
    assert_eq!(Some(until(&client, "echo", 1, Done).await[0].scheduled_at), before.next_at);
    assert_eq!(seen.lock()[0], ("acme".to_owned(), "second".to_owned()));
}

async fn any_key_and_the_largest_payload_arrive_unchanged(store: Store) {
    let (echo, seen) = echo();
    let node = store.start("a", [echo]).await;
    let (awkward, largest) = ("'\"\\\0{now}`;é ".to_owned(), "x".repeat(64 * 1_024 - 2));
    let mut sent =
        [(awkward.clone(), awkward), ("\0".repeat(200), largest), ("A".into(), "1".into()), ("a ".into(), "2".into())];
    for (key, payload) in &sent {
        let (task, now) = (Task::new("echo").key(key).payload(payload), Schedule::at(store.now()));
        node.client().schedule(task, &now).await.unwrap();
    }
    until(node.client(), "echo", 4, Done).await;
    sent.sort();
    seen.lock().sort();
    assert!(*seen.lock() == sent);

    // Without a payload of its own, a task has its job's.
    node.client().enqueue(Task::new("echo").key("A")).await.unwrap();
    until(node.client(), "echo", 5, Done).await;
    assert_eq!(seen.lock()[4].1, "1");
}

async fn numbers_arrive_unchanged(store: Store) {
    let sent = ((1..500).map(|n| f64::from(n).sqrt() / 3e5).collect::<Vec<_>>(), u128::MAX);
    let seen = Arc::new(Mutex::new(None));
    let shared = Arc::clone(&seen);
    let note = move |Payload(numbers): Payload<(Vec<f64>, u128)>| {
        *shared.lock() = Some(numbers);
        std::future::ready(())
    };
    let node = store.start("a", [Job::new("sum", note)]).await;
    node.client().enqueue(Task::new("sum").payload(&sent)).await.unwrap();
    until(node.client(), "sum", 1, Done).await;
    assert!(*seen.lock() == Some(sent));
}

#[tokio::test(start_paused = true)]
async fn what_is_past_a_limit_is_refused() {
    let client = declare(&Store::memory().factory("a").await, [echo().0]).await;
    let tasks = [
        (Task::new("ecko"), "ecko"),
        (Task::new("echo").payload(&"x".repeat(64 * 1_024 - 1)), "64 KiB"),
        (Task::new("echo").payload(&f64::INFINITY), "finite"),
        (Task::new("echo").key("k".repeat(201)), "200"),
        (Task::new("echo").jitter(25 * HOUR), "jitter"),
    ];
    for (task, cause) in tasks {
        assert_refused(client.schedule(task.clone(), &Schedule::at(MIDNIGHT)).await, cause);
        assert_refused(client.enqueue(task).await, cause);
    }
    assert_refused(client.schedule(Task::new("echo").at(MIDNIGHT), &Schedule::at(MIDNIGHT)).await, "`Task::at`");
    assert_refused(client.jobs(JobQuery::new("echo").limit(0)).await, "1 to 1,000");
}

async fn removing_a_job_skips_its_waiting_ticks_and_lets_the_running_one_be(store: Store) {
    let runs = Runs::default();
    let node = store.start("a", [runs.taking("sync", HOUR).overlap(Overlap::Queue)]).await;
    let client = node.client();
    client.schedule(Task::new("sync").key("acme"), &Schedule::every(TICK).unwrap()).await.unwrap();
    runs.reach(1).await;
    until(client, "sync", 2, Pending).await;
    let enqueued = client.enqueue(Task::new("sync").key("acme")).await.unwrap();

    assert!(client.remove("sync", "acme").await.unwrap());
    assert!(!client.remove("sync", "acme").await.unwrap());
    assert_eq!(client.jobs(JobQuery::new("sync").limit(1)).await.unwrap(), []);
    let (task, ticks): (Vec<_>, Vec<_>) = records(client, "sync").await.into_iter().partition(|run| run.id == enqueued);
    assert_eq!((task[0].state, ticks[0].state), (Pending, Claimed));
    assert!(ticks[1..].iter().all(|tick| tick.state == Skipped && tick.skip.unwrap().reason == SkipReason::Removed));
}

async fn tasks_of_one_key_run_in_order_and_one_for_later_holds_up_none(store: Store) {
    let (runs, mut ids) = (Runs::default(), Vec::new());
    let client = declare(&store.factory("api").await, [runs.job("mail")]).await;
    client.enqueue(Task::new("mail").at(store.now() + HOUR)).await.unwrap();
    for _ in 0..10 {
        ids.push(client.enqueue(Task::new("mail")).await.unwrap());
    }
    let _nodes = (store.start("a", [runs.job("mail")]).await, store.start("b", [runs.job("mail")]).await);
    until(&client, "mail", 10, Done).await;
    assert_eq!(runs.each(Execution::id), ids);
    assert_eq!(ids[0].to_string().parse().ok(), Some(ids[0]));

    client.enqueue(Task::new("mail").at(store.now() + SECOND)).await.unwrap();
    let delayed = until(&client, "mail", 11, Done).await.remove(10);
    assert!(delayed.started_at >= Some(delayed.scheduled_at));
}

async fn jobs_and_executions_are_read_in_pages(store: Store) {
    let (client, mut ids) = (declare(&store.factory("api").await, [echo().0]).await, Vec::new());
    for key in ["b", "", "c", "a"] {
        client.schedule(Task::new("echo").key(key), &Schedule::every(HOUR).unwrap()).await.unwrap();
        ids.push(client.enqueue(Task::new("echo").key(key).at(MIDNIGHT)).await.unwrap());
    }
    let keys = async |query| client.jobs(query).await.unwrap().into_iter().map(|job| job.key).collect::<Vec<_>>();
    let query = JobQuery::new("echo").limit(2);
    let first = client.jobs(query.clone()).await.unwrap();
    assert_eq!([keys(query.clone()).await, keys(query.after(&first[1])).await], [["", "a"], ["b", "c"]]);

    let page = async |query| client.executions(query).await.unwrap().iter().map(|run| run.id).collect::<Vec<_>>();
    assert_eq!(page(ExecutionQuery::new().limit(2)).await, [ids[3], ids[2]]);
    let first = client.executions(ExecutionQuery::new().limit(2)).await.unwrap();
    assert_eq!(page(ExecutionQuery::new().after(&first[1])).await, [ids[1], ids[0]]);
    assert_eq!(page(ExecutionQuery::new().key("c")).await, [ids[2]]);
    assert_eq!(client.sample().await.unwrap().handlers[0].jobs, 4);
}

async fn the_ends_of_time_stop_nothing(store: Store) {
    let runs = Runs::default();
    let node = store.start("a", [runs.job("edge")]).await;
    for (key, time) in [("first", Timestamp::MIN), ("last", Timestamp::MAX)] {
        let task = Task::new("edge").key(key).jitter(HOUR);
        node.client().enqueue(task.clone().at(time)).await.unwrap();
        node.client().schedule(task.key(format!("{key} job")), &Schedule::at(time)).await.unwrap();
    }
    eventually("those of the past have run", async || runs.ticks() == [Timestamp::MIN; 2]).await;
    assert_eq!(records(node.client(), "edge").await.len(), 3);
    assert_eq!(node.client().jobs(JobQuery::new("edge").limit(10)).await.unwrap().len(), 2);
    assert_eq!(node.client().sample().await.unwrap().handlers[0].jobs, 1);
}
