use super::skip;
use crate::clusters::Engine;

/// The URL of the server that all tests share. Gives `None`, with a notice, if there is none. In CI it panics.
pub fn shared_url(engine: Engine) -> Option<String> {
    let url = crate::variable(engine.url_variable());
    if url.is_none() {
        skip::suite(&engine.to_string(), &format!("{} is not set", engine.url_variable()));
    }
    url
}

/// Runs `start`, which starts a server or cluster of the test's own.
///
/// Gives `None`, with a notice, if the engine is not installed. In CI it panics.
pub fn own<T>(engine: Engine, start: impl FnOnce(Engine) -> anyhow::Result<T>) -> Option<T> {
    if let Some(missing) = engine.programs().iter().find(|program| program.find().is_none()) {
        skip::suite(&engine.to_string(), &format!("`{}` is not installed", missing.name));
        return None;
    }
    Some(start(engine).unwrap_or_else(|error| panic!("could not start {engine}: {error:#}")))
}
