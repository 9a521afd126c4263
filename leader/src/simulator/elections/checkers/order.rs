//! What must come before what.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{Run, Verdict, ensure};
use crate::event::RunStatus;
use crate::simulator::elections::trace::{Bidding, Fact, Holding, Style};

pub(super) fn release_follows_body(run: &Run) -> Verdict {
    let (mut working, mut released, mut settled) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for entry in &run.trace {
        match entry.fact {
            Fact::Began(turn) => {
                ensure(!released.contains(&turn.holder), "work begins after its release", entry)?;
                working.insert(turn.holder);
            }
            Fact::Ended(turn) => drop(working.remove(&turn.holder)),
            Fact::ReleaseSent { holder } => {
                ensure(!working.contains(&holder), "a release is sent while its body runs", entry)?;
                released.insert(holder);
            }
            Fact::Holding { claim, event: Holding::Released | Holding::ReleaseFailed | Holding::Lost } => {
                settled.insert(claim);
            }
            Fact::Returned(claim) => ensure(settled.contains(&claim), "a call returns before its release", entry)?,
            _ => {}
        }
    }
    run.of_survivors().try_for_each(|entry| match entry.fact {
        Fact::Ended(turn) => ensure(released.contains(&turn.holder), "no release follows a body", entry),
        _ => Ok(()),
    })
}

/// Each attempt has one result, and each campaign one end.
pub(super) fn bidding_events(run: &Run) -> Verdict {
    let mut open = BTreeMap::<_, Vec<_>>::new();
    for entry in run.of_survivors() {
        let (key, opener, opens) = match entry.fact {
            Fact::Bidding { key, event: Bidding::Attempt } => (key, "attempt", true),
            Fact::Bidding { key, event: Bidding::CampaignStarted } => (key, "campaign", true),
            Fact::Bidding { key, event: Bidding::CampaignEnded } => (key, "campaign", false),
            Fact::Bidding { key, .. } => (key, "attempt", false),
            Fact::Holding { claim, event: Holding::Elected } => (claim.slot.key, "attempt", false),
            _ => continue,
        };
        let open = open.entry((entry.machine, key, opener)).or_default();
        if opens {
            open.push(entry);
        } else {
            ensure(open.pop().is_some(), "something ends that never started", entry)?;
        }
    }
    open.values().flatten().try_for_each(|entry| ensure(false, "this never ends", entry))
}

/// What has been said of one acquisition.
#[derive(Default)]
struct Story {
    style: Option<Style>,
    is_working: bool,
    has_finished: bool,
    end: Option<Holding>,
}

/// Each acquisition's events follow the order in the documentation.
pub(super) fn holding_events(run: &Run) -> Verdict {
    let mut stories = BTreeMap::new();
    for entry in run.of_survivors() {
        let claim = match entry.fact {
            Fact::Holding { claim, event: Holding::Elected } => {
                let earlier = stories.insert(claim, (entry, Story::default()));
                ensure(earlier.is_none(), "one acquisition is elected twice", entry)?;
                continue;
            }
            Fact::Holding { claim, .. } => claim,
            Fact::Began(turn) | Fact::Ended(turn) => turn.claim,
            _ => continue,
        };
        let (_, story) = stories.get_mut(&claim).ok_or(("this comes before `Elected`", *entry))?;
        match entry.fact {
            Fact::Began(turn) => (story.style, story.is_working) = (Some(turn.usage.style), true),
            Fact::Holding { event: Holding::Finished(status), .. } => {
                let is_in_place =
                    story.end == Some(Holding::Lost) || (story.end.is_none() && status != RunStatus::Lost);
                ensure(is_in_place && !story.is_working && !story.has_finished, "`Finished` is out of place", entry)?;
                story.has_finished = true;
            }
            Fact::Holding { event, .. } => {
                ensure(story.end.is_none(), "an event follows the end of its lease", entry)?;
                story.end = Some(event).filter(|event| !matches!(event, Holding::Renewed | Holding::RenewalFailed));
            }
            _ => story.is_working = false,
        }
    }
    stories.values().try_for_each(|(elected, story)| {
        ensure(story.end.is_some(), "no event ends this lease", elected)?;
        let is_reported = story.style.is_none_or(|style| story.has_finished == (style != Style::Guard));
        ensure(is_reported, "a body has no `Finished`, or a guard has one", elected)
    })
}
