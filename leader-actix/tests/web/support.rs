//! Calling an app without a server.

use std::cell::RefCell;
use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use actix_web::body::{self, BoxBody, MessageBody};
use actix_web::dev::{Service, ServiceFactory, ServiceRequest, ServiceResponse};
use actix_web::test::{self, TestRequest};
use actix_web::web::Bytes;
use actix_web::{App, HttpResponse};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, Stream, stream};
use leader::Elector;
use serde_json::Value;

/// No test outlasts this, so a lease of this length that comes free was released.
pub(crate) const LONG: Duration = Duration::from_secs(600);

pub(crate) struct Client(Box<dyn Fn(TestRequest) -> LocalBoxFuture<'static, HttpResponse>>);

impl Client {
    pub(crate) async fn of<T, B>(app: App<T>) -> Self
    where
        T: ServiceFactory<ServiceRequest, Config = (), Response = ServiceResponse<B>, InitError = ()> + 'static,
        T: ServiceFactory<ServiceRequest, Error = actix_web::Error>,
        B: MessageBody + 'static,
    {
        let app = Rc::new(test::init_service(app).await);
        // As the server does, this turns an `Err` into its response.
        let finish = |answer: actix_web::Result<ServiceResponse<B>>| {
            answer.map_or_else(HttpResponse::from_error, |response| response.map_into_boxed_body().into_parts().1)
        };
        Self(Box::new(move |request| app.call(request.to_request()).map(finish).boxed_local()))
    }

    pub(crate) fn send(&self, request: TestRequest) -> LocalBoxFuture<'static, HttpResponse> {
        self.0(request)
    }

    pub(crate) fn get(&self, path: &str) -> LocalBoxFuture<'static, HttpResponse> {
        self.send(TestRequest::with_uri(path))
    }

    /// The body of a response that must be a 200.
    pub(crate) async fn text(&self, path: &str) -> String {
        let response = self.get(path).await;
        assert_eq!(response.status(), 200, "{path}");
        text(response).await
    }
}

pub(crate) async fn text(response: HttpResponse) -> String {
    String::from_utf8(body::to_bytes(response.into_body()).await.unwrap().into()).unwrap()
}

pub(crate) fn header<'a>(response: &'a HttpResponse, name: &str) -> Option<&'a str> {
    response.headers().get(name).map(|value| value.to_str().unwrap())
}

/// Gives the problem's text.
pub(crate) async fn assert_problem(response: HttpResponse, status: u16, code: &str) -> String {
    assert_eq!(response.status(), status);
    assert_eq!(header(&response, "content-type"), Some("application/problem+json"));
    let invites_retry = ["held", "not_leader", "unavailable"].contains(&code);
    assert_eq!(header(&response, "retry-after"), invites_retry.then_some("1"));
    let text = text(response).await;
    let problem: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((&problem["status"], &problem["code"]), (&status.into(), &code.into()));
    text
}

pub(crate) async fn next_chunk(body: &mut BoxBody) -> Option<Result<Bytes, String>> {
    poll_fn(|cx| Pin::new(&mut *body).poll_next(cx)).await.map(|chunk| chunk.map_err(|error| error.to_string()))
}

pub(crate) fn chunks(chunks: &[&'static str]) -> impl Stream<Item = Result<Bytes, Infallible>> + use<> {
    stream::iter(chunks.iter().map(|chunk| Ok(Bytes::from(*chunk))).collect::<Vec<_>>())
}

pub(crate) async fn is_free(elector: &Elector) -> bool {
    elector.holders().await.unwrap().is_empty()
}

/// Counts the polls of work that never ends.
#[derive(Default)]
pub(crate) struct Steps(AtomicUsize);

impl Steps {
    pub(crate) fn take<T>(&self) -> Poll<T> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Poll::Pending
    }

    pub(crate) fn count(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

thread_local! {
    static LOG: RefCell<Option<Vec<u8>>> = const { RefCell::new(None) };
}

struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.as_mut().map_or(Ok(bytes.len()), |log| log.write(bytes)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What this thread logs during `work`.
pub(crate) async fn logged(work: impl Future) -> String {
    // With a subscriber for one thread, another thread could switch a call site off for all.
    static SUBSCRIBER: Once = Once::new();
    SUBSCRIBER.call_once(|| tracing_subscriber::fmt().with_writer(|| ThreadLog).init());
    LOG.set(Some(Vec::new()));
    work.await;
    String::from_utf8(LOG.take().unwrap()).unwrap()
}
