//! Firing, taking and finishing: the writes that move an execution from its tick to its end.

use std::collections::HashMap;

use jiff::Timestamp;

use super::link::{SqlJobs, place};
use super::queries::{COMPLETE, EXTRAS, FINISH, FIRE, TAKE, UNCLAIM};
use super::ranges;
use super::tables::EXECUTIONS;
use crate::error::Error;
use crate::event::{AttemptOutcome, SkipReason};
use crate::lease::{HolderId, Node};
use crate::scheduler::model::{ExecutionId, ExecutionState, OUTBOX, SHARDS, Skip, Source};
use crate::scheduler::store::work::{Claim, Due, End, Ended, Extras, Fired, Firing, Take, Taken};
use crate::store::sql::{Dialect, Output, Purpose, Request, Rows, Sql, sql, statements};
use crate::time::after;

impl SqlJobs {
    pub(super) async fn fire_ticks(
        &self,
        firings: &[Firing],
        takes: &[Take],
        node: &Node,
        hint: bool,
    ) -> Result<Fired, Error> {
        let mut script = Vec::from_iter(self.notify(OUTBOX).filter(|_| hint));
        let (firing, unclaiming) = self.firing(firings, takes, node);
        script.extend(firing);
        let (outputs, taken) = self.take_between("fire", script, takes, node, unclaiming).await?;
        let mut moved = vec![false; firings.len()];
        for row in outputs.last().iter().flat_map(|output| &output.rows) {
            *place(&mut moved, row)? = true;
        }
        Ok(Fired { moved, taken })
    }

    /// The statements before the takes, and those after them.
    fn firing(&self, firings: &[Firing], takes: &[Take], node: &Node) -> (Vec<Sql>, Vec<Sql>) {
        let takes: HashMap<_, _> = takes.iter().map(|take| (take.offer.id, take)).collect();
        let mut cursors = self.syntax.rows();
        let mut ticks = self.syntax.rows();
        for (n, Firing { job, plan, shard, token }) in firings.iter().enumerate() {
            cursors.push(&[
                ("n", &n),
                ("name", &job.name),
                ("key", &job.key),
                ("was", &job.revision),
                ("was_at", &job.next_at),
                ("next_at", &plan.next_at),
                ("local_at", &plan.local_at),
                ("last_tick", &plan.last_tick),
                ("shard", shard),
                ("token", token),
            ]);
            let skips = plan.skips.iter().map(|(first, skip)| (first, Some(skip)));
            for (tick, skip) in skips.chain(plan.runs.iter().map(|tick| (tick, None))) {
                let take = takes.get(&ExecutionId { scheduled_at: *tick, serial: job.serial }).copied();
                push_tick(&mut ticks, n, job, *tick, skip, take);
            }
        }
        if let Some(Firing { job, .. }) = firings.first().filter(|_| ticks.is_empty()) {
            push_tick(&mut ticks, 0, job, job.next_at, None, None);
            ticks.void();
        }
        let revision = HolderId::fresh();
        let count = cursors.len();
        let cursors = self.arguments(&cursors);
        let ticks = self.arguments(&ticks);
        let render = |query| {
            let namespace = &self.namespace;
            statements!(
                self.syntax,
                query,
                namespace,
                shards = SHARDS,
                revision,
                node = node.id(),
                count,
                cursors,
                ticks
            )
        };
        (render(FIRE), if takes.is_empty() { Vec::new() } else { render(UNCLAIM) })
    }

    /// Runs `script`, takes and runs `closing` in one transaction. Gives the script's own outputs too.
    pub(super) async fn take_between(
        &self,
        name: &'static str,
        mut script: Vec<Sql>,
        takes: &[Take],
        node: &Node,
        closing: Vec<Sql>,
    ) -> Result<(Vec<Output>, Vec<Option<Taken>>), Error> {
        let own = script.len();
        script.extend(self.taking(takes, node));
        let granted = script.len();
        script.extend(closing);
        let end = script.len();
        let request = Request::write(name, Purpose::Work, script).after_commit(self.reading_extras(takes));
        let mut outputs = self.send(request).await?;
        let extras = outputs.split_off(end.min(outputs.len())).pop().unwrap_or_default();
        outputs.truncate(granted);
        let grants = outputs.split_off(own.min(outputs.len())).pop().unwrap_or_default();

        let mut taken = vec![None; takes.len()];
        for row in &grants.rows {
            *place(&mut taken, row)? = Some(Taken {
                token: row.get("token")?,
                acquired_at: row.get("acquired_at")?,
                remaining: row.get("remaining")?,
                done_at: row.get("done_at")?,
                extras: Extras::default(),
            });
        }
        // Where there is no row, the claim has passed on since the commit.
        let mut awaiting: Vec<_> =
            taken.iter_mut().zip(takes).map(|(taken, take)| taken.take_if(|_| take.reads_extras)).collect();
        for row in &extras.rows {
            let extras = Extras {
                payload: row.get("payload")?,
                headers: row.get("headers")?,
                checkpoint: row.get("checkpoint")?,
                errors: row.get("errors")?,
            };
            *place(&mut taken, row)? = place(&mut awaiting, row)?.take().map(|taken| Taken { extras, ..taken });
        }
        Ok((outputs, taken))
    }

