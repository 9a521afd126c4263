//! Events as `tracing` output. A follower says nothing above `debug`, and users' text is escaped.

use tracing::{debug, info, trace, warn};

use super::{Event, RunStatus, SkipReason};

pub(super) fn log(event: &Event) {
    macro_rules! about {
        ($level:ident, $grant:expr, $($rest:tt)*) => {
            $level!(target: "leader", lease = %$grant.id, slot = $grant.slot, token = $grant.token, $($rest)*)
        };
    }
    match event {
        Event::Attempt { id, .. } => trace!(target: "leader", lease = %id, "bidding"),
        Event::Skipped { id, waited } => debug!(target: "leader", lease = %id, ?waited, "skipped"),
        Event::Cancelled { id } => debug!(target: "leader", lease = %id, "bid cancelled"),
        Event::BackendFailed { id, error } => warn!(target: "leader", lease = %id, ?error, "election failed"),
        Event::Elected { grant, waited, .. } => about!(info, grant, ?waited, "elected"),
        Event::Renewed { grant } => about!(trace, grant, "renewed"),
        Event::RenewalFailed { grant, error } => about!(warn, grant, ?error, "renewal failed"),
        Event::Lost { grant } => about!(warn, grant, "lease lost"),
        // An attempt has lines of its own, which say what happens next.
        Event::Finished { is_attempt: true, .. }
        | Event::AttemptStarted { .. }
        | Event::AttemptEnded { .. }
        | Event::Sampled { .. } => {}
        Event::Finished { grant, status: status @ (RunStatus::Succeeded | RunStatus::Cancelled), elapsed, .. } => {
            about!(info, grant, %status, ?elapsed, "run finished");
        }
        Event::Finished { grant, status, elapsed, error, .. } => {
            about!(warn, grant, %status, ?elapsed, error = error.as_deref(), "run finished");
        }
        Event::Released { grant } => about!(debug, grant, "released"),
        Event::ReleaseFailed { grant, error } => about!(warn, grant, ?error, "release failed; the lease will expire"),
        Event::CampaignStarted { id } => debug!(target: "leader", lease = %id, "campaign started"),
        Event::CampaignEnded { id, failed: true } => {
            warn!(target: "leader", lease = %id, "campaign ended in a failure");
        }
        Event::CampaignEnded { id, .. } => debug!(target: "leader", lease = %id, "campaign ended"),
        Event::Retried { operation, error } => debug!(target: "leader", operation, ?error, "retrying"),
        Event::HistoryDropped { count } => debug!(target: "leader", count, "history dropped"),
        Event::SchedulerStarted { jobs, .. } => debug!(target: "leader", ?jobs, "scheduler started"),
        Event::SchedulerStopped {} => debug!(target: "leader", "scheduler stopped"),
        Event::TicksSkipped { id, reason, count, is_superseded } => {
            if *is_superseded || *reason == SkipReason::Removed || reason.is_excused() {
                info!(target: "leader", job = id.name(), key = id.key(), %reason, count, "ticks skipped");
            } else {
                warn!(target: "leader", job = id.name(), key = id.key(), %reason, count, "ticks skipped; the job is behind");
            }
        }
        Event::Pruned { count } => debug!(target: "leader", count, "pruned"),
    }
}
