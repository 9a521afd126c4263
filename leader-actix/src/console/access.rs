//! How people sign in.

use std::fmt;
use std::sync::Arc;

use actix_web::HttpRequest;
use futures_util::future::LocalBoxFuture;
use leader::admin::{Role, User};
use serde::Serialize;

type Hook = dyn Fn(HttpRequest) -> LocalBoxFuture<'static, actix_web::Result<Option<Identity>>> + Send + Sync;

/// How a [`Console`](super::Console) learns who is asking. There is no default.
#[derive(Clone)]
pub struct Access {
    pub(super) hook: Option<Arc<Hook>>,
}

impl Access {
    /// People sign in as the admin users in the database. There are none until one is added, with the `leader users`
    /// command or [`Admin::change_user`](leader::admin::Admin::change_user).
    pub fn users() -> Self {
        Self { hook: None }
    }

    /// The application says who is asking, on each request. `None` is answered with 401, and an error with its own
    /// response, which may be a redirect to the application's sign-in page.
    ///
    /// ```
    /// use actix_web::{HttpMessage, HttpRequest};
    /// use leader::admin::Role;
    /// use leader_actix::console::{Access, Identity};
    ///
    /// /// What the application's own middleware has found out.
    /// struct Staff {
    ///     email: String,
    /// }
    ///
    /// let access = Access::hook(async |request: HttpRequest| {
    ///     Ok(request.extensions().get::<Staff>().map(|staff| Identity::new(&staff.email, Role::Operator)))
    /// });
    /// ```
    pub fn hook<F>(identify: impl Fn(HttpRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = actix_web::Result<Option<Identity>>> + 'static,
    {
        Self { hook: Some(Arc::new(move |request| Box::pin(identify(request)))) }
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.hook.is_some() { "Access::hook(..)" } else { "Access::users()" })
    }
}

/// Who is asking, and what they may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Identity {
    pub(super) name: String,
    pub(super) role: Role,
}

impl Identity {
    /// The audit log records `name`, so changes are refused unless it has 1 to 200 bytes, with no control characters
    /// and no space at either end.
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role }
    }

    pub(super) fn of(user: &User) -> Self {
        Self::new(&user.name, user.role)
    }
}
