//! Keeps other sites from making changes through a signed-in browser.
//!
//! A change must carry a token, which follows from the session if there is one and is otherwise the same as a cookie.
//! A neighbouring subdomain can plant cookies, so the browser's own word on where a request comes from counts too.

use http::StatusCode;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use super::cookies::Cookie;
use super::refusal::Refusal;
use super::request::Request;
use super::visit::Visit;

const BYTES: usize = 32;

pub(super) fn fresh() -> Result<String, Refusal> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(Refusal::internal)?;
    Ok(hex::encode(bytes))
}

pub(super) fn from_cookie(request: &Request) -> Option<String> {
    Cookie::CSRF.get(request).filter(|token| token.len() == 2 * BYTES).map(str::to_owned)
}

pub(super) fn check(visit: &Visit) -> Result<(), Refusal> {
    #[derive(Deserialize)]
    struct Form {
        csrf: String,
    }

    let refusal = |detail| Err(Refusal::new(StatusCode::FORBIDDEN, "csrf", detail));
    if is_from_elsewhere(&visit.request) {
        return refusal("the request came from another site, or through a proxy that hides the host");
    }
    let (token, remedy) = if visit.is_api() {
        let token = visit.request.headers.get("x-csrf-token").map(|token| token.as_bytes().to_vec());
        (token, "send the cookie and the `csrf_token` of `api/session`, the latter as `X-CSRF-Token`")
    } else {
        let token = visit.form::<Form>().ok().map(|form| form.csrf.into_bytes());
        (token, "the form was out of date, so nothing was changed; try again")
    };
    // A sign-in form may be older than the session, which another tab has begun.
    let earlier = from_cookie(&visit.request).filter(|_| visit.path == "/sign-in");
    let is_ours = |token: Vec<u8>| earlier.iter().chain([&visit.csrf]).any(|ours| token.ct_eq(ours.as_bytes()).into());
    if token.is_some_and(is_ours) { Ok(()) } else { refusal(remedy) }
}

pub(super) fn is_from_elsewhere(request: &Request) -> bool {
    if let Some(site) = request.headers.get("sec-fetch-site") {
        return site != "same-origin";
    }
    // Over plain HTTP, browsers send only this.
    request.headers.get("origin").is_some_and(|origin| {
        let host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
        !host.zip(request.host()).is_some_and(|(host, ours)| host.eq_ignore_ascii_case(ours))
    })
}
