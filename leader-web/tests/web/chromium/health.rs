//! Nothing is green while something is wrong.

use std::future::pending;
use std::time::Duration;

use leader::Timestamp;
use leader::admin::{Action, Filter};
use leader::scheduler::{Execution, Job, Schedule, Task};
use xtask::kit::Database;

use super::sitting::{Sitting, button};

xtask::on_sqlite!(trouble_shows_for_each_key_whatever_else_goes_well);

async fn trouble_shows_for_each_key_whatever_else_goes_well(db: Database) {
    let Some(it) = &Sitting::begin(&db).await else { return };
    let fails_if = |is_bad: bool| if is_bad { Err("the bank is down") } else { Ok(()) };
    let tenants = Job::new("tenants", move |run: Execution| async move { fails_if(run.key() != "well") });
    let old: Timestamp = "2020-01-01T00:00Z".parse().unwrap();
    let yearly = Job::new("yearly", move |run: Execution| async move { fails_if(run.scheduled_at() == old) });
    let stuck = Job::new("stuck", pending::<()>).every(Duration::from_millis(100));
    let off = Job::new("off", async || {}).cron("0 0 1 1 *").enabled(false);
    let idle = (0..50).map(|index| Job::new(format!("idle-{index}"), async || {}));
    let scheduler = it.run(idle.chain([tenants.retries(0), yearly.retries(0).cron("0 0 1 1 *"), stuck, off])).await;
    let client = scheduler.client();

    // More than a sample names.
    let once = Schedule::at(Timestamp::now() + Duration::from_secs(1));
    let keys = (0..101).map(|key| key.to_string()).chain(["well".to_owned()]);
    let once = &once;
    futures_util::future::try_join_all(keys.map(|key| client.schedule(Task::new("tenants").key(key), once)))
        .await
        .unwrap();
    it.has_executions(Filter::new().name("tenants").state("dead"), 101).await;
    for _ in 0..13 {
        client.enqueue(Task::new("yearly")).await.unwrap();
    }
    it.has_executions(Filter::new().name("yearly").state("done"), 13).await;
    let backfill = Action::force_backfill("yearly", "", old, old);
    it.admin.apply("another", backfill).await.unwrap();
    it.has_executions(Filter::new().name("yearly").state("dead"), 1).await;
    it.has_executions(Filter::new().name("stuck").state("skipped"), 1).await;

    it.go("/");
    for (row, name) in [(1, "stuck"), (2, "tenants"), (3, "yearly")] {
        it.shows(&format!("#jobs tbody tr:nth-child({row}) .name"), name).await;
        it.shows(&format!("#jobs tbody tr:nth-child({row}) .badge"), "behind").await;
    }
    it.shows("#totals b", "3").await;
    it.click("#jobs tbody tr:nth-child(3) [data-label='Last run'] a").await;
    it.shows("#summary", "2020-01-01").await;

    it.go("/jobs?name=tenants&limit=200");
    assert_eq!([it.count(".badge.bad"), it.count(".badge.good")], [101, 1]);
    it.go("/jobs?name=tenants&limit=200&state=behind");
    assert_eq!(it.count(".badge"), 101);
    it.go("/job?name=off");
    it.shows("#summary .badge", "disabled").await;
    it.go("/job?name=stuck");
    it.shows("#list .note", ": overlap").await;
    assert_eq!(it.count(&format!("#unfinished tr:has(.busy) {}", button("cancel"))), 1);

    db.execute("INSERT INTO leader_drains (namespace, node) VALUES ('default', 'gone')").await;
    it.go("/nodes");
    it.click(&button("undrain")).await;
    it.shows("#notice", "\"gone\": back at work").await;
}
