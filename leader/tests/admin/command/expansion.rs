//! `shards expand` and `shards reshard`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use leader::Timestamp;
use leader::scheduler::{Execution, Job, Misfire, Overlap, Role, Schedule, Scheduler, State, Task};
use parking_lot::Mutex;
use xtask::Backend;
use xtask::kit::{Database, eventually};

use super::{Leader, assert_says};
use crate::support::{SECOND, admin, idle, node, until};

xtask::on_every_database!(
    without_confirm_every_blocker_is_named,
    expanding_under_a_live_executor_loses_and_doubles_no_tick,
    killing_the_command_midway_changes_nothing,
);

const JOBS: usize = 10_000;

/// Makes [`JOBS`] jobs with one tick each, in SQL since the client would take long to.
async fn add_jobs(db: &Database, scheduler: &Scheduler, name: &str, tick: Timestamp) {
    scheduler.client().schedule(Task::new(name).key("model"), &Schedule::at(tick)).await.unwrap();
    let (column, key) = if db.backend() == Backend::MySql { ("`key`", "CHAR") } else { ("key", "text") };
    let digits = (0..10).map(|digit| format!("SELECT {digit} AS d")).collect::<Vec<_>>().join(" UNION ALL ");
    db.execute(&format!(
        "INSERT INTO leader_jobs (namespace, name, {column}, hash, serial, revision, schedule, starts_at, next_at, delay, declared) \
         SELECT namespace, name, CAST(n AS {key}), n, n, n, schedule, starts_at, next_at, delay, declared \
         FROM leader_jobs, (SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n \
         FROM ({digits}) a, ({digits}) b, ({digits}) c, ({digits}) e) numbers WHERE name = '{name}' AND n > 0"
    ))
    .await;
}

async fn without_confirm_every_blocker_is_named(db: Database) {
    let stuck = Job::new("x", async || std::future::pending::<()>().await);
    let (leader, scheduler) = (Leader(db.url()), node(&db, "web", [stuck]).await.start().await.unwrap());
    for _ in 0..2 {
        scheduler.client().enqueue(Task::new("x")).await.unwrap();
    }
    until(&admin(&db).await, 1, "claimed").await;

    let blockers = ["lower than", "\"web\" is live and not drained", "1 execution(s) are active", "state pending"];
    let said = leader.fails("shards expand 16");
    assert_says(&said, &blockers);
    assert_says(&said, &["--confirm"]);
    assert!(!leader.fails("shards expand 16 --confirm").contains("--confirm"));
    assert_says(&leader.fails("shards reshard 16 --json"), &["is online", "--confirm"]);
    assert_eq!((leader.column("shards", "shard").len(), leader.column("audit", "action").len()), (32, 0));
}

