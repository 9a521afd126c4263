//! Requests to whichever member answers.

use std::sync::atomic::{AtomicUsize, Ordering};

use reqwest::{Certificate, Client, Identity};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore};

use super::wire::{Refusal, Session};
use crate::error::{Error, ErrorKind};
use crate::runtime::Runtime;
use crate::store::records::{DateClock, Endpoint, Login, Reading, Setup, Tls};

pub(super) struct Gateway {
    client: Client,
    /// The members' URLs.
    members: Vec<String>,
    /// Counts up past each member that fails.
    current: AtomicUsize,
    login: Option<Login>,
    /// Empty if the cluster asks for none.
    token: Mutex<Option<String>>,
    turns: Semaphore,
    clock: DateClock,
    pub(super) runtime: Runtime,
}

/// Moves on to the next member unless this one answers. A call that hangs is dropped, and so counts too.
struct Trial<'a> {
    current: &'a AtomicUsize,
    member: usize,
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        self.current.fetch_max(self.member + 1, Ordering::Relaxed);
    }
}

impl Gateway {
    pub(super) fn new(
        members: &[Endpoint],
        login: Option<Login>,
        tls: Option<Tls>,
        setup: &Setup,
    ) -> Result<Self, Error> {
        let scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Self {
            client: client(tls).map_err(|error| Error::invalid("the files for TLS can't be used").caused_by(error))?,
            members: members.iter().map(|member| format!("{scheme}://{member}/v3/")).collect(),
            current: AtomicUsize::new(0),
            login,
            token: Mutex::default(),
            turns: Semaphore::new(setup.pool_size),
            clock: DateClock::default(),
            runtime: setup.runtime.clone(),
        })
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, method: &str, request: &Value) -> Result<(T, Reading), Error> {
        let token = self.token(None).await?;
        let reply = match self.send(method, request, &token).await? {
            Err(refusal) if refusal.is_about_token() && self.login.is_some() => {
                self.send(method, request, &self.token(Some(token)).await?).await?
            }
            reply => reply,
        };
        reply.map_err(Refusal::into_error)
    }

    /// Logs in, unless there is a token other than the `stale` one.
    async fn token(&self, stale: Option<String>) -> Result<String, Error> {
        let Some(Login { user, password }) = &self.login else { return Ok(String::new()) };
        let mut token = self.token.lock().await;
        if token.is_none() || *token == stale {
            *token = Some(
                match self.send("auth/authenticate", &json!({ "name": user, "password": password }), "").await? {
                    Ok((Session { token }, _)) => token,
                    Err(refusal) if refusal.says("authentication is not enabled") => String::new(),
                    Err(refusal) => return Err(refusal.into_error()),
                },
            );
        }
        Ok(token.clone().unwrap_or_default())
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: &str,
        request: &Value,
        token: &str,
    ) -> Result<Result<(T, Reading), Refusal>, Error> {
        let _turn = self.turns.acquire().await;
        let mut untried = self.members.len();
        let (trial, sent, response) = loop {
            let trial = Trial { current: &self.current, member: self.current.load(Ordering::Relaxed) };
            let url = format!("{}{method}", self.members[trial.member % self.members.len()]);
            // With this, a member that is cut off from the others refuses at once.
            let post = self.client.post(url).header("Grpc-Metadata-Hasleader", "true").json(request);
            let post = if token.is_empty() { post } else { post.header(http::header::AUTHORIZATION, token) };
            let sent = self.runtime.now();
            untried -= 1;
            match post.send().await {
                Err(error) if error.is_connect() && untried > 0 => {}
                response => break (trial, sent, response.map_err(unreachable)?),
            }
        };
        let (status, reading) =
            (response.status(), self.clock.read(response.headers(), self.runtime.now().since(sent)));
        let body = response.bytes().await.map_err(unreachable)?;
        let reply = if status.is_success() {
            Ok((serde_json::from_slice(&body).map_err(|_| foreign(status, &body))?, reading?))
        } else {
            Err(serde_json::from_slice::<Refusal>(&body).map_err(|_| foreign(status, &body))?)
        };
        if !reply.as_ref().is_err_and(Refusal::is_transient) {
            std::mem::forget(trial);
        }
        Ok(reply)
    }
}

fn client(tls: Option<Tls>) -> reqwest::Result<Client> {
    let builder = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let Some(Tls { roots, identity }) = tls else { return builder.tls_certs_only([]).build() };
    let builder = match roots {
        Some(roots) => builder.tls_certs_only(Certificate::from_pem_bundle(&roots)?),
        None => builder,
    };
    match identity {
        Some((certificate, key)) => builder.identity(Identity::from_pem(&[certificate, key].join(&b'\n'))?).build(),
        None => builder.build(),
    }
}

fn unreachable(error: reqwest::Error) -> Error {
    // The client's own message leaves out the cause.
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    Error::unavailable(format!("could not reach etcd ({cause})")).caused_by(error)
}

fn foreign(status: http::StatusCode, body: &[u8]) -> Error {
    let kind = if status.is_server_error() { ErrorKind::Unavailable } else { ErrorKind::Backend };
    let start = String::from_utf8_lossy(&body[..body.len().min(200)]);
    Error::new(
        kind,
        format!("the server is not etcd 3.4 or later with its JSON gateway on; it answered {status}: {start:?}"),
    )
}
