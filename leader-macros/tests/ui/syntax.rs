use leader::leader;

#[leader]
async fn no_arguments() {}

#[leader(lease = "30s")]
async fn no_name() {}

#[leader(name = "a", lease = "30s")]
async fn name_as_an_option() {}

#[leader("a", "30s")]
async fn value_without_an_option() {}

#[leader("a", leese = "30s")]
async fn misspelt() {}

#[leader("a", lockAtMostFor = "30s")]
async fn from_another_library() {}

#[leader("a", colour = "red", lease = "30s")]
async fn unknown() {}

#[leader("a", lease = "30s", lease = "1m")]
async fn twice() {}

#[leader("a", lease)]
async fn no_value() {}

#[leader("a", lease: "30s")]
async fn colon() {}

#[leader("a", lease = "30s" wait = "1s")]
async fn no_comma() {}

#[leader("a", key = (tenant.), lease = "30s")]
async fn half_typed_option(tenant: u8) {}

#[leader("a", job = true)]
async fn flag_with_a_value() {}

fn main() {}
