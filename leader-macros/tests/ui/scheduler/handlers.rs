use std::rc::Rc;

use leader::leader;
use leader::scheduler::{Execution, State};

struct Pool;

#[leader("a", job)]
async fn bare_state(_execution: Execution, _pool: Pool) {}

#[leader("a", job)]
fn state_that_is_not_clone(_pool: State<Pool>) {}

#[leader("a", job)]
async fn not_send() {
    let shared = Rc::new(1);
    async {}.await;
    drop(shared);
}

#[leader("a", job)]
async fn borrowed_transaction(execution: Execution) {
    drop(execution.complete(&mut Pool));
}

fn main() {}
