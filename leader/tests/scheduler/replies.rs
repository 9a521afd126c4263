//! A script whose reply or request is lost is sent again, and its work runs once, with no interruption counted.

use std::iter::repeat_n;

use futures_util::future::join;
use leader::scheduler::{Client, Schedule, Task};
use leader::{ElectorFactory, RetryPolicy, Timestamp};
use xtask::Backend;
use xtask::kit::{Database, Proxy, eventually};

use crate::support::{HOUR, Runs, SECOND, connect, declare, done_at_once, records, start};

xtask::on_every_server!(
    a_lost_reply_to_fire_runs_each_tick_once,
    a_lost_reply_to_take_runs_each_task_once,
    a_firing_that_commits_after_its_repeat_runs_each_tick_once,
    a_take_that_commits_after_its_repeat_runs_each_task_once,
    a_stopping_node_puts_an_unheard_take_back_through_errors,
    a_lost_reply_to_finish_runs_each_task_once,
    a_lost_reply_to_enqueue_stores_each_task_once,
    a_removal_whose_reply_is_lost_tells_that_the_job_existed,
    a_lost_request_to_finish_runs_each_task_once,
    a_lost_request_of_each_other_script_runs_each_task_and_tick_once,
);

const FIRE: &str = "/* leader:fire */";
const TAKE: &str = "/* leader:take */";
const FINISH: &str = "/* leader:finish */";
const ENQUEUE: &str = "/* leader:enqueue */";

/// The number of ticks or tasks that one call adds.
const BATCH: usize = 3;

async fn schedule(client: &Client) {
    for key in 0..BATCH {
        client.schedule(Task::new("mail").key(key), &Schedule::at(Timestamp::now())).await.unwrap();
    }
}

async fn enqueue(client: &Client) {
    let ids = client.enqueue_all(repeat_n(Task::new("mail").payload(&1).independent(), BATCH)).await.unwrap();
    assert_eq!(ids.len(), BATCH);
}

/// Adds work and starts a node, both through a proxy with the faults armed, and checks that `count` executions run.
async fn run_once(db: &Database, count: usize, arm: impl FnOnce(&Proxy), add: impl AsyncFnOnce(&Client)) {
    let runs = Runs::default();
    // So long that only the node that was granted a lease can go on with it.
    let mail = runs.job("mail").lease(HOUR);
    let proxy = db.proxy().await;
    // So that even a busy server is through with a request while the node still reckons with it.
    let factory = ElectorFactory::builder().statement_timeout(30 * SECOND).connect(&proxy.url()).await.unwrap();
    let client = declare(&factory, [mail.clone()]).await;
    arm(&proxy);
    add(&client).await;

    let node = start(&factory, [mail]).await;
    eventually("each fault has struck", async || proxy.faults_pending() == 0).await;
    done_at_once(&client, "mail", count).await;
    node.shutdown().await;
    let stored = records(&client, "mail").await;
    assert_eq!((runs.count(), stored.len()), (count, count));
    for record in stored {
        assert!(factory.elector("mail").key(record.key).holders().await.unwrap().is_empty());
    }
}

async fn a_lost_reply_to_fire_runs_each_tick_once(db: Database) {
    run_once(&db, BATCH, |proxy| proxy.lose_reply_to(FIRE), schedule).await;
}

async fn a_lost_reply_to_take_runs_each_task_once(db: Database) {
    run_once(&db, BATCH, |proxy| proxy.lose_reply_to(TAKE), enqueue).await;
}

async fn a_firing_that_commits_after_its_repeat_runs_each_tick_once(db: Database) {
    connect(&db.url()).await;
    db.dawdle_over("mail").await;
    run_once(&db, BATCH, |proxy| proxy.cut_off_after(FIRE), schedule).await;
}

async fn a_take_that_commits_after_its_repeat_runs_each_task_once(db: Database) {
    connect(&db.url()).await;
    db.dawdle_over("mail").await;
    run_once(&db, BATCH, |proxy| proxy.cut_off_after(TAKE), enqueue).await;
}

async fn a_stopping_node_puts_an_unheard_take_back_through_errors(db: Database) {
    let (proxy, direct, runs) = (db.proxy().await, connect(&db.url()).await, Runs::default());
    let mail = runs.job("mail").lease(HOUR);
    let client = declare(&direct, [mail.clone()]).await;
    client.enqueue(Task::new("mail").key(0)).await.unwrap();
    let is_held = async || !direct.elector("mail").key(0).holders().await.unwrap().is_empty();

    let builder = ElectorFactory::builder().statement_timeout(30 * SECOND).retry(RetryPolicy::default().attempts(10));
    let factory = builder.connect(&proxy.url()).await.unwrap();
    proxy.lose_reply_to(TAKE);
    proxy.hang_after(TAKE);
    proxy.lose_request(FINISH);
    let node = start(&factory, [mail.clone()]).await;
    eventually("the repeat hangs", async || proxy.faults_pending() == 1 && is_held().await).await;
    join(node.shutdown(), async { proxy.reset_open_connections() }).await;
    assert_eq!((runs.count(), proxy.faults_pending(), is_held().await), (0, 0, false));

    let _next = start(&direct, [mail]).await;
    done_at_once(&client, "mail", 1).await;
}

async fn a_lost_reply_to_finish_runs_each_task_once(db: Database) {
    run_once(&db, BATCH, |proxy| proxy.lose_reply_to(FINISH), enqueue).await;
}

async fn a_lost_reply_to_enqueue_stores_each_task_once(db: Database) {
    run_once(&db, BATCH, |proxy| proxy.lose_reply_to(ENQUEUE), enqueue).await;
}

async fn a_removal_whose_reply_is_lost_tells_that_the_job_existed(db: Database) {
    let proxy = db.proxy().await;
    let client = declare(&connect(&proxy.url()).await, [Runs::default().job("mail")]).await;
    schedule(&client).await;
    // Other scripts have the word too, but don't end so.
    let commit = if db.backend() == Backend::Postgres { "COMMIT\0" } else { "NO RELEASE; DO 0" };
    for existed in [true, false] {
        proxy.lose_reply_to(commit);
        assert_eq!((client.remove("mail", 0).await.unwrap(), proxy.faults_pending()), (existed, 0));
    }
}

async fn a_lost_request_to_finish_runs_each_task_once(db: Database) {
    run_once(&db, BATCH, |proxy| proxy.lose_request(FINISH), enqueue).await;
}

async fn a_lost_request_of_each_other_script_runs_each_task_and_tick_once(db: Database) {
    let arm = |proxy: &Proxy| {
        for script in [FIRE, TAKE, ENQUEUE] {
            proxy.lose_request(script);
        }
    };
    let add = async |client: &Client| {
        enqueue(client).await;
        schedule(client).await;
    };
    run_once(&db, 2 * BATCH, arm, add).await;
}