async fn expanding_under_a_live_executor_loses_and_doubles_no_tick(db: Database) {
    type Runs = Arc<Mutex<BTreeMap<String, Vec<Timestamp>>>>;
    async fn record(State(runs): State<Runs>, execution: Execution) {
        runs.lock().entry(execution.key().to_owned()).or_default().push(execution.scheduled_at());
    }
    let (leader, runs) = (Leader(db.url()), Runs::default());
    let jobs =
        || ["once", "often"].map(|name| Job::new(name, record).misfire(Misfire::CatchUp).overlap(Overlap::Queue));
    let start = async |id, role| {
        let node = node(&db, id, jobs()).await.shard_lease(6 * SECOND).concurrency(256);
        node.roles([role]).state(Arc::clone(&runs)).start().await.unwrap()
    };
    let (scheduler, executor) = (start("scheduler", Role::Scheduler).await, start("executor", Role::Executor).await);
    let often: Vec<_> = (0..8).map(|key| format!("often-{key}")).collect();
    for key in &often {
        scheduler.client().schedule(Task::new("often").key(key), &Schedule::every(SECOND).unwrap()).await.unwrap();
    }
    eventually("jobs fire on 32 shards", async || runs.lock().len() == often.len()).await;

    leader.succeeds("drain scheduler");
    eventually("it has let go", async || scheduler.shards().is_empty()).await;
    // These ticks fall due while no shard has an owner.
    let tick = Timestamp::from_second(Timestamp::now().as_second() + 1).unwrap();
    add_jobs(&db, &scheduler, "once", tick).await;
    eventually("the outbox is empty", async || leader.column("outbox", "id").is_empty()).await;
    assert_eq!(leader.fails("shards expand 64").lines().skip(1).collect::<Vec<_>>(), ["  - --confirm was not given"]);

    let (expansion, total) = (leader.run("shards expand 64 --confirm"), JOBS + often.len());
    assert_eq!(expansion.code, Some(0), "{expansion:#?}");
    assert_says(&expansion.err, &[&format!("{total} of {total} jobs")]);
    let expanded_at = Timestamp::now();
    leader.succeeds("undrain scheduler");
    eventually("it owns all 64", async || scheduler.shards().len() == 64).await;
    for count in (0..total).step_by(500).chain([total]) {
        eventually("the executor gets on", async || runs.lock().len() >= count).await;
    }
    eventually("the others have caught up", async || {
        often.iter().all(|key| runs.lock()[key].last() > Some(&expanded_at))
    })
    .await;
    executor.shutdown().await;

    for (key, ticks) in runs.lock().iter() {
        if often.contains(key) {
            assert!(ticks.is_sorted_by(|earlier, later| *later == *earlier + SECOND), "{key}: {ticks:?}");
        } else {
            assert_eq!(*ticks, [tick], "{key}");
        }
    }
    assert!(leader.column("shards", "jobs").iter().all(|jobs| jobs.as_u64() > Some(150)));
    assert_eq!(leader.column("jobs --name once --all", "key").len(), JOBS);
}

async fn killing_the_command_midway_changes_nothing(db: Database) {
    let (leader, scheduler) = (Leader(db.url()), node(&db, "a", [idle("x")]).await.start().await.unwrap());
    add_jobs(&db, &scheduler, "x", "2999-01-01T00:00Z".parse().unwrap()).await;
    scheduler.shutdown().await;
    let state = async || {
        let mut state =
            db.ints("SELECT shards FROM leader_shard_counts UNION ALL SELECT count(*) FROM leader_audit").await;
        state.extend(db.ints("SELECT revision FROM leader_jobs ORDER BY serial").await);
        state
    };
    let before = state().await;

    // Holds up the command's last statement, so that it can't commit before it is killed.
    let (stall, go_on) = match db.backend() {
        Backend::Postgres => ("BEGIN; LOCK TABLE leader_audit", "ROLLBACK"),
        Backend::MySql => ("LOCK TABLES leader_audit WRITE", "UNLOCK TABLES"),
        Backend::Sqlite => (
            "CREATE TRIGGER stall BEFORE INSERT ON leader_audit \
             BEGIN SELECT count(*) FROM leader_jobs a, leader_jobs b, leader_jobs c; END",
            "DROP TRIGGER stall",
        ),
    };
    let mut session = db.session().await;
    session.execute(stall).await;
    let mut child = leader.command("shards expand 64 --confirm").spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    let has_moved_all = progress.any(|line| line.unwrap().starts_with(&format!("{JOBS} of {JOBS}")));
    child.kill().unwrap();
    assert_eq!((has_moved_all, child.wait().unwrap().code()), (true, None));
    session.execute(go_on).await;
    assert!(state().await == before, "something was changed");

    assert_eq!(leader.json("shards expand 64 --confirm")["after"]["jobs"], JOBS);
    assert!(state().await.iter().zip(&before).all(|(now, was)| now != was));
    leader.succeeds("shards reshard 2 --confirm");
    assert_says(&leader.run("shards").err, &["2 shards, 0 with an owner"]);
}
