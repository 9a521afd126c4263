//! What callers hold: factories, electors, leases and campaigns.

mod bidding;
mod blocking;
mod builder;
mod campaign;
mod candidacy;
mod config;
mod elector;
mod factory;
mod gate;
mod guard;
mod lease;
mod outcome;
mod recorder;
mod retention;
mod run;
mod spawn;
pub mod strategy;

pub(crate) use self::bidding::free_slots;
pub use self::blocking::{BlockingElector, Interrupt};
pub use self::builder::Builder;
pub use self::campaign::{Campaign, Changes};
pub use self::config::Config;
pub use self::elector::Elector;
pub use self::factory::ElectorFactory;
pub use self::guard::Guard;
pub use self::lease::Lease;
pub use self::outcome::{Outcome, RunError};
#[cfg(feature = "scheduler")]
pub(crate) use self::run::supervise;
pub(crate) use self::run::{Ending, describe};
pub use self::spawn::RunHandle;
