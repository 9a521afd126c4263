use leader::leader;

#[leader("")]
async fn empty_name() {}

#[leader(7)]
async fn numeric_name() {}

#[leader("a", lease = "30")]
async fn no_unit() {}

#[leader("a", lease = 30)]
async fn number() {}

#[leader("a", lease = "0s")]
async fn too_short() {}

#[leader("a", wait = "-1s")]
async fn negative() {}

#[leader("a", min_lease = "5M")]
async fn ambiguous() {}

#[leader("a", timeout = "0s")]
async fn no_time() {}

#[leader("a", max_leaders = 0)]
async fn no_leaders() {}

#[leader("a", max_leaders = -1)]
async fn negative_leaders() {}

#[leader("a", auto_extend = "no")]
async fn quoted_flag() {}

#[leader("a", returns = "Result")]
async fn misspelt_choice() {}

#[leader("sync-{tenant}")]
async fn formatted_name(tenant: u32) {
    let _ = tenant;
}

fn main() {}
