//! One request, and the links within its mount.

use leader::admin::internal::Session;
use leader::admin::{Admin, Role};
use leader::scheduler::ExecutionId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::refusal::Refusal;
use super::request::Request;
use super::sections;

pub(super) struct Visit {
    admin: Admin,
    /// Whether people sign in as admin users, and not through the application.
    has_users: bool,
    pub(super) request: Request,
    /// The path of the mount, through every enclosing scope, with no slash at its end.
    pub(super) base: String,
    /// The rest of the path.
    pub(super) path: String,
    query: String,
    pub(super) identity: Option<Identity>,
    pub(super) session: Option<Session>,
    /// The token that a change must carry.
    pub(super) csrf: String,
    pub(super) is_csrf_new: bool,
    /// What the forms of this page carry, so that one that is sent twice acts once.
    pub(super) request_id: String,
    pub(super) body: Vec<u8>,
    /// Why the form in the body was refused, if this is the page that it came from.
    pub(super) problem: Option<String>,
}

impl Visit {
    pub(super) fn new(admin: Admin, has_users: bool, request: Request) -> Self {
        let (base, path) = request.split_path();
        Self {
            admin,
            has_users,
            base,
            path,
            query: request.query().to_owned(),
            request,
            identity: None,
            session: None,
            csrf: String::new(),
            is_csrf_new: false,
            request_id: String::new(),
            body: Vec::new(),
            problem: None,
        }
    }

    /// Becomes a visit to the page that the form came from.
    pub(super) fn go_back(&mut self, problem: String) {
        let (path, query) = own_page(&self.field("back"));
        (self.path, self.query, self.problem) = (path.to_owned(), query, Some(problem));
    }

    pub(super) fn admin(&self) -> &Admin {
        &self.admin
    }

    pub(super) fn has_users(&self) -> bool {
        self.has_users
    }

    pub(super) fn is_api(&self) -> bool {
        self.path == "/api" || self.path.starts_with("/api/")
    }

    pub(super) fn actor(&self) -> Result<&str, Refusal> {
        self.identity.as_ref().map(|identity| identity.name.as_str()).ok_or_else(Refusal::signed_out)
    }

    pub(super) fn role(&self) -> Option<Role> {
        self.identity.as_ref().map(|identity| identity.role)
    }

    pub(super) fn has_role(&self, role: Role) -> bool {
        self.role() >= Some(role)
    }

    /// One parameter of the query, or nothing.
    pub(super) fn parameter(&self, name: &str) -> String {
        value_of(name, self.query().unwrap_or_default())
    }

    /// One field of the form, or nothing.
    pub(super) fn field(&self, name: &str) -> String {
        value_of(name, self.form().unwrap_or_default())
    }

    pub(super) fn query<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_urlencoded::from_str(&self.query).map_err(Refusal::invalid)
    }

    pub(super) fn execution_id(&self) -> Result<ExecutionId, Refusal> {
        #[derive(Deserialize)]
        struct Query {
            id: ExecutionId,
        }
        self.query().map(|Query { id }| id)
    }

    pub(super) fn form<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_urlencoded::from_bytes(&self.body).map_err(Refusal::invalid)
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_json::from_slice(&self.body).map_err(Refusal::invalid)
    }

    pub(super) fn to(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub(super) fn link<T: Serialize>(&self, path: &str, query: &[T]) -> String {
        let query = serde_urlencoded::to_string(query).unwrap_or_default();
        self.to(&with_query(path, &query))
    }

    /// This page, in the form that [`back_to`](Self::back_to) takes.
    pub(super) fn here(&self) -> String {
        with_query(&self.path, &self.query)
    }

    /// The link to the page that a client has named, or else to the overview.
    pub(super) fn back_to(&self, page: &str) -> String {
        let (path, query) = own_page(page);
        self.to(&with_query(path, &query))
    }
}

/// Rebuilds a path and a query from the table of pages, so that they can't lead out of the mount.
fn own_page(page: &str) -> (&'static str, String) {
    let (path, query) = page.split_once('?').unwrap_or((page, ""));
    let query: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    sections::page(path)
        .map_or(("/", String::new()), |path| (path, serde_urlencoded::to_string(query).unwrap_or_default()))
}

fn value_of(name: &str, pairs: Vec<(String, String)>) -> String {
    pairs.into_iter().find_map(|(found, value)| (found == name).then_some(value)).unwrap_or_default()
}

fn with_query(path: &str, query: &str) -> String {
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
