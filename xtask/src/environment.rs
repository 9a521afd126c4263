//! Settings from the environment.

/// Whether `CI` is set, in which case a suite that can't run is a failure.
pub fn in_ci() -> bool {
    variable("CI").is_some()
}

/// Reads an environment variable. Empty counts as unset, so that an `export` line can clear one.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
