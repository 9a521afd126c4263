//! One request, and the links within its mount.

use actix_web::http::header;
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse};
use leader::admin::{Admin, Role};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::Identity;
use super::refusal::Refusal;
use super::{Console, routes};

pub(super) struct Visit {
    pub(super) console: Console,
    pub(super) request: HttpRequest,
    /// The path of the mount, through every enclosing scope, with no slash at its end.
    pub(super) base: String,
    /// The rest of the path.
    pub(super) path: String,
    pub(super) identity: Option<Identity>,
    /// The token that a change must carry.
    pub(super) csrf: String,
    pub(super) is_csrf_new: bool,
    pub(super) body: Bytes,
}

impl Visit {
    pub(super) fn new(console: Console, request: HttpRequest) -> Self {
        let rest = request.match_info().unprocessed();
        let (base, path) = (base(request.path(), rest), format!("/{}", rest.trim_matches('/')));
        let (csrf, body) = Default::default();
        Self { console, request, base, path, identity: None, csrf, is_csrf_new: false, body }
    }

    pub(super) fn admin(&self) -> &Admin {
        &self.console.admin
    }

    pub(super) fn has_users(&self) -> bool {
        self.console.access.hook.is_none()
    }

    pub(super) fn is_api(&self) -> bool {
        routes::is_api(&self.path)
    }

    pub(super) fn actor(&self) -> Result<&str, Refusal> {
        self.identity.as_ref().map(|identity| identity.name.as_str()).ok_or_else(Refusal::signed_out)
    }

    pub(super) fn has_role(&self, role: Role) -> bool {
        self.identity.as_ref().is_some_and(|identity| identity.role >= role)
    }

    pub(super) fn query<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_urlencoded::from_str(self.request.query_string()).map_err(Refusal::invalid)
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
        with_query(&self.path, self.request.query_string())
    }

    /// The link to the page that a client has named, or else to the overview. It is rebuilt from the table of routes,
    /// so it can't lead out of the mount.
    pub(super) fn back_to(&self, page: &str) -> String {
        let (path, query) = page.split_once('?').unwrap_or((page, ""));
        let route = routes::all(self.has_users()).find(|route| route.is_page() && route.path == path);
        let query: Option<Vec<(String, String)>> = route.and_then(|_| serde_urlencoded::from_str(query).ok());
        self.link(route.map_or("/", |route| route.path), &query.unwrap_or_default())
    }

    pub(super) fn redirect(link: String) -> HttpResponse {
        HttpResponse::SeeOther().insert_header((header::LOCATION, link)).finish()
    }
}

fn with_query(path: &str, query: &str) -> String {
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// What comes before `rest` in `path`. The router has decoded `rest`, all but its slashes, so those are counted.
///
/// An enclosing scope may have a parameter, which the client chooses. So this lets through nothing that would make a
/// link point to another host, or add an attribute to a cookie.
fn base(path: &str, rest: &str) -> String {
    let mount = path.rsplitn(rest.matches('/').count() + 1, '/').last().unwrap_or_default();
    let mut base = String::new();
    for segment in mount.split('/').filter(|segment| !segment.is_empty()) {
        base.push('/');
        for byte in segment.bytes() {
            if byte.is_ascii_alphanumeric() || b"%-._~!$&()*+,=:@".contains(&byte) {
                base.push(byte.into());
            } else {
                base.extend(format!("%{byte:02X}").chars());
            }
        }
    }
    base
}
