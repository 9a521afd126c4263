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
//! Each case works in a namespace of its own, so they can share a store. They run on real time, in a second or two.

#![allow(clippy::expect_used, clippy::panic, clippy::missing_panics_doc, reason = "a test reports by panicking")]
#![allow(missing_docs, reason = "the name of a case says what it checks")]

mod candidates;
mod leases;

use std::sync::Arc;
use std::time::Duration;

use super::{Acquire, Acquired, HolderId, LeaseId, LeaseStore, Node, Release, Released, Renew};

/// Makes a `#[test]` of each [conformance](crate::store::conformance) case.
///
/// The argument is an async closure that gives `Some((store, anything))`, where `anything` is kept until the case
/// ends. It gives `None` to skip the case, and must then say so itself.
#[macro_export]
macro_rules! store_conformance {
    ($open:expr) => {
        $crate::store_conformance! { @cases $open =>
            one_wins_and_the_other_loses,
            a_lease_expires_and_its_renewal_does_not_revive_it,
            a_renewal_extends_and_never_shortens,
            a_stale_holder_can_neither_renew_nor_release,
            tokens_rise_and_follow_the_clock,
            tokens_rise_across_pruning,
            a_minimum_lease_outlasts_release_and_silence,
            an_unused_lease_gives_up_its_minimum,
            a_repeated_request_recognises_its_own_hold,
            one_of_many_contenders_wins_a_new_name,
            overlapping_batches_give_each_row_one_winner,
            names_and_keys_are_exact,
            a_full_batch_is_answered_in_order,
            slots_of_a_group_are_independent,
            candidates_are_listed_until_they_expire,
            candidates_keep_their_counts,
            dead_candidates_are_pruned,
        }
    };
    (@cases $open:expr => $($case:ident,)*) => {$(
        #[test]
        fn $case() {
            $crate::store::conformance::run($open, $crate::store::conformance::cases::$case);
        }
    )*};
}

#[doc(hidden)]
pub mod cases {
    pub use super::candidates::*;
    pub use super::leases::*;
}

#[doc(hidden)]
pub fn run<S: LeaseStore, K>(open: impl AsyncFnOnce() -> Option<(S, K)>, case: impl AsyncFnOnce(Bench)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async {
        let Some((store, _kept)) = open().await else { return };
        let bench =
            Bench { store: Arc::new(store), namespace: format!("conformance-{}", HolderId::fresh().get()).into() };
        tokio::time::timeout(Duration::from_secs(120), case(bench)).await.expect("the case should end");
    });
}

const SHORT: Duration = Duration::from_millis(400);
const LONG: Duration = Duration::from_secs(600);

#[doc(hidden)]
#[expect(missing_debug_implementations, reason = "only the cases see it")]
pub struct Bench {
    store: Arc<dyn LeaseStore>,
    namespace: Arc<str>,
}

impl Bench {
    fn id(&self, name: &str, key: &str) -> LeaseId {
        LeaseId::new(&self.namespace, name, key)
    }

    /// A new holder's request for the name `job`. All have one node id, which must give no rights.
    fn request(&self, lease: Duration) -> Acquire {
        let node = Node::new("node", Some("http://node"));
        Acquire { id: self.id("job", ""), slot: 0, holder: HolderId::fresh(), node, lease, min_lease: Duration::ZERO }
    }

    /// Repeats what is locked or unavailable, as a factory would.
    async fn acquire_all(&self, requests: &[Acquire]) -> Vec<Acquired> {
        loop {
            match self.store.acquire(requests).await {
                Ok(answers) if !answers.contains(&Acquired::Locked) => return answers,
                Err(error) if !error.is_transient() => panic!("acquire failed: {error}"),
                _ => tokio::time::sleep(Duration::from_millis(fastrand::u64(1..20))).await,
            }
        }
    }

    /// The token, if the request wins.
    async fn acquire(&self, request: &Acquire) -> Option<u64> {
        token(self.acquire_all(std::slice::from_ref(request)).await[0])
    }

    async fn win(&self, request: &Acquire) -> u64 {
        self.acquire(request).await.unwrap_or_else(|| panic!("{:?} should be free", request.id))
    }

    async fn renew(&self, of: &Acquire, lease: Duration) -> Option<Duration> {
        let request = Renew { id: of.id.clone(), slot: of.slot, holder: of.holder, lease };
        self.store.renew(&[request]).await.expect("renew")[0]
    }

    async fn release(&self, of: &Acquire) {
        assert_eq!(self.store.release(&[release(of)]).await.expect("release"), [Released::Done]);
    }

    /// The tokens of the live holders.
    async fn tokens(&self, id: &LeaseId) -> Vec<u64> {
        self.store.holders(id).await.expect("holders").iter().map(crate::Holder::token).collect()
    }

    async fn until_free(&self, id: &LeaseId) {
        until(async || self.tokens(id).await.is_empty()).await;
    }
}

fn release(of: &Acquire) -> Release {
    Release { id: of.id.clone(), slot: of.slot, holder: of.holder, keep_min_lease: true, wake: false }
}

fn token(answer: Acquired) -> Option<u64> {
    if let Acquired::Granted { token, .. } = answer { Some(token) } else { None }
}

async fn until(mut condition: impl AsyncFnMut() -> bool) {
    while !condition().await {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
