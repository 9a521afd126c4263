//! What a scrape shows, and whether the dashboard, the alerts and the manual agree with it.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod alerts;
mod conformance;
mod elections;
mod in_step;
mod labels;
mod recorder;
mod scheduler;
mod store;
mod support;
