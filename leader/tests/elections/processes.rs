//! Replicas in processes of their own, which are this binary run again.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use futures_util::future::join_all;
use leader::ElectorFactory;
use xtask::Backend;
use xtask::kit::{Database, Process, eventually};

use crate::app::App;
use crate::support::{LONG, SECOND, SHORT, hold};

xtask::on_every_database!(thirty_two_contenders_fill_a_group_and_never_exceed_it);
xtask::on_every_server!(a_holder_frozen_among_its_commits_neither_blocks_nor_follows_its_successor);

const PROCESSES: usize = 4;
const CONTENDERS: usize = 8;
const TURNS: usize = 4;
const CAPACITY: u32 = 5;

fn start(role: &str, db: &Database) -> Process {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["processes::replica", "--exact", "--ignored", "--nocapture", "--quiet"]);
    Process::spawn(command.env("REPLICA_ROLE", role).env("REPLICA_URL", db.url()).env("REPLICA_GO", go_file(db)))
}

fn go_file(db: &Database) -> PathBuf {
    env::temp_dir().join(format!("{}.go", db.name()))
}

#[tokio::test]
#[ignore = "not a test, but the program of the processes that tests start"]
async fn replica() {
    let (Ok(role), Ok(url)) = (env::var("REPLICA_ROLE"), env::var("REPLICA_URL")) else { return };
    let factory = ElectorFactory::connect(&url).await.unwrap();
    match &*role {
        "contend" => drop(join_all((0..CONTENDERS).map(|_| contend(&factory))).await),
        _ => commit_until_refused(&factory, &url).await,
    }
    factory.shutdown().await;
}

/// Reports each turn by the machine's clock, so that the check owes nothing to the database.
async fn contend(factory: &ElectorFactory) {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    let (group, go) = (factory.elector("render").max_leaders(CAPACITY).wait(LONG), env::var("REPLICA_GO").unwrap());
    println!("bidding");
    for _ in 0..TURNS {
        let turn = group.run_infallible(async |lease| {
            let start = now();
            println!("leading");
            eventually("the test says go", async || fs::exists(&go).unwrap()).await;
            tokio::time::sleep(Duration::from_millis(10)).await;
            println!("turn {start} {} {} {}", now(), lease.slot(), lease.token());
        });
        turn.await.unwrap().unwrap();
    }
}

async fn thirty_two_contenders_fill_a_group_and_never_exceed_it(db: Database) {
    let replicas: Vec<_> = (0..PROCESSES).map(|_| start("contend", &db)).collect();
    let lines = || replicas.iter().flat_map(Process::lines).map(|line| line.text);
    let count = |wanted| lines().filter(|line| line == wanted).count();
    let is_full = async || count("bidding") == PROCESSES * CONTENDERS && count("leading") >= CAPACITY as usize;
    eventually("all are bidding, and the group is full", is_full).await;
    // Every waiter polls within this, so one too many would get in if it could.
    tokio::time::sleep(SECOND).await;
    fs::write(go_file(&db), "").unwrap();
    let succeeded = replicas.iter().all(|replica| replica.wait().success());
    fs::remove_file(go_file(&db)).unwrap();
    assert!(succeeded);

    let numbers = |turn: &str| turn.split(' ').map(|number| number.parse().unwrap()).collect::<Vec<u128>>();
    let mut turns: Vec<[_; 4]> =
        lines().filter_map(|line| numbers(line.strip_prefix("turn ")?).try_into().ok()).collect();
    turns.sort_unstable();
    assert_eq!(turns.len(), PROCESSES * CONTENDERS * TURNS);
    let leaders_at = |instant| turns.iter().filter(|[start, end, ..]| (*start..*end).contains(&instant)).count();
    assert_eq!(turns.iter().map(|[start, ..]| leaders_at(*start)).max(), Some(CAPACITY as usize));
    for slot in 0..CAPACITY.into() {
        let turns: Vec<_> = turns.iter().filter(|[_, _, taken, _]| *taken == slot).collect();
        assert!(turns.is_sorted_by(|[_, end, _, token], [start, _, _, next]| end <= start && token < next));
    }
}

async fn commit_until_refused(factory: &ElectorFactory, url: &str) {
    let backend = if url.starts_with("postgres") { Backend::Postgres } else { Backend::MySql };
    let mut app = App::connect(backend, url).await;
    let guard = hold(&factory.elector("billing").lease(SHORT)).await;
    for entry in 1..1_000_000 {
        match app.write(entry).await.commit(guard.lease()).await {
            Ok(()) => println!("committed"),
            Err(error) => return println!("{:?}", error.kind()),
        }
    }
}

async fn a_holder_frozen_among_its_commits_neither_blocks_nor_follows_its_successor(db: Database) {
    App::install(&db).await;
    let (rival, holder) = (ElectorFactory::connect(&db.url()).await.unwrap(), start("commit", &db));
    holder.wait_for_line(|line| line.text == "committed").await;
    holder.freeze();

    let _successor = hold(&rival.elector("billing").wait(15 * SHORT)).await;
    let at_takeover = db.ints("SELECT count(*) FROM ledger").await;
    holder.thaw();
    holder.wait_for_line(|line| line.text == "LeaseLost").await;
    assert_eq!(db.ints("SELECT count(*) FROM ledger").await, at_takeover);
    let reported = holder.lines().iter().filter(|line| line.text == "committed").count();
    assert_eq!([i64::try_from(reported).unwrap()], *at_takeover);
}
