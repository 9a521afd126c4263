//! How a run ended.

use std::sync::Arc;

use super::named;

named! {
    /// The state of a run, in [events](super::Event::Finished) and in [history](crate::history).
    RunStatus {
        /// The lease is still held. Only history has this.
        Running = "running",
        /// The body returned a value.
        Succeeded = "succeeded",
        /// The body returned an error.
        Failed = "failed",
        /// The body panicked.
        Panicked = "panicked",
        /// The body outlasted its timeout.
        TimedOut = "timed_out",
        /// The run was dropped, aborted, resigned or shut down.
        Cancelled = "cancelled",
        /// The lease was lost.
        Lost = "lost",
        /// A guard or a campaign gave the lease back. Only history has this.
        Released = "released",
        /// The lease is over and no end was recorded, as after a crash. Only history has this.
        Expired = "expired",
    }
}

/// Cuts the text of an error to the 2,000 bytes that we keep.
pub(crate) fn bounded(text: &str) -> Arc<str> {
    text[..text.floor_char_boundary(2_000)].into()
}
