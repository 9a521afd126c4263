use std::ops::Deref;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use leader::ElectorFactory;

use super::{Extracted, extracted};
use crate::registry;

/// The app's [`ElectorFactory`], registered with `app_data`, bare or as `web::Data`.
///
/// Without one the request gets a 500, and the log names the missing call.
///
/// ```
/// use actix_web::{App, web};
/// use leader_actix::{Electors, Error};
///
/// async fn importers(electors: Electors) -> Result<String, Error> {
///     Ok(electors.elector("import").holders().await?.len().to_string())
/// }
///
/// let factory = leader::ElectorFactory::in_memory();
/// let app = App::new().app_data(factory.clone()).route("/importers", web::get().to(importers));
/// ```
#[derive(Clone, Debug)]
pub struct Electors(ElectorFactory);

impl Deref for Electors {
    type Target = ElectorFactory;

    fn deref(&self) -> &ElectorFactory {
        &self.0
    }
}

impl FromRequest for Electors {
    type Error = actix_web::Error;
    type Future = Extracted<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        extracted(registry::find(request).cloned().map(Self), request)
    }
}
