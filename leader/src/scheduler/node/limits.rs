//! Which handler gets a node's next slot. Handlers are known by their numbers, and nothing here waits.

use std::cmp::Reverse;
use std::mem::replace;

/// One handler's options and use.
#[derive(Debug)]
struct Share {
    priority: i32,
    most: u32,
    running: u32,
    /// Whether its one attempt is in a slot that was kept for it.
    has_kept: bool,
    /// When it last got a slot.
    turn: u64,
    /// Whether it has executions that it could not start yet.
    is_waiting: bool,
}

#[derive(Debug)]
pub(super) struct Limits {
    shares: Vec<Share>,
    free: u32,
    /// The handlers that have nothing running.
    idle: u32,
    /// A quarter of the slots, less the kept ones that are in use.
    keepable: u32,
    turns: u64,
}

impl Limits {
    /// Takes each handler's priority, and the most attempts that it may have.
    pub(super) fn new(slots: u32, handlers: impl IntoIterator<Item = (i32, u32)>) -> Self {
        let share =
            |(priority, most)| Share { priority, most, running: 0, has_kept: false, turn: 0, is_waiting: false };
        let shares: Vec<_> = handlers.into_iter().map(share).collect();
        Self { idle: shares.len().try_into().unwrap_or(u32::MAX), shares, free: slots, keepable: slots / 4, turns: 0 }
    }

    /// How many attempts the handler could start, if no other wanted any.
    pub(super) fn room(&self, handler: usize) -> u32 {
        let share = &self.shares[handler];
        let own = u32::from(share.running == 0).min(self.free);
        let kept_for_others = (self.idle - own).min(self.keepable);
        self.free.saturating_sub(kept_for_others).max(own).min(share.most - share.running)
    }

    /// Whose turn it is: the highest priority, then the fewest attempts, then whoever has waited longest.
    pub(super) fn next(&self, wanting: impl IntoIterator<Item = usize>) -> Option<usize> {
        let rank = |handler: &usize| {
            let share = &self.shares[*handler];
            (Reverse(share.priority), share.running, share.turn)
        };
        wanting.into_iter().filter(|handler| self.room(*handler) > 0).min_by_key(rank)
    }

    /// Whether a new tick may start at once, and so pass the executions that are waiting.
    pub(super) fn may_start_now(&self, handler: usize) -> bool {
        let share = &self.shares[handler];
        let is_ahead =
            |other: &Share| other.is_waiting && other.running < other.most && other.priority >= share.priority;
        let has_kept_slot = share.running == 0 && self.keepable > 0 && !share.is_waiting;
        self.room(handler) > 0 && (has_kept_slot || !self.shares.iter().any(is_ahead))
    }

    /// Whether a handler must leave the free slots to `other`, which has more executions than it has been offered.
    pub(super) fn yields(&self, handler: usize, other: usize) -> bool {
        self.shares[handler].running > 0 && self.shares[handler].priority < self.shares[other].priority
    }

    pub(super) fn set_waiting(&mut self, handler: usize, is_waiting: bool) {
        self.shares[handler].is_waiting = is_waiting;
    }

    /// Gives a slot to a handler that has [room](Self::room). One that gets a second no longer needs one kept.
    pub(super) fn start(&mut self, handler: usize) {
        let share = &mut self.shares[handler];
        let is_kept = share.running == 0 && self.free <= self.idle.min(self.keepable);
        self.turns += 1;
        self.free -= 1;
        self.idle -= u32::from(share.running == 0);
        self.keepable += u32::from(replace(&mut share.has_kept, is_kept));
        self.keepable -= u32::from(is_kept);
        share.running += 1;
        share.turn = self.turns;
    }

