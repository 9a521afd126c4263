use std::ops::Deref;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use leader::Lease;

use super::{Extracted, extracted};
use crate::error::Error;

/// The [`Lease`] that the innermost [`Exclusive`](crate::Exclusive) holds for this request.
///
/// On a route that has none the request gets a 500, and the log names the missing call.
///
/// ```
/// async fn import(lease: leader_actix::ExclusiveLease) -> String {
///     format!("importing {} with token {}", lease.key(), lease.token())
/// }
/// # actix_web::web::post().to(import);
/// ```
#[derive(Clone, Debug)]
pub struct ExclusiveLease(pub(crate) Lease);

impl Deref for ExclusiveLease {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        &self.0
    }
}

impl FromRequest for ExclusiveLease {
    type Error = actix_web::Error;
    type Future = Extracted<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let lease = request.extensions().get().cloned().ok_or_else(|| {
            Error::misconfigured("this route holds no lease; call `.wrap(Exclusive::new(elector))` on it")
        });
        extracted(lease, request)
    }
}
