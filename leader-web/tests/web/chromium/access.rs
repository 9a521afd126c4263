//! Who sees what, and who can be kept out.

use leader::admin::Role;
use leader::admin::internal::Source;
use leader::scheduler::Job;
use xtask::kit::Database;

use super::sitting::{ADA, Sitting, button};
use crate::on_axum::suite::console::browser::PASSWORD;

xtask::on_sqlite!(nobody_is_locked_out_and_a_viewer_sees_no_users);

async fn nobody_is_locked_out_and_a_viewer_sees_no_users(db: Database) {
    let Some(it) = &Sitting::begin(&db).await else { return };
    let _scheduler = it.run([Job::new("charge", async || {})]).await;
    it.click(&button("drain")).await;
    it.shows("#outcome.warn", "no job fires").await;

    it.go("/users");
    it.fill("#set_role", &[("role", "operator")]).await;
    it.click("#set_role [name=user] :last-child").await;
    it.click("#set_role button").await;
    it.shows("#notice.bad", "admin").await;

    it.click(".who button").await;
    for _ in 0..6 {
        it.admin.sign_in(ADA, "a guess", &Source::new().address("127.0.0.1")).await.unwrap();
    }
    it.sign_in(ADA, PASSWORD).await;
    it.shows("h1", "Overview").await;

    it.add_user("vic", Role::Viewer).await;
    it.click(".who button").await;
    it.sign_in("vic", PASSWORD).await;
    it.click(".who a").await;
    it.shows("h1", "Your password").await;
    let submit = "document.querySelector('main .fields')\
                  .dispatchEvent(new SubmitEvent('submit', { bubbles: true, cancelable: true }))";
    assert_eq!([it.evaluate(submit), it.evaluate(submit)], [true, false], "a form is sent once");
    for (current, notice) in
        [("not the password", "The current password is wrong"), (PASSWORD, "Your password is changed")]
    {
        it.fill("main .fields", &[("current", current), ("new", "another long password")]).await;
        it.click("main button").await;
        it.shows("#notice", notice).await;
    }
    it.go("/audit");
    it.shows("#list", "Nothing has been changed").await;
    it.go("/api/audit");
    it.shows("body", r#""items":[]"#).await;
}
