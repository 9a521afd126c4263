//! What every request goes through: its route, who is asking, their role, and the CSRF check.

use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, web};

use super::access::Identity;
use super::cookies::Cookie;
use super::refusal::{Refusal, Reply};
use super::routes::{self, Needs, Route};
use super::visit::Visit;
use super::{Console, csrf};

const MAX_BODY: usize = 16 << 10;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::CROSS_ORIGIN_RESOURCE_POLICY, "same-origin"),
    // With `no-referrer`, our own forms would come with `Origin: null`.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(super) async fn answer(console: Console, request: HttpRequest, body: web::Payload) -> HttpResponse {
    let mut visit = Visit::new(console, request);
    let mut response = admit(&mut visit, body).await.unwrap_or_else(|refusal| refusal.response(&visit));
    if visit.is_csrf_new {
        Cookie::CSRF.set(&visit, &mut response, &visit.csrf);
    }
    for (name, value) in HEADERS {
        if !response.headers().contains_key(&name) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
    }
    response
}

async fn admit(visit: &mut Visit, body: web::Payload) -> Reply {
    let route = route(visit)?;
    if route.needs != Needs::Nothing {
        identify(visit).await?;
    }
    match (route.role(), &visit.identity) {
        (Some(_), None) if visit.has_users() && !visit.is_api() => return Ok(to_sign_in(visit, route)),
        (Some(_), None) => return Err(Refusal::signed_out()),
        (Some(role), Some(identity)) if identity.role < role => {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", format!("this needs the role {role}")));
        }
        _ => {}
    }
    if route.method != "GET" {
        let too_large = |_| Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "a body may have up to 16 KiB");
        visit.body = body.to_bytes_limited(MAX_BODY).await.map_err(too_large)?.map_err(Refusal::invalid)?;
        csrf::check(visit)?;
    }
    (route.handler)(visit).await
}

fn route(visit: &Visit) -> Result<&'static Route, Refusal> {
    let method = if visit.request.method() == Method::HEAD { "GET" } else { visit.request.method().as_str() };
    let here = || routes::all(visit.has_users()).filter(|route| route.path == visit.path);
    here().find(|route| route.method == method).ok_or_else(|| {
        let allowed = here().map(|route| route.method).collect::<Vec<_>>().join(", ");
        if allowed.is_empty() {
            return Refusal::not_found("there is no such page");
        }
        Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", format!("this takes only {allowed}"))
            .with_header(header::ALLOW, allowed)
    })
}

/// Finds out who is asking, and which token their changes must carry.
async fn identify(visit: &mut Visit) -> Result<(), Refusal> {
    if let Some(hook) = &visit.console.access.hook {
        visit.identity = hook(visit.request.clone()).await.map_err(Refusal::Application)?;
    } else if let Some(token) = Cookie::SESSION.get(&visit.request)
        && let Some(session) = visit.admin().session(token).await?
    {
        (visit.identity, visit.csrf) = (Some(Identity::of(session.user())), session.csrf_token());
        return Ok(());
    }
    let known = csrf::from_cookie(&visit.request);
    visit.is_csrf_new = known.is_none();
    visit.csrf = known.map_or_else(csrf::fresh, Ok)?;
    Ok(())
}

fn to_sign_in(visit: &Visit, wanted: &Route) -> HttpResponse {
    let here = visit.here();
    let back = (wanted.is_page() && here != "/").then_some(("back", here.as_str()));
    Visit::redirect(visit.link("/sign-in", back.as_slice()))
}
