//! An execution, as its handler sees it.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

use super::client::Client;
use super::progress::Reporter;
use crate::election::Lease;
use crate::error::{Error, ErrorKind};
use crate::event::{RunStatus, bounded};
use crate::payload;
use crate::scheduler::model::{Advice, Completion, ExecutionId, Progress, Report};
use crate::scheduler::store::{Claim, Take, Taken};
use crate::store::sql::{Fence, Sql, Transaction, commit_unfenced};

const LONGEST_PAUSE: Duration = Duration::from_secs(366 * 86_400);

/// One tick or enqueued task, in one attempt. It is an [extractor](crate::scheduler::Extract).
///
/// To test a handler, make one up and call the function:
///
/// ```
/// use leader::scheduler::Execution;
///
/// #[leader::leader("remind", job)]
/// async fn remind(execution: Execution) -> anyhow::Result<()> {
///     anyhow::ensure!(execution.attempt() < 3, "gave up on {}", execution.key());
///     Ok(())
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let execution = Execution::fake("remind", leader::Timestamp::UNIX_EPOCH).with_key("acme").with_attempt(3);
/// let result = leader::ElectorFactory::in_memory().scope(remind(execution)).await;
/// assert_eq!(result.unwrap_err().to_string(), "gave up on acme");
/// # }
/// ```
#[derive(Clone)]
pub struct Execution {
    pub(crate) id: ExecutionId,
    pub(crate) name: Arc<str>,
    pub(crate) key: Arc<str>,
    pub(crate) attempt: u32,
    since: Option<Timestamp>,
    pub(crate) headers: BTreeMap<String, String>,
    /// `None` for a fake.
    claimed: Option<Arc<Claimed>>,
    said: Arc<Mutex<Said>>,
}

struct Claimed {
    claim: Claim,
    lease: Lease,
    client: Client,
    reporter: Arc<Reporter>,
}

/// What the handler has said so far, through any clone.
#[derive(Default)]
struct Said {
    completion: Completion,
    advice: Option<Advice>,
    /// Whether its latest checkpoint failed through no fault of its own.
    is_disturbed: bool,
}

impl Execution {
    pub(crate) fn new(name: &Arc<str>, take: &Take, taken: &Taken, lease: &Lease, client: &Client) -> Self {
        let id = take.offer.id;
        let claimed =
            Claimed { claim: take.claim(), lease: lease.clone(), client: client.clone(), reporter: Arc::default() };
        Self {
            id,
            name: Arc::clone(name),
            key: Arc::clone(&take.offer.key),
            attempt: take.offer.spent.attempt(),
            since: taken.done_at.map(|done_at| done_at.min(id.scheduled_at)),
            headers: taken
                .extras
                .headers
                .as_deref()
                .and_then(|json| serde_json::from_str(json).ok())
                .unwrap_or_default(),
            claimed: Some(Arc::new(claimed)),
            said: Arc::default(),
        }
    }

    /// Adds what the handler has said to the way that it ended.
    pub(crate) fn report(&self, status: RunStatus, error: Option<Arc<str>>) -> Report {
        let said = self.said.lock();
        let is_interrupted = said.is_disturbed && status == RunStatus::Failed && said.advice.is_none();
        let completion = match said.completion {
            Completion::NotCalled if is_interrupted => Completion::Interrupted,
            completion => completion,
        };
        let is_stopping = self.claimed.as_ref().is_some_and(|claimed| claimed.lease.hold.stopping.initialized());
        Report { status, error, completion, advice: said.advice.clone(), is_stopping }
    }

    /// Stores the last progress that the handler reported.
    pub(crate) async fn flush(&self) {
        if let Some(Claimed { claim, client, reporter, .. }) = self.claimed.as_deref() {
            reporter.flush(client, *claim).await;
        }
    }

    /// A first attempt that no scheduler knows of, for tests. Its [`complete`](Self::complete) just commits, and its
    /// checkpoints go nowhere.
    pub fn fake(name: &str, scheduled_at: Timestamp) -> Self {
        Self {
            id: ExecutionId::fresh(scheduled_at),
            name: name.into(),
            key: "".into(),
            attempt: 1,
            since: None,
            headers: BTreeMap::new(),
            claimed: None,
            said: Arc::default(),
        }
    }

