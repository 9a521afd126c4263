//! Runs the Rust snippets of the manual as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    actix: "docs/actix.md",
    console: "docs/console.md",
    elections: "docs/elections.md",
    events: "docs/events.md",
    scheduling: "docs/scheduling.md",
    metrics: "docs/metrics.md",
    remote: "docs/remote.md",
    testing: "docs/testing.md",
}
