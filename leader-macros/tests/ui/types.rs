use std::pin::Pin;

use leader::leader;

type Fallible<T> = Result<T, String>;
struct QueryResult;
type Task = Pin<Box<dyn Future<Output = ()>>>;

#[leader("a")]
async fn hidden_result() -> Fallible<()> {
    Ok(())
}

#[leader("a")]
async fn opaque_result() -> impl std::fmt::Debug {
    "x".parse::<u8>()
}

#[leader("a")]
fn hidden_future() -> Task {
    Box::pin(async {})
}

#[leader("a", skipped = Ok(()))]
async fn no_conversion() -> Result<(), String> {
    Ok(())
}

#[leader("a")]
async fn not_a_lease(#[lease] _lease: u64) {}

#[leader("a")]
async fn not_a_result() -> QueryResult {
    QueryResult
}

fn main() {}
