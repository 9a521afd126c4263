//! HTTP by curl, which spares `cargo xtask` the build of a client and of TLS.

use std::process::Command;

use anyhow::Context;

use crate::programs::CURL;

/// A request, to run with [`output`](crate::programs::output). An empty body is left out.
pub(super) fn request(method: &str, url: &str, json: &str) -> anyhow::Result<Command> {
    let mut command = Command::new(CURL.require()?);
    command.args(["--disable", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*", "--max-time", "5"]);
    command.args(["--request", method, url]);
    if !json.is_empty() {
        let kind = if method == "PATCH" { "merge-patch+json" } else { "json" };
        command.args(["--header", &format!("Content-Type: application/{kind}"), "--data-raw", json]);
    }
    Ok(command)
}

/// The first string of this name in compact JSON. It must hold no escapes.
pub(super) fn field(json: &str, name: &str) -> anyhow::Result<String> {
    let value = json.split_once(&format!("\"{name}\":\"")).and_then(|(_, rest)| rest.split('"').next());
    value.map(str::to_owned).with_context(|| format!("no `{name}` in {json}"))
}
