//! What the pages show, and what their buttons do.

use std::time::Duration;

use leader::admin::{Action, Filter, Role, UserChange};
use leader::scheduler::{Execution, Job, Schedule, Scheduler, Task};
use serde_json::json;
use xtask::kit::{Database, eventually};

use super::browser::{Answer, Browser, Mode, Site, admin, query};
use super::table::{KEY, MARKUP, data, routes};
use super::web;
use crate::message::Request;

web::on_databases!(whatever_is_stored_or_typed_is_shown_as_text, the_buttons_act_on_their_own_record);
xtask::on_sqlite!(
    the_overview_tells_how_a_job_is_doing,
    a_gap_is_listed_until_it_is_backfilled_or_dismissed,
    an_execution_shows_all_that_its_handler_said,
    a_listing_keeps_its_filter_from_page_to_page,
    a_page_that_stopped_searching_says_so,
    bad_input_is_explained_and_a_failing_database_is_not,
    an_asset_is_sent_once,
    a_form_is_refused_once_what_it_showed_has_changed,
    the_api_counts_first_heeds_what_was_seen_and_acts_once,
);

const ESCAPED: &str = "&#34;&#39;&#62;&#60;img src=x&#62;&#38;amp;";

fn assert_shown_as_text(answer: &Answer) {
    assert!(answer.body.contains(ESCAPED), "{answer:?}");
    assert!(!answer.body.contains("<img src=x") && !answer.body.contains('\0'), "{answer:?}");
}

