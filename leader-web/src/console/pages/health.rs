//! The library's concerns, sorted by handler and by key, and one word for each.

use std::collections::{BTreeMap, BTreeSet};

use leader::admin::internal::{Concern, ConcernKind};
use leader::admin::{Admin, Filter};
use leader::event::{Behind, HandlerSample, Sample};
use leader::scheduler::JobRecord;

/// So that one handler's tenants don't crowd out another's trouble.
const KEYS_SHOWN: usize = 5;
/// How many of a handler's dead executions are read for their keys.
const DEAD_READ: u32 = 1_000;

pub(super) struct Health {
    pub(super) sample: Sample,
    concerns: Vec<Concern>,
    /// By handler.
    dead_keys: BTreeMap<String, BTreeSet<String>>,
}

impl Health {
    pub(super) fn new(sample: Sample) -> Self {
        Self { concerns: sample.concerns(), sample, dead_keys: BTreeMap::new() }
    }

    /// Finds the keys of some handlers that are behind or have dead executions. A sample names only a few.
    pub(super) async fn name_every_key(
        &mut self,
        admin: &Admin,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), leader::Error> {
        for handler in self.sample.handlers.iter_mut().filter(|handler| is_wanted(&handler.name)) {
            if handler.behind > handler.behind_keys.len() as u64 {
                handler.behind_keys = admin.behind(&handler.name).await?;
            }
            if handler.dead > 0 {
                let dead = admin.executions(&Filter::new().name(&handler.name).state("dead").limit(DEAD_READ)).await?;
                self.dead_keys.insert(handler.name.clone(), dead.items.into_iter().map(|dead| dead.key).collect());
            }
        }
        Ok(())
    }

    pub(super) fn handler(&self, name: &str) -> Option<&HandlerSample> {
        self.sample.handlers.iter().find(|handler| handler.name == name)
    }

    /// A handler's concerns, most urgent first.
    fn about<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Concern> {
        self.concerns.iter().filter(move |concern| concern.name.as_deref() == Some(name))
    }

    pub(super) fn is_troubled(&self, name: &str) -> bool {
        self.about(name).next().is_some()
    }

    /// How many handlers need attention, and the fleet as one more.
    pub(super) fn troubles(&self) -> usize {
        self.concerns.iter().map(|concern| &concern.name).collect::<BTreeSet<_>>().len()
    }

    /// The concerns of one handler or of all, with only the first few keys of each.
    pub(super) fn digest(&self, name: Option<&str>) -> Vec<&Concern> {
        let is_early = |concern: &Concern| {
            let handler = concern.name.as_deref().and_then(|name| self.handler(name));
            let mut early = handler.into_iter().flat_map(|handler| handler.behind_keys.iter().take(KEYS_SHOWN));
            early.any(|behind| Some(&behind.key) == concern.key.as_ref())
        };
        let is_shown = |concern: &&Concern| concern.kind != ConcernKind::Behind || is_early(concern);
        self.concerns.iter().filter(is_shown).filter(|it| name.is_none() || it.name.as_deref() == name).collect()
    }

    /// Each handler that has more jobs behind than the digest names.
    pub(super) fn abridged(&self, name: Option<&str>) -> Vec<&HandlerSample> {
        let handlers = self.sample.handlers.iter().filter(|handler| name.is_none_or(|name| handler.name == name));
        handlers.filter(|handler| handler.behind > KEYS_SHOWN as u64).collect()
    }

    pub(super) fn behind(&self, name: &str, key: &str) -> Option<&Behind> {
        self.handler(name)?.behind_keys.iter().find(|behind| behind.key == key)
    }

    pub(super) fn of_handler(&self, handler: &HandlerSample) -> &'static str {
        match self.about(&handler.name).next() {
            Some(concern) => concern.kind.as_str(),
            None if handler.is_disabled => "disabled",
            None if handler.is_paused => "paused",
            None if handler.running > 0 => "running",
            None if handler.last_success_at.is_some() => "healthy",
            None => "idle",
        }
    }

    pub(super) fn of_job(&self, job: &JobRecord) -> &'static str {
        if job.is_disabled {
            "disabled"
        } else if self.behind(&job.name, &job.key).is_some() {
            "behind"
        } else if job.is_orphaned {
            "orphaned"
        } else if job.is_paused || job.is_handler_paused {
            "paused"
        } else if self.dead_keys.get(&job.name).is_some_and(|keys| keys.contains(&job.key)) {
            "dead"
        } else {
            "active"
        }
    }
}
