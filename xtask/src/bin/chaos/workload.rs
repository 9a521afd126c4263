//! What the replicas run, and the clock that every process logs by.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};

/// Short, so that about half of the faults outlast it.
pub(crate) const LEASE: Duration = Duration::from_millis(1_500);
/// The pause between a holder's steps.
pub(crate) const STEP: Duration = Duration::from_millis(50);
/// The time between a job's ticks.
pub(crate) const PERIOD: Duration = Duration::from_secs(1);

pub(crate) const SINGLE: &str = "single";
pub(crate) const GROUP: &str = "group";
pub(crate) const GROUP_SIZE: u32 = 2;
pub(crate) const CAMPAIGN: &str = "campaign";
/// A job that runs late and overlapping ticks, up to a small backlog.
pub(crate) const QUEUEING_JOB: &str = "queueing";
/// A job that skips them.
pub(crate) const SKIPPING_JOB: &str = "skipping";
pub(crate) const JOBS: [&str; 2] = [QUEUEING_JOB, SKIPPING_JOB];
/// A task that is enqueued once in each round, under the round's number as its key and unique id.
pub(crate) const IMPORT: &str = "import";
pub(crate) const ROUND: Duration = Duration::from_secs(3);
/// How many calls on each replica race to enqueue it.
pub(crate) const RACERS: usize = 16;
pub(crate) const PAGES: i64 = 6;

/// A job that no load touches, and that must stay on time under it.
pub(crate) const BYSTANDER: &str = "bystander";
/// How late it may start. That allows for a failover, since a handler may kill the process that has its shard.
pub(crate) const ON_TIME: Duration = Duration::from_secs(6);
/// The handlers of the tasks that make load.
pub(crate) const BURST: &str = "burst";
pub(crate) const LINE: &str = "line";
pub(crate) const HUNG: &str = "hung";
pub(crate) const CRASH: &str = "crash";
/// The slots of each node.
pub(crate) const CONCURRENCY: u32 = 32;

/// The start of a window, to a release that has none.
pub(crate) const UNKNOWN: i64 = -1;

/// Whether a round's import writes its pages, each with a checkpoint. The others only save checkpoints.
pub(crate) fn writes_pages(round: i64) -> bool {
    round % 2 == 0
}

/// Microseconds on the machine's monotonic clock, which all processes share and no skew touches.
pub(crate) fn now() -> i64 {
    micros(Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default())
}

/// How far this process's wall clock is ahead of [`now`].
pub(crate) fn wall_offset() -> i64 {
    // A pause between the two readings only lowers the result.
    let read = |_| micros(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()) - now();
    (0..5).map(read).max().unwrap_or_default()
}

pub(crate) fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}
