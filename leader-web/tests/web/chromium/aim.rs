//! An action hits what its author saw, and only once.

use leader::admin::internal::Source;
use leader::admin::{Filter, UserChange};
use leader::scheduler::{Schedule, Task};
use xtask::kit::Database;

use super::sitting::{Sitting, button, failing};
use crate::on_axum::suite::console::browser::PASSWORD;

xtask::on_sqlite!(a_refresh_keeps_the_pointers_button_and_the_keyboards, a_stale_or_repeated_action_hits_nothing_else);

async fn a_refresh_keeps_the_pointers_button_and_the_keyboards(db: Database) {
    let Some(it) = &Sitting::begin(&db).await else { return };
    let scheduler = it.run([failing("charge")]).await;
    let die = async |key, count| {
        scheduler.client().enqueue(Task::new("charge").key(key)).await.unwrap();
        it.has_executions(Filter::new().state("dead"), count).await;
    };
    die("aimed", 1).await;
    it.emulate(1_280, "light");
    it.go("/dead");
    it.point_at(&format!("td {}", button("requeue")));
    die("newer", 2).await;
    it.shows("#freshness", "held while you use it").await;
    it.press();
    it.shows("#notice", "aimed").await;

    it.point_at("h1");
    it.has_executions(Filter::new().state("dead"), 2).await;
    it.go("/dead");
    let focused = it.evaluate("(document.querySelector('td button').focus(), document.activeElement.value)");
    die("newest", 3).await;
    it.shows("td", "newest").await;
    assert_eq!(it.evaluate("document.activeElement.value"), focused);

    it.go("/dead?search=+AIMED+");
    it.click(&button("requeue")).await;
    it.shows("#outcome", "1 to requeue").await;
    it.click("main button").await;
    it.shows("#notice", "1 requeued").await;
}

async fn a_stale_or_repeated_action_hits_nothing_else(db: Database) {
    let Some(it) = &Sitting::begin(&db).await else { return };
    // Sends a form as the first half of a double click does, whose answer the browser throws away.
    let double_click = async |selector: &str| {
        let send = "b => { const body = new URLSearchParams(new FormData(b.form, b)); \
                    fetch(b.getAttribute('formaction') ?? b.form.getAttribute('action'), { method: 'POST', body, redirect: 'manual' })\
                    .then(() => b.click()) }";
        it.evaluate(&format!("({send})(document.querySelector({selector:?}))"));
        it.shows("#notice.good", "").await;
    };
    let scheduler = it.run([failing("charge")]).await;
    scheduler
        .client()
        .schedule(Task::new("charge").key("a"), &Schedule::cron("0 0 1 1 *", "UTC").unwrap())
        .await
        .unwrap();
    it.go("/job?name=charge&key=typo");
    assert_eq!(it.count(&button("run_now")), 0);
    it.go("/job?name=charge&key=a");
    double_click(&button("run_now")).await;
    it.go("/users");
    it.fill("#add", &[("name", "bob"), ("password", PASSWORD)]).await;
    double_click("#add button").await;
    assert_eq!(it.changes().await.len(), 2);

    // A selection keeps the list from refreshing, as the wait at a question would.
    let hold = || it.evaluate("getSelection().selectAllChildren(document.getElementById('list'))");
    let feed = it.admin.factory().elector("feed");
    let first = feed.try_acquire().await.unwrap().unwrap();
    it.go("/leases?name=feed");
    hold();
    first.release().await.unwrap();
    let _second = feed.try_acquire().await.unwrap().unwrap();
    it.evaluate("window.confirm = () => true");
    it.evaluate(&format!("document.querySelector({:?}).click()", button("revoke")));
    it.shows("#notice.bad", "has changed since you looked").await;
    assert!(!it.admin.leases(&Filter::new().name("feed")).await.unwrap().items[0].is_revoked);

    for _ in 0..6 {
        it.admin.sign_in("bob", "wrong", &Source::new()).await.unwrap();
    }
    it.go("/users");
    hold();
    it.shows("tr:last-child .badge", "locked").await;
    it.admin.change_user("another", "bob", UserChange::Disable).await.unwrap();
    it.evaluate("document.querySelector('[value=unlock]').click()");
    it.shows("#notice.bad", "has changed since you looked").await;
    it.shows("tr:last-child .badge", "disabled").await;
}
