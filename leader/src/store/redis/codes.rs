//! What the client's errors mean.

use redis::RedisError;

use crate::error::{Error, ErrorKind};

pub(super) fn classify(error: RedisError) -> Error {
    let detail = error.detail().unwrap_or_default().to_owned();
    let (kind, message) = match (error.kind(), error.code().unwrap_or_default()) {
        (redis::ErrorKind::AuthenticationFailed, _) | (_, "NOAUTH" | "WRONGPASS" | "DENIED") => {
            (ErrorKind::LoginRefused, "Redis refused the login")
        }
        (_, code)
            if code == "NOPERM" || detail.contains("ACL failure") || detail.contains("user executing the script") =>
        {
            (ErrorKind::PermissionDenied, "this Redis user may not use a command or key that leader needs")
        }
        (_, "NOREPLICAS") => return unreplicated(&detail),
        (_, "READONLY") => (ErrorKind::ReadOnly, "Redis takes no writes here; name the primary, or its sentinels"),
        (redis::ErrorKind::InvalidClientConfig, _) => (ErrorKind::InvalidInput, "the settings for Redis can't be used"),
        (redis::ErrorKind::Io, _) => (ErrorKind::Unavailable, "could not reach Redis"),
        (_, code)
            if matches!(code, "LOADING" | "BUSY" | "MASTERDOWN" | "UNBLOCKED") || detail.contains("max number") =>
        {
            (ErrorKind::Unavailable, "Redis is not ready")
        }
        _ => (ErrorKind::Backend, "Redis failed"),
    };
    Error::new(kind, message).caused_by(error)
}

pub(super) fn unreplicated(finding: &str) -> Error {
    Error::unavailable(format!(
        "{finding}, so another server may have taken this one's place; \
         if a replica has gone for good, run `HDEL leader:records :replicas`, or set `replicas` in the URL"
    ))
}
