//! What makes a change safe to send from a stale page, and to send twice.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The terms on which a change is made. `Terms::from` an execution or a lease expects it to be as it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Terms {
    /// The state that the author saw: any part of what the audit record will have as
    /// [`before`](super::AuditRecord::before). If that differs, the change is [refused](crate::ErrorKind::Refused).
    pub expect: Option<Value>,
    /// Any text of 1 to 200 bytes. For a day, the same change by the same actor with this id is not made again, and
    /// gets the first one's record.
    pub request_id: Option<String>,
}

impl Terms {
    /// None.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only from this state.
    pub fn expect(self, state: Value) -> Self {
        Self { expect: Some(state), ..self }
    }

    /// Only once for this id.
    pub fn request_id(self, id: impl Into<String>) -> Self {
        Self { request_id: Some(id.into()), ..self }
    }
}

/// Whether `found` is as `expected`, but for fields that only it has.
pub(super) fn meets(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, field)| meets(&found[name], field)),
        (Value::Array(found), Value::Array(items)) => {
            found.len() == items.len() && found.iter().zip(items).all(|(found, item)| meets(found, item))
        }
        _ => found == expected,
    }
}
