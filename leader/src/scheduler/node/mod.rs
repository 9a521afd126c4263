//! A running scheduler.
//!
//! The firer turns due ticks into executions, and the executor finds those that are waiting. Both start an attempt for
//! each one that they get a slot for, and the attempt sees it through to its recorded end.

mod attempt;
mod builder;
mod conclusion;
mod declarations;
mod executor;
mod firer;
mod limits;
mod planner;
mod quota;
mod scan;
mod scheduler;
mod screen;
mod shared;
mod shedlock;
mod slots;
mod tuning;
mod upkeep;

pub use self::builder::Builder;
pub use self::scheduler::Scheduler;
