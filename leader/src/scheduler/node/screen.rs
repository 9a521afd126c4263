//! Whether an execution that has been taken is still to be attempted.

use std::time::Duration;

use super::shared::Node;
use crate::event::SkipReason;
use crate::scheduler::api::Definition;
use crate::scheduler::model::{Source, Verdict};
use crate::scheduler::store::{Offer, Standing};

/// For how long an execution is put back, if this node can't tell, or must leave it to another.
const PAUSE: Duration = Duration::from_secs(1);

/// Gives a verdict in place of an attempt, if there is to be none. A first attempt that is on time costs no request.
pub(super) async fn screen(node: &Node, job: &Definition, offer: &Offer, lateness: Duration) -> Option<Verdict> {
    let spent = offer.spent;
    let may_be_tick = matches!(offer.source, Source::Tick | Source::Unknown);
    let is_late =
        may_be_tick && !offer.was_claimed() && lateness > node.tuning.grace() && job.policy.skips_late_tick(true);
    let may_be_removed = offer.source == Source::Tick && offer.was_claimed();
    if job.is_enabled && !is_late && !may_be_removed {
        return spent.exhausted();
    }
    if job.is_enabled && is_late && offer.source == Source::Tick && job.policy.skips_late_tick(false) {
        return Some(spent.skipped(SkipReason::Missed));
    }
    let standing = node.client.retrying(|| node.standings.send((offer.id, offer.line()))).await;
    let Ok(Standing { has_job, has_successor, is_disabled, .. }) = standing else { return Some(spent.requeued(PAUSE)) };
    if !job.is_enabled {
        // Otherwise a later deploy has switched it on.
        Some(if is_disabled { spent.cancelled("the job is disabled".into()) } else { spent.requeued(PAUSE) })
    } else if offer.source == Source::Tick && !has_job {
        Some(spent.skipped(SkipReason::Removed))
    } else if is_late && has_job && job.policy.skips_late_tick(has_successor) {
        Some(spent.skipped(SkipReason::Missed))
    } else {
        spent.exhausted()
    }
}
