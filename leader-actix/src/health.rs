//! Routes for liveness and readiness probes. Neither depends on who leads.
//!
//! ```
//! use actix_web::{App, test};
//!
//! # #[actix_web::main] async fn main() {
//! let factory = leader::ElectorFactory::in_memory();
//! let app = test::init_service(App::new().app_data(factory).configure(leader_actix::health::routes)).await;
//!
//! assert_eq!(test::TestRequest::with_uri("/health/ready").send_request(&app).await.status(), 200);
//! # }
//! ```

use actix_web::http::header::{CacheControl, CacheDirective};
use actix_web::{HttpRequest, HttpResponse, web};

use crate::{Electors, error_handler};

/// Mounts [`live`] at `/health/live` and [`ready`] at `/health/ready`, for `GET` and `HEAD`.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/health/live").get(live).head(live));
    config.service(web::resource("/health/ready").get(ready).head(ready));
}

/// Answers 200 without asking the store, since a restart would not bring a database back.
pub async fn live() -> HttpResponse {
    ok()
}

/// Answers 200 if the store does, on followers too.
///
/// # Errors
///
/// 503, if the store doesn't answer or the factory is shutting down.
pub async fn ready(electors: Electors, request: HttpRequest) -> actix_web::Result<HttpResponse> {
    electors.ping().await.map_err(|error| error_handler::handle(error.into(), &request))?;
    Ok(ok())
}

fn ok() -> HttpResponse {
    HttpResponse::Ok().insert_header(CacheControl(vec![CacheDirective::NoStore])).content_type("text/plain").body("ok")
}
