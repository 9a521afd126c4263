//! What follows from the way that an attempt ended.

use std::sync::Arc;
use std::time::Duration;

use super::records::ExecutionState;
use crate::event::{AttemptOutcome, RunStatus, SkipReason};
use crate::keeper::{RetryPolicy, jitter};

/// How often an attempt that was cut short is made again. A handler that kills its process must not do so for ever.
const MAX_INTERRUPTIONS: u32 = 10;

/// The pause after a first commit that was interrupted. It doubles, so that rivals get out of each other's way.
const CONFLICT_PAUSE: Duration = Duration::from_millis(20);

/// The attempts that an execution has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spent {
    pub(crate) failures: u32,
    pub(crate) interruptions: u32,
}

/// What a handler has said about the next attempt. Each kind counts only with the result that it is meant for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// After a failure, wait at least this long. A remote executor says so with `Retry-After`.
    #[non_exhaustive]
    Wait {
        /// How long.
        pause: Duration,
    },
    /// After a failure, wait this long in place of the backoff.
    #[non_exhaustive]
    RetryAfter {
        /// How long.
        pause: Duration,
    },
    /// After a failure, make no further attempt.
    GiveUp,
    /// After a success, run it again this much later.
    #[non_exhaustive]
    Snooze {
        /// How long.
        pause: Duration,
    },
    /// After a success, end it as cancelled.
    #[non_exhaustive]
    Cancel {
        /// Why.
        reason: Arc<str>,
    },
}

/// What came of an attempt's latest call to `complete`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Completion {
    #[default]
    NotCalled,
    /// It was refused for something that the handler did, or was dropped half-way.
    Failed,
    /// It failed through no fault of the handler's.
    Interrupted,
    Succeeded,
}

/// All that is known about an attempt that has stopped.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub(crate) status: RunStatus,
    pub(crate) error: Option<Arc<str>>,
    pub(crate) completion: Completion,
    pub(crate) advice: Option<Advice>,
    /// Whether the handler had been asked to finish.
    pub(crate) is_stopping: bool,
}

/// What is to become of a claimed execution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Verdict {
    pub(crate) outcome: AttemptOutcome,
    pub(crate) spent: Spent,
    /// Until it is available again, if it isn't finished.
    pub(crate) delay: Duration,
    /// `None` keeps the earlier one.
    pub(crate) error: Option<Arc<str>>,
    /// Why it ends as skipped, if it does. Then there was no attempt, and the outcome means nothing.
    pub(crate) skip: Option<SkipReason>,
}

impl Verdict {
    pub(crate) fn state(&self) -> ExecutionState {
        match self.outcome {
            _ if self.skip.is_some() => ExecutionState::Skipped,
            AttemptOutcome::Done => ExecutionState::Done,
            AttemptOutcome::Dead => ExecutionState::Dead,
            AttemptOutcome::Cancelled => ExecutionState::Cancelled,
            _ if self.spent == Spent::default() => ExecutionState::Pending,
            _ => ExecutionState::Retry,
        }
    }

    pub(crate) fn is_final(&self) -> bool {
        self.skip.is_some()
            || matches!(self.outcome, AttemptOutcome::Done | AttemptOutcome::Dead | AttemptOutcome::Cancelled)
    }
}

impl Spent {
    /// The number of the next attempt, from 1.
    pub(crate) fn attempt(self) -> u32 {
        self.failures.saturating_add(self.interruptions).saturating_add(1)
    }

    /// For how long its next attempt runs apart from other suspects, if it may be what kills processes.
    ///
    /// The time has an end so that a suspect that hangs can't starve the others. It doubles so that a late crash is
    /// pinned on its cause too.
    pub(crate) fn isolation(self) -> Option<Duration> {
        let doublings = self.interruptions.min(MAX_INTERRUPTIONS).checked_sub(2)?;
        Some(Duration::from_secs(60 << doublings))
    }

    /// The verdict on an execution that is not to be attempted again.
    pub(crate) fn exhausted(self) -> Option<Verdict> {
        let error = "too many attempts were cut short by a crash, a lost lease or a failed commit";
        (self.interruptions > MAX_INTERRUPTIONS).then(|| self.verdict(AttemptOutcome::Dead, Some(error.into())))
    }

    /// Puts the execution back as it was.
    pub(crate) fn requeued(self, delay: Duration) -> Verdict {
        Verdict { delay, ..self.verdict(AttemptOutcome::Requeued, None) }
    }

    pub(crate) fn skipped(self, reason: SkipReason) -> Verdict {
        Verdict { skip: Some(reason), ..self.requeued(Duration::ZERO) }
    }

    pub(crate) fn cancelled(self, reason: Arc<str>) -> Verdict {
        self.verdict(AttemptOutcome::Cancelled, Some(reason))
    }

