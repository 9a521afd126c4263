//! Answering refusals in the app's own format.

use std::fmt;
use std::sync::Arc;

use actix_web::dev::RequestHead;
use actix_web::{HttpRequest, web};

use crate::error::Error;

type Handle = dyn Fn(Error, &RequestHead) -> actix_web::Error + Send + Sync;

/// Replaces the errors of this crate's extractors and middleware, in the app, scope or resource that registers it.
///
/// An [`Error`] that a handler returns is that handler's own answer, and doesn't come here.
///
/// ```
/// use actix_web::{App, error};
/// use leader_actix::{ErrorHandler, ErrorKind};
///
/// let app = App::new().app_data(ErrorHandler::new(|refusal, _request| match refusal.kind() {
///     ErrorKind::Held => error::ErrorTooManyRequests("one at a time"),
///     _ => refusal.into(),
/// }));
/// ```
#[derive(Clone)]
pub struct ErrorHandler(Arc<Handle>);

impl ErrorHandler {
    /// `handle` gets only the head of the request, since a handler that is stopped takes the rest with it.
    pub fn new(handle: impl Fn(Error, &RequestHead) -> actix_web::Error + Send + Sync + 'static) -> Self {
        Self(Arc::new(handle))
    }

    fn of(request: &HttpRequest) -> Option<&Self> {
        request.app_data().or_else(|| request.app_data::<web::Data<Self>>().map(web::Data::get_ref))
    }
}

impl fmt::Debug for ErrorHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ErrorHandler").finish_non_exhaustive()
    }
}

/// Puts `error` through the request's [`ErrorHandler`], if it has one.
pub(crate) fn handle(error: Error, request: &HttpRequest) -> actix_web::Error {
    match ErrorHandler::of(request) {
        Some(handler) => handler.0(error, request.head()),
        None => error.into(),
    }
}

/// Like [`handle`], for an error that may come after the request has been given away.
///
/// A clone of the request itself would make actix's router panic.
pub(crate) fn handle_later(request: &HttpRequest) -> impl FnOnce(Error) -> actix_web::Error + use<> {
    let custom = ErrorHandler::of(request).map(|handler| (handler.clone(), request.head().clone()));
    |error| match custom {
        Some((handler, head)) => handler.0(error, &head),
        None => error.into(),
    }
}
