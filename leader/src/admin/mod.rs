//! What operators can see and change. The `leader` command and the web console are both thin faces on this.
//! It needs the feature `admin`.
//!
//! ```no_run
//! # async fn example(factory: leader::ElectorFactory) -> Result<(), leader::Error> {
//! use leader::admin::{Action, Admin, Filter};
//!
//! let admin = Admin::new(&factory)?;
//! for execution in admin.executions(&Filter::new().state("dead")).await?.items {
//!     admin.apply("on-call", Action::requeue(execution.id)).await?;
//! }
//! # Ok(()) }
//! ```
//!
//! Nothing here checks who is asking: that is for the face to do, with [`Role`].

mod action;
mod attempts;
mod audit;
mod bulk;
mod concern;
mod executions;
mod filter;
mod gaps;
mod handle;
mod inspect;
mod jobs;
mod leases;
mod nodes;
mod page;
mod password;
mod refusal;
mod search;
mod sessions;
mod shards;
mod summary;
mod terms;
mod time;
mod users;

pub use self::action::Action;
pub use self::audit::AuditRecord;
pub use self::bulk::{Bulk, Selection};
pub use self::filter::Filter;
pub use self::handle::Admin;
pub use self::leases::LeaseRecord;
pub use self::page::Page;
pub use self::shards::ShardRecord;
pub use self::terms::Terms;
pub use self::users::{Role, User, UserChange};

/// What only the `leader` command and the console need. It is public because they are other crates, and is **no part
/// of the API**: any release may change it, and the hidden methods too.
#[doc(hidden)]
pub mod internal {
    pub use super::attempts::Source;
    pub use super::concern::{Concern, ConcernKind};
    pub use super::inspect::{Check, Inspector, SchemaPlan, Verdict};
    pub use super::jobs::JobStatus;
    pub use super::sessions::{Session, SignIn};
    pub use super::shards::Resize;
    pub use super::time::{parse_from, parse_to};
}
