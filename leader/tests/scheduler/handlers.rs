//! What handlers get, what `start` refuses, and how many handlers run at once.

use std::time::Duration;

use leader::scheduler::ExecutionState::{Claimed, Dead, Done, Pending};
use leader::scheduler::{Client, Context, Execution, Extract, Job, Payload, Scheduler, State, Task};
use leader::{Error, Lease};

use crate::support::{HOUR, Runs, SECOND, Store, assert_refused, records, until};

on_every_store!(a_node_claims_only_what_it_can_start);

struct Tenant(String);

impl Extract for Tenant {
    fn extract(context: &Context) -> Result<Self, Error> {
        Ok(Self(format!("{}/{}", context.states().get::<&str>()?, context.execution().key())))
    }
}

#[tokio::test(start_paused = true)]
async fn extractors_give_a_handler_its_arguments() {
    async fn first(
        Tenant(tenant): Tenant,
        Payload(n): Payload<u32>,
        lease: Lease,
        client: Client,
    ) -> Result<(), Error> {
        client.enqueue(Task::new("second").key(format!("{tenant} {n} {}", lease.name()))).await.map(drop)
    }

    let (store, runs) = (Store::memory(), Runs::default());
    let node = store.node("a").await.state("eu").jobs([Job::new("first", first), runs.job("second")]);
    let node = node.start().await.unwrap();
    node.client().enqueue(Task::new("first").key("acme").payload(&7)).await.unwrap();
    runs.reach(1).await;
    assert_eq!(runs.each(|run| run.key().to_owned()), ["eu/acme 7 first"]);

    node.client().enqueue(Task::new("first").payload(&"seven")).await.unwrap();
    assert!(until(node.client(), "first", 1, Dead).await[0].error.as_ref().unwrap().contains("is not a `u32`"));
}

#[tokio::test(start_paused = true)]
async fn a_mistake_fails_at_start_and_declares_nothing() {
    let factory = Store::memory().factory("a").await;
    let (node, job) = (|| Scheduler::builder(&factory), || Job::new("report", async || {}));
    let jobs = [
        (Job::new("report", async |_: State<u32>| {}), "no state of type `u32`"),
        (job().cron("0 0 30 2 *"), "never"),
        (job().cron("@daily").tz("Europe/Berln"), "Europe/Berln"),
        (job().cron("@daily").every(HOUR), "not both"),
        (job().tz("UTC"), "`tz`"),
        (job().every(Duration::ZERO), "report"),
        (job().backlog(0), "backlog"),
        (job().renamed_from("report"), "two jobs"),
        (Job::blocking("report", || {}).timeout(HOUR), "timeout"),
        (Job::new("leader.shards", async || {}), "scheduler's own"),
    ];
    let nodes = [
        (node().jobs([job(), job()]), "two jobs"),
        (node().shards(0), "shards"),
        (node().concurrency(0), "`concurrency`"),
        (node().misfire_grace(SECOND), "`misfire_grace`"),
        (node().shard_lease(Duration::MAX), "`shard_lease`"),
        (node().retention(Duration::MAX), "100 years"),
        (node().roles([]), "role"),
    ];
    for (node, cause) in jobs.map(|(job, cause)| (node().jobs([job]), cause)).into_iter().chain(nodes) {
        assert_refused(node.start().await, cause);
    }
    assert_eq!(Client::new(&factory).unwrap().sample().await.unwrap().handlers, []);
}

#[tokio::test]
async fn a_panic_is_a_failed_attempt() {
    fn fragile(execution: &Execution) {
        assert!(execution.attempt() > 1, "not yet");
    }

    let jobs = [Job::new("async", async |run| fragile(&run)), Job::blocking("blocking", |run| fragile(&run))];
    let node = Store::memory().start("a", jobs.map(|job| job.retries(1).backoff(Duration::ZERO, HOUR))).await;
    for name in ["async", "blocking"] {
        node.client().enqueue(Task::new(name)).await.unwrap();
        let run = until(node.client(), name, 1, Done).await.remove(0);
        assert_eq!((run.failures, run.error.as_deref()), (1, Some("not yet")));
    }
}

async fn a_node_claims_only_what_it_can_start(store: Store) {
    let runs = Runs::default();
    let start = async |node_id, concurrency| {
        store.node(node_id).await.concurrency(concurrency).jobs([runs.taking("long", HOUR)]).start().await.unwrap()
    };
    let a = start("a", 2).await;
    for key in 0..7 {
        a.client().enqueue(Task::new("long").key(key)).await.unwrap();
    }
    runs.reach(2).await;
    let _b = start("b", 3).await;
    runs.reach(5).await;
    let records = records(a.client(), "long").await;
    let count =
        |state, node_id| records.iter().filter(|run| (run.state, run.node_id.as_deref()) == (state, node_id)).count();
    assert_eq!([count(Claimed, Some("a")), count(Claimed, Some("b")), count(Pending, None)], [2, 3, 2]);

    let sample = a.client().sample().await.unwrap().handlers.remove(0);
    assert_eq!((sample.running, sample.waiting), (5, 2));
}
