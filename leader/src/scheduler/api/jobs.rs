//! Creating, changing and reading jobs at run time.

use std::fmt::Display;

use jiff::Timestamp;

use super::client::{Client, check_page};
use super::details::JobDetails;
use super::task::Task;
use crate::error::Error;
use crate::scheduler::model::{Edit, Gap, JOBS, JobQuery, JobRecord, Known, Missing, OUTBOX, Schedule};
use crate::scheduler::store::{Line, Lookup};

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Client {
    /// Creates the job with the task's name and key, or replaces its schedule, payload and jitter. With the same
    /// schedule, its cursor stays.
    ///
    /// For a job that the code declares, the new schedule stands until the declaration changes, or this is
    /// [removed](Self::remove).
    pub async fn schedule(&self, task: Task, schedule: &Schedule) -> Result<(), Error> {
        self.edit(self.putting(&task, schedule).await?).await.map(drop)
    }

    /// Gives a job another schedule, and tells whether it exists. It keeps its payload, jitter and pause.
    pub async fn reschedule(&self, name: &str, key: impl Display, schedule: &Schedule) -> Result<bool, Error> {
        schedule.check()?;
        self.change(Task::new(name).key(key), Edit::Reschedule(schedule.clone())).await
    }

    /// Removes a job, and tells whether it existed. Its waiting ticks are skipped; one that is running goes on, but
    /// isn't retried.
    ///
    /// A job that a live node declares goes back to its declared schedule. To stop such a job, pause it.
    pub async fn remove(&self, name: &str, key: impl Display) -> Result<bool, Error> {
        let line = self.line(&Task::new(name).key(key)).await?;
        // A repeat finds no job if only the reply to the first try was lost.
        let was_there = self.known(line.clone()).await?.0.job.is_some();
        let (edits, mut tries) = ([(line, Edit::Remove)], 0);
        let remove = || {
            tries += 1;
            self.store.edit(&edits)
        };
        let existed = self.retrying(remove).await?;
        self.wake(JOBS);
        Ok(existed.contains(&true) || (was_there && tries > 1))
    }

    /// Stops a job from firing, across deploys too, and tells whether it exists.
    pub async fn pause(&self, name: &str, key: impl Display) -> Result<bool, Error> {
        self.change(Task::new(name).key(key), Edit::Pause(true)).await
    }

    /// Undoes [`pause`](Self::pause). The job's `misfire` option decides about the ticks in between.
    pub async fn resume(&self, name: &str, key: impl Display) -> Result<bool, Error> {
        self.change(Task::new(name).key(key), Edit::Pause(false)).await
    }

    /// Holds a whole handler, across deploys too: its jobs don't fire, even those made later, and its tasks and retries
    /// wait. Attempts that have begun go on.
    ///
    /// Nodes of the last release don't heed it.
    pub async fn pause_all(&self, name: &str) -> Result<(), Error> {
        self.set_paused_all(name, true).await
    }

    /// Undoes [`pause_all`](Self::pause_all). A job that was paused by itself stays so.
    pub async fn resume_all(&self, name: &str) -> Result<(), Error> {
        self.set_paused_all(name, false).await
    }

    pub(super) async fn set_paused_all(&self, name: &str, is_paused: bool) -> Result<(), Error> {
        let found = self.find(&Task::new(name)).await?;
        self.retrying(|| self.store.pause_all(&found.identity, is_paused)).await?;
        self.wake(JOBS);
        self.wake(OUTBOX);
        Ok(())
    }

    /// One job, whole, if it exists.
    pub async fn job(&self, name: &str, key: impl Display) -> Result<Option<JobDetails>, Error> {
        let task = Task::new(name).key(key);
        task.validate()?;
        let found = self.look_up(&Lookup { name: task.name, key: Some(task.key.clone()) }).await?;
        let (known, _) = self.known(Line::new(&found.identity, &task.key)).await?;
        known.job.map(|job| JobDetails::new(&job, found.payload)).transpose()
    }

    /// A page of one handler's jobs, in the order of their keys. It is short only if it is the last.
    pub async fn jobs(&self, query: JobQuery) -> Result<Vec<JobRecord>, Error> {
        check_page(query.limit)?;
        let found = self.find(&Task::new(query.name)).await?;
        self.retrying(|| self.store.jobs(&found.identity, query.after.as_deref(), query.limit)).await
    }

    /// The ticks of a job that are dead, were skipped or have passed in a pause, if the job exists. This reaches back
    /// past the retention: up to 400 days, and 1,000 gaps.
    pub async fn missing(&self, name: &str, key: impl Display) -> Result<Option<Missing>, Error> {
        let line = self.line(&Task::new(name).key(key)).await?;
        let Some(mut missing) = self.retrying(|| self.store.missing(&line)).await? else { return Ok(None) };
        let (known, now) = self.known(line).await?;
        if let Some((first, skip)) = known.pass(now).and_then(|passed| passed.skip) {
            missing.gaps.push(Gap { first, last: skip.last_tick, ticks: skip.ticks });
        }
        Ok(Some(missing))
    }

    /// A job, and the time at which it was read.
    async fn known(&self, line: Line) -> Result<(Known, Timestamp), Error> {
        let lines = [line];
        let (mut known, now) = self.retrying(|| self.store.known(&lines)).await?;
        Ok((known.pop().unwrap_or_default(), now))
    }

    pub(super) async fn line(&self, task: &Task) -> Result<Line, Error> {
        Ok(Line::new(&self.find(task).await?.identity, &task.key))
    }

    pub(super) async fn putting(&self, task: &Task, schedule: &Schedule) -> Result<(Line, Edit), Error> {
        task.check_as_job()?;
        schedule.check()?;
        let payload = task.validate()?.map(str::to_owned);
        Ok((self.line(task).await?, Edit::Put { schedule: schedule.clone(), payload, jitter: task.spread() }))
    }

    async fn change(&self, task: Task, edit: Edit) -> Result<bool, Error> {
        self.edit((self.line(&task).await?, edit)).await
    }

    /// Tells whether the job existed.
    pub(super) async fn edit(&self, edit: (Line, Edit)) -> Result<bool, Error> {
        let edits = [edit];
        let existed = self.retrying(|| self.store.edit(&edits)).await?;
        self.wake(JOBS);
        Ok(existed.contains(&true))
    }
}
