//! A replica with a console, and a client that keeps its cookies.

use std::cell::RefCell;
use std::collections::BTreeMap;

use actix_web::http::header::HeaderMap;
use actix_web::test::TestRequest;
use actix_web::{App, HttpRequest};
use leader::ElectorFactory;
use leader::admin::{Admin, AuditRecord, Filter, Role, UserChange};
use leader_actix::console::{Access, Console, Identity};
use serde_json::{Value, json};
use xtask::kit::Database;

use crate::support::{Client, text};

pub(super) const PASSWORD: &str = "correct horse battery";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    Users,
    Hook,
}

pub(super) struct Site {
    pub(super) admin: Admin,
    pub(super) client: Client,
    mode: Mode,
}

pub(super) async fn admin(db: &Database, node: &str) -> Admin {
    Admin::new(&ElectorFactory::builder().node_id(node).history().connect(&db.url()).await.unwrap()).unwrap()
}

/// Stands for an application's own sign-in.
pub(super) fn hook() -> Access {
    Access::hook(async |request: HttpRequest| {
        let cookies = request.headers().get("cookie").map(|line| String::from_utf8_lossy(line.as_bytes()));
        let role = Role::ALL.iter().find(|role| cookies.as_ref().is_some_and(|c| c.contains(&format!("staff={role}"))));
        Ok(role.map(|role| Identity::new(role.as_str(), *role)))
    })
}

impl Site {
    /// A replica with its console at `/ops`.
    pub(super) async fn new(db: &Database, mode: Mode) -> Self {
        let (admin, access) = (admin(db, "web").await, if mode == Mode::Hook { hook() } else { Access::users() });
        Self { client: Client::of(App::new().service(Console::new("/ops", admin.clone(), access))).await, admin, mode }
    }

    pub(super) async fn add_user(&self, name: &str, role: Role) {
        self.admin.change_user("set-up", name, UserChange::Add { role, password: PASSWORD.into() }).await.unwrap();
    }

    /// A browser that is signed in as someone who is named after their role.
    pub(super) async fn browser(&self, role: Option<Role>) -> Browser<'_> {
        let browser = Browser { client: &self.client, cookies: RefCell::default() };
        match (role, self.mode) {
            (None, _) => {}
            (Some(role), Mode::Hook) => browser.set_cookie("staff", role.as_str()),
            (Some(role), Mode::Users) => {
                if !self.admin.users(&Filter::new()).await.unwrap().items.iter().any(|user| user.role == role) {
                    self.add_user(role.as_str(), role).await;
                }
                assert_eq!(browser.sign_in(role.as_str(), PASSWORD).await.status, 200);
            }
        }
        browser
    }

    pub(super) async fn audit(&self) -> Vec<AuditRecord> {
        self.admin.audit(&Filter::new().limit(1_000)).await.unwrap().items
    }
}

pub(super) struct Browser<'a> {
    pub(super) client: &'a Client,
    pub(super) cookies: RefCell<BTreeMap<String, String>>,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) body: String,
    headers: HeaderMap,
}

impl Answer {
    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(super) fn cookies(&self) -> Vec<&str> {
        self.headers.get_all("set-cookie").map(|value| value.to_str().unwrap()).collect()
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Browser<'_> {
    pub(super) fn set_cookie(&self, name: &str, value: &str) {
        self.cookies.borrow_mut().insert(name.to_owned(), value.to_owned());
    }

    /// The same cookies, sent to another replica.
    pub(super) fn at<'a>(&self, site: &'a Site) -> Browser<'a> {
        Browser { client: &site.client, cookies: self.cookies.clone() }
    }

    pub(super) async fn send(&self, request: TestRequest) -> Answer {
        let cookies: Vec<_> = self.cookies.borrow().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let response = self.client.send(request.insert_header(("cookie", cookies.join("; ").into_bytes()))).await;
        let answer = Answer {
            status: response.status().into(),
            headers: response.headers().clone(),
            body: text(response).await,
        };
        for cookie in answer.cookies() {
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            self.set_cookie(name, value);
        }
        answer
    }

    pub(super) async fn get(&self, path: &str) -> Answer {
        self.send(TestRequest::with_uri(&format!("/ops{path}"))).await
    }

    pub(super) async fn token(&self) -> String {
        self.get("/api/session").await.json()["csrf_token"].as_str().unwrap().to_owned()
    }

    pub(super) async fn post(&self, path: &str, fields: Value) -> Answer {
        self.send(change(path, fields, Some(&self.token().await))).await
    }

    pub(super) async fn sign_in(&self, name: &str, password: &str) -> Answer {
        self.post("/api/sign-in", json!({ "name": name, "password": password })).await
    }
}

/// JSON for the API, and otherwise a form.
pub(super) fn change(path: &str, mut fields: Value, token: Option<&str>) -> TestRequest {
    let request = TestRequest::post().uri(&format!("/ops{path}"));
    if path.starts_with("/api") {
        return token.into_iter().fold(request.set_json(fields), |r, token| r.insert_header(("x-csrf-token", token)));
    }
    if let Some(token) = token {
        fields["csrf"] = token.into();
    }
    request.set_form(fields)
}

pub(super) fn query(fields: &[(&str, &str)]) -> String {
    serde_urlencoded::to_string(fields).unwrap()
}
