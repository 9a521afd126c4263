//! Carries a response out of a run that is still going.
//!
//! Middleware returns before a streaming body has been sent. So the handler and its body are one future, the *run*,
//! which the lease guards like any other. Up to the head of the response the middleware polls it, and from there on
//! the body that stands in for the real one. Whatever would complete the response is the run's output, and so reaches
//! the client only after the release.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use actix_web::body::{BodySize, MessageBody};
use actix_web::dev::{ResponseHead, ServiceResponse};
use actix_web::http::{Method, StatusCode, header};
use actix_web::rt::task::JoinHandle;
use actix_web::web::Bytes;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, MaybeDone, maybe_done};

use super::Answer;

/// What remains to be sent when a run has ended.
pub(super) enum Rest {
    /// Everything.
    Response(ServiceResponse),
    /// The end of a streaming body, with its last chunk if the client would know it for the last.
    End(Option<Bytes>),
    /// An error response if the head is yet to be sent, and otherwise a broken connection.
    Failure(actix_web::Error),
}

impl Rest {
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::Response(response) => response.status(),
            Self::End(_) => StatusCode::OK,
            Self::Failure(error) => error.as_response_error().status_code(),
        }
    }
}

impl fmt::Display for Rest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error = match self {
            Self::Response(response) => response.response().error(),
            Self::End(_) => None,
            Self::Failure(error) => Some(error),
        };
        match error {
            Some(error) => error.fmt(f),
            None => self.status().fmt(f),
        }
    }
}

/// Where a run leaves the parts of a streaming response.
#[derive(Default)]
pub(super) struct Relay {
    head: Cell<Option<(ServiceResponse<()>, BodySize)>>,
    chunk: Cell<Option<Bytes>>,
    /// Whether the connection is waiting for a chunk. The real body is polled only then.
    is_wanted: Cell<bool>,
    watcher: Cell<Option<Waker>>,
}

impl Relay {
    /// Awaits the response and, if it streams, passes on its head and its chunks.
    pub(super) async fn forward<B: MessageBody + 'static>(
        &self,
        response: impl Future<Output = actix_web::Result<ServiceResponse<B>>>,
    ) -> Rest {
        let (request, response) = match response.await {
            Ok(response) => response.into_parts(),
            Err(error) => return Rest::Failure(error),
        };
        let (response, body) = response.into_parts();
        let (head, size) = (ServiceResponse::new(request, response), body.size());
        let length = declared_length(head.response().head(), size);
        // Such a response is complete with its head, whatever its body would have been.
        if size == BodySize::None
            || length == Some(0)
            || head.request().method() == Method::HEAD
            || matches!(head.status(), StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED)
        {
            return Rest::Response(head.map_body(|_, ()| Unsent(size).boxed()));
        }
        match body.try_into_bytes() {
            Ok(bytes) => Rest::Response(head.map_body(|_, ()| bytes.boxed())),
            Err(body) => {
                self.head.set(Some((head, size)));
                self.pump(body, length).await
            }
        }
    }

    /// Passes on chunks, but for the one that completes `length`.
    async fn pump(&self, body: impl MessageBody, mut length: Option<u64>) -> Rest {
        let (mut body, mut last) = (pin!(body), None);
        loop {
            // This needs no waker: whoever wants a chunk polls the run.
            let next = poll_fn(|cx| if self.is_wanted.get() { body.as_mut().poll_next(cx) } else { Poll::Pending });
            let chunk = match next.await {
                Some(Ok(chunk)) => chunk,
                Some(Err(error)) => return Rest::Failure(error.into().into()),
                None => return Rest::End(last),
            };
            length = length.map(|left| left.saturating_sub(chunk.len() as u64));
            if length != Some(0) {
                self.chunk.set(Some(chunk));
                self.is_wanted.set(false);
            } else if last.is_none() {
                last = Some(chunk);
            } else if !chunk.is_empty() {
                return Rest::End(last);
            }
        }
    }
}

/// How many bytes the client will take for the whole body, if it is told.
fn declared_length(head: &ResponseHead, size: BodySize) -> Option<u64> {
    match size {
        BodySize::Sized(length) => Some(length),
        _ if head.chunked() => None,
        _ => head.headers().get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok(),
    }
}

/// Answers with what `run` [forwards](Relay::forward) and returns.
pub(super) fn respond<F: Future<Output = Rest> + 'static>(run: impl FnOnce(Rc<Relay>) -> F) -> Answer {
    let relay = Rc::<Relay>::default();
    let mut run = run(Rc::clone(&relay)).boxed_local();
    Box::pin(async move {
        let first = poll_fn(|cx| match run.poll_unpin(cx) {
            Poll::Ready(rest) => Poll::Ready(Err(rest)),
            Poll::Pending => relay.head.take().map(Ok).map_or(Poll::Pending, Poll::Ready),
        });
        match first.await {
            Ok((head, size)) => Ok(head.map_body(|_, ()| Relayed::new(run, relay, size).boxed())),
            Err(Rest::Response(response)) => Ok(response),
            Err(Rest::Failure(error)) => Err(error),
            Err(Rest::End(_)) => unreachable!("no chunk is wanted before the head has been taken"),
        }
    })
}

type Run = RefCell<MaybeDone<LocalBoxFuture<'static, Rest>>>;

/// The body that stands in for the real one. Dropping it drops the run, and so releases the lease.
struct Relayed {
    run: Rc<Run>,
    relay: Rc<Relay>,
    size: BodySize,
    watcher: JoinHandle<()>,
}

impl Relayed {
    fn new(run: LocalBoxFuture<'static, Rest>, relay: Rc<Relay>, size: BodySize) -> Self {
        let run = Rc::new(RefCell::new(maybe_done(run)));
        // actix stops polling for a client that stops reading, which must not keep a lease past its timeout.
        let (weak, shared) = (Rc::downgrade(&run), Rc::clone(&relay));
        let watcher = actix_web::rt::spawn(poll_fn(move |cx| {
            shared.watcher.set(Some(cx.waker().clone()));
            match weak.upgrade() {
                Some(_) if shared.is_wanted.get() => Poll::Pending,
                Some(run) if !matches!(*run.borrow(), MaybeDone::Gone) => run.borrow_mut().poll_unpin(cx),
                _ => Poll::Ready(()),
            }
        }));
        Self { run, relay, size, watcher }
    }
}

impl MessageBody for Relayed {
    type Error = actix_web::Error;

    fn size(&self) -> BodySize {
        self.size
    }

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<actix_web::Result<Bytes>>> {
        let mut run = self.run.borrow_mut();
        if matches!(*run, MaybeDone::Gone) {
            return Poll::Ready(None);
        }
        self.relay.is_wanted.set(true);
        let polled = run.poll_unpin(cx);
        if let Some(chunk) = self.relay.chunk.take() {
            self.relay.watcher.take().into_iter().for_each(Waker::wake);
            return Poll::Ready(Some(Ok(chunk)));
        }
        ready!(polled);
        Poll::Ready(match Pin::new(&mut *run).take_output() {
            Some(Rest::End(last)) => last.map(Ok),
            Some(Rest::Failure(error)) => Some(Err(error)),
            Some(Rest::Response(_)) | None => unreachable!("a run has one head and one output"),
        })
    }
}

impl Drop for Relayed {
    fn drop(&mut self) {
        self.watcher.abort();
    }
}

/// Keeps the size of a body that won't be sent, for the head to declare.
struct Unsent(BodySize);

impl MessageBody for Unsent {
    type Error = std::convert::Infallible;

    fn size(&self) -> BodySize {
        self.0
    }

    fn poll_next(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Poll::Ready(None)
    }
}
