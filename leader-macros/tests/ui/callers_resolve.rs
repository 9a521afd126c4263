//! Despite a mistake, callers and traits see the signature that was meant.

use leader::{Lease, leader};

#[leader("a", lease = "soon", key = tenant)]
async fn bad_option(tenant: &str, #[lease] lease: Lease) -> anyhow::Result<u64> {
    Ok(lease.token())
}

#[leader("a")]
async fn half_typed_body(text: &str) -> usize {
    text.
}

trait Task {
    async fn run(&self) -> anyhow::Result<u8>;
}

impl Task for () {
    #[leader("a", skiped = Ok(0))]
    async fn run(&self) -> anyhow::Result<u8> {
        Ok(1)
    }
}

async fn caller() -> anyhow::Result<(Option<u64>, Option<usize>)> {
    Ok((bad_option("a").await?, half_typed_body("a").await?))
}

fn main() {}
