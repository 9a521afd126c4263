//! Processes that crash, at random and between every two steps, and statements that fail.

use std::time::Duration;

use leader::scheduler::ExecutionState::{Done, Pending};
use leader::scheduler::{Client, JobQuery, JobRecord, Schedule, Task};
use leader::{ElectorFactory, Timestamp};
use xtask::Backend;
use xtask::kit::{Database, eventually};

use crate::ledger::{Ledger, booked};
use crate::replica::{CRASHED, Replica, book};
use crate::support::{connect, declare, job, records, start, until};

xtask::on_every_database!(
    three_processes_that_are_killed_and_frozen_book_each_tick_once,
    a_crash_at_each_step_of_an_attempt_books_the_tick_once,
    a_script_that_fails_at_any_write_leaves_nothing_behind,
);
xtask::on_every_server!(a_crash_before_or_after_each_script_books_the_tick_once);

// Text that only one script has.
pub(crate) const FIRE: &str = "leader:fire";
pub(crate) const TAKE: &str = "leader:take";
pub(crate) const FINISH: &str = "leader:finish";
const WRITE: &str = "INSERT INTO ledger";
pub(crate) const COMPLETE: &str = "leader:complete";

async fn three_processes_that_are_killed_and_frozen_book_each_tick_once(db: Database) {
    let seed = std::env::var("LEADER_TEST_SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("LEADER_TEST_SEED={seed}");
    let (mut random, period) = (fastrand::Rng::with_seed(seed), Duration::from_millis(500));
    let client = declare(&connect(&db.url()).await, [book(&db.url())]).await;
    Ledger::install(&db).await;
    for key in 0..4 {
        client.schedule(Task::new("book").key(key), &Schedule::every(period).unwrap()).await.unwrap();
    }
    let first = client.jobs(JobQuery::new("book").limit(4)).await.unwrap();

    let spawn = || (Replica::start(&db.url(), "default", ""), false);
    let mut replicas = [(); 3].map(|()| spawn());
    until(&client, "book", 1, Done).await;
    for _ in 0..16 {
        tokio::time::sleep(Duration::from_millis(random.u64(100..2_000))).await;
        match &mut replicas[random.usize(..3)] {
            (replica, is_frozen @ true) => {
                replica.process.thaw();
                *is_frozen = false;
            }
            // A process that is frozen with SQLite's write lock stops all others.
            (replica, is_frozen) if random.bool() && db.backend() != Backend::Sqlite => {
                replica.process.freeze();
                *is_frozen = true;
            }
            killed => *killed = spawn(),
        }
    }
    for (replica, _) in &replicas {
        replica.process.thaw();
    }

    let end = Timestamp::now();
    let cursors = async || client.jobs(JobQuery::new("book").limit(4)).await.unwrap();
    eventually("firing has caught up", async || cursors().await.iter().all(|job| job.next_at > Some(end))).await;
    for job in &first {
        client.pause("book", &job.key).await.unwrap();
    }
    let ticks = |(first, last): (&JobRecord, JobRecord)| {
        let [from, to] = [first.next_at, last.next_at].map(|tick| tick.unwrap().as_microsecond());
        (last.key, (from..to).step_by(period.as_micros().try_into().unwrap()).collect::<Vec<_>>())
    };
    let expected: Vec<_> = first.iter().zip(cursors().await).map(ticks).collect();
    let total: usize = expected.iter().map(|(_, ticks)| ticks.len()).sum();
    until(&client, "book", total, Done).await;
    for (key, ticks) in expected {
        assert_eq!(booked(&db, &key).await, ticks);
    }
    let interruptions: u32 = records(&client, "book").await.iter().map(|run| run.interruptions).sum();
    println!("{total} ticks, {interruptions} attempts cut short");
}

/// One tick that is due, in a namespace and an account of its own.
struct Case {
    name: String,
    factory: ElectorFactory,
    client: Client,
}

impl Case {
    async fn new(db: &Database, name: &str) -> Self {
        let factory = ElectorFactory::builder().namespace(name).pool_size(3).connect(&db.url()).await.unwrap();
        let client = declare(&factory, [book(&db.url())]).await;
        db.execute("CREATE TABLE IF NOT EXISTS ledger (account VARCHAR(100), tick BIGINT)").await;
        client.schedule(Task::new("book").key(name).payload(&1), &Schedule::at(Timestamp::now())).await.unwrap();
        Self { name: name.to_owned(), factory, client }
    }

    async fn recover(self, db: &Database) {
        let node = start(&self.factory, [book(&db.url())]).await;
        until(&self.client, "book", 1, Done).await;
        node.shutdown().await;
        let [run] = records(&self.client, "book").await.try_into().unwrap();
        assert_eq!(booked(db, &self.name).await, [run.scheduled_at.as_microsecond()], "{}", self.name);
        self.factory.shutdown().await;
    }
}

async fn a_crash_at_each_step_of_an_attempt_books_the_tick_once(db: Database) {
    let mut cases = Vec::new();
    for (point, is_booked) in [("claimed", 0), ("leased", 0), ("written", 0), ("completed", 1), ("ended", 1)] {
        let case = Case::new(&db, point).await;
        assert_eq!(Replica::start(&db.url(), point, point).process.wait().code(), Some(CRASHED));
        let is_done = usize::from(records(&case.client, "book").await[0].state == Done);
        assert_eq!([booked(&db, point).await.len(), is_done], [is_booked; 2], "{point}");
        cases.push(case);
    }
    for case in cases {
        case.recover(&db).await;
    }
}

async fn a_crash_before_or_after_each_script_books_the_tick_once(db: Database) {
    let mut cases = Vec::new();
    for (index, script) in [FIRE, WRITE, COMPLETE, FINISH].into_iter().enumerate() {
        for is_sent in [false, true] {
            let (case, proxy) = (Case::new(&db, &format!("{index} {is_sent}")).await, db.proxy().await);
            if is_sent {
                proxy.hang_after(script);
            } else {
                proxy.lose_request(script);
            }
            let replica = Replica::start(&proxy.url(), &case.name, "");
            eventually(script, async || proxy.faults_pending() == 0).await;
            drop(replica);
            cases.push(case);
        }
    }
    for case in cases {
        case.recover(&db).await;
    }
}

/// Statements that make, and then drop, a trigger that fails once `event` has changed a row for which `when` holds.
pub(crate) fn sabotage(backend: Backend, event: &str, when: &str, at_commit: bool) -> (String, &'static str) {
    // There, a tick that is taken as it is fired is written only once.
    let is_claim = backend == Backend::Postgres && when.contains("'claimed'");
    let event = if is_claim { "INSERT OR UPDATE ON leader_executions" } else { event };
    match backend {
        Backend::Postgres => (
            format!(
                "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''sabotage''; END'; \
                 CREATE CONSTRAINT TRIGGER fail AFTER {event} {} FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION fail()",
                if at_commit { "INITIALLY DEFERRED" } else { "" },
            ),
            "DROP FUNCTION fail CASCADE",
        ),
        Backend::MySql => {
            let body =
                format!("FOR EACH ROW IF {when} THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'sabotage'; END IF");
            let mut create = vec![format!("CREATE TRIGGER fail AFTER {event} {body}")];
            // A tick that is taken at once is inserted as claimed.
            let is_claim = when.contains("'claimed'");
            create
                .extend(is_claim.then(|| format!("CREATE TRIGGER fail_too AFTER INSERT ON leader_executions {body}")));
            (create.join("; "), "DROP TRIGGER fail; DROP TRIGGER IF EXISTS fail_too")
        }
        // `FAIL` undoes nothing by itself, not even its own statement.
        Backend::Sqlite => (
            format!("CREATE TRIGGER fail AFTER {event} WHEN {when} BEGIN SELECT RAISE(FAIL, 'sabotage'); END"),
            "DROP TRIGGER fail",
        ),
    }
}

async fn a_script_that_fails_at_any_write_leaves_nothing_behind(db: Database) {
    let writes = [
        ("advance", "UPDATE ON leader_jobs", "TRUE"),
        ("record", "INSERT ON leader_executions", "TRUE"),
        ("claim", "UPDATE ON leader_executions", "NEW.state = 'claimed'"),
        ("complete", "UPDATE ON leader_executions", "NEW.state = 'done'"),
    ];
    let mut cases = Vec::new();
    // Only PostgreSQL can put off a trigger until the commit.
    for at_commit in [false, true].into_iter().filter(|at_commit| !at_commit || db.backend() == Backend::Postgres) {
        for (step, event, when) in writes {
            let case = Case::new(&db, &format!("{step} {at_commit}")).await;
            let (create, remove) = sabotage(db.backend(), event, when, at_commit);
            db.execute(&create).await;
            let replica = Replica::start(&db.url(), &case.name, "");
            replica.process.wait_for_line(|line| line.text.contains("sabotage")).await;
            drop(replica);

            let states: Vec<_> = records(&case.client, "book").await.iter().map(|run| run.state).collect();
            match (step, job(&case.client, "book").await.next_at, &*states) {
                ("advance" | "record" | "claim", Some(_), []) | ("claim", None, [Pending]) => {}
                ("complete", None, [state]) if *state != Done => {}
                left => panic!("{left:?}"),
            }
            assert_eq!(booked(&db, &case.name).await, [0; 0]);
            db.execute(remove).await;
            cases.push(case);
        }
    }
    for case in cases {
        case.recover(&db).await;
    }
}
