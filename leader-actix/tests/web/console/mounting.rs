//! Any path, and never a link that leaves it.

use actix_web::error::InternalError;
use actix_web::middleware::NormalizePath;
use actix_web::test::TestRequest;
use actix_web::{App, HttpResponse, web};
use leader::admin::Role;
use leader_actix::console::{Access, Console};
use serde_json::json;
use xtask::kit::Database;

use super::browser::{Mode, PASSWORD, Site, admin, hook, query};
use crate::support::{Client, header, text};

xtask::on_sqlite!(
    every_link_is_under_the_mount_wherever_that_is,
    the_parameter_of_a_scope_cannot_steer_a_redirect_or_a_cookie,
    a_redirect_leads_only_to_a_page_of_the_console,
    a_hook_may_send_people_to_its_own_sign_in,
);

async fn every_link_is_under_the_mount_wherever_that_is(db: Database) {
    let admin = admin(&db, "web").await;
    let console = |path| Console::new(path, admin.clone(), hook());
    let nested = web::scope("/{tenant}").service(web::scope("/internal").service(console("ops/")));
    let plain = Client::of(App::new().route("/opsx", web::get().to(async || "ours")).service(console("/ops"))).await;
    let nested = Client::of(App::new().service(nested)).await;
    let root = Client::of(App::new().wrap(NormalizePath::trim()).service(console("/"))).await;
    assert_eq!(plain.text("/opsx").await, "ours");

    for (client, base, page) in [
        (&plain, "/ops", ""),
        (&plain, "/ops", "/jobs/"),
        (&nested, "/caf%C3%A9%2Fbar/internal/ops", "/%6Aobs"),
        (&root, "", "/"),
        (&root, "", "/nodes"),
    ] {
        let get = |url: &str| client.send(TestRequest::with_uri(url).insert_header(("cookie", "staff=admin")));
        let html = text(get(&format!("{base}{page}")).await).await;
        let links: Vec<_> = ["href=\"", "src=\""].iter().flat_map(|start| html.split(start).skip(1)).collect();
        assert!(links.len() > 10, "{html}");
        for link in links.iter().filter_map(|rest| rest.split(['"', '#']).next()).filter(|link| !link.is_empty()) {
            assert!(link.starts_with(&format!("{base}/")) && !link.starts_with("//"), "{link}");
            assert_eq!(get(link).await.status(), 200, "{link}");
        }
    }
}

async fn the_parameter_of_a_scope_cannot_steer_a_redirect_or_a_cookie(db: Database) {
    let console = Console::new("/ops", admin(&db, "web").await, Access::users());
    let client = Client::of(App::new().service(web::scope("/{tenant}").service(console))).await;
    let response = client.get("/\\other.test;Domain=test/ops").await;
    assert_eq!(header(&response, "location"), Some("/%5Cother.test%3BDomain=test/ops/sign-in"));
    assert!(!header(&response, "set-cookie").unwrap().contains(";Domain"));
}

async fn a_redirect_leads_only_to_a_page_of_the_console(db: Database) {
    let site = Site::new(&db, Mode::Users).await;
    let browser = site.browser(Some(Role::Viewer)).await;
    let outside =
        ["https://other.test/", "//other.test", "/\\other.test", "/../admin", "/jobs/../..", "/api/status", ""];
    let inside = [("/dead?name=a b", "/ops/dead?name=a+b"), ("/jobs?a\r\nb=#", "/ops/jobs?a%0D%0Ab=%23")];
    for (back, expected) in outside.map(|back| (back, "/ops/")).into_iter().chain(inside) {
        assert_eq!(browser.get(&format!("/sign-in?{}", query(&[("back", back)]))).await.header("location"), expected);
        let signed_in = browser.post("/sign-in", json!({ "name": "viewer", "password": PASSWORD, "back": back })).await;
        assert_eq!(signed_in.header("location"), expected);
    }
}

async fn a_hook_may_send_people_to_its_own_sign_in(db: Database) {
    let access = Access::hook(async |_| {
        let to_sign_in = HttpResponse::Found().insert_header(("location", "/login")).finish();
        Err(InternalError::from_response("signed out", to_sign_in).into())
    });
    let client = Client::of(App::new().service(Console::new("/ops", admin(&db, "web").await, access))).await;
    assert_eq!(header(&client.get("/ops/jobs").await, "location"), Some("/login"));
}