    fn taking(&self, takes: &[Take], node: &Node) -> Vec<Sql> {
        // In the order of their leases, so that requests that create the same ones can't deadlock.
        let mut sorted: Vec<_> = takes.iter().enumerate().collect();
        sorted.sort_by_key(|(_, take)| (&take.offer.name, &take.offer.key));
        let mut rows = self.syntax.rows();
        for (n, take @ Take { offer, holder, lease, .. }) in sorted {
            rows.push(&[
                ("n", &n),
                ("scheduled_at", &offer.id.scheduled_at),
                ("serial", &offer.id.serial),
                ("name", &offer.name),
                ("key", &offer.key),
                ("was", &offer.claim),
                ("was_at", &offer.available_at),
                ("has_payload", &(offer.payload_bytes > 0)),
                ("holder", holder),
                ("lease", lease),
                ("span", &take.window()),
                ("has_window", &(offer.source != Source::Independent)),
            ]);
        }
        if rows.is_empty() {
            return Vec::new();
        }
        // With one row MySQL 8.0 makes its name and key constants, and then sorts unless it is asked as for those.
        let only_line = match takes {
            [take] if self.syntax.dialect == Dialect::MySql => Some(take.offer.line()),
            _ => None,
        };
        let latest_done = ranges::Ended { line: only_line.as_ref(), ..ranges::Ended::latest(ExecutionState::Done) };
        statements!(
            self.syntax,
            TAKE,
            namespace = self.namespace,
            node = node.id(),
            address = node.address(),
            latest_done = self.ended(latest_done),
            never = Timestamp::MIN,
            count = rows.len(),
            rows = self.arguments(&rows),
        )
    }

    fn reading_extras(&self, takes: &[Take]) -> Vec<Sql> {
        let mut rows = self.syntax.rows();
        for (n, Take { offer, holder, .. }) in takes.iter().enumerate().filter(|(_, take)| take.reads_extras) {
            rows.push(&[
                ("n", &n),
                ("scheduled_at", &offer.id.scheduled_at),
                ("serial", &offer.id.serial),
                ("was", &offer.claim),
                ("holder", holder),
            ]);
        }
        if rows.is_empty() {
            return Vec::new();
        }
        let on = "l.namespace = {namespace} AND l.scheduled_at = r.scheduled_at AND l.serial = r.serial";
        let found = self.syntax.found(EXECUTIONS, &sql!(self.syntax, on, namespace = self.namespace));
        statements!(self.syntax, EXTRAS, found, rows = rows.table())
    }

    pub(super) async fn finish_claims(&self, ends: &[End]) -> Result<Vec<Ended>, Error> {
        let mut rows = self.syntax.rows();
        for (n, End { claim, line, verdict, errors }) in ends.iter().enumerate() {
            rows.push(&[
                ("n", &n),
                ("scheduled_at", &claim.id.scheduled_at),
                ("serial", &claim.id.serial),
                ("name", &line.name),
                ("key", &line.key),
                ("holder", &claim.holder),
                ("state", &verdict.state().as_str()),
                ("is_final", &verdict.is_final()),
                ("delay", &verdict.delay),
                ("failures", &verdict.spent.failures),
                ("interruptions", &verdict.spent.interruptions),
                ("is_snooze", &(verdict.outcome == AttemptOutcome::Snoozed)),
                ("reason", &verdict.skip.map(SkipReason::as_str)),
                ("error", &verdict.error.as_deref()),
                ("errors", &errors.as_deref()),
            ]);
        }
        let script = statements!(
            self.syntax,
            FINISH,
            namespace = self.namespace,
            count = rows.len(),
            rows = self.arguments(&rows)
        );
        let left_over = self.send(Request::write("finish", Purpose::Work, script)).await?.pop().unwrap_or_default();
        let mut ended = vec![Ended::Released; ends.len()];
        for row in &left_over.rows {
            *place(&mut ended, row)? = if row.get("is_locked")? { Ended::Locked } else { Ended::Recorded };
        }
        Ok(ended)
    }

    pub(super) fn mark_done(&self, Claim { id, holder }: Claim) -> Option<Sql> {
        let namespace = &self.namespace;
        statements!(self.syntax, COMPLETE, namespace, scheduled_at = id.scheduled_at, serial = id.serial, holder).pop()
    }

    /// Rows as PostgreSQL's functions take them, and as the other dialects' statements do.
    fn arguments(&self, rows: &Rows<'_>) -> Sql {
        if self.syntax.dialect == Dialect::Postgres { rows.arrays() } else { rows.table() }
    }
}

fn push_tick(ticks: &mut Rows<'_>, n: usize, job: &Due, tick: Timestamp, skip: Option<&Skip>, take: Option<&Take>) {
    ticks.push(&[
        ("n", &n),
        ("scheduled_at", &tick),
        ("serial", &job.serial),
        ("name", &job.name),
        ("key", &job.key),
        ("has_payload", &(job.payload_bytes > 0 && skip.is_none())),
        ("available_at", &skip.is_none().then(|| after(tick, job.delay))),
        ("reason", &skip.map(|skip| skip.reason.as_str())),
        ("last_tick", &skip.map(|skip| skip.last_tick)),
        ("ticks", &skip.and_then(|skip| skip.ticks)),
        ("holder", &take.map(|take| take.holder.get())),
        ("span", &take.map(Take::window)),
    ]);
}
