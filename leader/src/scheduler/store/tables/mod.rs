//! What a job store does, on rows in memory. It scans where a database has indexes, so it suits few rows: those of a
//! test, or of one job.

mod ledger;
mod realign;
mod reports;
mod rows;
mod work;

pub(super) use self::rows::{Handler, Job, Open, Tables, parse};
pub(super) use self::work::Work;
