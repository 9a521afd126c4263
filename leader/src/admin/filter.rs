//! What narrows a listing.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Narrows a listing, and picks its page. Each listing says which fields it heeds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Filter {
    /// Only this name. For a handler or an actor, case and outer spaces don't matter.
    pub name: Option<String>,
    /// Only exactly this key.
    pub key: Option<String>,
    /// Only keys that contain this, whatever its outer spaces and the case of ASCII letters.
    pub search: Option<String>,
    /// Only errors that contain this, likewise.
    pub error: Option<String>,
    /// Only from this time on.
    pub since: Option<Timestamp>,
    /// Only up to this time, which is included.
    pub until: Option<Timestamp>,
    /// Only this action of the audit log, in any case.
    pub action: Option<String>,
    /// Only this state, in any case.
    pub state: Option<String>,
    /// Only this node id.
    pub node: Option<String>,
    /// The [`next`](super::Page::next) of the previous page.
    pub after: Option<String>,
    /// The size of the page, from 1 to 1,000. The default is 50.
    pub limit: Option<u32>,
}

impl Filter {
    /// The first page of everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only this key.
    pub fn key(self, key: impl Display) -> Self {
        Self { key: Some(key.to_string()), ..self }
    }

    /// Only keys that contain this.
    pub fn search(self, text: impl Into<String>) -> Self {
        Self { search: Some(text.into()), ..self }
    }

    /// Only errors that contain this.
    pub fn error(self, text: impl Into<String>) -> Self {
        Self { error: Some(text.into()), ..self }
    }

    /// Only from this time on.
    pub fn since(self, time: Timestamp) -> Self {
        Self { since: Some(time), ..self }
    }

    /// Only up to this time.
    pub fn until(self, time: Timestamp) -> Self {
        Self { until: Some(time), ..self }
    }

    /// Only this action of the audit log.
    pub fn action(self, action: impl Into<String>) -> Self {
        Self { action: Some(action.into()), ..self }
    }

    /// Only this state.
    pub fn state(self, state: impl Display) -> Self {
        Self { state: Some(state.to_string()), ..self }
    }

    /// Only this node id.
    pub fn node(self, node: impl Into<String>) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    /// The page that follows the one whose [`next`](super::Page::next) this is.
    pub fn after(self, next: impl Into<String>) -> Self {
        Self { after: Some(next.into()), ..self }
    }

    /// The size of the page.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Whether it leaves anything out, other than by paging.
    #[doc(hidden)]
    pub fn is_narrowed(&self) -> bool {
        Self { after: None, limit: None, ..self.clone() } != Self::new()
    }

    /// Which of `known` the state is, if one was given.
    pub(super) fn state_among<'a>(&self, known: &[&'a str]) -> Result<Option<&'a str>, Error> {
        let find = |state: &String| {
            let found = known.iter().copied().find(|known| *known == snake_case(state));
            found.ok_or_else(|| Error::invalid(format!("the state must be one of: {}", known.join(", "))))
        };
        self.state.as_ref().map(find).transpose()
    }
}

pub(super) fn snake_case(text: &str) -> String {
    text.trim().replace(['-', ' '], "_").to_ascii_lowercase()
}
