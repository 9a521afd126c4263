//! The local clock, which only ever measures intervals.

use std::ops::Add;
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::time::Instant;

/// A reading of one [`Clock`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(Duration);

impl Moment {
    /// The time from `earlier` to this moment, or zero if it isn't earlier.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Clock {
    /// Monotonic, and goes on counting while the machine is suspended, as the database's clock does.
    System,
    /// One runtime's clock, paused or not, from whichever thread it is read.
    Tokio { runtime: Option<Handle>, origin: Instant },
    /// The clock of a runtime that can't be paused, which is cheaper to read directly.
    Unpaused { origin: std::time::Instant },
    #[cfg(test)]
    Simulated(crate::simulator::Machine),
}

impl Clock {
    pub(crate) fn tokio() -> Self {
        #[cfg(test)]
        if let Some(machine) = crate::simulator::Machine::current() {
            return Self::Simulated(machine);
        }
        match Handle::try_current().ok() {
            Some(runtime) if runtime.runtime_flavor() == RuntimeFlavor::MultiThread => {
                Self::Unpaused { origin: std::time::Instant::now() }
            }
            runtime => Self::Tokio { runtime, origin: Instant::now() },
        }
    }

    pub(crate) fn now(&self) -> Moment {
        Moment(match self {
            Self::System => uptime(),
            Self::Tokio { runtime, origin } => {
                let _context = runtime.as_ref().map(Handle::enter);
                origin.elapsed()
            }
            Self::Unpaused { origin } => origin.elapsed(),
            #[cfg(test)]
            Self::Simulated(machine) => machine.clock(),
        })
    }
}

#[cfg(unix)]
fn uptime() -> Duration {
    use rustix::time::{ClockId, clock_gettime};

    #[cfg(any(target_os = "linux", target_os = "android"))]
    const CLOCK: ClockId = ClockId::Boottime;
    // On macOS this one counts suspend, though `Instant` does not.
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    const CLOCK: ClockId = ClockId::Monotonic;

    Duration::try_from(clock_gettime(CLOCK)).unwrap_or_default()
}

#[cfg(not(unix))]
fn uptime() -> Duration {
    static ORIGIN: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
    ORIGIN.elapsed()
}
