//! What a page says about the change that led to it.

use leader::admin::AuditRecord;

use super::cookies::Cookie;
use super::response::{Response, redirect};
use super::visit::Visit;

/// In hexadecimal, this still fits in a cookie.
const MAX_BYTES: usize = 1_500;

pub(super) struct Notice {
    /// The class that colours it.
    pub(super) tone: &'static str,
    pub(super) text: String,
}

impl Notice {
    pub(super) fn of(record: &AuditRecord) -> Self {
        let repeat = if record.is_repeat { "Already done by an earlier request. " } else { "" };
        let tone = if record.after["is_last"] == true { "warn" } else { "good" };
        Self { tone, text: format!("{repeat}{}", record.summary) }
    }

    pub(super) fn warning(text: &str) -> Self {
        Self { tone: "warn", text: text.to_owned() }
    }

    /// Redirects, so that reloading the page doesn't make the change again.
    pub(super) fn show_at(&self, visit: &Visit, link: &str) -> Response {
        let text = &self.text[..self.text.floor_char_boundary(MAX_BYTES)];
        let mut response = redirect(link);
        Cookie::NOTICE.set(visit, &mut response, &format!("{}_{}", self.tone, hex::encode(text)));
        response
    }

    /// The one that has been left for this page. The refresh of another tab must not take it.
    pub(super) fn left_for(visit: &Visit) -> Option<Self> {
        let cookie = Cookie::NOTICE.get(&visit.request).filter(|_| !visit.request.headers.contains_key("x-refresh"));
        let (tone, digits) = cookie?.split_once('_')?;
        let text = String::from_utf8(hex::decode(digits).ok()?).ok()?;
        Some(Self { tone: if tone == "good" { "good" } else { "warn" }, text })
    }
}
