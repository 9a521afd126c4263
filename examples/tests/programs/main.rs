//! Runs the example programs as processes.

mod elections;
mod program;
mod scheduling;
mod usage;
