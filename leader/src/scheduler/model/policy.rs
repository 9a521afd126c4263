//! The options that decide which ticks run.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::error::Error;

/// The most unfinished executions that a job can be allowed.
pub(crate) const MAX_BACKLOG: u32 = 5_000;

/// What to do with ticks that are later than the [grace period](crate::scheduler::Builder::misfire_grace).
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Misfire {
    /// Run the latest, unless a tick that is on time takes its place. This is the default.
    Once,
    /// Run none.
    Skip,
    /// Run all, oldest first, up to the [backlog](crate::scheduler::Job::backlog).
    CatchUp,
}

impl Misfire {
    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What to do with a tick that falls due while an earlier execution is unfinished.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Overlap {
    /// Record it as skipped. This is the default.
    Skip,
    /// Run it afterwards, up to the [backlog](crate::scheduler::Job::backlog).
    Queue,
}

impl Overlap {
    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The options that firing needs. They are stored, since a shard's owner may not have the handler.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Policy {
    pub(crate) misfire: Misfire,
    pub(crate) overlap: Overlap,
    pub(crate) backlog: u32,
}

impl Policy {
    /// Whether a tick that is past its grace, and has never begun, lets a new one take its place.
    pub(crate) fn gives_way(self) -> bool {
        self.overlap == Overlap::Skip && self.misfire != Misfire::CatchUp
    }

    /// Whether a tick that is past its grace, and has never begun, is to be skipped after all.
    ///
    /// A queue asks for each tick to run however long it waits, so only `skip` overrules that.
    pub(crate) fn skips_late_tick(self, has_successor: bool) -> bool {
        self.misfire == Misfire::Skip || (has_successor && self.gives_way())
    }
}
