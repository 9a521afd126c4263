//! Deterministic simulations of the election code and of the scheduler, over a faulty store and on faulty machines.
//!
//! A seed decides the scenario, every fault and the order of all tasks. The run leaves a trace, which the checkers
//! then read. `SIM_FIRST` and `SIM_SEEDS` choose the seeds, and a run of one seed prints its trace.

mod elections;
mod faults;
mod random;
#[cfg(feature = "scheduler")]
mod scheduler;
mod seeds;
mod wire;
mod world;
