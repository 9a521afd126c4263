//! What a replica does beyond what the last release can.

mod import;
mod load;

use leader::Timestamp;
use leader::scheduler::Job;

use crate::replica::{Additions, patient};
use crate::workload::IMPORT;

pub(crate) const ALL: Additions = Additions {
    jobs: || load::jobs().into_iter().chain([Job::new(IMPORT, import::attempt)]).map(patient).collect(),
    start: |client| drop(tokio::spawn(import::race(client))),
    since: |execution| execution.since().map_or(0, Timestamp::as_microsecond),
};
