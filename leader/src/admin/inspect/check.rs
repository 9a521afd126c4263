//! What the doctor finds.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::error::Error;

/// How a [`Check`] came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing needs doing.
    Passed,
    /// Elections work, but at some risk.
    Warning,
    /// Elections or jobs will fail, or are open to the public.
    Failed,
}

/// One finding of [`Inspector::doctor`](super::Inspector::doctor).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was checked: `connection`, `schema`, `indexes`, `grants`, `clock`, `access`, `settings`, `primary`,
    /// `durability` or `cluster`.
    pub name: &'static str,
    /// How it came out.
    pub verdict: Verdict,
    /// What was found.
    pub finding: String,
    /// What to do, unless it passed.
    pub remedy: Option<String>,
    /// The SQL that the remedy speaks of, if any.
    pub statements: Vec<String>,
}

impl Check {
    pub(super) fn passed(name: &'static str, finding: impl Into<String>) -> Self {
        Self { name, verdict: Verdict::Passed, finding: finding.into(), remedy: None, statements: Vec::new() }
    }

    pub(super) fn warning(name: &'static str, finding: impl Into<String>, remedy: &str) -> Self {
        Self { verdict: Verdict::Warning, remedy: Some(remedy.to_owned()), ..Self::passed(name, finding) }
    }

    pub(super) fn failed(name: &'static str, finding: impl Into<String>, remedy: &str) -> Self {
        Self { verdict: Verdict::Failed, ..Self::warning(name, finding, remedy) }
    }

    pub(super) fn unfinished(name: &'static str, error: &Error) -> Self {
        Self::failed(name, format!("could not be checked: {error}"), "Fix that, and check again.")
    }
}