    /// Gives a [fake](Self::fake) a key.
    #[must_use]
    pub fn with_key(self, key: impl Display) -> Self {
        Self { key: key.to_string().into(), ..self }
    }

    /// Makes a [fake](Self::fake) a later attempt.
    #[must_use]
    pub fn with_attempt(self, attempt: u32) -> Self {
        Self { attempt, ..self }
    }

    /// Gives a [fake](Self::fake) the start of its [window](Self::since).
    #[must_use]
    pub fn with_since(self, since: Timestamp) -> Self {
        Self { since: Some(since), ..self }
    }

    /// Gives a [fake](Self::fake) a header.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: impl Display) -> Self {
        self.headers.insert(name.trim().to_ascii_lowercase(), value.to_string());
        self
    }

    /// The same in every attempt, so it can serve other systems as an idempotency key.
    pub fn id(&self) -> ExecutionId {
        self.id
    }

    /// The name of the handler.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The job's key, which is empty if there is none.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The time of the tick, however late it runs.
    pub fn scheduled_at(&self) -> Timestamp {
        self.id.scheduled_at
    }

    /// The number of this attempt, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The latest scheduled time that has ended done for this name and key, if any has. An incremental job covers the
    /// window from there to [`scheduled_at`](Self::scheduled_at).
    ///
    /// With [`complete`](Self::complete), a job's windows leave no gap and never overlap, through failures, skipped
    /// ticks and pruning. A tick that runs after a later one has an empty window. An independent task has none.
    pub fn since(&self) -> Option<Timestamp> {
        self.since
    }

    /// The [header](crate::scheduler::Task::header) with this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(&name.trim().to_ascii_lowercase()).map(String::as_str)
    }

    /// Makes this attempt the last, if the handler then fails. It gives back its argument:
    /// `return Err(execution.give_up(error))`.
    pub fn give_up<E>(&self, error: E) -> E {
        self.advise(Advice::GiveUp);
        error
    }

    /// Puts `pause`, up to 366 days, in place of the backoff, if the handler then fails and has a retry left. It gives
    /// back `error`.
    pub fn retry_after<E>(&self, pause: Duration, error: E) -> E {
        self.advise(Advice::RetryAfter { pause: pause.min(LONGEST_PAUSE) });
        error
    }

    /// Runs this execution again after `pause`, up to 366 days, if the handler then succeeds. That spends no attempt.
    /// Later executions with the same key go on waiting behind it.
    pub fn snooze(&self, pause: Duration) {
        self.advise(Advice::Snooze { pause: pause.min(LONGEST_PAUSE) });
    }

    /// Ends this execution as cancelled, if the handler then succeeds. That is final, and raises no alert. The reason is
    /// kept, cut to 2,000 bytes.
    pub fn cancel(&self, reason: impl Display) {
        self.advise(Advice::Cancel { reason: bounded(&reason.to_string()) });
    }

    /// The last of those four that the handler has called, for tests and middleware.
    pub fn advice(&self) -> Option<Advice> {
        self.said.lock().advice.clone()
    }

    pub(crate) fn advise(&self, advice: Advice) {
        self.said.lock().advice = Some(advice);
    }

    /// Shows operators how far it has come. This is cheap: the latest is stored about once a second, and at the end.
    pub fn progress(&self, done: u64, total: u64) {
        if let Some(Claimed { claim, client, reporter, .. }) = self.claimed.as_deref() {
            // The databases' integers are signed.
            let [done, total] = [done, total].map(|number| number.min(i64::MAX.unsigned_abs()));
            reporter.report(Progress { done, total }, client, *claim);
        }
    }

    /// Saves `state` for the next attempt, which gets it as a [`Checkpoint`](crate::scheduler::Checkpoint). It can be up
    /// to 64 KiB as JSON, like a [payload](crate::scheduler::Task::payload).
    ///
    /// # Errors
    ///
    /// [`LeaseLost`](ErrorKind::LeaseLost) if the execution is no longer this attempt's. If the store can't be reached,
    /// return the error: the attempt then counts as interrupted, and spends no retry.
    pub async fn checkpoint(&self, state: &impl Serialize) -> Result<(), Error> {
        let content = self.content(state)?;
        let Some(claimed) = &self.claimed else { return Ok(()) };
        self.note_checkpoint(claimed.save(&content).await)
    }

    /// Commits `tx` together with a [checkpoint](Self::checkpoint), or neither. So each step's writes are committed once.
    ///
    /// # Errors
    ///
    /// As for that and for [`Lease::commit`]. After [`CommitUnknown`](ErrorKind::CommitUnknown), return the error: the
    /// next attempt gets whichever checkpoint is right.
    pub async fn checkpoint_in(&self, tx: impl Transaction, state: &impl Serialize) -> Result<(), Error> {
        let content = self.content(state)?;
        let Some(claimed) = &self.claimed else { return commit_unfenced(tx).await };
        let update = claimed.client.store.checkpointing(claimed.claim, &content);
        let is_apart = update.is_none();
        self.note_checkpoint(claimed.commit(tx, update).await)?;
        if is_apart { self.note_checkpoint(claimed.save(&content).await) } else { Ok(()) }
    }

    fn content(&self, state: &impl Serialize) -> Result<String, Error> {
        self.ensure_incomplete()?;
        payload::write(state).map_err(|error| error.context("the checkpoint can't be stored"))
    }

    fn note_checkpoint(&self, result: Result<(), Error>) -> Result<(), Error> {
        self.said.lock().is_disturbed = completion(&result) == Completion::Interrupted;
        result
    }

    /// Whether [`complete`](Self::complete) has succeeded, on this value or a clone.
    pub fn is_complete(&self) -> bool {
        self.said.lock().completion == Completion::Succeeded
    }

    /// Commits `tx` and marks the execution done in it, unless the attempt has lost its lease.
    ///
    /// So what `tx` wrote is committed exactly once for this execution. Nothing that the handler does afterwards, be it
    /// an error, a timeout or a crash, causes a retry. Once this has failed, the attempt is not done, whatever the handler
    /// returns, unless another call succeeds. If the cause was a deadlock, a serialization failure or a lost
    /// connection, the attempt counts as interrupted, and is made again with no retry spent.
    ///
    /// # Errors
    ///
    /// As for [`Lease::commit`], and [`InvalidInput`](crate::ErrorKind::InvalidInput) if it is already complete. After
    /// [`CommitUnknown`](crate::ErrorKind::CommitUnknown), return the error: there is a retry only if the commit failed.
    pub async fn complete(&self, tx: impl Transaction) -> Result<(), Error> {
        self.ensure_incomplete()?;
        self.note(Completion::Failed);
        let result = match &self.claimed {
            Some(claimed) => {
                let store = &claimed.client.store;
                claimed.commit(tx, store.completion(claimed.claim)).await.inspect(|()| store.completed(claimed.claim))
            }
            None => commit_unfenced(tx).await,
        };
        self.note(completion(&result));
        result
    }

    fn ensure_incomplete(&self) -> Result<(), Error> {
        if self.is_complete() {
            Err(Error::invalid(format!("the execution {} is already complete", self.id)))
        } else {
            Ok(())
        }
    }

    /// Clones may call `complete` side by side, and none undoes another's success.
    fn note(&self, news: Completion) {
        let completion = &mut self.said.lock().completion;
        if *completion != Completion::Succeeded {
            *completion = news;
        }
    }
}

impl Claimed {
    async fn commit(&self, tx: impl Transaction, update: Option<Sql>) -> Result<(), Error> {
        let hold = &self.lease.hold;
        let mut fence = Fence::new(&hold.grant, hold.holder);
        fence.update = update;
        self.lease.commit_with(tx, fence).await
    }

    async fn save(&self, checkpoint: &str) -> Result<(), Error> {
        let save = || self.client.store.checkpoint(self.claim, checkpoint);
        if self.lease.is_held() && self.client.retrying(save).await? {
            return Ok(());
        }
        self.lease.hold.lose();
        Err(self.lease.hold.lost_error())
    }
}

fn completion(result: &Result<(), Error>) -> Completion {
    match result.as_ref().map_err(Error::kind) {
        Ok(()) => Completion::Succeeded,
        Err(ErrorKind::Unavailable | ErrorKind::CommitUnknown) => Completion::Interrupted,
        Err(_) => Completion::Failed,
    }
}

impl fmt::Debug for Execution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Execution");
        fields.field("id", &self.id).field("name", &self.name).field("key", &self.key);
        fields.field("scheduled_at", &self.scheduled_at()).field("attempt", &self.attempt).finish_non_exhaustive()
    }
}
