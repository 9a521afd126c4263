//! Racing a future against a reason to stop.

use std::pin::Pin;
use std::task::{Context, Poll};

/// Drives `work`, and gives `None` if `stop` finishes first.
pub(crate) fn unless<S: Future, F: Future>(stop: S, work: F) -> Unless<S, F> {
    Unless { stop, work }
}

pin_project_lite::pin_project! {
    /// An `async fn` would have room for each future twice, and so double in size with each level of nesting.
    #[must_use]
    pub(crate) struct Unless<S, F> {
        #[pin]
        stop: S,
        #[pin]
        work: F,
    }
}

impl<S: Future, F: Future> Future for Unless<S, F> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        match this.work.poll(cx) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => this.stop.poll(cx).map(|_| None),
        }
    }
}
