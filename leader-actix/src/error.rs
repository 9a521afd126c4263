//! What a client is told when a request is refused.

use std::borrow::Cow;
use std::fmt;

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use serde_json::json;

/// A holder may let go at any moment, so its lease's expiry says nothing about when to come back.
const RETRY_AFTER_SECONDS: u32 = 1;

/// Why a request was refused or cut short. It answers as `application/problem+json`.
///
/// Neither the response nor the message tells anything about the store or the app. The cause goes to the log, and is
/// the error's `source`.
///
/// ```
/// use actix_web::ResponseError;
/// use leader_actix::Error;
///
/// let error = Error::from(leader::Error::new(leader::ErrorKind::LoginRefused, "no such role: billing"));
/// assert_eq!(error.status_code(), 503);
/// assert!(!error.to_string().contains("billing"));
/// ```
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    detail: Cow<'static, str>,
    cause: Option<leader::Error>,
}

/// The category of an [`Error`]. Clients see it in snake case, as the problem's `code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// 400: a key, a name or another value was refused.
    InvalidInput,
    /// 409, with `Retry-After`: the lease is held elsewhere.
    Held,
    /// 503, with `Retry-After`: this node doesn't lead the campaign.
    NotLeader,
    /// 503, with `Retry-After`: the store failed, or the factory has been shut down.
    Unavailable,
    /// 503: a lost lease, a timeout or a shutdown stopped the handler, which may have done part of its work.
    Interrupted,
    /// 500: the app is not set up for this request, or the outcome of a commit is unknown.
    Internal,
}

impl ErrorKind {
    fn status_and_code(self) -> (StatusCode, &'static str) {
        match self {
            Self::InvalidInput => (StatusCode::BAD_REQUEST, "invalid_input"),
            Self::Held => (StatusCode::CONFLICT, "held"),
            Self::NotLeader => (StatusCode::SERVICE_UNAVAILABLE, "not_leader"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Self::Interrupted => (StatusCode::SERVICE_UNAVAILABLE, "interrupted"),
            Self::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        }
    }

    fn invites_retry(self) -> bool {
        matches!(self, Self::Held | Self::NotLeader | Self::Unavailable)
    }
}

impl Error {
    /// The lease is held elsewhere: what a `#[leader]` handler gives as `skipped`.
    pub fn held() -> Self {
        Self::new(ErrorKind::Held, "this work is already in progress")
    }

    /// The category of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The client will see `detail`.
    pub(crate) fn new(kind: ErrorKind, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { kind, detail: detail.into(), cause: None }
    }

    pub(crate) fn not_leader() -> Self {
        Self::new(ErrorKind::NotLeader, "this node is not the leader")
    }

    /// A mistake in the app's wiring. Only the log sees `remedy`.
    pub(crate) fn misconfigured(remedy: impl Into<String>) -> Self {
        leader::Error::new(leader::ErrorKind::NotConfigured, remedy).into()
    }
}

/// Logs the error, since an `Option` extractor or an error handler may keep it from ever becoming a response.
impl From<leader::Error> for Error {
    fn from(cause: leader::Error) -> Self {
        use leader::ErrorKind as Cause;

        let (kind, detail) = match cause.kind() {
            Cause::InvalidInput => (ErrorKind::InvalidInput, "a key, a name or another value is too long or not valid"),
            Cause::LeaseLost | Cause::TimedOut | Cause::Cancelled => {
                (ErrorKind::Interrupted, "the work was stopped, and may be partly done")
            }
            Cause::CommitUnknown => (ErrorKind::Internal, "the work may or may not have been committed"),
            Cause::NotConfigured | Cause::Unsupported => (ErrorKind::Internal, "the server can't handle this request"),
            _ => (ErrorKind::Unavailable, "the service is not available at the moment"),
        };
        match kind {
            ErrorKind::InvalidInput => tracing::debug!(target: "leader_actix", "refused a request: {cause}"),
            ErrorKind::Internal => tracing::error!(target: "leader_actix", "a request failed: {cause}"),
            _ => tracing::warn!(target: "leader_actix", "a request failed: {cause}"),
        }
        Self { cause: Some(cause), ..Self::new(kind, detail) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_ref()?)
    }
}

impl ResponseError for Error {
    fn status_code(&self) -> StatusCode {
        self.kind.status_and_code().0
    }

    fn error_response(&self) -> HttpResponse {
        let (status, code) = self.kind.status_and_code();
        let mut response = HttpResponse::build(status);
        if self.kind.invites_retry() {
            response.insert_header((header::RETRY_AFTER, RETRY_AFTER_SECONDS));
        }
        // With no `type`, RFC 9457 has the status's own phrase for the title.
        let problem = json!({ "title": status.canonical_reason(), "status": status.as_u16(), "code": code, "detail": self.detail });
        response.content_type("application/problem+json").body(problem.to_string())
    }
}