    pub(super) fn end(&mut self, handler: usize) {
        let share = &mut self.shares[handler];
        share.running -= 1;
        self.free += 1;
        self.idle += u32::from(share.running == 0);
        self.keepable += u32::from(replace(&mut share.has_kept, false));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: u32 = u32::MAX;

    fn fill(limits: &mut Limits, wanting: &[usize]) -> Vec<usize> {
        std::iter::from_fn(|| limits.next(wanting.iter().copied()).inspect(|handler| limits.start(*handler))).collect()
    }

    fn running(limits: &Limits) -> Vec<u32> {
        limits.shares.iter().map(|share| share.running).collect()
    }

    #[test]
    fn a_slot_is_kept_for_each_idle_handler() {
        let mut limits = Limits::new(100, [(0, ANY); 3]);
        fill(&mut limits, &[0]);
        assert_eq!(running(&limits), [98, 0, 0]);
        fill(&mut limits, &[0, 1]);
        assert_eq!(running(&limits), [98, 1, 0]);
    }

    #[test]
    fn kept_slots_come_to_at_most_a_quarter() {
        let mut limits = Limits::new(8, [(1, ANY), (0, ANY), (0, ANY), (0, ANY), (0, ANY)]);
        let started = fill(&mut limits, &[0, 1, 2, 3, 4]);
        assert_eq!(running(&limits), [6, 1, 1, 0, 0]);
        limits.end(started[0]);
        limits.end(started[7]);
        fill(&mut limits, &[0, 1, 2, 3, 4]);
        assert_eq!(running(&limits), [6, 1, 0, 1, 0]);
    }

    #[test]
    fn a_handler_gives_back_its_kept_slot_once_it_has_others() {
        let mut limits = Limits::new(8, [(0, ANY); 3]);
        let first = fill(&mut limits, &[0]);
        fill(&mut limits, &[1]);
        for handler in first {
            limits.end(handler);
        }
        fill(&mut limits, &[1]);
        fill(&mut limits, &[0]);
        fill(&mut limits, &[2]);
        assert_eq!(running(&limits), [1, 6, 1]);
    }

    #[test]
    fn higher_priorities_go_first_and_equals_share() {
        let mut limits = Limits::new(21, [(0, ANY), (5, 4), (0, ANY), (-1, ANY)]);
        fill(&mut limits, &[0, 1, 2, 3]);
        assert_eq!(running(&limits), [8, 4, 8, 1]);
    }

    #[test]
    fn equals_take_turns_at_a_single_slot() {
        let mut limits = Limits::new(1, [(0, ANY); 3]);
        let mut turn = || fill(&mut limits, &[0, 1, 2]).pop().inspect(|handler| limits.end(*handler)).unwrap();
        assert_eq!([(); 5].map(|()| turn()), [0, 1, 2, 0, 1]);
    }

    #[test]
    fn a_new_tick_passes_only_lower_priorities_unless_it_has_a_kept_slot() {
        let mut limits = Limits::new(100, [(0, ANY), (0, ANY), (1, ANY)]);
        limits.set_waiting(0, true);
        assert_eq!([0, 1, 2].map(|handler| limits.may_start_now(handler)), [false, true, true]);
        limits.start(1);
        limits.start(2);
        assert_eq!([1, 2].map(|handler| limits.may_start_now(handler)), [false, true]);
    }

    #[test]
    fn no_order_of_starts_and_ends_passes_a_limit_or_loses_a_slot() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..200 {
            let slots = random.u32(1..30);
            let handlers: Vec<_> = (0..random.usize(1..12)).map(|_| (random.i32(-1..2), random.u32(1..20))).collect();
            let mut limits = Limits::new(slots, handlers.clone());
            let mut started = Vec::new();
            for _ in 0..200 {
                match limits.next([random.usize(..handlers.len())]) {
                    Some(handler) if random.u8(..3) > 0 => {
                        limits.start(handler);
                        started.push(handler);
                    }
                    _ if !started.is_empty() => limits.end(started.swap_remove(random.usize(..started.len()))),
                    _ => {}
                }
                assert_eq!(running(&limits).iter().sum::<u32>() + limits.free, slots);
                assert!(limits.shares.iter().all(|share| share.running <= share.most));
            }
        }
    }
}
