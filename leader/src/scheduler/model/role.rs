//! What a node does.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::error::Error;

/// Something that a node does. Most programs need only the default, `Scheduler` and `Executor`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Role {
    /// Owns shards, and fires their ticks.
    Scheduler,
    /// Does the same, but only while no `Scheduler` is live.
    Standby,
    /// Runs handlers.
    Executor,
    /// Marks a node that serves administration. It gives the node no work.
    Api,
    /// Delivers the executions of remote jobs, which needs the feature `http`.
    Gateway,
}

impl Role {
    /// Every value that this release has.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
