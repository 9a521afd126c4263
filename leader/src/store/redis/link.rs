//! The way to the primary, as the URL gives it.

use std::time::Duration;

use super::sentinels::Sentinels;
use super::server::Access;
use crate::error::{Error, OrInvalid};
use crate::store::records::{Address, Endpoint, Login, Setup};

const MAX_SILENCE: Duration = Duration::from_secs(10);

pub(in crate::store) struct Link {
    pub(super) access: Access,
    pub(super) route: Route,
    pub(super) max_silence: Duration,
    /// How many must confirm a write, unless that follows from how many the server has had.
    pub(super) replicas: Option<u32>,
    pub(super) pool_size: usize,
}

pub(super) enum Route {
    Direct(Endpoint),
    Through(Sentinels),
}

impl Link {
    pub(in crate::store) fn new(
        mut address: Address,
        has_tls: bool,
        has_sentinels: bool,
        setup: &Setup,
    ) -> Result<Self, Error> {
        let (service, database) = match (&address.path[..], has_sentinels) {
            ([], false) => (None, "0"),
            ([database], false) => (None, &**database),
            ([service], true) => (Some(service.clone()), "0"),
            ([service, database], true) => (Some(service.clone()), &**database),
            _ => return Err(malformed()),
        };
        let database = database.parse().map_err(|_| malformed())?;
        let access = Access { login: address.login.take(), tls: address.tls(has_tls)?, database };
        let route = if let Some(service) = service {
            let logins = sentinel_logins(&mut address, &access);
            Route::Through(Sentinels::new(address.endpoints(26_379)?, &service, &logins, setup.runtime.clone()))
        } else {
            let [endpoint] = address.endpoints(6_379)?.try_into().map_err(|_| malformed())?;
            Route::Direct(endpoint)
        };
        let max_silence = address.option("max_silence").map_or(Ok(MAX_SILENCE), |text| silence(&text))?;
        let replicas = address.number("replicas")?;
        // It may be there for the application's own client.
        address.option("protocol");
        address.finish()?;
        Ok(Self { access, route, max_silence, replicas, pool_size: setup.pool_size })
    }

    pub(in crate::store) fn has_tls(&self) -> bool {
        self.access.tls.is_some()
    }

    pub(super) async fn primary(&self) -> Result<Endpoint, Error> {
        match &self.route {
            Route::Direct(endpoint) => Ok(endpoint.clone()),
            Route::Through(sentinels) => sentinels.primary().await,
        }
    }
}

/// Unless they have a login of their own, sentinels have none, or the primary's.
fn sentinel_logins(address: &mut Address, primary: &Access) -> Vec<Access> {
    let user = address.option("sentinel_username").unwrap_or_default();
    let logins = match address.option("sentinel_password") {
        Some(password) => vec![Some(Login { user, password })],
        None => [None].into_iter().chain(primary.login.clone().map(Some)).collect(),
    };
    logins.into_iter().map(|login| Access { login, tls: primary.tls.clone(), database: 0 }).collect()
}

fn silence(text: &str) -> Result<Duration, Error> {
    let silence = leader_syntax::parse_duration(text).or_invalid().ok();
    let allowed = Duration::from_secs(1)..=Duration::from_secs(3_600);
    let silence = silence.filter(|silence| allowed.contains(silence));
    silence.ok_or_else(|| Error::invalid("`max_silence` in the URL must be a duration from 1s to 1h"))
}

fn malformed() -> Error {
    Error::invalid(
        "a Redis URL looks like redis://USER:PASSWORD@HOST:PORT/DATABASE, \
         or redis+sentinel://USER:PASSWORD@HOST:PORT,HOST:PORT,HOST:PORT/SERVICE/DATABASE",
    )
}