/// The value of the first attribute that starts with `start`.
fn attribute(html: &str, start: &str) -> String {
    let value = html.split_once(start).unwrap().1.split('"').next().unwrap();
    let entities = [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(value.to_owned(), |value, (entity, character)| value.replace(entity, character))
}

/// Sends the form of the first button called `label`, and gives the page that this leads to.
async fn click(browser: &Browser<'_>, page: &str, label: &str, fields: serde_json::Value) -> Answer {
    press(browser, &browser.get(page).await.body, label, fields).await
}

async fn press(browser: &Browser<'_>, html: &str, label: &str, mut fields: serde_json::Value) -> Answer {
    let form = html.split_once(&format!(">{label}</button>")).expect(html).0.rsplit("<form").next().unwrap();
    let button = form.rsplit("<button").next().unwrap();
    for (field, part) in [("csrf", form), ("request_id", form), ("back", form), ("action", button)] {
        fields[field] = attribute(part, &format!("name=\"{field}\" value=\"")).into();
    }
    let path = attribute(button, "formaction=\"");
    let answer = browser.send(Request::post(&path).form(&fields)).await;
    if answer.status == 303 { browser.send(Request::get(answer.header("location"))).await } else { answer }
}

async fn whatever_is_stored_or_typed_is_shown_as_text(db: Database) {
    let (data, site) = (data(&db).await, Site::new(&db, Mode::Users).await);
    site.add_user(MARKUP, Role::Viewer).await;
    let browser = site.browser(Some(Role::Admin)).await;
    browser.post("/api/actions", json!({ "action": "pause", "name": MARKUP, "key": KEY })).await;

    for route in routes(Mode::Users, &data) {
        if route.fields.is_none() && route.role.is_some() && !route.is_api() && route.path != "/password" {
            assert_shown_as_text(&browser.get(&route.url()).await);
        }
    }
    let typed = query(&[("name", &format!("{MARKUP}?"))]);
    assert_shown_as_text(&browser.get(&format!("/executions?{typed}")).await);
    assert_shown_as_text(&browser.get(&format!("/jobs?{}", query(&[(MARKUP, "")]))).await);
    let sign_in = json!({ "name": MARKUP, "password": "wrong", "back": MARKUP });
    assert_shown_as_text(&site.browser(None).await.post("/sign-in", sign_in).await);
}

async fn the_buttons_act_on_their_own_record(db: Database) {
    let (data, site) = (data(&db).await, Site::new(&db, Mode::Hook).await);
    let (browser, job) =
        (site.browser(Some(Role::Operator)).await, format!("/job?{}", query(&[("name", MARKUP), ("key", KEY)])));

    let paused = click(&browser, &job, "Pause", json!({})).await;
    assert!(paused.body.contains(": paused.</p>") && !browser.get(&job).await.body.contains(": paused.</p>"));
    let jobs = site.admin.jobs(&Filter::new()).await.unwrap().items;
    assert_eq!((jobs[0].key.as_str(), jobs[0].is_paused), (KEY, true));

    let mut range = json!({ "from": "2020-06-01T00:00", "to": "2022-01-01T00:00:00" });
    assert!(click(&browser, &job, "Count ticks", range.clone()).await.body.contains("earlier ticks may have run"));
    range["force"] = true.into();
    let preview = click(&browser, &job, "Count ticks", range).await.body;
    assert!(preview.contains(": 2 ticks enqueued") && site.audit().await[0].action == "pause", "{preview}");
    press(&browser, &preview, "Confirm", json!({})).await;
    assert_eq!(site.audit().await[0].after["enqueued"], 2);

    press(&browser, &click(&browser, "/nodes", "Drain", json!({})).await.body, "Confirm", json!({})).await;
    let (dead, lease) = (format!("/execution?id={}", data.dead), query(&[("name", &format!("{MARKUP}2"))]));
    for (page, label, action) in [
        ("/jobs", "Resume", "resume"),
        (&dead, "Requeue", "requeue"),
        ("/executions", "Cancel", "cancel"),
        (&job, "Run now", "run_now"),
        ("/nodes", "Undrain", "undrain"),
        (&format!("/leases?{lease}"), "Revoke", "revoke"),
    ] {
        assert_eq!(click(&browser, page, label, json!({})).await.status, 200);
        assert_eq!(site.audit().await[0].action, action);
    }
}

async fn the_overview_tells_how_a_job_is_doing(db: Database) {
    let (data, site) = (data(&db).await, Site::new(&db, Mode::Hook).await);
    let browser = site.browser(Some(Role::Viewer)).await;
    let shows = async |text: &str| eventually(text, async || browser.get("/").await.body.contains(text)).await;
    shows(">dead</span>\n      <td").await;
    shows(&format!("id={}\" tabindex=\"-1\"><rect class=\"bad\"", data.dead)).await;
    for page in ["/jobs".to_owned(), format!("/job?{}", query(&[("name", MARKUP)]))] {
        assert!(!browser.get(&page).await.body.contains(">active</span>"), "{page}");
    }

    data.scheduler.client().enqueue(Task::new(MARKUP)).await.unwrap();
    site.admin.apply("ada", Action::dismiss(data.dead)).await.unwrap();
    shows(">healthy</span>").await;

    data.scheduler.shutdown().await;
    shows("No live scheduler has a shard").await;
    db.execute("UPDATE leader_jobs SET paused = 1, next_at = 1; UPDATE leader_handlers SET live_until = 1 << 55").await;
    shows(">paused</span>").await;
    db.execute("UPDATE leader_jobs SET paused = 0; UPDATE leader_handlers SET live_until = 1").await;
    shows(">behind</span>\n      <td").await;
    shows(">orphaned</span>").await;
    assert!(browser.get("/jobs").await.body.contains(">behind</span>"));
    assert_eq!(browser.get("/api/status").await.json()["concerns"][1]["key"], KEY);
    let job = format!("/job?{}", query(&[("name", MARKUP)]));
    let operator = site.browser(Some(Role::Operator)).await;
    let overview =
        press(&operator, &click(&operator, &job, "Remove", json!({})).await.body, "Confirm", json!({})).await;
    assert!(overview.body.contains("No scheduler has registered a job"));
}

async fn a_gap_is_listed_until_it_is_backfilled_or_dismissed(db: Database) {
    let site = Site::new(&db, Mode::Hook).await;
    let job = Job::new("x", async || {}).cron("0 0 1 1 *");
    let scheduler = Scheduler::builder(site.admin.factory()).jobs([job]).start().await.unwrap();
    let (client, browser) = (scheduler.client(), site.browser(Some(Role::Operator)).await);
    for (key, label, action) in [("", "Backfill", "backfill"), ("a", "Dismiss", "dismiss_gaps")] {
        client.schedule(Task::new("x").key(key), &Schedule::every(Duration::from_secs(1)).unwrap()).await.unwrap();
        client.pause("x", key).await.unwrap();
        let gaps = async || browser.get(&format!("/api/missing?name=x&key={key}")).await.json()["gaps"].clone();
        eventually("a gap", async || gaps().await[0].is_object()).await;
        let (first, page) = (gaps().await[0]["first"].clone(), browser.get(&format!("/job?name=x&key={key}")).await);
        assert_eq!(page.body.contains("(overridden)"), key.is_empty());
        press(&browser, &press(&browser, &page.body, label, json!({})).await.body, "Confirm", json!({})).await;
        assert_eq!(site.audit().await[0].action, action);
        assert_ne!(gaps().await[0]["first"], first);
    }
}

async fn an_execution_shows_all_that_its_handler_said(db: Database) {
    let site = Site::new(&db, Mode::Hook).await;
    let job = Job::new("x", async |execution: Execution| {
        execution.progress(3, 7);
        if execution.attempt() == 1 {
            return Err(execution.retry_after(Duration::ZERO, "the bank is down"));
        }
        execution.cancel("the card was declined");
        Ok(())
    });
    let scheduler = Scheduler::builder(site.admin.factory()).jobs([job.retries(1)]).start().await.unwrap();
    let id = scheduler.client().enqueue(Task::new("x").header("traceparent", "00-ab")).await.unwrap();
    let browser = site.browser(Some(Role::Viewer)).await;
    let page = async || browser.get(&format!("/execution?id={id}")).await.body;
    eventually("the end", async || page().await.contains("Reason</h2><pre>the card was declined")).await;
    let page = page().await;
    assert!(["the bank is down", "3 of 7", "traceparent: 00-ab"].iter().all(|text| page.contains(text)), "{page}");
}

async fn a_listing_keeps_its_filter_from_page_to_page(db: Database) {
    let (data, site) = (data(&db).await, Site::new(&db, Mode::Hook).await);
    let browser = site.browser(Some(Role::Viewer)).await;
    let first = browser.get("/executions?name=&key=&node=&state=&limit=1").await.body;
    let next = attribute(&first, "rel=\"next\" href=\"");
    let second = browser.send(Request::get(&next)).await.body;
    assert!(next.contains("limit=1") && !second.contains("Next page"));
    assert_eq!([first, second].map(|page| page.contains(&format!("?id={}", data.dead))), [false, true]);
    assert_eq!(browser.get("/api/executions?state=dead").await.json()["items"][0]["key"], KEY);
}

async fn a_page_that_stopped_searching_says_so(db: Database) {
    let site = Site::new(&db, Mode::Hook).await;
    let job = Job::new("x", async || {});
    Scheduler::builder(site.admin.factory()).jobs([job]).start().await.unwrap().shutdown().await;
    let start = leader::Timestamp::now().as_microsecond() - 1_000_000;
    db.execute(&format!("INSERT INTO leader_executions (namespace, scheduled_at, serial, name, key, state, started_at, finished_at) \
         WITH RECURSIVE numbers (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers WHERE i < 6000) \
         SELECT 'default', {start} + i, i, 'x', CASE WHEN i = 0 THEN 'rare' ELSE '' END, 'done', {start}, {start} FROM numbers")).await;
    let browser = site.browser(Some(Role::Viewer)).await;
    for path in ["/executions?key=rare", "/job?name=x&key=rare"] {
        let html = browser.get(path).await.body;
        let (before, _) = html.split_once(">Search further</a>").unwrap();
        let link = attribute(before.rsplit("<a ").next().unwrap(), "href=\"");
        assert!(!html.contains("/execution?id=") && !html.contains("Nothing matches this"), "{html}");
        assert!(browser.send(Request::get(&link)).await.body.contains("/execution?id="));
    }
}

async fn bad_input_is_explained_and_a_failing_database_is_not(db: Database) {
    let site = Site::new(&db, Mode::Hook).await;
    let browser = site.browser(Some(Role::Operator)).await;
    let act = async |action| browser.post("/api/actions", action).await;
    for (answer, status, detail) in [
        (browser.get("/api/jobs?state=odd").await, 400, "active, paused, orphaned"),
        (browser.get("/api/jobs?limit=0").await, 400, "1 to 1,000"),
        (browser.get("/api/execution?id=1").await, 400, "32 hexadecimal digits"),
        (act(json!({ "action": "explode" })).await, 400, "unknown variant"),
        (act(json!({ "action": "pause", "name": "x" })).await, 404, "no job named"),
        (act(json!({ "action": "undrain", "node": "x" })).await, 409, "not drained"),
        (act(json!({ "action": "pause", "name": "x".repeat(20_000) })).await, 413, "16 KiB"),
    ] {
        assert_eq!((answer.status, answer.header("content-type")), (status, "application/problem+json"));
        assert!(answer.body.contains(detail), "{answer:?}");
    }
    db.execute("DROP TABLE leader_audit").await;
    for path in ["/audit", "/api/audit"] {
        let answer = browser.get(path).await;
        assert!(answer.status == 503 && !answer.body.contains("leader_audit"), "{answer:?}");
    }
}

async fn an_asset_is_sent_once(db: Database) {
    let site = Site::new(&db, Mode::Users).await;
    let browser = site.browser(None).await;
    let first = browser.get("/assets/console.css").await;
    let again = |path| browser.send(Request::get(path).header(("if-none-match", first.header("etag"))));
    assert_eq!(
        (again("/ops/assets/console.css").await.status, again("/ops/assets/console.js").await.status),
        (304, 200)
    );
}

async fn a_form_is_refused_once_what_it_showed_has_changed(db: Database) {
    let site = Site::new(&db, Mode::Users).await;
    let browser = site.browser(Some(Role::Admin)).await;
    let node = async |id| {
        let builder = Scheduler::builder(admin(&db, id).await.factory());
        builder.shards(1).jobs([Job::new("x", async || {})]).start().await.unwrap()
    };
    let _nodes = (node("a").await, node("b").await);
    eventually("both nodes", async || site.admin.nodes().await.unwrap().len() == 2).await;
    let preview = click(&browser, "/nodes", "Drain", json!({})).await.body;
    site.admin.apply("another", Action::drain("b")).await.unwrap();
    assert_eq!(press(&browser, &preview, "Confirm", json!({})).await.status, 409, "it has become the last node");

    site.add_user("ada", Role::Admin).await;
    let choice = async || attribute(browser.get("/users").await.body.split_once("choose one").unwrap().1, "value=\"");
    let stale = choice().await;
    site.admin.change_user("another", "ada", UserChange::SetRole(Role::Viewer)).await.unwrap();
    for (user, status) in [(stale, 409), (choice().await, 303)] {
        let form = json!({ "change": "set_role", "user": user, "role": "operator" });
        assert_eq!(browser.post("/users", form).await.status, status);
    }
}

async fn the_api_counts_first_heeds_what_was_seen_and_acts_once(db: Database) {
    let (data, site) = (data(&db).await, Site::new(&db, Mode::Hook).await);
    let browser = site.browser(Some(Role::Operator)).await;
    let stale = json!({ "action": "requeue", "id": data.dead, "expect": { "state": "cancelled" } });
    for path in ["/api/preview", "/api/actions"] {
        assert_eq!(browser.post(path, stale.clone()).await.status, 409, "{path}");
    }

    let mut selection =
        browser.post("/api/select", json!({ "bulk": "dismiss", "filter": { "error": "IMG" } })).await.json();
    assert_eq!(selection["count"], 1);
    selection["request_id"] = "once".into();
    let first = browser.post("/api/bulk", selection.clone()).await.json();
    assert_eq!((&first["after"]["dismissed"], &first["is_repeat"]), (&json!(1), &json!(null)));
    assert_eq!(browser.post("/api/bulk", selection).await.json()["is_repeat"], true);
    assert_eq!(site.audit().await.len(), 1);
}
