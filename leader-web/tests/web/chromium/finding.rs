//! What people look for is there, and what they type is kept.

use std::time::Duration;

use leader::admin::{Action, Filter};
use leader::scheduler::{Schedule, Task};
use serde_json::json;
use xtask::kit::{Database, eventually};

use super::sitting::{ADA, Sitting, button, failing};
use crate::on_axum::suite::console::browser::PASSWORD;

xtask::on_sqlite!(a_job_is_shown_in_its_own_zone_and_with_its_reasons, filters_forgive_and_forms_keep_their_place);

async fn a_job_is_shown_in_its_own_zone_and_with_its_reasons(db: Database) {
    let Some(it) = &Sitting::begin(&db).await else { return };
    let scheduler = it.run([failing("charge").retries(1).fixed_backoff(Duration::from_secs(1_830))]).await;
    let (task, schedule) =
        (Task::new("charge").payload(&"gold plan"), Schedule::cron("0 2 1 1 *", "Asia/Tokyo").unwrap());
    scheduler.client().schedule(task, &schedule).await.unwrap();
    it.go("/job?name=charge");
    it.shows("#summary", "-01-01 02:00:00 Asia/Tokyo").await;
    it.shows("#summary pre", "gold plan").await;

    it.click("summary").await;
    it.fill("details", &[("from", "2021-01-01T02:00"), ("to", "2021-01-01T02:00")]).await;
    it.click("details button").await;
    it.shows("#notice.bad", "force it").await;
    it.click("[name=force]").await;
    it.click("details button").await;
    it.shows("#outcome", "that of 2020-12-31T17:00:00Z").await;
    it.click("main button").await;
    it.has_executions(Filter::new().state("retry"), 1).await;
    it.go("/outbox");
    it.shows(".note", "due in 30 min").await;

    let campaign = it.admin.factory().elector("feed").lease(Duration::from_secs(2)).campaign().unwrap();
    campaign.elected().await.unwrap();
    eventually("its record", async || !it.admin.history(&Filter::new().name("feed")).await.unwrap().items.is_empty())
        .await;
    it.admin.apply("bob", Action::revoke("feed", "")).await.unwrap();
    eventually("the loss", async || {
        !it.admin.history(&Filter::new().name("feed").state("lost")).await.unwrap().items.is_empty()
    })
    .await;
    it.go("/history?name=feed");
    it.shows("#list", "revoked by an operator").await;
}

async fn filters_forgive_and_forms_keep_their_place(db: Database) {
    let Some(it) = &Sitting::begin(&db).await else { return };
    let (scheduler, yearly) = (it.run([failing("charge")]).await, Schedule::cron("0 0 1 1 *", "UTC").unwrap());
    for tenant in 0..60 {
        scheduler.client().schedule(Task::new("charge").key(format!("tenant-{tenant:03}")), &yearly).await.unwrap();
    }
    for (typed, found) in [("042", "tenant-042"), ("Tenant-042 ", "tenant-042"), ("420", "Nothing matches this filter")]
    {
        it.go("/jobs?utm_source=x");
        it.fill("main > form", &[("search", typed)]).await;
        it.click("main > form button").await;
        it.until("location.search.includes('search=')").await;
        it.shows("#list :is(td, .empty)", found).await;
    }
    it.go("/executions?name=charge&since=yesterdy");
    it.shows("[role=alert]", "Give a time such as").await;
    assert_eq!(
        it.evaluate("[...document.querySelectorAll('[name=name], [name=since]')].map(it => it.value)"),
        json!(["charge", "yesterdy"])
    );

    it.go("/jobs?limit=30");
    it.click("[rel=next]").await;
    it.shows("td", "tenant-030").await;
    it.click(&format!("tr:last-child {}", button("pause"))).await;
    it.shows("#notice", "tenant-059").await;
    let is_in_sight = "['#notice', 'tbody tr:last-child'].map(it => document.querySelector(it).getBoundingClientRect().top)\
                       .every(top => 0 <= top && top < innerHeight) && scrollY > 0";
    it.until(is_in_sight).await;
    for (filter, rows) in
        [("action=pause&search=059&since=1h", 1), ("action=resume", 0), ("search=058", 0), ("until=1h", 0)]
    {
        it.go(&format!("/audit?{filter}"));
        assert_eq!(it.count("tbody tr"), rows, "{filter}");
    }

    it.click(".who button").await;
    it.shows("h1", "Sign in").await;
    let first = it.new_tab();
    it.go("/");
    it.sign_in(ADA, PASSWORD).await;
    it.shows("h1", "Overview").await;
    it.go_to_tab(&first);
    it.sign_in(ADA, PASSWORD).await;
    it.shows("h1", "Overview").await;
}
