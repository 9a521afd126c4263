//! The commands that change something. Each prints the audit record that was committed with its change.

use jiff::Timestamp;
use leader::admin::internal::Resize;
use leader::admin::{Action, Admin, AuditRecord, Bulk, Filter, Terms, UserChange};
use leader::scheduler::{ExecutionId, JobRecord};
use serde_json::json;

use crate::args::{Change, Dismissal, Globals, Pausing, Pick, Resizing, Target, UserCommand};
use crate::filters::Time;
use crate::output::{Failure, Report};
use crate::password::password;
use crate::table::table;
use crate::terminal::{escape, note};

const UNCONFIRMED: &str = "--confirm was not given";

/// The person at the command line, connected.
struct Author<'a> {
    admin: Admin,
    actor: String,
    terms: Terms,
    is_dry_run: bool,
    globals: &'a Globals,
}

pub(crate) async fn apply(change: Change, globals: &Globals) -> Result<Report, Failure> {
    let mut author = Author::connect(globals).await?;
    let action = match change {
        Change::Pause(Pausing { job, all: true }) => Action::pause_all(job.name),
        Change::Resume(Pausing { job, all: true }) => Action::resume_all(job.name),
        Change::Pause(Pausing { job: Target { name, key }, .. }) => Action::pause(name, key),
        Change::Resume(Pausing { job: Target { name, key }, .. }) => Action::resume(name, key),
        Change::RunNow(Target { name, key }) => Action::run_now(name, key),
        Change::Backfill { job: Target { name, key }, from, to, dry_run, force } => {
            author.is_dry_run = dry_run;
            let (from, to) = author.range(&name, &key, &from, &to).await?;
            if force { Action::force_backfill(name, key, from, to) } else { Action::backfill(name, key, from, to) }
        }
        Change::Dismiss(dismissal) => return author.dismiss(dismissal).await,
        Change::Cancel(pick) => return author.change(Bulk::Cancel, pick, Action::cancel).await,
        Change::Requeue(pick) => return author.change(Bulk::Requeue, pick, Action::requeue).await,
        Change::RequeueDead { name } => Action::requeue_dead(name),
        Change::RemoveOrphan { name, confirm: true } => Action::remove_orphan(name),
        Change::RemoveOrphan { name, confirm: false } => {
            let message = format!("this would delete every job of {name:?} for good");
            return Err(Failure::blocked(message, vec![UNCONFIRMED.to_owned()]));
        }
        Change::Drain { node } => Action::drain(node),
        Change::Undrain { node } => Action::undrain(node),
        Change::Revoke { lease: Target { name, key }, slot, holder } => {
            author.terms.expect = holder.map(|node| json!({ "holders": [{ "node_id": node }] }));
            match slot {
                Some(slot) => Action::revoke_slot(name, key, slot),
                None => Action::revoke(name, key),
            }
        }
    };
    author.apply(action).await
}

impl<'a> Author<'a> {
    async fn connect(globals: &'a Globals) -> Result<Self, Failure> {
        let terms = globals.request_id.iter().fold(Terms::new(), Terms::request_id);
        Ok(Self { admin: globals.admin().await?, actor: globals.actor()?, terms, is_dry_run: false, globals })
    }

    async fn apply(self, action: Action) -> Result<Report, Failure> {
        if self.is_dry_run {
            return Ok(rehearsal(&self.admin.preview_with(&self.actor, action, &self.terms).await?));
        }
        Ok(receipt(&self.admin.apply_with(&self.actor, action, &self.terms).await?, self.globals))
    }

    /// Times with no offset are in the job's zone, if it has one.
    async fn range(&self, name: &str, key: &str, from: &Time, to: &Time) -> Result<(Timestamp, Timestamp), Failure> {
        let jobs = self.admin.jobs(&Filter::new().name(name).key(key)).await?.items;
        let zone = jobs.first().and_then(JobRecord::zone).unwrap_or_else(|| self.globals.tz.clone());
        Ok((from.start(&zone)?, to.end(&zone)?))
    }

