//! Runs the example programs as processes.

mod program;
mod usage;
