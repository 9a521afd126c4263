//! Where an execution came from.

use strum::{EnumString, IntoStaticStr};

/// Where an execution came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Source {
    /// An earlier release wrote it. It is a tick if it has its job's serial.
    #[strum(serialize = "")]
    Unknown,
    Tick,
    Task,
    /// A task with a key of its own.
    Independent,
    /// An operator has backfilled or requeued it, so it is late on purpose, and no reason to skip a new tick.
    Repair,
}

impl Source {
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }

    pub(crate) fn from_name(name: &str) -> Self {
        name.parse().unwrap_or(Self::Unknown)
    }
}
