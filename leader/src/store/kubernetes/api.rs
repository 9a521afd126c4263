//! Requests to the API server.

use http::{Method, Request, StatusCode};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::error::{Error, ErrorKind};
use crate::runtime::Runtime;
use crate::store::records::{DateClock, Reading, Setup};

pub(super) struct Api {
    client: Client,
    turns: Semaphore,
    clock: DateClock,
    runtime: Runtime,
}

/// Why the server refused.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    kind: String,
}

impl Api {
    /// Without a file, it is set up as `kubectl` would be, or else as a pod.
    pub(super) async fn new(kubeconfig: Option<String>, setup: &Setup) -> Result<Self, Error> {
        // The reader's own message may quote the file, with a token in it.
        let config = match kubeconfig {
            Some(file) => match Kubeconfig::read_from(file) {
                Ok(file) => Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.ok(),
                Err(_) => None,
            },
            None => Config::infer().await.ok(),
        };
        let missing = "found no way into a cluster: this is no pod with a service account's token, and the kubeconfig \
                       (`kubeconfig` in the URL, KUBECONFIG or ~/.kube/config) is missing, not valid or has no current context";
        let mut config = config.ok_or_else(|| Error::invalid(missing))?;
        config.default_retry = false;
        let client = Client::try_from(config).map_err(failure)?;
        let turns = Semaphore::new(setup.pool_size);
        Ok(Self { client, turns, clock: DateClock::default(), runtime: setup.runtime.clone() })
    }

    pub(super) fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Gives no object if it isn't there, or isn't as the request expects.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &str,
        body: Option<Value>,
    ) -> Result<(Option<T>, Reading), Error> {
        let request = Request::builder().method(method).uri(url).header(http::header::CONTENT_TYPE, "application/json");
        let request = request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default().into());
        let request = request.map_err(|error| failure(kube::Error::HttpError(error)))?;
        let _turn = self.turns.acquire().await;
        let sent = self.runtime.now();
        let (head, body) = self.client.send(request).await.map_err(failure)?.into_parts();
        let reading = self.clock.read(&head.headers, self.runtime.now().since(sent));
        let body = body.collect_bytes().await.map_err(failure)?;
        if head.status.is_success() {
            let unreadable = |error| Error::new(ErrorKind::Backend, "the reply is not Kubernetes'").caused_by(error);
            return Ok((Some(serde_json::from_slice(&body).map_err(unreadable)?), reading?));
        }
        let Status { message, details } = serde_json::from_slice(&body).unwrap_or_default();
        let (kind, advice) = match head.status {
            StatusCode::NOT_FOUND | StatusCode::CONFLICT if matches!(&*details.kind, "leases" | "Lease") => {
                return Ok((None, reading?));
            }
            StatusCode::NOT_FOUND => (ErrorKind::InvalidInput, "check the namespace in the URL"),
            StatusCode::UNAUTHORIZED => (ErrorKind::LoginRefused, "check the token or certificate"),
            StatusCode::FORBIDDEN => {
                (ErrorKind::PermissionDenied, "leader needs get, list, create, update and delete on leases")
            }
            status if status.is_server_error() || matches!(status.as_u16(), 408 | 410 | 429) => {
                (ErrorKind::Unavailable, "it is not ready")
            }
            _ => (ErrorKind::Backend, "the request was refused"),
        };
        Err(Error::new(kind, format!("Kubernetes answered {}; {advice}: {message:?}", head.status)))
    }
}

fn failure(error: kube::Error) -> Error {
    // These two would repeat all that a login program printed, and a proxy's password.
    let no_token = || Error::new(ErrorKind::LoginRefused, "could not get a token as the kubeconfig says");
    match error {
        kube::Error::Auth(_) => no_token(),
        kube::Error::Service(cause) if cause.is::<kube::client::AuthError>() => no_token(),
        kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. } => {
            Error::invalid("Kubernetes can be reached only directly or through an HTTP proxy")
        }
        kube::Error::Service(_) | kube::Error::HyperError(_) => {
            // The client's own message leaves out the cause.
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            Error::unavailable(format!("could not reach Kubernetes ({cause})")).caused_by(error)
        }
        _ => Error::invalid("the settings for Kubernetes can't be used").caused_by(error),
    }
}
