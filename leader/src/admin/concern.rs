//! What needs attention. The command and the console both go by this.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use crate::event::{Behind, HandlerSample, Lapse, Sample};
use crate::lease::LeaseId;
use crate::time::{before, until};

/// Lateness beyond this is more than a default failover explains.
const LATE: Duration = Duration::from_secs(60);

/// What kind of thing needs attention, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ConcernKind {
    /// No live node fires any ticks.
    NoScheduler,
    /// A job has missed a tick, and has had no later one done.
    Behind,
    /// Some shards have no owner.
    UnownedShards,
    /// No live node has a handler.
    Orphaned,
    /// A handler's ticks are late in being fired.
    Late,
    /// A pause is costing ticks.
    Paused,
    /// Executions have been waiting for long.
    Waiting,
    /// Executions have used up their attempts.
    Dead,
}

impl ConcernKind {
    /// The name in `snake_case`, as it is printed.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Something that needs attention. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Concern {
    /// What kind of thing it is.
    pub kind: ConcernKind,
    /// The handler, if it is about one.
    pub name: Option<String>,
    /// The job's key, if it is about one job.
    pub key: Option<String>,
    /// Since when, if that is known.
    pub since: Option<Timestamp>,
    text: String,
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Concern {
    fn new(kind: ConcernKind, text: String) -> Self {
        Self { kind, name: None, key: None, since: None, text }
    }
}

impl Sample {
    /// All that needs attention, most urgent first.
    #[doc(hidden)]
    pub fn concerns(&self) -> Vec<Concern> {
        let mut concerns = Vec::from_iter(self.fleet_concern());
        for handler in &self.handlers {
            let named = |concern| Concern { name: Some(handler.name.clone()), ..concern };
            concerns.extend(behind(handler).chain(others(handler, self.at)).map(named));
        }
        concerns.sort_by_key(|concern| concern.kind as u8);
        concerns
    }

    fn fleet_concern(&self) -> Option<Concern> {
        let (kind, text) = match (self.shards, self.owned_shards) {
            (0, _) => (ConcernKind::NoScheduler, "No scheduler has ever started in this namespace.".to_owned()),
            (_, 0) => (ConcernKind::NoScheduler, "No live scheduler has a shard, so no job fires.".to_owned()),
            (all, owned) if owned < all => (
                ConcernKind::UnownedShards,
                format!("{} shard(s) have no owner, so their jobs don't fire.", all - owned),
            ),
            _ => return None,
        };
        Some(Concern::new(kind, text))
    }
}

fn behind(handler: &HandlerSample) -> impl Iterator<Item = Concern> {
    let one = |Behind { key, since, lapse }: &Behind| {
        let fate = match lapse {
            Lapse::Dead => "is dead",
            Lapse::Skipped => "was skipped",
            Lapse::Unfired => "has not been fired",
            Lapse::Overdue => "is unfinished past its deadline",
        };
        let text = format!("{} is behind: its tick of {since} {fate}.", LeaseId::new("", &handler.name, key));
        Concern { key: Some(key.clone()), since: Some(*since), ..Concern::new(ConcernKind::Behind, text) }
    };
    let unnamed = handler.behind.saturating_sub(handler.behind_keys.len() as u64);
    let more =
        || Concern::new(ConcernKind::Behind, format!("{unnamed} or more other jobs of {:?} are behind.", handler.name));
    handler.behind_keys.iter().map(one).chain((unnamed > 0).then(more))
}

fn others(handler: &HandlerSample, now: Timestamp) -> impl Iterator<Item = Concern> {
    let HandlerSample { name, paused, dead, .. } = handler;
    let concern = |kind, since, text| Concern { since, ..Concern::new(kind, text) };
    let late = handler.next_at.filter(|tick| !handler.is_orphaned && until(*tick, now) > LATE);
    let waiting = (handler.waiting_for > LATE).then(|| before(now, handler.waiting_for));
    [
        handler.is_orphaned.then(|| {
            concern(
                ConcernKind::Orphaned,
                None,
                format!("{name:?} doesn't fire: no live, undrained node has its handler."),
            )
        }),
        late.map(|tick| concern(ConcernKind::Late, late, format!("{name:?} is late in firing its tick of {tick}."))),
        handler.paused_since.map(|tick| {
            let text = if handler.is_paused {
                format!("{name:?} is paused as a whole, and has held up work since {tick:.0}.")
            } else {
                format!("{name:?} has {paused} paused job(s) that have let ticks pass since {tick}.")
            };
            concern(ConcernKind::Paused, Some(tick), text)
        }),
        waiting.map(|since| {
            concern(ConcernKind::Waiting, waiting, format!("{name:?} has had work waiting since {since:.0}."))
        }),
        (*dead > 0).then(|| concern(ConcernKind::Dead, None, format!("{name:?} has {dead} dead execution(s)."))),
    ]
    .into_iter()
    .flatten()
}
