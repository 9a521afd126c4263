//! When to try a failed call again.

use std::time::Duration;

/// How often, and after what pauses, a call is repeated when the store is [unavailable](crate::ErrorKind::Unavailable).
///
/// The default makes 4 attempts, with pauses that double from 50 ms. Renewals don't follow the policy: they are
/// repeated for as long as the lease lasts.
///
/// ```
/// use std::time::Duration;
///
/// let policy = leader::RetryPolicy::jittered(Duration::from_millis(200)).attempts(10);
/// let factory = leader::ElectorFactory::builder().retry(policy).in_memory()?;
/// # Ok::<(), leader::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct RetryPolicy {
    first: Duration,
    longest: Duration,
    jittered: bool,
    attempts: u32,
}

impl RetryPolicy {
    /// Pauses for `pause` each time.
    pub fn fixed(pause: Duration) -> Self {
        Self { jittered: false, ..Self::jittered(pause) }
    }

    /// Pauses for a random time between half of `pause` and all of it.
    pub fn jittered(pause: Duration) -> Self {
        Self::exponential(pause, pause)
    }

    /// Doubles a jittered pause from `first` up to `longest`.
    pub fn exponential(first: Duration, longest: Duration) -> Self {
        Self { first, longest, jittered: true, attempts: 4 }
    }

    /// The number of attempts, the first included. With 1 or 0, nothing is repeated.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// The pause after this many failures, or `None` if they were the last.
    pub(crate) fn pause(&self, failures: u32) -> Option<Duration> {
        let pause = self.first.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(self.longest);
        (failures < self.attempts).then(|| if self.jittered { jitter(pause) } else { pause })
    }
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self::exponential(Duration::from_millis(50), Duration::from_secs(1))
    }
}

/// The tries so far at giving a lease back.
#[derive(Default)]
pub(crate) struct Tries {
    /// Since the last one that succeeded.
    pub(crate) failures: u32,
    /// The sum of the pauses after those that succeeded.
    pub(super) repeated_for: Duration,
}

/// Between half of `pause` and all of it.
pub(crate) fn jitter(pause: Duration) -> Duration {
    pause / 1_024 * fastrand::u32(512..=1_024)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_fixed_policy_pauses_alike_until_its_attempts_are_spent() {
        let policy = RetryPolicy::fixed(SECOND).attempts(3);
        assert_eq!([1, 2, 3].map(|failures| policy.pause(failures)), [Some(SECOND), Some(SECOND), None]);
    }

    #[test]
    fn an_exponential_policy_doubles_up_to_its_cap() {
        fastrand::seed(1);
        let policy = RetryPolicy::exponential(SECOND, 5 * SECOND).attempts(u32::MAX);
        for (failures, most) in [(1, SECOND), (2, 2 * SECOND), (3, 4 * SECOND), (4, 5 * SECOND), (900, 5 * SECOND)] {
            let pause = policy.pause(failures).unwrap();
            assert!(most * 49 / 100 <= pause && pause <= most, "{failures}: {pause:?}");
        }
        assert_ne!(policy.pause(1), policy.pause(1));
    }
}
