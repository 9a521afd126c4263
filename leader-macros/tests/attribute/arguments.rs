//! Patterns, `#[lease]`, and when arguments are dropped.

use std::cell::RefCell;

use leader::{ElectorFactory, Lease, leader};

use crate::{hold, is_guarded, with_factory};

type Log = RefCell<Vec<(u8, bool)>>;

/// Logs its number when dropped, and whether that was under a lease.
struct Noisy<'a>(u8, &'a Log);

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push((self.0, is_guarded()));
    }
}

/// Defines the same method with the given attribute and without.
macro_rules! twins {
    ($guarded:ident, $plain:ident, $($asyncness:ident)?) => {
        twins!(@one #[leader("drop")] $guarded, $($asyncness)?);
        twins!(@one #[allow(clippy::unused_async, clippy::needless_pass_by_value)] $plain, $($asyncness)?);
    };
    (@one #[$attr:meta] $name:ident, $($asyncness:ident)?) => {
        #[$attr]
        $($asyncness)? fn $name(self, _unused: Self, _: Self, (_, mut part): (Self, Self), last: Self) {
            part.0 += 10;
            let _local = Noisy(self.0 + 20, last.1);
        }
    };
}

impl Noisy<'_> {
    twins!(guarded_async, plain_async, async);
    twins!(guarded_blocking, plain_blocking,);
}

#[tokio::test]
async fn arguments_are_dropped_in_the_usual_order_and_under_the_lease() {
    let log = Log::default();
    let n = |number| Noisy(number, &log);
    let as_if_guarded = || log.take().into_iter().map(|(number, _)| (number, true)).collect::<Vec<_>>();

    with_factory(async |_| {
        n(0).plain_async(n(1), n(2), (n(3), n(4)), n(5)).await;
        let expected = as_if_guarded();
        n(0).guarded_async(n(1), n(2), (n(3), n(4)), n(5)).await.unwrap();
        assert_eq!(log.take(), expected);

        n(0).plain_blocking(n(1), n(2), (n(3), n(4)), n(5));
        let expected = as_if_guarded();
        n(0).guarded_blocking(n(1), n(2), (n(3), n(4)), n(5)).unwrap();
        assert_eq!(log.take(), expected);
    })
    .await;
}

#[tokio::test]
async fn options_see_the_variables_of_a_pattern() {
    struct Path<T>(T);

    #[leader("pattern", key = format!("{tenant}/{region}"))]
    async fn visit(Path((tenant, mut visits)): Path<(String, u8)>, region: &str, &[step, _]: &[u8; 2]) -> String {
        visits += step;
        format!("{tenant} {visits}")
    }

    with_factory(async |factory| {
        let _rival = hold(factory.elector("pattern").key("acme/eu")).await;
        assert_eq!(visit(Path(("acme".into(), 1)), "eu", &[2, 0]).await.unwrap(), None);
        assert_eq!(visit(Path(("acme".into(), 1)), "us", &[2, 0]).await.unwrap().unwrap(), "acme 3");
    })
    .await;
}

#[tokio::test]
async fn the_lease_parameter_leaves_the_signature() {
    #[leader("token")]
    async fn token(before: u8, #[lease] lease: Lease, after: u8) -> (u8, u64, u8) {
        (before, lease.token(), after)
    }

    #[leader("token")]
    fn blocking_token(#[lease] lease: Lease) -> u64 {
        lease.token()
    }

    with_factory(async |_| {
        let (before, first, after) = token(1, 2).await.unwrap().unwrap();
        assert_eq!((before, after), (1, 2));
        assert!(blocking_token().unwrap() > Some(first));
    })
    .await;
}

#[test]
#[deny(unused, unfulfilled_lint_expectations)]
fn attributes_on_parameters_and_in_the_body_still_apply() {
    #[leader("attributes")]
    fn sum(#[cfg(not(test))] absent: u8, #[cfg(test)] present: u8, #[expect(unused_variables)] spare: u8) -> u8 {
        #![expect(unused_mut)]
        let mut sum = present;
        sum + 1
    }

    assert_eq!(ElectorFactory::in_memory().sync_scope(|| sum(1, 9)).unwrap(), Some(2));
}
