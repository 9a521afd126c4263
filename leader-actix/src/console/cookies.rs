//! The console's cookies. Their values are plain words, so they need no cookie library and no quoting.

use actix_web::http::header::{self, HeaderValue};
use actix_web::{HttpRequest, HttpResponse};

use super::visit::Visit;

#[derive(Clone, Copy)]
pub(super) struct Cookie(&'static str);

impl Cookie {
    pub(super) const SESSION: Self = Self("leader_session");
    pub(super) const CSRF: Self = Self("leader_csrf");
    /// The change that was just made, for the next page to confirm.
    pub(super) const DONE: Self = Self("leader_done");

    /// The first by this name, which is the one with the longest path.
    pub(super) fn get(self, request: &HttpRequest) -> Option<&str> {
        // As bytes, since the application's own cookies may be anything.
        let pairs = request.headers().get_all(header::COOKIE).flat_map(|line| line.as_bytes().split(|&b| b == b';'));
        pairs
            .filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(self.0)?.strip_prefix('='))
            .find(|value| !value.is_empty() && value.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
    }

    /// Sets it for the mount alone, until the browser closes.
    pub(super) fn set(self, visit: &Visit, response: &mut HttpResponse, value: &str) {
        let path = if visit.base.is_empty() { "/" } else { &visit.base };
        let is_secure = visit.request.connection_info().scheme().eq_ignore_ascii_case("https");
        let secure = if is_secure { "; Secure" } else { "" };
        let end = if value.is_empty() { "; Max-Age=0" } else { "" };
        // `Lax`, so that a link in an alert opens signed in.
        let cookie = format!("{}={value}; Path={path}; HttpOnly; SameSite=Lax{secure}{end}", self.0);
        if let Ok(cookie) = HeaderValue::try_from(cookie) {
            response.headers_mut().append(header::SET_COOKIE, cookie);
        }
    }

    pub(super) fn clear(self, visit: &Visit, response: &mut HttpResponse) {
        self.set(visit, response, "");
    }
}
