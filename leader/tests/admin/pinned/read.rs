//! What this release must make of a database that [`write`](super::write::write) left.

use leader::admin::internal::{SignIn, Source};
use leader::admin::{Admin, Filter, Role};
use leader::event::SkipReason;
use leader::history::RunStatus;
use leader::scheduler::{Execution, Job, Payload, Schedule, State};
use leader::store::sql::Schema;
use tokio::sync::mpsc;
use xtask::Backend;

use super::dump::{Dump, Writers};
use super::values::{FUTURE, KEY, PASSWORD, PAST, PAYLOAD, time};
use crate::support::{SECOND, admin, idle, in_state, node, replica, until};

/// As in a rolling upgrade.
pub(super) async fn beside_its_writers(dump: &Dump, backend: Backend) {
    let db = dump.load(backend, Writers::Live).await;
    let admin = admin(&db).await;
    assert_eq!(db.ints("SELECT max(version) FROM leader_versions").await, [i64::from(Schema::VERSION)]);

    elections(&admin).await;
    jobs(&admin).await;
    executions(&admin).await;
    operations(&admin, dump.session_token()).await;
}

async fn elections(admin: &Admin) {
    let import = admin.factory().elector("import").key(KEY);
    assert!(import.try_acquire().await.unwrap().is_none(), "a held lease was taken");
    let holder = &import.holders().await.unwrap()[0];
    assert_eq!((holder.node_id(), holder.address()), ("old", Some("https://old.test")));

    let candidate = &admin.factory().elector("report").candidates().await.unwrap()[0];
    assert_eq!((&*candidate.metadata["region"], candidate.successes, candidate.failures), ("eu", 1, 1));

    let runs = admin.history(&Filter::new().name("report")).await.unwrap().items;
    let runs: Vec<_> = runs.iter().map(|run| (run.status, run.error.as_deref())).collect();
    assert_eq!(runs, [(RunStatus::Failed, Some("no paper")), (RunStatus::Succeeded, None)]);
}

async fn jobs(admin: &Admin) {
    let mut jobs = admin.jobs(&Filter::new()).await.unwrap().items;
    jobs.sort_by(|a, b| a.name.cmp(&b.name));
    let seen: Vec<_> = jobs.iter().map(|job| (&*job.name, &*job.key, &*job.schedule, job.is_paused)).collect();
    let expected = [
        ("digest", KEY, "at 2020-02-03T04:05:06Z", false),
        ("nightly", "", "cron Europe/Berlin 0 2 * * *", true),
        ("stuck", "", "every 1s", true),
    ];
    assert_eq!(seen, expected);
    assert_eq!(jobs[0].next_at, Some(time(PAST)));
    let (nightly, cursor) = (Schedule::cron("0 2 * * *", "Europe/Berlin").unwrap(), jobs[1].next_at.unwrap());
    assert_eq!(nightly.next_after(cursor - SECOND), Some(cursor));

    let by_old_name = admin.jobs(&Filter::new().name("summary")).await.unwrap().items;
    assert_eq!(by_old_name, jobs[..1]);
}

async fn executions(admin: &Admin) {
    let one = async |state| in_state(admin, state).await.pop().unwrap();
    for (state, name, key, at, error) in [
        ("done", "digest", "", PAST, None),
        ("dead", "broken", "", PAST, Some("it broke")),
        ("retry", "flaky", "", PAST, Some("it broke")),
        ("pending", "digest", "later", FUTURE, None),
        ("cancelled", "digest", "never", FUTURE, None),
    ] {
        let found = one(state).await;
        assert_eq!((&*found.name, &*found.key, found.scheduled_at), (name, key, time(at)), "{state}");
        assert_eq!((found.error.as_deref(), found.failures), (error, error.is_some().into()), "{state}");
    }
    let claimed = one("claimed").await;
    assert_eq!((&*claimed.name, claimed.node_id.as_deref()), ("stuck", Some("old")));
    assert_eq!(one("skipped").await.skip.unwrap().reason, SkipReason::Overlap);
}

async fn operations(admin: &Admin, session_token: &str) {
    let node = &admin.nodes().await.unwrap()[0];
    assert_eq!((&*node.node_id, node.is_drained, node.roles.len()), ("old", true, 2));
    assert_eq!(admin.shards().await.unwrap().len(), 2);

    let audit = admin.audit(&Filter::new().name("tester")).await.unwrap().items;
    assert_eq!(audit.iter().map(|record| &*record.action).collect::<Vec<_>>(), ["drain", "cancel", "add_user"]);
    assert_eq!(audit[0].after["drained"], true);

    assert_eq!(admin.session(session_token).await.unwrap().unwrap().user().role, Role::Operator);
    assert!(matches!(admin.sign_in("ops", PASSWORD, &Source::new()).await, Ok(SignIn::Accepted(_))));
    assert!(matches!(admin.sign_in("stranger", PASSWORD, &Source::new()).await, Ok(SignIn::Throttled { .. })));
}

/// As after a crash, or a restore: the work that they left is taken up.
pub(super) async fn after_its_writers(dump: &Dump, backend: Backend) {
    type Ran = mpsc::UnboundedSender<(String, String)>;

    let db = dump.load(backend, Writers::LongDead).await;
    let old_token = db.ints("SELECT token FROM leader_leases WHERE name = 'import'").await[0];
    let guard = replica(&db, "new").await.elector("import").key(KEY).try_acquire().await.unwrap().unwrap();
    assert!(guard.lease().token() > old_token.try_into().unwrap());

    let admin = admin(&db).await;
    let nightly = async || admin.jobs(&Filter::new().name("nightly")).await.unwrap().items.remove(0);
    let (before, claimed) = (nightly().await, in_state(&admin, "claimed").await[0].id);

    let digest = async |State(ran): State<Ran>, execution: Execution, Payload(text): Payload<String>| {
        ran.send((execution.key().to_owned(), text))
    };
    let jobs = [
        Job::new("digest", digest),
        idle("nightly").cron("0 2 * * *").tz("Europe/Berlin"),
        idle("stuck").every(SECOND),
        idle("flaky"),
    ];
    let (ran, mut digests): (Ran, _) = mpsc::unbounded_channel();
    let scheduler = node(&db, "new", jobs).await.state(ran).start().await.unwrap();
    // The one that was done already, the overdue tick, the claim and the retry.
    let done = until(&admin, 4, "done").await;
    scheduler.shutdown().await;

    assert_eq!(digests.try_recv().unwrap(), (KEY.to_owned(), PAYLOAD.to_owned()));
    assert!(digests.try_recv().is_err(), "one that was done, cancelled or not yet due ran");
    assert_eq!(done.iter().find(|execution| execution.id == claimed).unwrap().interruptions, 1);
    let after = nightly().await;
    assert_eq!((after.next_at, after.shard, after.is_paused), (before.next_at, before.shard, true));
}
