//! What handlers can take as parameters.

mod electors;
#[cfg(feature = "scheduler")]
mod jobs;
mod leadership;
mod lease;
#[cfg(feature = "webhook")]
mod signed;

use std::future::{Ready, ready};

use actix_web::HttpRequest;

pub use self::electors::Electors;
#[cfg(feature = "scheduler")]
pub use self::jobs::Jobs;
pub use self::leadership::{Leader, Leadership};
pub use self::lease::ExclusiveLease;
#[cfg(feature = "webhook")]
pub use self::signed::Signed;
use crate::error::Error;
use crate::error_handler;

type Extracted<T> = Ready<Result<T, actix_web::Error>>;

fn extracted<T>(found: Result<T, Error>, request: &HttpRequest) -> Extracted<T> {
    ready(found.map_err(|error| error_handler::handle(error, request)))
}
