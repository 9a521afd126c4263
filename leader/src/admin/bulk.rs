//! Cancelling, requeueing and dismissing all the executions that a filter picks.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::Display;

use super::audit::{Asked, AuditRecord, Edit, Effect};
use super::filter::Filter;
use super::handle::Admin;
use super::terms::Terms;
use crate::error::Error;
use crate::scheduler::{ExecutionId, Scope, tables};
use crate::store::sql::Listing;

/// The most executions in one transaction. After a timeout, a batch is tried again at a quarter of its size.
const LARGEST: u32 = 1_000;
const SMALLEST: u32 = 10;

/// What to do with many executions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Bulk {
    /// Cancels unfinished ones.
    Cancel,
    /// Requeues dead ones, or with that state cancelled ones.
    Requeue,
    /// Dismisses dead ones, or with that state skipped ranges.
    Dismiss,
}

impl Bulk {
    fn states(self) -> &'static [&'static str] {
        match self {
            Self::Cancel => &["pending", "claimed", "retry"],
            Self::Requeue => &["dead", "cancelled"],
            Self::Dismiss => &["dead", "skipped"],
        }
    }

    /// Its action in the audit log, and the field that has the count there.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Cancel => ("cancel_all", "cancelled"),
            Self::Requeue => ("requeue_all", "requeued"),
            Self::Dismiss => ("dismiss_all", "dismissed"),
        }
    }
}

/// Executions that have been counted, for [`Admin::apply_all`]. It prints as a description of them, and can be kept as
/// JSON while someone confirms.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// What is to be done with them.
    pub bulk: Bulk,
    /// What picks them.
    pub filter: Filter,
    /// How many there were.
    pub count: u64,
    counted_at: Timestamp,
    /// The latest scheduled time among them.
    last: Option<Timestamp>,
}

