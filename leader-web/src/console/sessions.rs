//! Signing in and out as an admin user, and changing one's own password.

use std::sync::Once;

use http::{StatusCode, header};
use leader::admin::internal::{Session, SignIn, Source};
use serde::Deserialize;
use serde_json::json;

use super::cookies::Cookie;
use super::identity::Identity;
use super::notice::Notice;
use super::pages;
use super::refusal::{Refusal, Reply, json};
use super::response::{self, Response, redirect};
use super::visit::Visit;

#[derive(Deserialize)]
struct Credentials {
    name: String,
    password: String,
}

#[derive(Deserialize)]
struct Passwords {
    current: String,
    new: String,
}

pub(super) async fn form(visit: &Visit) -> Reply {
    let back = visit.parameter("back");
    if visit.identity.is_some() { Ok(redirect(&visit.back_to(&back))) } else { pages::sign_in(visit, &back) }
}

pub(super) async fn sign_in_by_form(visit: &Visit) -> Reply {
    let session = sign_in(visit, visit.form()?).await?;
    Ok(keep(visit, &session, redirect(&visit.back_to(&visit.field("back")))))
}

pub(super) async fn sign_in_by_json(visit: &Visit) -> Reply {
    welcome(visit, &sign_in(visit, visit.json()?).await?)
}

pub(super) async fn change_password_by_form(visit: &Visit) -> Reply {
    let session = change_password(visit, visit.form()?).await?;
    let notice = Notice { tone: "good", text: "Your password is changed, and your other sessions have ended.".into() };
    Ok(keep(visit, &session, notice.show_at(visit, &visit.to("/"))))
}

pub(super) async fn change_password_by_json(visit: &Visit) -> Reply {
    welcome(visit, &change_password(visit, visit.json()?).await?)
}

async fn sign_in(visit: &Visit, credentials: Credentials) -> Result<Session, Refusal> {
    if visit.request.peer.is_none() {
        warn_of_unknown_peer();
    }
    let address = visit.request.address();
    let source = address.into_iter().fold(Source::new(), Source::address);
    let source = Cookie::DEVICE.get(&visit.request).into_iter().fold(source, Source::device);
    let Some(session) = accepted(visit.admin().sign_in(&credentials.name, &credentials.password, &source).await?)?
    else {
        // Without the name, which is sometimes a password in the wrong field.
        tracing::warn!(target: "leader_web", ?address, "refused a sign-in to the console");
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "wrong_credentials", "the name or the password is wrong"));
    };
    end_session(visit).await?;
    tracing::info!(target: "leader_web", user = session.user().name, "signed in to the console");
    Ok(session)
}

fn warn_of_unknown_peer() {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        tracing::warn!(
            target: "leader_web",
            "the server doesn't tell the peer's address, so sign-ins are counted by any client's `X-Forwarded-For`, or \
             else all together; have a proxy set that header, or on axum serve with `ConnectInfo<SocketAddr>`"
        );
    });
}

async fn change_password(visit: &Visit, passwords: Passwords) -> Result<Session, Refusal> {
    let session = visit.session.as_ref().ok_or_else(Refusal::signed_out)?;
    accepted(visit.admin().change_password(session, &passwords.current, &passwords.new).await?)?
        .ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "wrong_credentials", "the current password is wrong"))
}

fn accepted(outcome: SignIn) -> Result<Option<Session>, Refusal> {
    match outcome {
        SignIn::Accepted(session) => Ok(Some(session)),
        SignIn::Throttled { retry_after, .. } => {
            let seconds = retry_after.as_secs() + 1;
            let detail = format!("too many attempts; try again in {} min", seconds.div_ceil(60));
            Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "throttled", detail)
                .with_header(header::RETRY_AFTER, seconds.to_string()))
        }
        _ => Ok(None),
    }
}

fn welcome(visit: &Visit, session: &Session) -> Reply {
    let response = json(&json!({ "user": Identity::of(session.user()), "csrf_token": session.csrf_token() }))?;
    Ok(keep(visit, session, response))
}

/// Has the client keep a new session.
fn keep(visit: &Visit, session: &Session, mut response: Response) -> Response {
    Cookie::SESSION.set(visit, &mut response, session.token());
    if let Some(token) = session.device_token() {
        Cookie::DEVICE.set(visit, &mut response, token);
    }
    response
}

pub(super) async fn sign_out(visit: &Visit) -> Reply {
    end_session(visit).await?;
    let mut response =
        if visit.is_api() { response::empty(StatusCode::NO_CONTENT) } else { redirect(&visit.to("/sign-in")) };
    Cookie::SESSION.clear(visit, &mut response);
    Ok(response)
}

/// Without the database a session can't be ended, but whoever uses this browser next must not have it.
pub(super) fn sign_out_of_browser(visit: &Visit, failure: Refusal) -> Response {
    let text =
        "You are signed out of this browser. The database is down, so the session itself runs out within 12 hours.";
    let mut response = if visit.is_api() {
        failure.response(None)
    } else {
        Notice::warning(text).show_at(visit, &visit.to("/sign-in"))
    };
    Cookie::SESSION.clear(visit, &mut response);
    response
}

async fn end_session(visit: &Visit) -> Result<(), leader::Error> {
    let Some(token) = Cookie::SESSION.get(&visit.request) else { return Ok(()) };
    visit.admin().sign_out(token).await
}
