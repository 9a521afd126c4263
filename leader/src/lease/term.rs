//! How long a holder may act, and when it should renew. Time is an argument, so this is all arithmetic.

use std::time::Duration;

use crate::runtime::Moment;

/// What a holder should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Wait(Moment),
    /// Renew now, and give the call this long.
    Renew(Duration),
    Stop,
}

/// The holder's own view of its lease, which always ends before the store's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    lease: Duration,
    deadline: Moment,
    /// `None` for a lease that is not renewed automatically.
    renew_at: Option<Moment>,
    silence: Option<Silence>,
    /// Renewals in a row that gained nothing.
    setbacks: u32,
}

/// A second, shorter term, which each answer of the store starts anew.
#[derive(Clone, Copy, Debug)]
struct Silence {
    most: Duration,
    since: Moment,
    ask_at: Moment,
}

impl Silence {
    fn new(most: Duration, since: Moment) -> Self {
        Self { most, since, ask_at: since + most / 3 }
    }
}

/// What a holder gives up of `span`. The floor covers a store that keeps only milliseconds.
fn margin(span: Duration) -> Duration {
    (span / 20).max(Duration::from_millis(10))
}

impl Term {
    /// A term from a request sent at `sent`, to which the store answered that `remaining` was left.
    pub(crate) fn new(lease: Duration, auto_extend: bool, sent: Moment, remaining: Duration) -> Self {
        let mut term =
            Self { lease, deadline: sent, renew_at: auto_extend.then_some(sent), silence: None, setbacks: 0 };
        term.confirm(sent, remaining.min(lease));
        term
    }

    /// The same term, for a store that has a [`max_silence`](crate::store::LeaseStore::max_silence).
    pub(crate) fn heard_within(self, max_silence: Option<Duration>, sent: Moment) -> Self {
        Self { silence: max_silence.map(|most| Silence::new(most, sent)), ..self }
    }

    /// Takes in an answer of the store. It measured `remaining` no earlier than `sent`, so counting from then errs on
    /// the safe side however late the answer comes.
    pub(crate) fn confirm(&mut self, sent: Moment, remaining: Duration) {
        // An extension may be far longer than the lease, and the two clocks drift apart for all of it.
        let span = self.lease.max(remaining);
        self.deadline = self.deadline.max(sent + remaining.saturating_sub(margin(span)));
        self.renew_at = self.renew_at.map(|at| at.max(sent + remaining.saturating_sub(span * 2 / 3)));
    }

    /// Takes in that the store still had the lease when it answered a request sent at `sent`.
    pub(crate) fn hear(&mut self, sent: Moment) {
        self.silence = self.silence.map(|silence| Silence::new(silence.most, silence.since.max(sent)));
    }

    /// What a renewal asks for.
    pub(crate) fn renewal(&self) -> Duration {
        if self.renew_at.is_some() { self.lease } else { Duration::ZERO }
    }

    fn end(&self) -> Moment {
        let unheard = self.silence.map(|Silence { most, since, .. }| since + most.saturating_sub(margin(most)));
        unheard.map_or(self.deadline, |at| at.min(self.deadline))
    }

    fn ask_at(&self) -> Option<Moment> {
        self.renew_at.into_iter().chain(self.silence.map(|silence| silence.ask_at)).min()
    }

    /// The lease, or the silence if that is shorter.
    fn period(&self) -> Duration {
        self.silence.map_or(self.lease, |silence| silence.most.min(self.lease))
    }

    pub(crate) fn lease(&self) -> Duration {
        self.lease
    }

    pub(crate) fn remaining(&self, now: Moment) -> Duration {
        self.end().since(now)
    }

    /// Whether enough is left to start a body, and still renew in time.
    pub(crate) fn is_fresh(&self, now: Moment) -> bool {
        self.remaining(now) > self.period() / 3
    }

    pub(crate) fn renewed(&mut self) {
        self.setbacks = 0;
    }

