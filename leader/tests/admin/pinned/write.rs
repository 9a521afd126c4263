//! Puts every table to use, through the public API.

use leader::ElectorFactory;
use leader::admin::internal::{SignIn, Source};
use leader::admin::{Action, Admin, Filter, Role, UserChange};
use leader::scheduler::{Client, Execution, Job, Schedule, Scheduler, Task};
use leader::strategy::{Candidacy, FirstCome};
use xtask::kit::{Database, eventually};

use super::dump::Dump;
use super::values::{FUTURE, KEY, PASSWORD, PAST, PAYLOAD, time};
use crate::support::{SECOND, apply, idle, until};

/// Dumps while all is still running, so that leases, claims and nodes are caught live.
pub(super) async fn write(db: &Database) -> Dump {
    let factory = ElectorFactory::builder().node_id("old").advertise("https://old.test").history();
    let factory = factory.drain_timeout(SECOND / 10).connect(&db.url()).await.unwrap();
    let admin = Admin::new(&factory).unwrap();

    let report = factory.elector("report").stand(Candidacy::new(FirstCome).metadata("region", "eu")).await.unwrap();
    report.run_infallible(|_| async {}).await.unwrap().unwrap();
    report.run_if_leader(|_| async { Err::<(), _>("no paper") }).await.unwrap_err();
    eventually("both runs", async || {
        let failed = admin.history(&Filter::new().name("report").state("failed")).await.unwrap();
        failed.items.len() == 1 && report.candidates().await.unwrap()[0].failures == 1
    })
    .await;
    let guard = factory.elector("import").key(KEY).try_acquire().await.unwrap().unwrap();

    let session_token = users(&admin).await;
    let scheduler = Scheduler::builder(&factory).shards(2).shard_lease(4 * SECOND).jobs(jobs()).start().await.unwrap();
    let client = Client::new(&factory).unwrap();
    executions(&admin, &client).await;

    // Once drained, the node fires no ticks.
    apply(&admin, Action::drain("old")).await;
    eventually("the drain", async || client.sample().await.unwrap().owned_shards == 0).await;
    client.schedule(Task::new("digest").key(KEY).payload(&PAYLOAD), &Schedule::at(time(PAST))).await.unwrap();

    let dump = Dump::of(db, &session_token).await;
    drop((guard, scheduler));
    factory.shutdown().await;
    dump
}

fn jobs() -> [Job; 5] {
    let fails = async || Err::<(), _>("it broke");
    let stuck = async |execution: Execution| {
        execution.checkpoint(&PAYLOAD).await.unwrap();
        execution.progress(1, 2);
        std::future::pending::<()>().await;
    };
    [
        idle("digest").renamed_from("summary"),
        idle("nightly").cron("0 2 * * *").tz("Europe/Berlin"),
        Job::new("stuck", stuck).every(SECOND),
        Job::new("broken", fails),
        Job::new("flaky", fails).retries(1).backoff(3_600 * SECOND, 3_600 * SECOND),
    ]
}

/// One in each state.
async fn executions(admin: &Admin, client: &Client) {
    client.pause("nightly", "").await.unwrap();
    for name in ["digest", "broken", "flaky"] {
        client.enqueue(Task::new(name).at(time(PAST)).payload(&PAYLOAD)).await.unwrap();
    }
    let later = Task::new("digest").at(time(FUTURE)).payload(&PAYLOAD);
    client.enqueue(later.clone().key("later").unique(KEY).header("trace", "1")).await.unwrap();
    apply(admin, Action::cancel(client.enqueue(later.key("never")).await.unwrap())).await;
    for state in ["done", "dead", "retry", "skipped", "claimed"] {
        until(admin, 1, state).await;
    }
    eventually("progress", async || until(admin, 1, "claimed").await[0].progress.is_some()).await;
    client.pause("stuck", "").await.unwrap();
    // This starts the job's ledger.
    let dismiss = Action::dismiss_gaps("nightly", "", time(PAST), time(PAST));
    admin.apply("another", dismiss).await.unwrap();
}

/// Gives the token of a session.
async fn users(admin: &Admin) -> String {
    let add = UserChange::Add { role: Role::Operator, password: PASSWORD.into() };
    admin.change_user("tester", "ops", add).await.unwrap();
    while matches!(admin.sign_in("stranger", PASSWORD, &Source::new()).await.unwrap(), SignIn::Refused) {}
    match admin.sign_in("ops", PASSWORD, &Source::new()).await.unwrap() {
        SignIn::Accepted(session) => session.token().to_owned(),
        other => panic!("{other:?}"),
    }
}
