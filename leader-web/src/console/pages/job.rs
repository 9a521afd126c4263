//! The pages of one job and of one execution.

use std::time::Duration;

use askama::Template;
use jiff::tz::TimeZone;
use leader::Timestamp;
use leader::admin::{Action, Bulk, Filter, Page};
use leader::event::HandlerSample;
use leader::scheduler::{ExecutionRecord, ExecutionState, JobRecord, Missing};

use super::buttons::Button;
use super::health::Health;
use super::show;
use crate::console::refusal::{Refusal, Reply};
use crate::console::visit::Visit;

const ROWS: u32 = 20;

/// A handler, or with a key one of its jobs.
#[derive(Template)]
#[template(path = "job.html")]
struct JobPage<'a> {
    visit: &'a Visit,
    now: Timestamp,
    handler: &'a HandlerSample,
    key: &'a str,
    filter: &'a Filter,
    health: &'a Health,
    job: Option<JobRecord>,
    payload: Option<String>,
    missing: Option<Missing>,
    keyed: Vec<JobRecord>,
    has_dead: bool,
    /// Apart from the latest, among which one that hangs would soon be lost.
    unfinished: Vec<ExecutionRecord>,
    executions: Page<ExecutionRecord>,
}

impl JobPage<'_> {
    fn word(&self) -> &'static str {
        let is_about_job =
            !self.key.is_empty() || (self.keyed.is_empty() && self.job.as_ref().is_some_and(|job| job.is_paused));
        match self.job.as_ref().map_or("no_job", |job| self.health.of_job(job)) {
            _ if !is_about_job => self.health.of_handler(self.handler),
            "active" | "no_job" if self.has_dead => "dead",
            word => word,
        }
    }

    fn buttons(&self) -> Vec<Button> {
        let (name, key) = (self.handler.name.clone(), self.key.to_owned());
        let first = if self.handler.is_orphaned {
            Some(Button::new("Remove", &Action::remove_orphan(name)).previewed())
        } else if self.job.is_some() {
            Some(Button::new("Run now", &Action::run_now(name, key)))
        } else {
            let question = format!("Run {name} with no key and no payload?");
            (key.is_empty() && self.keyed.is_empty())
                .then(|| Button::new("Run now", &Action::run_now(name, key)).asking(question))
        };
        let whole = (self.key.is_empty() || self.handler.is_paused).then(|| Button::for_handler(self.handler));
        let requeue = self.has_dead.then(|| Button::counting("Requeue dead…", Bulk::Requeue, self.filter));
        [first, self.job.as_ref().map(Button::for_job), whole, requeue].into_iter().flatten().collect()
    }

    fn zone(&self) -> TimeZone {
        self.job.as_ref().and_then(JobRecord::zone).unwrap_or(TimeZone::UTC)
    }

    /// Where the search for executions goes on, if it stopped before it had filled the table.
    fn further(&self) -> Option<String> {
        let after = self.executions.next.as_deref().filter(|_| self.executions.items.len() < ROWS as usize)?;
        let key = Some(self.key).filter(|key| !key.is_empty());
        Some(
            self.visit.link(
                "/executions",
                &[("name", Some(self.handler.name.as_str())), ("key", key), ("after", Some(after))],
            ),
        )
    }

    /// The button, and the start that its form suggests.
    fn backfill(&self) -> Option<(Button, Timestamp)> {
        let JobRecord { name, key, .. } = self.job.clone().filter(|job| !job.schedule.is_empty())?;
        let from = self.now.checked_sub(Duration::from_secs(86_400)).ok()?;
        let action = Action::backfill(name, key, from, self.now);
        Some((Button::new("Count ticks", &action).previewed(), from))
    }
}

pub(in crate::console) async fn job(visit: &Visit) -> Reply {
    let (admin, name, key) = (visit.admin(), &visit.parameter("name"), &visit.parameter("key"));
    let mut health = Health::new(admin.sample().await?);
    health.name_every_key(admin, |handler| handler == name).await?;
    let handler =
        health.handler(name).ok_or_else(|| Refusal::not_found(format_args!("there is no job named {name:?}")))?;

    let mut filter = Filter::new().name(name).limit(ROWS);
    filter.key = Some(key.clone()).filter(|key| !key.is_empty());
    let mut keyed = admin.jobs(&filter).await?.items;
    let job = keyed.iter().position(|job| job.key == *key).map(|index| keyed.remove(index));
    let (payload, missing) = match job {
        Some(_) => (admin.job(name, key).await?.payload, Some(admin.missing(name, key).await?)),
        None => (None, None),
    };
    let has_dead = handler.dead > 0 && !admin.executions(&filter.clone().state("dead")).await?.items.is_empty();
    let mut unfinished = admin.outbox(&filter.clone().state("claimed")).await?.items;
    let mut waiting = admin.outbox(&filter).await?.items;
    waiting.retain(|waiting| !unfinished.iter().any(|claimed| claimed.id == waiting.id));
    unfinished.extend(waiting);
    let (executions, now) = (admin.executions(&filter).await?, health.sample.at);
    let (filter, health) = (&filter, &health);
    visit.render(&JobPage {
        visit,
        now,
        handler,
        key,
        filter,
        health,
        job,
        payload,
        missing,
        keyed,
        has_dead,
        unfinished,
        executions,
    })
}

#[derive(Template)]
#[template(path = "execution.html")]
struct ExecutionPage<'a> {
    visit: &'a Visit,
    execution: ExecutionRecord,
    payload: Option<String>,
}

pub(in crate::console) async fn execution(visit: &Visit) -> Reply {
    let (execution, payload) = visit.admin().execution(visit.execution_id()?).await?;
    visit.render(&ExecutionPage { visit, execution, payload })
}
