use leader::{Lease, leader};

#[leader("a")]
struct NotAFunction;

trait Task {
    #[leader("a")]
    fn no_body(&self);

    #[leader("a")]
    fn lease_as_self(#[lease] &self) {}
}

#[leader("a")]
const fn constant() {}

#[leader("a", timeout = "1s")]
fn blocking_with_a_timeout() {}

#[leader("a")]
async fn two_leases(#[lease] _first: Lease, #[lease] _second: Lease) {}

#[leader("a")]
async fn lease_with_arguments(#[lease("30s")] _lease: Lease) {}

#[leader("a")]
async fn borrowed_lease(#[lease] _lease: &Lease) {}

#[leader("a", failed = |_| ())]
async fn failed_alone() {}

#[leader("a", skipped = 0)]
async fn skipped_alone() -> u8 {
    1
}

#[leader("a", skipped = panic!(), failed = |_| panic!())]
async fn skipped_but_never_returns() -> ! {
    loop {}
}

fn main() {}
