//! Has an attempt hold its job's row in a JVM's ShedLock table, so that each tick runs on one side.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::shared::Node;
use crate::error::Error;
use crate::event::SkipReason;
use crate::keeper::Hold;
use crate::scheduler::api::Definition;
use crate::scheduler::model::{Schedule, Source, Verdict};
use crate::scheduler::store::Offer;
use crate::store::sql::{Lock, Locked, SharedRow, Turn};
use crate::time::{after, before, next_second, until};

/// How early and how late the JVM's timer may be for a set time.
const EARLY: Duration = Duration::from_secs(30);
const LATE: Duration = Duration::from_secs(300);

/// For how long an execution is put back if its row is held, or can't be read.
const PAUSE: Duration = Duration::from_secs(1);

/// The row of a job, by any name that it has had.
pub(super) fn row<'a>(node: &'a Node, job: &Definition) -> Option<&'a Arc<SharedRow>> {
    [&job.name, &job.identity].into_iter().chain(&job.names).find_map(|name| node.keeper().shedlock.get(name))
}

/// Locks the job's row, if it has one, or gives a verdict in place of an attempt.
pub(super) async fn join(node: &Node, job: &Definition, offer: &Offer, hold: &Arc<Hold>) -> Option<Verdict> {
    let (keeper, row) = (node.keeper(), row(node, job)?);
    let locked = async {
        let turn = turn_of(node, job, offer).await?;
        let lease = job.settings.lease;
        let lock = Lock { holder: hold.holder, node: keeper.node.clone(), lease, min_lease: Duration::ZERO, turn };
        keeper.join_row(hold, row, lock).await
    };
    match locked.await {
        Ok(Locked::Granted) => None,
        Ok(Locked::Overtaken) => Some(offer.spent.skipped(SkipReason::ShedLock)),
        Ok(Locked::Held(_)) => Some(offer.spent.requeued(PAUSE)),
        Err(error) => {
            tracing::warn!(target: "leader", job = &*job.name, ?error, "could not lock a ShedLock row");
            Some(offer.spent.requeued(PAUSE))
        }
    }
}

/// `None` unless it is a tick. The schedule is read, since it may have been set at run time.
async fn turn_of(node: &Node, job: &Definition, offer: &Offer) -> Result<Option<Turn>, Error> {
    if !matches!(offer.source, Source::Tick | Source::Unknown) {
        return Ok(None);
    }
    let tick = offer.id.scheduled_at;
    let schedule = node.client.job(&job.name, &offer.key).await?.and_then(|job| job.schedule);
    let is_tick = |schedule: &Schedule| offer.source == Source::Tick || schedule.last_at_or_before(tick) == Some(tick);
    Ok(schedule.filter(is_tick).map(|schedule| turn(&schedule, tick, offer.was_claimed())))
}

/// A tick's share of time reaches at most half-way to its neighbours. All of that is needed for a period, which the JVM
/// counts from its own start.
fn turn(schedule: &Schedule, tick: Timestamp, was_claimed: bool) -> Turn {
    let next = schedule.next_after(tick).unwrap_or(Timestamp::MAX);
    let previous = schedule.last_at_or_before(before(tick, Duration::from_micros(1)));
    let gap_after = until(tick, next);
    let gap_before = previous.map_or(gap_after, |previous| until(previous, tick));
    let (early, late) = match (schedule.has_set_times(), gap_before.min(gap_after)) {
        (false, period) if next < Timestamp::MAX || previous.is_some() => (period / 2, period / 2),
        _ => (EARLY, LATE),
    };
    // The JVM's runs of later ticks say nothing about one that we have begun, or have been waiting to.
    let end = if was_claimed { before(next, early.min(gap_after / 2)) } else { Timestamp::MAX };
    // A column of whole seconds must not cut it short.
    let kept_until = next_second(after(tick, late.min(gap_after / 2))).min(next);
    Turn { theirs: before(tick, early.min(gap_before / 2))..end, kept_until }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_never_reaches_the_next_tick() {
        let tick = Timestamp::constant(1_893_456_000, 0);
        let cron = |expression| Schedule::cron(expression, "UTC").unwrap();
        let hour = Duration::from_secs(3_600);
        for (schedule, expected) in [
            (cron("0 0 * * *"), [-30_000, 300_000, 86_370_000]),
            (cron("*/5 * * * * *"), [-2_500, 3_000, 2_500]),
            (cron("0,2 0 * * * *"), [-30_000, 1_000, 1_000]),
            (Schedule::every(hour).unwrap(), [-1_800_000, 1_800_000, 1_800_000]),
            (Schedule::delay(hour).unwrap(), [-1_800_000, 1_800_000, 1_800_000]),
            (Schedule::every(Duration::from_millis(200)).unwrap(), [-100, 200, 100]),
        ] {
            let Turn { theirs, kept_until } = turn(&schedule, tick, true);
            let offsets = [theirs.start, kept_until, theirs.end].map(|time| tick.duration_until(time).as_millis());
            assert_eq!(offsets, expected, "{schedule}");
            assert_eq!(turn(&schedule, tick, false).theirs, theirs.start..Timestamp::MAX);
        }
        assert_eq!(turn(&Schedule::delay(hour).unwrap().until(tick), tick, false).kept_until, tick + LATE);
    }
}