    async fn dismiss(mut self, dismissal: Dismissal) -> Result<Report, Failure> {
        let Dismissal { target, executions, confirm, from, to, dry_run } = dismissal;
        self.is_dry_run = dry_run;
        if let (Some(name), Some(from), Some(to)) = (&target, &from, &to) {
            let key = executions.which.key.unwrap_or_default();
            let (from, to) = self.range(name, &key, from, to).await?;
            return self.apply(Action::dismiss_gaps(name, key, from, to)).await;
        }
        let no_id = |_| Failure::input("give an execution's id, a filter, or a job's name with --from and --to");
        let id = target.map(|target| target.parse()).transpose().map_err(no_id)?;
        self.change(Bulk::Dismiss, Pick { id, executions, confirm }, Action::dismiss).await
    }

    /// Changes one execution, or many.
    async fn change(mut self, bulk: Bulk, pick: Pick, one: fn(ExecutionId) -> Action) -> Result<Report, Failure> {
        let filter = pick.executions.filter(&self.globals.tz)?;
        if let Some(id) = pick.id {
            self.terms.expect = filter.state.map(|state| json!({ "state": state.trim().to_lowercase() }));
            return self.apply(one(id)).await;
        }
        if !filter.is_narrowed() {
            return Err(Failure::input("give an execution's id, or a filter such as --name or --state"));
        }
        let selection = self.admin.select(bulk, &filter).await?;
        let intent = format!("{bulk} {} {selection}", selection.count);
        if !pick.confirm {
            return Err(Failure::blocked(format!("this would {intent}"), vec![UNCONFIRMED.to_owned()]));
        }
        if !self.globals.json {
            note(&escape(&format!("About to {intent}...")));
        }
        Ok(receipt(&self.admin.apply_all(&self.actor, &selection, &self.terms).await?, self.globals))
    }
}

pub(crate) async fn resize(resizing: Resizing, globals: &Globals) -> Result<Report, Failure> {
    let (resize, count) = match resizing {
        Resizing::Expand(count) => (Resize::Expand(count.shards), count),
        Resizing::Reshard(count) => (Resize::Reshard(count.shards), count),
    };
    let admin = globals.admin().await?;
    if !count.confirm {
        let message = format!("this would change the {} shards to {}", admin.shards().await?.len(), count.shards);
        return Err(Failure::blocked(message, vec![UNCONFIRMED.to_owned()]));
    }
    let mut report = receipt(&admin.resize(&globals.actor()?, resize).await?, globals);
    report.footnote = Some("The nodes adopt it within a few seconds: see `leader shards`.".to_owned());
    Ok(report)
}

pub(crate) async fn user(command: UserCommand, globals: &Globals) -> Result<Report, Failure> {
    // Connected first, so that nobody types a password in vain.
    let Author { admin, actor, terms, .. } = Author::connect(globals).await?;
    let (user, change) = match command {
        UserCommand::Add { user, role } => (user, UserChange::Add { role, password: password()? }),
        UserCommand::SetRole { user, role } => (user, UserChange::SetRole(role)),
        UserCommand::SetPassword(user) => (user, UserChange::SetPassword(password()?)),
        UserCommand::Disable(user) => (user, UserChange::Disable),
        UserCommand::Enable(user) => (user, UserChange::Enable),
        UserCommand::Unlock(user) => (user, UserChange::Unlock),
        UserCommand::Remove(user) => (user, UserChange::Remove),
    };
    Ok(receipt(&admin.change_user_with(&actor, &user.name, change, &terms).await?, globals))
}

fn receipt(record: &AuditRecord, globals: &Globals) -> Report {
    let mut lines = table(std::slice::from_ref(record), &globals.tz);
    lines.extend([String::new(), record.summary.clone()]);
    lines.extend(record.is_repeat.then(|| "An earlier request with this id did that.".to_owned()));
    Report::new(lines, record)
}

fn rehearsal(record: &AuditRecord) -> Report {
    let mut data = json!(record);
    data["dry_run"] = json!(true);
    Report::new(vec!["Nothing was changed. Without --dry-run:".to_owned(), record.summary.clone()], &data)
}
