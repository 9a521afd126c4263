//! Why a request was turned down: a page for people, or `application/problem+json` for the API.

use std::fmt::Display;

use actix_web::http::StatusCode;
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::{HttpResponse, ResponseError};
use leader::ErrorKind;
use serde_json::json;

use super::pages;
use super::visit::Visit;

pub(super) type Reply = Result<HttpResponse, Refusal>;

pub(super) enum Refusal {
    Ours {
        status: StatusCode,
        code: &'static str,
        detail: String,
        header: Option<(HeaderName, String)>,
    },
    /// The application's hook has its own answer.
    Application(actix_web::Error),
}

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        Self::Ours { status, code, detail: detail.to_string(), header: None }
    }

    pub(super) fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_input", detail)
    }

    pub(super) fn not_found(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", detail)
    }

    pub(super) fn signed_out() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "signed_out", "you are not signed in")
    }

    /// Only the log sees `cause`.
    pub(super) fn internal(cause: impl Display) -> Self {
        tracing::error!(target: "leader_actix", "the console failed: {cause}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "the server can't handle this request")
    }

    pub(super) fn with_header(mut self, name: HeaderName, value: String) -> Self {
        if let Self::Ours { header, .. } = &mut self {
            *header = Some((name, value));
        }
        self
    }

    pub(super) fn response(self, visit: &Visit) -> HttpResponse {
        self.response_with(visit, |title, detail| pages::refusal(visit, title, detail))
    }

    /// Outside the API, `page` makes the body from a title and the detail.
    pub(super) fn response_with(self, visit: &Visit, page: impl FnOnce(&str, &str) -> Reply) -> HttpResponse {
        let (status, code, detail, header) = match self {
            Self::Ours { status, code, detail, header } => (status, code, detail, header),
            Self::Application(error) => return error.into(),
        };
        let title = status.canonical_reason().unwrap_or_default();
        let page = (!visit.is_api()).then(|| page(title, &detail)).and_then(Result::ok);
        let mut response = page.unwrap_or_else(|| {
            let problem = json!({ "title": title, "status": status.as_u16(), "code": code, "detail": detail });
            HttpResponse::Ok().content_type("application/problem+json").body(problem.to_string())
        });
        *response.status_mut() = status;
        if let Some((name, Ok(value))) = header.map(|(name, value)| (name, HeaderValue::try_from(value))) {
            response.headers_mut().insert(name, value);
        }
        response
    }
}

/// What the operator asked for is theirs to hear about. A failure of the database goes only to the log, since its
/// text may name hosts and logins.
impl From<leader::Error> for Refusal {
    fn from(error: leader::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidInput => Self::invalid(error),
            ErrorKind::NotFound => Self::not_found(error),
            ErrorKind::Refused => Self::new(StatusCode::CONFLICT, "refused", error),
            _ => {
                let error = crate::Error::from(error);
                let status = error.status_code();
                Self::new(
                    status,
                    if status == StatusCode::SERVICE_UNAVAILABLE { "unavailable" } else { "internal" },
                    error,
                )
            }
        }
    }
}
