use std::future::{poll_fn, ready};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use actix_web::HttpResponse;
use actix_web::body::MessageBody;
use actix_web::dev::{Service, ServiceRequest, ServiceResponse};
use actix_web::http::{Uri, header};
use leader::{Campaign, Elector, Holder, Lease};

use super::relay::{self, Rest};
use super::{Answer, impl_transform, refuse};
use crate::error::Error;
use crate::{error_handler, registry};

/// Serves requests only while this node leads the [`Campaign`] that is registered with `app_data`.
///
/// Followers answer 503, or [redirect](Self::redirect). When the leader loses its lease or resigns, neither a handler
/// nor its streaming body is polled again. The client gets a 503 or, after the head has been sent, a broken connection.
///
/// ```
/// use actix_web::{App, test, web};
/// use leader_actix::LeaderOnly;
///
/// # #[actix_web::main] async fn main() -> Result<(), leader::Error> {
/// let campaign = leader::ElectorFactory::in_memory().elector("control").campaign()?;
/// let control = web::scope("/control").app_data(campaign.clone()).wrap(LeaderOnly::new());
/// let app = test::init_service(App::new().service(control.route("/plan", web::get().to(async || "plan")))).await;
///
/// campaign.elected().await?;
/// assert_eq!(test::TestRequest::with_uri("/control/plan").send_request(&app).await.status(), 200);
/// campaign.resign().await?;
/// assert_eq!(test::TestRequest::with_uri("/control/plan").send_request(&app).await.status(), 503);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LeaderOnly {
    redirect: bool,
}

impl_transform!(LeaderOnly);

impl LeaderOnly {
    /// Uses the campaign that is registered where this is wrapped, or further out.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has followers answer 307, to the same path and query under the URL that the leader
    /// [advertises](leader::Builder::advertise), such as `https://node-1.internal:8443`.
    ///
    /// Each such request reads the store. With no leader, or one that advertises no HTTP or HTTPS URL, it gets a 503.
    pub fn redirect(self) -> Self {
        Self { redirect: true }
    }

    fn serve<S, B>(&self, request: ServiceRequest, inner: Rc<S>) -> Answer
    where
        S: Service<ServiceRequest, Response = ServiceResponse<B>, Error = actix_web::Error> + 'static,
        B: MessageBody + 'static,
    {
        let campaign = match registry::find::<Campaign>(request.request()) {
            Ok(campaign) => campaign,
            Err(error) => return Box::pin(ready(Ok(refuse(request, error)))),
        };
        let Some(lease) = campaign.lease() else {
            let elector = self.redirect.then(|| campaign.elector().clone());
            return Box::pin(async { Ok(turn_away(request, elector).await) });
        };
        let handle = error_handler::handle_later(request.request());
        relay::respond(async move |relay| {
            while_held(&lease, async { relay.forward(inner.call(request)).await }).await.unwrap_or_else(|| {
                let message = format!("this node stopped leading {:?}", lease.name());
                Rest::Failure(handle(leader::Error::new(leader::ErrorKind::LeaseLost, message).into()))
            })
        })
    }
}

/// Gives `None` if the lease ends before `work` does, or during its last step.
async fn while_held<F: Future>(lease: &Lease, work: F) -> Option<F::Output> {
    let (mut work, mut lost) = (pin!(work), pin!(lease.lost()));
    poll_fn(|cx| {
        // The clock is read before every step, since after a pause the work may be woken before any timer.
        if !lease.is_held() || lost.as_mut().poll(cx).is_ready() {
            return Poll::Ready(None);
        }
        work.as_mut().poll(cx).map(|output| lease.is_held().then_some(output))
    })
    .await
}

/// A follower's answer. It redirects if it is given the elector.
async fn turn_away(request: ServiceRequest, elector: Option<Elector>) -> ServiceResponse {
    let Some(elector) = elector else { return refuse(request, Error::not_leader()) };
    let holders = match elector.holders().await {
        Ok(holders) => holders,
        Err(error) => return refuse(request, error.into()),
    };
    // The store may still name this node after it has stopped leading, and that would be a loop.
    let mut others = holders.iter().filter(|holder| holder.node_id() != elector.factory().node_id());
    // Only a path can follow the address. Other targets, such as `*`, would become part of the host.
    let path = request.uri().path_and_query().filter(|path| path.as_str().starts_with('/'));
    match path.and_then(|path| Some(format!("{}{path}", others.find_map(base_url)?))) {
        Some(location) => request
            .into_response(HttpResponse::TemporaryRedirect().insert_header((header::LOCATION, location)).finish()),
        None => refuse(request, Error::not_leader()),
    }
}

fn base_url(holder: &Holder) -> Option<String> {
    let url = holder.address().and_then(|address| {
        let url = address.parse::<Uri>().ok()?;
        let scheme = url.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
        // Clients must not be shown a login.
        let host = url.authority().filter(|host| !host.as_str().contains('@') && url.query().is_none())?;
        Some(format!("{scheme}://{host}{}", url.path().trim_end_matches('/')))
    });
    if url.is_none() {
        let node = holder.node_id();
        tracing::warn!(target: "leader_actix", node, "can't redirect to the leader; call `advertise` with its URL");
    }
    url
}
