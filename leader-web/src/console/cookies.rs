//! The console's cookies. Their values are plain words, so they need no cookie library and no quoting.

use http::header;

use super::request::Request;
use super::response::{Response, add_header};
use super::visit::Visit;

#[derive(Clone, Copy)]
pub(super) struct Cookie {
    name: &'static str,
    /// Without this it lasts until the browser closes.
    lifetime: &'static str,
}

impl Cookie {
    pub(super) const SESSION: Self = Self { name: "leader_session", lifetime: "" };
    pub(super) const CSRF: Self = Self { name: "leader_csrf", lifetime: "" };
    /// What the next page is to say.
    pub(super) const NOTICE: Self = Self { name: "leader_notice", lifetime: "; Max-Age=60" };
    /// Shows that this browser has signed in before, so that others' guesses don't lock it out.
    pub(super) const DEVICE: Self = Self { name: "leader_device", lifetime: "; Max-Age=31536000" };

    /// The first by this name, which is the one with the longest path.
    pub(super) fn get(self, request: &Request) -> Option<&str> {
        // As bytes, since the application's own cookies may be anything.
        let pairs =
            request.headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&b| b == b';'));
        pairs
            .filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(self.name)?.strip_prefix('='))
            .find(|value| !value.is_empty() && value.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
    }

    /// Sets it for the mount alone.
    pub(super) fn set(self, visit: &Visit, response: &mut Response, value: &str) {
        let path = if visit.base.is_empty() { "/" } else { &visit.base };
        let secure = if visit.request.is_https() { "; Secure" } else { "" };
        let end = if value.is_empty() { "; Max-Age=0" } else { self.lifetime };
        // `Lax`, so that a link in an alert opens signed in.
        let cookie = format!("{}={value}; Path={path}; HttpOnly; SameSite=Lax{secure}{end}", self.name);
        add_header(response, header::SET_COOKIE, &cookie);
    }

    pub(super) fn clear(self, visit: &Visit, response: &mut Response) {
        self.set(visit, response, "");
    }
}