    pub(crate) fn judge(self, report: Report, retry: RetryPolicy) -> Verdict {
        use RunStatus::{Cancelled, Failed, Lost, Succeeded};

        let Report { status, error, completion, advice, is_stopping } = report;
        match (status, completion) {
            (_, Completion::Succeeded) => self.verdict(AttemptOutcome::Done, None),
            (Succeeded, Completion::NotCalled) => match advice {
                Some(Advice::Snooze { pause: delay }) => {
                    Verdict { delay, ..self.verdict(AttemptOutcome::Snoozed, None) }
                }
                Some(Advice::Cancel { reason }) => self.cancelled(reason),
                _ => self.verdict(AttemptOutcome::Done, None),
            },
            (Cancelled, _) => self.requeued(Duration::ZERO),
            (Failed, _) if is_stopping && advice != Some(Advice::GiveUp) => {
                let delay = match advice {
                    Some(Advice::RetryAfter { pause } | Advice::Wait { pause }) => pause,
                    _ => Duration::ZERO,
                };
                Verdict { error, ..self.requeued(delay) }
            }
            (Lost, _) => self.interrupted(None, Duration::ZERO),
            (_, Completion::Interrupted) => {
                let pause = CONFLICT_PAUSE * (1 << self.interruptions.min(MAX_INTERRUPTIONS));
                self.interrupted(error, jitter(pause))
            }
            // Ending done would say that the writes were committed.
            (Succeeded, Completion::Failed) => {
                self.failed(Some("the handler succeeded, but its call to `complete` did not".into()), advice, retry)
            }
            _ => self.failed(error.or_else(|| Some(status.as_str().into())), advice, retry),
        }
    }

    fn interrupted(self, error: Option<Arc<str>>, delay: Duration) -> Verdict {
        let spent = Self { interruptions: self.interruptions + 1, ..self };
        match spent.exhausted() {
            Some(dead) => Verdict { error: error.or(dead.error), ..dead },
            None => Verdict { delay, ..spent.verdict(AttemptOutcome::Interrupted, error) },
        }
    }

    fn failed(self, error: Option<Arc<str>>, advice: Option<Advice>, retry: RetryPolicy) -> Verdict {
        let spent = Self { failures: self.failures.saturating_add(1), ..self };
        let delay = match (retry.pause(spent.failures), advice) {
            (None, _) | (_, Some(Advice::GiveUp)) => return spent.verdict(AttemptOutcome::Dead, error),
            (Some(pause), Some(Advice::Wait { pause: least })) => pause.max(least),
            (Some(_), Some(Advice::RetryAfter { pause })) | (Some(pause), _) => pause,
        };
        Verdict { delay, ..spent.verdict(AttemptOutcome::Retry, error) }
    }

    fn verdict(self, outcome: AttemptOutcome, error: Option<Arc<str>>) -> Verdict {
        Verdict { outcome, spent: self, delay: Duration::ZERO, error, skip: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(interruptions: u32, status: RunStatus, completion: Completion) -> (AttemptOutcome, Spent) {
        let report = Report { status, error: None, completion, advice: None, is_stopping: false };
        let verdict = Spent { failures: 0, interruptions }.judge(report, RetryPolicy::default().attempts(1));
        (verdict.outcome, verdict.spent)
    }

    #[test]
    fn a_commit_that_fails_spends_a_retry_only_if_the_handler_is_at_fault() {
        for status in [RunStatus::Succeeded, RunStatus::Failed, RunStatus::Panicked] {
            let interrupted = (AttemptOutcome::Interrupted, Spent { failures: 0, interruptions: 1 });
            assert_eq!(judge(0, status, Completion::Interrupted), interrupted);
            let dead = (AttemptOutcome::Dead, Spent { failures: 1, interruptions: 0 });
            assert_eq!(judge(0, status, Completion::Failed), dead);
        }
    }

    #[test]
    fn the_eleventh_interruption_of_any_kind_is_the_last() {
        for (status, completion) in
            [(RunStatus::Lost, Completion::NotCalled), (RunStatus::Failed, Completion::Interrupted)]
        {
            assert_eq!(judge(9, status, completion).0, AttemptOutcome::Interrupted);
            assert_eq!(judge(10, status, completion).0, AttemptOutcome::Dead);
        }
    }

    #[test]
    fn advice_counts_only_with_the_result_that_it_is_meant_for() {
        use AttemptOutcome::{Cancelled, Dead, Done, Requeued, Retry, Snoozed};
        use RunStatus::{Failed, Panicked, Succeeded};

        let hour = Duration::from_secs(3_600);
        for (advice, expected) in [
            (None, [Done, Retry, Requeued, Retry]),
            (Some(Advice::GiveUp), [Done, Dead, Dead, Dead]),
            (Some(Advice::Snooze { pause: hour }), [Snoozed, Retry, Requeued, Retry]),
            (Some(Advice::Cancel { reason: "declined".into() }), [Cancelled, Retry, Requeued, Retry]),
        ] {
            let outcome = |(status, is_stopping)| {
                let report = Report {
                    status,
                    error: None,
                    completion: Completion::NotCalled,
                    advice: advice.clone(),
                    is_stopping,
                };
                Spent::default().judge(report, RetryPolicy::default().attempts(2)).outcome
            };
            assert_eq!([(Succeeded, true), (Failed, false), (Failed, true), (Panicked, true)].map(outcome), expected);
        }
    }

    #[test]
    fn a_pause_that_was_asked_for_holds_through_a_shutdown() {
        let hour = Duration::from_secs(3_600);
        for advice in [Advice::RetryAfter { pause: hour }, Advice::Wait { pause: hour }] {
            let (status, completion) = (RunStatus::Failed, Completion::NotCalled);
            let report = Report { status, error: None, completion, advice: Some(advice), is_stopping: true };
            assert_eq!(Spent::default().judge(report, RetryPolicy::default()), Spent::default().requeued(hour));
        }
    }

    #[test]
    fn nothing_undoes_a_commit() {
        for &status in RunStatus::ALL {
            assert_eq!(judge(0, status, Completion::Succeeded), (AttemptOutcome::Done, Spent::default()));
        }
    }
}