impl Selection {
    fn effect(&self, changed: u64) -> Effect {
        let (_, field) = self.bulk.words();
        Effect { target: self.to_string(), before: json!({ "matching": self.count }), after: json!({ field: changed }) }
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Filter { name, key, search, node, error, state, since, until, .. } = &self.filter;
        write!(f, "{} executions", state.as_deref().unwrap_or("unfinished"))?;
        for (words, text) in [
            ("of", name),
            ("with the key", key),
            ("with a key like", search),
            ("on", node),
            ("with an error like", error),
        ] {
            text.iter().try_for_each(|text| write!(f, " {words} {text:?}"))?;
        }
        for (word, time) in [("since", since), ("until", until)] {
            time.iter().try_for_each(|time| write!(f, " {word} {time:.0}"))?;
        }
        Ok(())
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// Counts the executions that `bulk` would change, and changes nothing. It heeds the filters of
    /// [`executions`](Self::executions), but no paging.
    pub async fn select(&self, bulk: Bulk, filter: &Filter) -> Result<Selection, Error> {
        // As from a variable that is empty. A listing passes over it, but here it would widen the change.
        if [&filter.search, &filter.error].into_iter().flatten().any(|text| text.trim().is_empty()) {
            return Err(Error::invalid("the text to search for is blank; leave that filter out to mean any"));
        }
        let state = filter.state_among(bulk.states())?.or((bulk != Bulk::Cancel).then_some("dead"));
        let filter = Filter { state: state.map(str::to_owned), after: None, limit: None, ..filter.clone() };
        let mut selection = Selection { bulk, filter, count: 0, counted_at: self.now().await?, last: None };
        let listing = self.listing_of(&selection).await?;
        let mut paging = selection.filter.clone().limit(LARGEST);
        loop {
            let page = self.page(listing.clone(), &paging, tables::id).await?;
            selection.count += page.items.len() as u64;
            selection.last = page.items.last().map(|id| id.scheduled_at).or(selection.last);
            let Some(next) = page.next else { return Ok(selection) };
            paging.after = Some(next);
        }
    }

    /// Changes the executions of a selection, oldest first, and never more than were counted. It leaves those that no
    /// longer match, and those that have ended or arrived since the count.
    ///
    /// Each batch of up to 1,000 is a transaction with its own audit row, and the record that this gives has their sum.
    /// After an error, what was done stays done, and the same call goes on from there.
    pub async fn apply_all(&self, actor: &str, selection: &Selection, terms: &Terms) -> Result<AuditRecord, Error> {
        self.in_batches(actor, selection.bulk.words().0, selection, terms).await
    }

    /// The first batch has the expected state. Each has a request id of its own, so a repeat goes through their records
    /// and then finishes what they left.
    pub(super) async fn in_batches(
        &self,
        actor: &str,
        action: &'static str,
        selection: &Selection,
        terms: &Terms,
    ) -> Result<AuditRecord, Error> {
        let mut selection = selection.clone();
        let mut listing = self.listing_of(&selection).await?;
        let until =
            selection.last.unwrap_or(Timestamp::UNIX_EPOCH).min(selection.filter.until.unwrap_or(Timestamp::MAX));
        let mut paging = Filter { after: None, ..selection.filter.clone() }.until(until);
        // A time may have been given as so long ago, and so differ in a repeat.
        let request = Filter { since: None, until: None, ..selection.filter.clone() };
        let mut terms = terms.clone();
        let mut size = LARGEST;
        let mut records: Vec<AuditRecord> = Vec::new();
        let mut changed = 0;
        loop {
            let mut page = self.page(listing.clone(), &paging.clone().limit(size), tables::id).await?;
            page.items.truncate(selection.count.saturating_sub(changed).try_into().unwrap_or(usize::MAX));
            let is_replay = records.last().is_some_and(|record| record.is_repeat);
            if !page.items.is_empty() || is_replay || (records.is_empty() && page.next.is_none()) {
                let asked = Asked::new(actor, action)?.on(&terms, &json!([request, records.len()]))?;
                let asked = if is_replay && page.items.is_empty() { asked.for_preview() } else { asked };
                let record = match self.batch(asked, &selection, &listing, page.items).await {
                    Err(error) if error.is_transient() && size > SMALLEST => {
                        size /= 4;
                        continue;
                    }
                    Err(error) if changed > 0 => {
                        return Err(error.context(format!("after {changed} of {}", selection.count)));
                    }
                    record => record?,
                };
                changed += record.after[selection.bulk.words().1].as_u64().unwrap_or(0);
                size = (size + size / 8 + 1).min(LARGEST);
                terms.expect = None;
                if record.is_repeat {
                    selection.counted_at = selection.counted_at.min(record.at);
                    selection.count = record.before["matching"].as_u64().unwrap_or(0);
                    listing = self.listing_of(&selection).await?;
                    records.push(record);
                    continue;
                }
                records.push(record);
            }
            paging.after = page.next;
            if let Some(first) = records.first().filter(|_| paging.after.is_none() || changed >= selection.count) {
                return Ok(summed(first.clone(), selection.effect(changed)));
            }
        }
    }

    pub(super) async fn preview_all(&self, asked: Asked, selection: Selection) -> Result<AuditRecord, Error> {
        let record = self.batch(asked, &selection, &self.listing_of(&selection).await?, Vec::new()).await?;
        Ok(summed(record, selection.effect(selection.count)))
    }

    async fn listing_of(&self, Selection { bulk, filter, counted_at, .. }: &Selection) -> Result<Listing, Error> {
        // A selection may have come from outside.
        let scope = match (bulk, filter.state_among(bulk.states())?) {
            (Bulk::Cancel, _) => Scope::Unfinished,
            (_, Some(_)) => Scope::All,
            (_, None) => return Err(Error::invalid("the selection has lost its state")),
        };
        let mut listing = self.jobs.for_bulk(self.execution_listing(scope, filter).await?, *counted_at);
        listing.filter.extend((*bulk == Bulk::Cancel).then(|| self.jobs.was_there(*counted_at)));
        listing.filter.extend((*bulk == Bulk::Requeue).then(|| self.jobs.may_run_again()));
        Ok(listing)
    }

    async fn batch(
        &self,
        asked: Asked,
        selection: &Selection,
        listing: &Listing,
        ids: Vec<ExecutionId>,
    ) -> Result<AuditRecord, Error> {
        let name = self.stored_name(selection.filter.name.as_deref()).await?;
        let (selection, listing) = (selection.clone(), listing.clone());
        self.audited(asked, |edit| Box::pin(edit.change_each(selection, name, listing, ids))).await
    }
}

fn summed(first: AuditRecord, effect: Effect) -> AuditRecord {
    let effect = Effect { before: first.before, ..effect };
    AuditRecord { is_repeat: first.is_repeat, ..AuditRecord::new(first.at, first.actor, first.action, effect) }
}

impl Edit<'_> {
    async fn change_each(
        &mut self,
        selection: Selection,
        name: Option<String>,
        listing: Listing,
        ids: Vec<ExecutionId>,
    ) -> Result<Effect, Error> {
        let ids = self.jobs().still_listed(&listing, &ids).await?;
        let mut count = ids.len();
        match selection.bulk {
            Bulk::Cancel => {
                let state = selection.filter.state_among(Bulk::Cancel.states())?.and_then(|name| name.parse().ok());
                let cancelled = self.jobs().cancel_each(&ids, state).await?;
                for [node, name, key] in &cancelled.attempts {
                    self.revoke_from(node, name, key).await?;
                }
                count = cancelled.count;
            }
            Bulk::Requeue => {
                // The listing leaves out such a handler's executions, and this tells why there are none.
                if let Some(name) = name {
                    self.runnable(&name).await?;
                }
                self.jobs().requeue_each(&ids).await?;
            }
            Bulk::Dismiss => self.jobs().dismiss_each(&ids).await?,
        }
        Ok(selection.effect(count as u64))
    }
}