    /// Puts off the next renewal after one that gained nothing, and tells how many in a row have.
    pub(crate) fn set_back(&mut self, now: Moment) -> u32 {
        let backoff = Duration::from_millis(2 << self.setbacks.min(9));
        let pause = backoff.min(self.remaining(now) / 4).max(Duration::from_millis(2));
        self.renew_at = self.renew_at.map(|at| at.max(now + pause));
        self.silence.iter_mut().for_each(|silence| silence.ask_at = silence.ask_at.max(now + pause));
        self.setbacks = self.setbacks.saturating_add(1);
        self.setbacks
    }

    pub(crate) fn due(&self) -> Moment {
        self.ask_at().map_or(self.end(), |at| at.min(self.end()))
    }

    pub(crate) fn step(&self, now: Moment) -> Step {
        let remaining = self.remaining(now);
        // A renewal may go a little early, to share a statement with others.
        let early = if self.setbacks == 0 { self.period() / 30 } else { Duration::ZERO };
        match self.ask_at() {
            _ if remaining.is_zero() => Step::Stop,
            // Half of what is left, so that a connection that hangs leaves time to try another.
            Some(at) if at <= now + early => Step::Renew((remaining / 2).max(Duration::from_millis(20)).min(remaining)),
            _ => Step::Wait(self.due()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEASE: Duration = Duration::from_secs(30);

    fn at(millis: u64) -> Moment {
        Moment::default() + Duration::from_millis(millis)
    }

    #[test]
    fn the_deadline_counts_from_the_request_less_a_margin() {
        let term = Term::new(LEASE, false, at(1_000), LEASE);
        assert_eq!(term.step(at(29_499)), Step::Wait(at(29_500)));
        assert_eq!(term.step(at(29_500)), Step::Stop);
    }

    #[test]
    fn a_minimum_lease_does_not_lengthen_the_term() {
        assert_eq!(Term::new(LEASE, false, at(0), LEASE * 10).due(), at(28_500));
    }

    #[test]
    fn renewal_is_due_at_a_third_and_gets_half_of_what_is_left() {
        let term = Term::new(LEASE, true, at(0), LEASE);
        assert_eq!(term.step(at(8_000)), Step::Wait(at(10_000)));
        assert_eq!(term.step(at(10_000)), Step::Renew(Duration::from_millis(9_250)));
    }

    #[test]
    fn a_late_answer_never_shortens_the_term() {
        let mut term = Term::new(LEASE, true, at(0), LEASE);
        term.confirm(at(20_000), LEASE);
        term.confirm(at(10_000), LEASE);
        assert_eq!(term.remaining(at(20_000)), Duration::from_millis(28_500));
    }

    #[test]
    fn failed_renewals_go_on_until_the_deadline() {
        let mut term = Term::new(LEASE, true, at(0), LEASE);
        let (mut now, mut last_try) = (at(0), at(0));
        loop {
            match term.step(now) {
                Step::Wait(until) => now = until,
                Step::Renew(_) => {
                    last_try = now;
                    assert!(term.set_back(now) < 100);
                }
                Step::Stop => break,
            }
        }
        assert_eq!(now, at(28_500));
        assert!(last_try > at(28_490));
    }

    #[test]
    fn silence_ends_a_term_that_has_time_left_and_each_answer_puts_that_off() {
        for auto_extend in [true, false] {
            let mut term = Term::new(LEASE, auto_extend, at(0), LEASE).heard_within(Some(LEASE / 10), at(0));
            assert_eq!((term.due(), term.step(at(2_850))), (at(1_000), Step::Stop));
            assert_eq!(term.renewal().is_zero(), !auto_extend);
            term.hear(at(1_000));
            assert_eq!((term.due(), term.remaining(at(2_850)).as_millis()), (at(2_000), 1_000));
            term.hear(at(28_000));
            assert_eq!(term.step(at(28_500)), Step::Stop);
        }
    }
}
