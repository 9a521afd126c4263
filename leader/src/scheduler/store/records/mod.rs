//! Declared jobs on a server that keeps records: one for the namespace's handlers, and one for each job.
//!
//! A job's lease and its record can't change together. So the lease is acquired before a claim is written, and released
//! after its end is: a crash between the two leaves only a lease to run out.

mod format;
mod job_store;
mod shelf;

pub(crate) use self::job_store::{RecordJobs, needs_sql};
