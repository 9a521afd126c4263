//! The tests that every [`LeaseStore`] must pass, decorators included. They need the feature `conformance`.
//!
//! [`store_conformance!`](crate::store_conformance) makes one `#[test]` of each case:
//!
//! ```
//! mod memory {
//!     leader::store_conformance!(async || Some((leader::store::MemoryStore::new(), ())));
//! }
//! ```
//!
//! The cases come in tiers, and a store that lacks one names the others: `store_conformance!(core, candidates: ..)`.
//!
//! | Tier | Checks | Needed for |
//! |---|---|---|
//! | `core` | exclusion, rising tokens, stale holders, minimum leases and slots | every election |
//! | `clock` | exact times of expiry, and tokens that follow the store's clock | takeovers on time at a first try |
//! | `candidates` | the registry | strategies and shards |
//!
//! Each case works in a namespace of its own, so they can share a store. They run on real time, in a second or two.

#![allow(clippy::expect_used, clippy::panic, clippy::missing_panics_doc, reason = "a test reports by panicking")]
#![allow(missing_docs, reason = "the name of a case says what it checks")]

mod bench;
mod candidates;
mod clock;
mod leases;

use std::time::Duration;

#[doc(hidden)]
pub use self::bench::Bench;
use super::LeaseStore;

/// Makes a `#[test]` of each [conformance](crate::store::conformance) case.
///
/// The argument is an async closure that gives `Some((store, anything))`, where `anything` is kept until the case
/// ends. It gives `None` to skip the case, and must then say so itself. Without tiers before it, it gets all three.
#[macro_export]
macro_rules! store_conformance {
    (@tier core $form:ident $open:expr) => {
        $crate::store_conformance! { @$form $open =>
            one_wins_and_the_other_loses,
            a_lease_expires_and_its_renewal_does_not_revive_it,
            a_renewal_extends_and_never_shortens,
            a_stale_holder_can_neither_renew_nor_release,
            tokens_rise,
            tokens_rise_across_pruning,
            a_minimum_lease_outlasts_release_and_silence,
            an_unused_lease_gives_up_its_minimum,
            a_repeated_request_recognises_its_own_hold,
            one_of_many_contenders_wins_a_new_name,
            overlapping_batches_give_each_row_one_winner,
            names_and_keys_are_exact,
            a_full_batch_is_answered_in_order,
            slots_of_a_group_are_independent,
        }
    };
    (@tier clock $form:ident $open:expr) => {
        $crate::store_conformance! { @$form $open =>
            tokens_follow_the_clock,
            a_lease_is_over_exactly_at_its_expiry,
            a_row_is_pruned_as_soon_as_it_has_been_idle_for_long_enough,
        }
    };
    (@tier candidates $form:ident $open:expr) => {
        $crate::store_conformance! { @$form $open =>
            candidates_are_listed_until_they_expire,
            candidates_keep_their_counts,
            dead_candidates_are_pruned,
        }
    };
    // For our own stores that are too slow to start for each case.
    (@calls $open:expr => $($case:ident,)*) => {$(
        $crate::store::conformance::run($open, $crate::store::conformance::cases::$case);
    )*};
    (@cases $open:expr => $($case:ident,)*) => {$(
        #[test]
        fn $case() {
            $crate::store::conformance::run($open, $crate::store::conformance::cases::$case);
        }
    )*};
    ($($tier:ident),+: $open:expr) => {
        $($crate::store_conformance! { @tier $tier cases $open })+
    };
    ($open:expr) => {
        $crate::store_conformance! { core, clock, candidates: $open }
    };
}

#[doc(hidden)]
pub mod cases {
    pub use super::candidates::*;
    pub use super::clock::*;
    pub use super::leases::*;
}

#[doc(hidden)]
pub fn run<S: LeaseStore, K>(open: impl AsyncFnOnce() -> Option<(S, K)>, case: impl AsyncFnOnce(Bench)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async {
        let Some((store, _kept)) = open().await else { return };
        tokio::time::timeout(Duration::from_secs(120), case(Bench::new(store))).await.expect("the case should end");
    });
}
