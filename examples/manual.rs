//! Runs the Rust snippets of the manual as doctests. A test fails if a page that has any is left out.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    guide: "docs/guide.md",
    actix: "docs/actix.md",
    attribute: "docs/attribute.md",
    axum: "docs/axum.md",
    configuration: "docs/configuration.md",
    console: "docs/console.md",
    custom_stores: "docs/custom-stores.md",
    databases: "docs/databases.md",
    elections: "docs/elections.md",
    events: "docs/events.md",
    handlers: "docs/handlers.md",
    metrics: "docs/metrics.md",
    missed_runs: "docs/missed-runs.md",
    operations: "docs/operations.md",
    remote: "docs/remote.md",
    scheduling: "docs/scheduling.md",
    shedlock: "docs/shedlock.md",
    stores: "docs/stores.md",
    tasks: "docs/tasks.md",
    testing: "docs/testing.md",
}
