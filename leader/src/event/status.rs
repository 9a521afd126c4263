//! How a run ended.

use std::fmt;
use std::sync::Arc;

/// The state of a run, in [events](super::Event::Finished) and in [history](crate::history).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// The lease is still held. Only history has this.
    Running,
    /// The body returned a value.
    Succeeded,
    /// The body returned an error.
    Failed,
    /// The body panicked.
    Panicked,
    /// The body outlasted its timeout.
    TimedOut,
    /// The run was dropped, aborted, resigned or shut down.
    Cancelled,
    /// The lease was lost.
    Lost,
    /// A guard or a campaign gave the lease back. Only history has this.
    Released,
    /// The lease is over and no end was recorded, as after a crash. Only history has this.
    Expired,
}

impl RunStatus {
    const NAMES: [(Self, &'static str); 9] = [
        (Self::Running, "running"),
        (Self::Succeeded, "succeeded"),
        (Self::Failed, "failed"),
        (Self::Panicked, "panicked"),
        (Self::TimedOut, "timed_out"),
        (Self::Cancelled, "cancelled"),
        (Self::Lost, "lost"),
        (Self::Released, "released"),
        (Self::Expired, "expired"),
    ];

    /// The name in `snake_case`, which is stable enough to store.
    pub fn as_str(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// The reverse of [`as_str`](Self::as_str).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(status, _)| *status)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Cuts the text of an error to the 2,000 bytes that we keep.
pub(crate) fn bounded(text: &str) -> Arc<str> {
    text[..text.floor_char_boundary(2_000)].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_status_has_its_own_name() {
        for (status, name) in RunStatus::NAMES {
            assert_eq!((status.as_str(), RunStatus::from_name(name)), (name, Some(status)));
        }
    }
}
