//! The gateway's JSON, in which bytes are base64, large numbers are strings, and what is zero is left out.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer};

use crate::error::{Error, ErrorKind};

pub(super) fn bytes(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Header {
    #[serde(deserialize_with = "number")]
    pub(super) revision: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Pair {
    #[serde(deserialize_with = "text")]
    pub(super) key: String,
    #[serde(deserialize_with = "text")]
    pub(super) value: String,
    #[serde(deserialize_with = "number")]
    pub(super) mod_revision: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Range {
    pub(super) kvs: Vec<Pair>,
    pub(super) more: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Transaction {
    pub(super) header: Header,
    pub(super) succeeded: bool,
    pub(super) responses: Vec<Response>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Response {
    pub(super) response_range: Range,
    pub(super) response_txn: Transaction,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) version: String,
    #[serde(deserialize_with = "number")]
    pub(super) db_size_in_use: u64,
}

#[derive(Deserialize)]
pub(super) struct Session {
    pub(super) token: String,
}

/// A gRPC status.
#[derive(Deserialize)]
pub(super) struct Refusal {
    code: u32,
    message: String,
}

impl Refusal {
    /// Whether a new login may help.
    pub(super) fn is_about_token(&self) -> bool {
        self.code == 16 || self.says("revision of auth store is old") || self.says("user name is empty")
    }

    /// Whether another member, or a later try, may do better.
    pub(super) fn is_transient(&self) -> bool {
        // Cancelled, unknown (as a timeout within the cluster is), late, overloaded, aborted and unavailable.
        matches!(self.code, 1 | 2 | 4 | 8 | 10 | 14) || self.says("learner")
    }

    pub(super) fn says(&self, words: &str) -> bool {
        self.message.contains(words)
    }

    pub(super) fn into_error(self) -> Error {
        let (kind, message) = match self.code {
            _ if self.is_about_token() || self.says("authentication failed") => {
                (ErrorKind::LoginRefused, "etcd refused the login")
            }
            7 => (ErrorKind::PermissionDenied, "this etcd user needs `readwrite` on the prefix /leader/"),
            _ if self.says("space exceeded") => {
                (ErrorKind::Backend, "etcd is full; compact and defragment it, and disarm its alarm")
            }
            _ if self.is_transient() => (ErrorKind::Unavailable, "etcd is not ready"),
            _ => (ErrorKind::Backend, "etcd failed"),
        };
        Error::new(kind, format!("{message}: {:?}", self.message))
    }
}
