//! The admin console and its JSON API: thin faces on [`leader::admin`].
//!
//! ```no_run
//! use actix_web::{App, HttpServer};
//! use leader::admin::Admin;
//! use leader_actix::console::{Access, Console};
//!
//! # async fn example(factory: leader::ElectorFactory) -> anyhow::Result<()> {
//! let console = Console::new("/ops", Admin::new(&factory)?, Access::users());
//! HttpServer::new(move || App::new().service(console.clone())).bind("127.0.0.1:8080")?.run().await?;
//! # Ok(()) }
//! ```
//!
//! `GET /ops/api` lists every route with the role that it needs.

mod access;
mod api;
mod assets;
mod changes;
mod cookies;
mod csrf;
mod gate;
mod pages;
mod refusal;
mod routes;
mod sessions;
mod visit;

use actix_web::dev::{AppService, HttpServiceFactory};
use actix_web::{HttpRequest, web};
use leader::admin::Admin;

pub use self::access::{Access, Identity};

/// The console and the API of one namespace, as a service for an `App` or a `Scope`. Clones are cheap.
#[derive(Clone, Debug)]
#[must_use]
pub struct Console {
    path: String,
    admin: Admin,
    access: Access,
}

impl Console {
    /// A console that answers everything under `path`, which is relative to the scope that it is added to.
    pub fn new(path: &str, admin: Admin, access: Access) -> Self {
        Self { path: path.trim_end_matches('/').to_owned(), admin, access }
    }
}

impl HttpServiceFactory for Console {
    fn register(self, config: &mut AppService) {
        let scope = web::scope(&self.path);
        // One handler for the whole mount, so that no request can get around the gate.
        let answer = move |request: HttpRequest, body: web::Payload| gate::answer(self.clone(), request, body);
        scope.default_service(web::to(answer)).register(config);
    }
}
