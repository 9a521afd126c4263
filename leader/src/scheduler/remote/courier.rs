//! One delivery: sign, send, and judge the reply.

use std::error::Error;
use std::iter::successors;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, USER_AGENT};
use hyper::{Request, StatusCode, Uri};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::reply::Reply;
use super::throttle::Throttle;
use super::transport::{Transport, explain};
use crate::payload::blank_out;
use crate::scheduler::api::Context;
use crate::scheduler::model::Advice;
use crate::webhook::{Delivery, Secrets};

pub(super) const AGENT: &str = concat!("leader/", env!("CARGO_PKG_VERSION"));

/// An endpoint that has been checked.
pub(super) struct Courier {
    pub(super) url: Uri,
    pub(super) secrets: Secrets,
    pub(super) timeout: Duration,
    pub(super) max_retry_after: Duration,
    pub(super) transport: Transport,
    pub(super) throttle: Throttle,
}

pub(super) struct Failure {
    /// Completes the sentence "the executor ...". It will be stored and logged.
    pub(super) text: String,
    pub(super) advice: Option<Advice>,
}

impl Failure {
    fn caused_by(text: &str, cause: &(dyn Error + 'static)) -> Self {
        let causes: Vec<_> = successors(Some(cause), |&cause| cause.source()).map(ToString::to_string).collect();
        Self { text: format!("{text}: {}", causes.join(": ")), advice: None }
    }
}

impl Courier {
    pub(super) async fn deliver(&self, context: &Context) -> Result<(), Failure> {
        let unsent = |cause: &(dyn Error + 'static)| Failure::caused_by("was sent nothing", cause);
        let body = body(context).map_err(|cause| unsent(&cause))?;
        let signed = self.secrets.sign(&context.execution.id.to_string(), Timestamp::now(), &body);
        let request = Request::post(&self.url).header(CONTENT_TYPE, "application/json").header(USER_AGENT, AGENT);
        let request = signed.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.body(Full::from(body)).map_err(|cause| unsent(&cause))?;

        let sent_at = Instant::now();
        let hold = |_: &Failure| self.throttle.hold(sent_at, Instant::now(), self.max_retry_after);
        let reply = self.exchange(request).await.inspect_err(hold)?;
        if reply.tells_of_overload() {
            self.throttle.tighten(sent_at, Instant::now(), reply.retry_after(Timestamp::now()), self.max_retry_after);
        } else {
            self.throttle.relax(sent_at);
        }
        let [.., (_, signatures)] = &signed;
        if reply.status().is_success() {
            Ok(())
        } else {
            Err(self.refusal(&reply, signatures, context.payload.as_deref()))
        }
    }

    async fn exchange(&self, request: Request<Full<Bytes>>) -> Result<Reply, Failure> {
        let Ok(sent) = tokio::time::timeout(self.timeout, self.transport.send(request)).await else {
            return Err(Failure { text: format!("did not reply within {:?}", self.timeout), advice: None });
        };
        let response = sent.map_err(|error| Failure { text: explain(&error), advice: None })?;
        Ok(Reply::read(response).await)
    }

    fn refusal(&self, reply: &Reply, signatures: &str, payload: Option<&str>) -> Failure {
        let status = reply.status();
        let mut text = format!("answered {} {}", status.as_str(), status.canonical_reason().unwrap_or("(unknown)"));
        if status.is_redirection() {
            text.push_str(", and redirects are not followed");
        } else if let Some(explanation) = reply.explanation() {
            let explanation = self.redact(explanation, signatures);
            text = format!("{text}: {}", blank_out(&explanation, payload.unwrap_or_default()));
        }
        let wait =
            || reply.retry_after(Timestamp::now()).map(|pause| Advice::Wait { pause: pause.min(self.max_retry_after) });
        Failure { text, advice: if status == StatusCode::GONE { Some(Advice::GiveUp) } else { wait() } }
    }

    /// An error page may repeat the request, or the executor's own settings.
    fn redact(&self, text: String, signatures: &str) -> String {
        let signatures = signatures.split(' ').filter_map(|signature| Some(signature.split_once(',')?.1));
        let target = self.url.query().into_iter().chain([self.url.path()]).filter(|part| part.len() > 1);
        let secrets = self.secrets.texts().chain(signatures).chain(target.clone());
        let text = secrets.fold(text, |text, secret| text.replace(secret, "***"));
        // It may name a token alone, with its escapes or without.
        let forms = target.flat_map(|part| [part.into(), percent_decode_str(part).decode_utf8_lossy()]);
        forms.fold(text, |text, form| blank_out(&text, &form))
    }
}

fn body(Context { client, execution, lease, payload, .. }: &Context) -> serde_json::Result<Vec<u8>> {
    let delivery = Delivery {
        id: execution.id.to_string(),
        namespace: client.factory.0.namespace.to_string(),
        name: execution.name.to_string(),
        key: execution.key.to_string(),
        scheduled_at: execution.scheduled_at(),
        attempt: execution.attempt,
        token: lease.token(),
        headers: execution.headers.clone(),
        // As it was stored, since parsing would round large numbers.
        payload: payload.as_deref().map(serde_json::from_str::<&RawValue>).transpose()?,
    };
    delivery.encode()
}
