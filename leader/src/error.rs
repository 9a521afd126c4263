//! The one error type of this crate.

use std::fmt;
use std::sync::Arc;

use strum::VariantArray;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why an election, or something around it, failed.
///
/// A lease that is held elsewhere is never an error. The message names the cause and, where there is one, the remedy;
/// programs should match on [`kind`](Self::kind).
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// use leader::{ElectorFactory, ErrorKind};
///
/// let error = ElectorFactory::in_memory().elector("").try_acquire().await.unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidInput);
/// # }
/// ```
#[derive(Clone)]
pub struct Error(Arc<Inner>);

struct Inner {
    kind: ErrorKind,
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A name, key, duration, URL, option or transaction was refused.
    InvalidInput,
    /// No factory is in scope or installed.
    NotConfigured,
    /// The build or the store lacks what was asked for, such as a database driver.
    Unsupported,
    /// The store could not be reached, or did not answer in time. This is the one kind that is retried.
    Unavailable,
    /// The database refused the login.
    LoginRefused,
    /// The database role lacks a grant.
    PermissionDenied,
    /// The database, or the session, is read-only.
    ReadOnly,
    /// The tables are missing, or older than this library needs.
    SchemaMissing,
    /// The tables were migrated by a later release, which this one can't work beside.
    SchemaTooNew,
    /// The store failed in some other way.
    Backend,
    /// The lease expired or passed on while it was in use.
    LeaseLost,
    /// The body, or a gate, ran out of time.
    TimedOut,
    /// The run or wait was aborted, interrupted or resigned.
    Cancelled,
    /// The factory has been shut down.
    ShutDown,
    /// The reply to a commit was lost: the transaction may or may not have been committed.
    CommitUnknown,
    /// What an operator asked about or tried to change does not exist.
    NotFound,
    /// An operator's change is not allowed in the present state.
    Refused,
}

impl Error {
    /// Makes an error, for a custom store or history sink to return.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Inner { kind, message: message.into(), cause: None }))
    }

    /// Attaches the underlying error, whose message follows this one's.
    #[must_use]
    pub fn caused_by(self, cause: impl Into<Cause>) -> Self {
        let cause = Some(Arc::from(cause.into()));
        Self(Arc::new(Inner { kind: self.0.kind, message: self.0.message.clone(), cause }))
    }

    /// The category of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The underlying error, such as an `sqlx::Error`, to downcast.
    pub fn get_ref(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.0.cause.as_deref()
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// No value of the enum `T` has this name.
    pub(crate) fn not_one_of<T: VariantArray + fmt::Display>(name: &str) -> Self {
        let known: Vec<_> = T::VARIANTS.iter().map(T::to_string).collect();
        Self::invalid(format!("{name:?} is not one of: {}", known.join(", ")))
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn shut_down() -> Self {
        Self::new(ErrorKind::ShutDown, "the elector factory has been shut down")
    }

    /// Puts `context` in front of the message.
    pub(crate) fn context(&self, context: impl fmt::Display) -> Self {
        self.recast(self.kind(), context)
    }

    /// Like [`context`](Self::context), where the context also changes the category.
    pub(crate) fn recast(&self, kind: ErrorKind, context: impl fmt::Display) -> Self {
        Self(Arc::new(Inner { kind, message: format!("{context}: {}", self.0.message), cause: self.0.cause.clone() }))
    }

    pub(crate) fn is_transient(&self) -> bool {
        self.kind() == ErrorKind::Unavailable
    }
}

/// Turns a broken rule into an [`Error`], without making the rules' crate part of our API.
pub(crate) trait OrInvalid<T> {
    fn or_invalid(self) -> Result<T, Error>;
}

impl<T> OrInvalid<T> for Result<T, leader_syntax::Invalid> {
    fn or_invalid(self) -> Result<T, Error> {
        self.map_err(|invalid| Error::invalid(invalid.to_string()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0.cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error").field("kind", &self.kind()).field("message", &self.to_string()).finish()
    }
}

// As with `io::Error`, the cause is already in the message, so the chain goes on from the cause's own source. Sources
// that the cause repeats, as sqlx's errors do, are passed over too, or a report would print them twice.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let cause = self.get_ref()?;
        let said = cause.to_string();
        std::iter::successors(cause.source(), |&source| source.source())
            .find(|source| !said.contains(&source.to_string()))
    }
}
