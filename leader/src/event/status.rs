//! How a run ended.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::error::Error;

/// The state of a run, in [events](super::Event::Finished) and in [history](crate::history).
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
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
    /// Every value that this release has.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Cuts the text of an error to the 2,000 bytes that we keep.
pub(crate) fn bounded(text: &str) -> Arc<str> {
    text[..text.floor_char_boundary(2_000)].into()
}
