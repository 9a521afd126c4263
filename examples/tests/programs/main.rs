//! Runs the example programs as processes.

mod actix_app;
mod elections;
mod program;
mod scheduling;
mod usage;
